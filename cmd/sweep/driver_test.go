package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
)

// driverCalls returns SYMBOL:N for a small sweep, with registers enough to need padding: the first call of each run of three, or with SWEEP_EVERY_CALL all of them.
func driverCalls(m machine, flags string) (calls []string) {
	m.with("STANDIN_SET=registers:64,trace:1").sweep(flags).exits(0)
	var symbols []string
	seen := map[string]bool{}
	for _, line := range m.logLines("call") {
		call := strings.Fields(line)
		symbols = append(symbols, call[1])
		if context := fmt.Sprint(symbols[max(0, len(symbols)-3):]); !seen[context] || os.Getenv("SWEEP_EVERY_CALL") != "" {
			seen[context], calls = true, append(calls, call[1]+":"+call[2])
		}
	}
	return calls
}

// replayCalls are made for a capture only.
const replayCalls = "cuCtxSetLimit cuMemAddressReserve cuMemCreate cuMemMap cuMemRelease cuMemSetAccess cuLaunchKernelEx"

func TestEachCallOfAReplayFailsInTurn(t *testing.T) {
	m := withProgram(t)
	m.with("STANDIN_SET=stack_bytes:65536").do("profile --keep-captures --out profile -- ./app does_nothing cooperative scale").exits(0)
	for _, symbol := range list(replayCalls) {
		m.with("STANDIN_FAIL="+symbol+":999").do("--force --out out --kernel profile/captures/scale").exits(3, strings.TrimSuffix(symbol, "Ex")+": CUDA_ERROR_UNKNOWN")
		assert.Zero(t, m.workersAlive())
	}
}

// batchCalls are made for batches and for energy only.
const batchCalls = "cuStreamBeginCapture_v2 cuStreamEndCapture cuGraphInstantiateWithFlags cuGraphDestroy cuGraphLaunch cuEventSynchronize"

func TestEachCallOfABatchFailsInTurn(t *testing.T) {
	m := newMachine(t)
	for _, symbol := range list(batchCalls) {
		m.with("STANDIN_FAIL="+symbol+":999").sweep("--force --blocks 256 --timing batch --energy").exits(3, symbol+": CUDA_ERROR_UNKNOWN")
		assert.True(t, m.record().Partial)
		assert.Zero(t, m.workersAlive())
	}
}

func TestEachDriverCallFailsInTurn(t *testing.T) {
	const flags = "--kernel polynomial --threads 64 --vary registers --registers 24 --repeats 1"
	calls := driverCalls(newMachine(t), flags)
	abi, err := os.ReadFile(filepath.Join(root, "cgo", "cuda", "abi.h"))
	require.NoError(t, err)
	for _, symbol := range regexp.MustCompile(`X\((cu\w+),`).FindAllStringSubmatch(string(abi), -1) {
		// These are called only after a failure, or between sweeps, where TestAWorkerThatCannotUnloadIsReplaced fails them.
		// The tests above fail a replay's and a batch's.
		if !slices.Contains(list("cuGetErrorName cuGetErrorString cuMemFreeHost cuMemFree_v2 cuMemUnmap cuModuleUnload cuGraphExecDestroy "+replayCalls+" "+batchCalls), symbol[1]) {
			assert.Contains(t, calls, symbol[1]+":1")
		}
	}
	for _, call := range calls {
		symbol, _, _ := strings.Cut(call, ":")
		fail := func(t *testing.T, code string) outcome {
			m := newMachine(t, "STANDIN_FAIL_ONCE="+call, "STANDIN_SET=registers:64,code:"+code)
			o := m.sweep(flags)
			assert.NotContains(t, o.stderr, "goroutine")
			assert.Zero(t, m.workersAlive())
			if symbol != "cuDevicePrimaryCtxRelease_v2" {
				assert.Len(t, m.logLines("release"), len(m.logLines("context")), "every context is released")
			}
			if len(m.logLines("failed")) == 0 {
				t.Skip("the warm-up was shorter this time, and the call never came")
			}
			return o
		}
		t.Run(call, func(t *testing.T) {
			switch o := fail(t, "999"); {
			case symbol == "cuDevicePrimaryCtxRelease_v2", call == "cuDriverGetVersion:1", symbol == "cuModuleUnload", symbol == "cuMemFree_v2":
				o.exits(0)
			case len(o.logLines("probe")) > 0 && strings.Contains(o.stderr, "lacks counts"):
				o.exits(0, symbol+": CUDA_ERROR_UNKNOWN")
				assert.NotContains(t, o.column("mean_us"), "")
			case slices.Contains(list("cuMemHostAlloc cuMemHostGetDevicePointer_v2 cuStreamWaitValue32_v2"), symbol):
				o.exits(0, "the times include host latency", symbol)
			default:
				o.exits(3, symbol+": CUDA_ERROR_UNKNOWN", "nvidia-smi")
				assert.True(t, store.IsMissing(o.path("out")) || o.record().Partial)
			}
		})
		// A kernel's fault shows in whichever call next waits for the GPU.
		if symbol == "cuStreamSynchronize" || symbol == "cuMemcpyDtoH_v2" {
			t.Run(call+" after a fault", func(t *testing.T) {
				o := fail(t, "700")
				assert.Contains(t, []int{0, 1, 3}, o.code)
				assert.Contains(t, o.stderr, "CUDA_ERROR_ILLEGAL_ADDRESS", "with exit 0 as a warning, if only an experiment met it")
			})
		}
	}
}

func TestCallsStayOnOneThreadAndArgumentsInCMemory(t *testing.T) {
	m := newMachine(t, "GOGC=1", "GOMAXPROCS=8")
	m.sweep("--blocks 64,256 --repeats 300").exits(0)
	assert.Len(t, m.logLines("thread"), 1)
	assert.Empty(t, m.logLines("parameters"))
}

func TestSharedMemoryAbove48KBIsOptedInto(t *testing.T) {
	m := newMachine(t).withPTX().write("k.yaml", twiceSpec+"dynamic_shared: 1024 * block")
	m.do("--kernel k.yaml --blocks 32,64,256 --out out").exits(0)
	assert.Equal(t, list("ok ok skipped"), m.column("status"))
	assert.Equal(t, list("6 3 0"), m.column("blocks_per_sm"))
}

func TestAFaultThatIsNewerThanCUDA12IsTheKernels(t *testing.T) {
	m := newMachine(t)
	m.with("STANDIN_SET=trace:1").sweep("--blocks 64 --repeats 1").exits(0)
	log := m.driverLog()
	after := log[slices.IndexFunc(log, func(line string) bool { return strings.HasPrefix(line, "launch saxpy") }):]
	wait := after[slices.IndexFunc(after, func(line string) bool { return strings.HasPrefix(line, "call cuStreamSynchronize") })]
	m.with("STANDIN_FAIL_ONCE=cuStreamSynchronize:"+strings.Fields(wait)[2], "STANDIN_SET=code:721").sweep("--blocks 64 --force").exits(1, "(fault)")
}

func TestADriverWhoseProcessListOverrunsIsNotAsked(t *testing.T) {
	m := newMachine(t, "STANDIN_NVML=535")
	m.sweep("--blocks 64").exits(0)
	assert.Nil(t, m.record().Telemetry[0].Processes)
}

func TestAToolkitNewerThanTheDriverIsTheMachinesFault(t *testing.T) {
	if os.Getenv("SWEEP_NVCC13") == "" {
		t.Skip("set SWEEP_NVCC13 to CUDA 13's nvcc, as .ci/run does")
	}
	m := newMachine(t, "STANDIN_FAIL=cuModuleLoadDataEx:200").withNVCC().write("k.cu", twiceSource)
	m.do("--kernel k.cu -DSIZE=1 --compiler "+os.Getenv("SWEEP_NVCC13")).exits(3, "is too new for this driver, which supports CUDA 12.4")
	m.do("--kernel k.cu -DSIZE=1").exits(2, "CUDA_ERROR_INVALID_IMAGE")
}

func TestTheExplanationNeedsNoProfilerAndNoRoot(t *testing.T) {
	m := newMachine(t, "PATH=", "STANDIN_SET=dispatch_us:2")
	dir, err := os.MkdirTemp("/tmp", "sweep-user") //nolint:usetesting // another user cannot enter the tests' own folders
	require.NoError(t, err)
	defer func() { _ = os.RemoveAll(dir) }()
	m.exec("/bin/sh", "-ec", `PATH=/usr/bin:/bin; cp "$1" "$2"/*.so.1 "$0"; chmod -R a+rwX "$0"`, dir, binary, standinDir).exits(0)
	m = m.with("LD_LIBRARY_PATH="+dir, "STANDIN_LOG=/dev/null")
	m.dir = dir
	cmd := m.command(filepath.Join(dir, filepath.Base(binary)), saxpy("--blocks 32,256")...)
	if os.Getuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
	}
	require.NoError(t, cmd.Start())
	outcome{machine: m, cmd: cmd}.wait().exits(0)
	assert.Equal(t, list("dispatch none"), m.column("main_cause"))
	assert.NotContains(t, m.column("achieved_occupancy_pct"), "")
}
