// Package telemetry records NVML's view of a GPU in the background, so that a slow NVML never delays a sample.
package telemetry

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/blocksweep/blocksweep/cgo/nvml"
	"github.com/blocksweep/blocksweep/results"
)

const (
	minReadingInterval = 100 * time.Millisecond
	// A long run is read less often: the interval grows to this share of the time so far.
	intervalShareOfElapsed = 0.01
	// nvmlTimeout bounds each wait for an NVML that hangs.
	nvmlTimeout = 2 * time.Second
)

// Log is what a Recorder saw.
type Log struct {
	GPUName       *string
	DriverVersion *string
	Readings      []results.TelemetryReading
	Err           error // why there are no readings
}

// Recorder reads one GPU until it is stopped.
type Recorder struct {
	stop, done chan struct{}
	mutex      sync.Mutex
	log        Log
}

// Start begins to read the GPU with this UUID. Readings are timed from started.
func Start(uuid string, started time.Time) *Recorder {
	r := &Recorder{stop: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(r.done)
		if err := r.record(uuid, started); err != nil {
			r.update(func(log *Log) { log.Err = err })
		}
	}()
	return r
}

func (r *Recorder) update(change func(*Log)) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	change(&r.log)
}

func (r *Recorder) record(uuid string, started time.Time) error {
	library, err := nvml.LoadOnce()
	if err != nil {
		return err
	}
	version := library.DriverVersion()
	r.update(func(log *Log) { log.DriverVersion = version })
	device, err := library.Device(uuid)
	if err != nil {
		return err
	}
	name := device.Name()
	r.update(func(log *Log) { log.GPUName = name })
	for {
		elapsed := time.Since(started)
		reading := results.TelemetryReading{
			Seconds: elapsed.Round(time.Millisecond).Seconds(),
			SMMHz:   device.SMClockMHz(), MemoryMHz: device.MemoryClockMHz(),
			PowerWatts: device.PowerWatts(), PowerLimitWatts: device.PowerLimitWatts(),
			TemperatureCelsius: device.TemperatureCelsius(), ThrottleReasons: device.ThrottleReasons(),
			Processes: device.ComputeProcessCount(), GraphicsProcesses: device.GraphicsProcessCount(),
		}
		r.update(func(log *Log) { log.Readings = append(log.Readings, reading) })
		select {
		case <-r.stop:
			return nil
		case <-time.After(max(minReadingInterval, time.Duration(intervalShareOfElapsed*float64(elapsed)))):
		}
	}
}

// Stop ends the recording. If NVML hangs, it returns what was read until then.
func (r *Recorder) Stop() Log {
	close(r.stop)
	select {
	case <-r.done:
	case <-time.After(nvmlTimeout):
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	log := r.log
	log.Readings = slices.Clone(log.Readings)
	if len(log.Readings) == 0 && log.Err == nil {
		log.Err = errors.New("NVML did not answer")
	}
	return log
}

// PreloadNVML starts NVML in the background, for a Recorder to find ready.
func PreloadNVML() {
	go nvml.LoadOnce() //nolint:errcheck // the Recorder gets the same error
}

// AddDriverVersion adds what only NVML knows to devices that CUDA listed.
func AddDriverVersion(ctx context.Context, devices []results.Device) {
	version := queryNVML(ctx, (*nvml.Library).DriverVersion)
	for i := range devices {
		devices[i].DriverVersion = version
	}
}

// FirstGPUArch returns the architecture of the machine's first GPU, such as 90, or nil. NVML knows it long before CUDA has started.
func FirstGPUArch(ctx context.Context) *int {
	return queryNVML(ctx, func(library *nvml.Library) *int { return library.ComputeCapability(0) })
}

// queryNVML returns nil if NVML is missing or hangs.
func queryNVML[T string | int | float64](ctx context.Context, query func(*nvml.Library) *T) *T {
	answer := make(chan *T, 1)
	go func() {
		defer close(answer)
		if library, err := nvml.LoadOnce(); err == nil {
			answer <- query(library)
		}
	}()
	select {
	case value := <-answer:
		return value
	case <-time.After(nvmlTimeout):
	case <-ctx.Done():
	}
	return nil
}
