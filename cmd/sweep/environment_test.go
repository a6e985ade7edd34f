package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

func TestWithoutADriver(t *testing.T) {
	m := newMachine(t).without("libcuda.so.1")
	for _, args := range []string{"--kernel saxpy", "devices"} {
		m.run(list(args)...).exits(3, "no GPU found", "libcuda.so.1", "--gpus all", "sweep occupancy --gpu", "sweep report")
	}
	assert.Empty(t, m.files(), "no folder is left for a run that never began")
}

func TestDriverFailuresNameTheCauseAndTheFix(t *testing.T) {
	for variable, messages := range map[string][]string{
		"STANDIN_FAIL=cuInit:100":                   {"no GPU found", "CUDA_ERROR_NO_DEVICE", "CUDA_VISIBLE_DEVICES", "These work without a GPU"},
		"STANDIN_FAIL=cuInit:34":                    {standinDir + "/libcuda.so.1 is the toolkit's stub"},
		"STANDIN_FAIL=cuInit:803":                   {"does not match the kernel module"},
		"STANDIN_SET=version:11080":                 {"supports CUDA 11.8", "driver 525"},
		"STANDIN_FAIL=cuDevicePrimaryCtxRetain:46":  {"cuDevicePrimaryCtxRetain", "exclusively"},
		"STANDIN_FAIL=cuModuleLoadDataEx:218":       {"CUDA_ERROR_INVALID_PTX", "ptxas line 7"},
		"STANDIN_FAIL=cuModuleLoadDataEx:221":       {"libnvidia-ptxjitcompiler"},
		"STANDIN_FAIL=cuModuleLoadDataEx:222":       {"ISA 8.0", "CUDA 12.4", "Update the driver"},
		"STANDIN_FAIL=cuMemAlloc_v2:2":              {"cuMemAlloc_v2: CUDA_ERROR_OUT_OF_MEMORY (2)", "fewer threads"},
		"STANDIN_SET=free_bytes:1024":               {"saxpy needs", "is free"},
		"STANDIN_FAIL=cuFuncGetAttribute:999":       {"cuFuncGetAttribute", "nvidia-smi"},
		"STANDIN_FAIL=cuEventElapsedTime:999":       {"cuEventElapsedTime"},
		"STANDIN_FAIL=cuStreamSynchronize:700":      {"CUDA_ERROR_ILLEGAL_ADDRESS"}, // before any size has run
		"STANDIN_FAIL=cuDeviceGetAttribute:1234567": {"cuDeviceGetAttribute: CUDA error (1234567)"},
	} {
		t.Run(variable, func(t *testing.T) {
			m := newMachine(t, variable)
			o := m.sweep("--blocks 64").exits(3, messages...)
			assert.NotContains(t, o.stdout, "BEST")
			assert.Zero(t, m.workersAlive())
		})
	}
}

func TestTelemetryFollowsTheGPUsUUID(t *testing.T) {
	m := newMachine(t)
	for device, celsius := range map[string]float64{"0": 40, "1": 61, "GPU-bbbb": 61, "gpu-AA": 40} {
		m.sweep("--force --blocks 64 --device " + device).exits(0)
		reading := m.record().Telemetry[0]
		assert.Equal(t, celsius, *reading.TemperatureCelsius, device)
		assert.Equal(t, 123.5, *reading.PowerWatts)
		assert.Equal(t, list("power-cap"), reading.ThrottleReasons)
		assert.Nil(t, reading.PowerLimitWatts, "this NVML does not tell it")
	}
	m.sweep("--force --device 2").exits(3, "matches 0 of the 2 visible GPUs")
}

func TestTheSweepRunsWithoutNVML(t *testing.T) {
	m := newMachine(t)
	for _, m := range []machine{m.without("libnvidia-ml.so.1"), m.with("STANDIN_NVML=broken")} {
		m.sweep("--force --blocks 64").exits(0, "the timings do not need them")
		assert.Equal(t, []results.WarningCode{results.WarnNoTelemetry}, m.warnings())
		assert.Nil(t, m.record().Device.DriverVersion)
		assert.Equal(t, list("2000"), m.column("sm_mhz"), "the clock comes from the device")
	}
}

func TestUnsupportedReadingsAreNullNotZero(t *testing.T) {
	m := newMachine(t, "STANDIN_NVML=mig")
	m.sweep("--blocks 64").exits(0)
	readings := m.record().Telemetry
	require.NotEmpty(t, readings)
	assert.Equal(t, results.TelemetryReading{Seconds: readings[0].Seconds}, readings[0])
}

func TestAnotherProcessOnTheGPU(t *testing.T) {
	newMachine(t, "STANDIN_NVML=shared").sweep("--blocks 64").exits(0, "warning: another process is using this GPU")
}
