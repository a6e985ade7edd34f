package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/results"
)

// Devices describes every visible GPU without creating a context.
func Devices() ([]results.Device, error) {
	_, described, err := listDevices()
	return described, err
}

func listDevices() ([]cuda.Device, []results.Device, error) {
	if err := cuda.Init(); err != nil {
		return nil, nil, err
	}
	devices, err := cuda.Devices()
	if err != nil {
		return nil, nil, err
	}
	described := make([]results.Device, len(devices))
	for i, device := range devices {
		if described[i], err = describeDevice(device, i); err != nil {
			return nil, nil, err
		}
	}
	return devices, described, nil
}

// ChooseDevice takes an index, or a UUID or the start of one.
func ChooseDevice(devices []results.Device, selector string) (int, error) {
	index, indexErr := strconv.Atoi(selector)
	prefix := strings.Replace(strings.ToLower(selector), "mig-", "gpu-", 1)
	var matches []int
	for i, d := range devices {
		if indexErr == nil && index == i || indexErr != nil && strings.HasPrefix(strings.ToLower(d.UUID), prefix) {
			matches = append(matches, i)
		}
	}
	if len(matches) != 1 {
		return 0, fmt.Errorf("device %q matches %d of the %d visible GPUs; `sweep devices` lists them", selector, len(matches), len(devices))
	}
	return matches[0], nil
}

func describeDevice(device cuda.Device, index int) (results.Device, error) {
	var attributeErr error
	attribute := func(a cuda.DeviceAttribute) int {
		value, err := device.Attribute(a)
		attributeErr = cmp.Or(attributeErr, err)
		return value
	}
	name, nameErr := device.Name()
	uuid, uuidErr := device.UUID()
	memory, memoryErr := device.MemoryBytes()
	version, versionErr := cuda.DriverVersion()
	d := results.Device{
		Index: index, Name: name, UUID: uuid, MemoryBytes: memory, CUDAVersion: version.String(),
		SMs: attribute(cuda.SMCount), L2Bytes: int64(attribute(cuda.L2Bytes)), Integrated: attribute(cuda.Integrated) != 0,
		Limits: occupancy.Limits{
			Major:               attribute(cuda.ComputeCapabilityMajor),
			Minor:               attribute(cuda.ComputeCapabilityMinor),
			ThreadsPerBlock:     attribute(cuda.MaxThreadsPerBlock),
			WarpsPerSM:          attribute(cuda.MaxThreadsPerSM) / occupancy.WarpSize,
			BlocksPerSM:         attribute(cuda.MaxBlocksPerSM),
			RegistersPerSM:      attribute(cuda.MaxRegistersPerSM),
			RegistersPerBlock:   attribute(cuda.MaxRegistersPerBlock),
			SharedBytesPerSM:    attribute(cuda.MaxSharedBytesPerSM),
			SharedBytesPerBlock: attribute(cuda.MaxSharedBytesOptIn),
			ReservedSharedBytes: attribute(cuda.ReservedSharedBytes),
		},
	}
	// Memory moves data on both edges of its clock. An integrated GPU reports no clock, or one that is not its memory's.
	if peak := 2 * float64(attribute(cuda.MemoryClockKHz)) * float64(attribute(cuda.MemoryBusBits)) / 8 / 1e6; peak > 0 && !d.Integrated {
		d.PeakGBPerS = &peak
	}
	return d, errors.Join(nameErr, uuidErr, memoryErr, versionErr, attributeErr)
}

var memAvailable = regexp.MustCompile(`MemAvailable:\s*(\d+) kB`)

// freeBytes counts the page cache too on an integrated GPU, since Linux gives that up on demand and the driver leaves it out.
func (c *Context) freeBytes() (int64, error) {
	free, err := cuda.FreeBytes()
	if !c.Device.Integrated {
		return free, err
	}
	text, _ := os.ReadFile("/proc/meminfo") // without it, the driver's figure stands
	if match := memAvailable.FindSubmatch(text); match != nil {
		kib, _ := strconv.ParseInt(string(match[1]), 10, 64)
		free = max(free, min(kib<<10, c.Device.MemoryBytes))
	}
	return free, err
}
