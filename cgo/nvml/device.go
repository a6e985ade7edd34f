package nvml

import (
	"regexp"

	gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"
)

// Device is a GPU as NVML sees it. Each query returns nil where NVML has no answer.
type Device struct {
	library *Library
	handle  gonvml.Device
}

// Name returns the model.
func (d Device) Name() *string { return tryQuery(d.library, "nvmlDeviceGetName", d.handle.GetName) }

// SMClockMHz returns the SM clock that the driver last set.
func (d Device) SMClockMHz() *float64 { return d.clock(gonvml.CLOCK_SM) }

// MemoryClockMHz returns the memory clock.
func (d Device) MemoryClockMHz() *float64 { return d.clock(gonvml.CLOCK_MEM) }

func (d Device) clock(kind gonvml.ClockType) *float64 {
	return queryNumber(d.library, "nvmlDeviceGetClockInfo", 1, func() (uint32, gonvml.Return) { return d.handle.GetClockInfo(kind) })
}

// PowerWatts returns the power drawn, which recent GPUs average over a second.
func (d Device) PowerWatts() *float64 {
	return queryNumber(d.library, "nvmlDeviceGetPowerUsage", 1000, d.handle.GetPowerUsage)
}

// PowerLimitWatts returns the power at which the GPU lowers its clock.
func (d Device) PowerLimitWatts() *float64 {
	return queryNumber(d.library, "nvmlDeviceGetEnforcedPowerLimit", 1000, d.handle.GetEnforcedPowerLimit)
}

// TotalEnergyJoules returns the energy used since the driver was loaded. The counter moves in steps, and GPUs before Volta have none.
func (d Device) TotalEnergyJoules() *float64 {
	return queryNumber(d.library, "nvmlDeviceGetTotalEnergyConsumption", 1000, d.handle.GetTotalEnergyConsumption)
}

// TemperatureCelsius returns the temperature of the chip.
func (d Device) TemperatureCelsius() *float64 {
	return queryNumber(d.library, "nvmlDeviceGetTemperature", 1, func() (uint32, gonvml.Return) {
		return d.handle.GetTemperature(gonvml.TEMPERATURE_GPU)
	})
}

func queryNumber[T uint32 | uint64](l *Library, symbol string, perUnit float64, query func() (T, gonvml.Return)) *float64 {
	if value := tryQuery(l, symbol, query); value != nil {
		return new(float64(*value) / perUnit)
	}
	return nil
}

var throttleReasons = []struct {
	bit  uint64
	name string
}{
	{gonvml.ClocksEventReasonApplicationsClocksSetting, "application-clocks"},
	{gonvml.ClocksEventReasonSwPowerCap, "power-cap"},
	{gonvml.ClocksThrottleReasonHwSlowdown, "hardware-slowdown"},
	{gonvml.ClocksEventReasonSyncBoost, "sync-boost"},
	{gonvml.ClocksEventReasonSwThermalSlowdown, "thermal"},
	{gonvml.ClocksThrottleReasonHwThermalSlowdown, "hardware-thermal"},
	{gonvml.ClocksThrottleReasonHwPowerBrakeSlowdown, "power-brake"},
	{gonvml.ClocksEventReasonDisplayClockSetting, "display-clock"},
	{gonvml.ClocksEventReasonBoardLimit, "board-limit"},
	{gonvml.ClocksEventReasonReliability, "reliability"},
}

// ThrottleReasons names what holds the clock down, idleness aside. The list is empty, not nil, if nothing does.
func (d Device) ThrottleReasons() []string {
	bits := tryQuery(d.library, "nvmlDeviceGetCurrentClocksEventReasons", d.handle.GetCurrentClocksEventReasons)
	if bits == nil { // its name before driver 535
		bits = tryQuery(d.library, "nvmlDeviceGetCurrentClocksThrottleReasons", d.handle.GetCurrentClocksThrottleReasons)
	}
	if bits == nil {
		return nil
	}
	names := []string{}
	for _, reason := range throttleReasons {
		if *bits&reason.bit != 0 {
			names = append(names, reason.name)
		}
	}
	return names
}

// ComputeProcessCount counts the processes that hold a CUDA context on the GPU.
func (d Device) ComputeProcessCount() *int {
	return d.countProcesses("nvmlDeviceGetComputeRunningProcesses", d.handle.GetComputeRunningProcesses)
}

// GraphicsProcessCount counts the processes that draw with the GPU, such as a desktop's.
func (d Device) GraphicsProcessCount() *int {
	return d.countProcesses("nvmlDeviceGetGraphicsRunningProcesses", d.handle.GetGraphicsRunningProcesses)
}

func (d Device) countProcesses(call string, list func() ([]gonvml.ProcessInfo, gonvml.Return)) *int {
	if version := d.library.DriverVersion(); version != nil && buggyDrivers.MatchString(*version) {
		return nil
	}
	symbol := call + "_v3"
	if !d.library.hasSymbol(symbol) { // as in driver 535.98; go-nvml then calls this one
		symbol = call + "_v2"
	}
	return tryQuery(d.library, symbol, func() (int, gonvml.Return) {
		processes, status := list()
		return len(processes), status
	})
}

// Drivers from 535.43 until 535.98 write a longer record for each process than go-nvml makes room for.
var buggyDrivers = regexp.MustCompile(`^535\.(?:[0-8]\d|9[0-7])\b`)
