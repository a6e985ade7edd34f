package bench_test

import (
	_ "embed"
	"errors"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

//go:embed testdata/planted.ptx
var plantedPTX string

func skipOrFail(t *testing.T, why string) {
	t.Helper()
	if os.Getenv("SWEEP_REQUIRE_GPU") != "" {
		t.Fatal(why)
	}
	t.Skip(why)
}

var gpuProbe struct {
	done bool
	err  error
}

func needGPU(t *testing.T) {
	t.Helper()
	if !gpuProbe.done {
		_, gpuProbe.err = bench.Devices(t.Context())
		gpuProbe.done = true
	}
	if errors.Is(gpuProbe.err, bench.ErrNoGPU) {
		skipOrFail(t, gpuProbe.err.Error())
	}
	require.NoError(t, gpuProbe.err)
}

func builtin(t *testing.T, name string) *kernels.Spec {
	spec, err := kernels.Builtin(name)
	require.NoError(t, err)
	return spec
}

func planted(t *testing.T) *kernels.Spec {
	spec := builtin(t, "saxpy")
	spec.Source.PTX, spec.Source.Entry = plantedPTX, "planted"
	return spec
}

func sweepOnGPU(t *testing.T, plan bench.Plan) *results.Run {
	needGPU(t)
	var runner bench.Runner
	defer runner.Close()
	run, err := runner.Sweep(t.Context(), plan)
	require.NoError(t, err)
	return run
}

// sweepUnder runs the sweep binary inside one of NVIDIA's tools.
func sweepUnder(t *testing.T, tool []string, args ...string) (*results.Run, string) {
	needTool(t, tool[0])
	if os.Getenv("SWEEP") == "" {
		skipOrFail(t, "set SWEEP to the sweep binary, as make test-gpu does")
	}
	out := t.TempDir()
	output, err := exec.CommandContext(t.Context(), tool[0], slices.Concat(tool[1:], []string{os.Getenv("SWEEP"), "--out", out}, args)...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	run, err := results.Load(out)
	require.NoError(t, err)
	return run, string(output)
}

func needTool(t *testing.T, name string) {
	needGPU(t)
	if _, err := exec.LookPath(name); err != nil {
		skipOrFail(t, err.Error())
	}
}

func assertAllOK(t *testing.T, run *results.Run) {
	t.Helper()
	for _, p := range run.Points {
		assert.Equal(t, results.OK, p.Status, "block %d: %s", p.Block, p.Reason)
	}
}

func warned(run *results.Run, code results.WarningCode) bool {
	return slices.ContainsFunc(run.Warnings, func(w results.Warning) bool { return w.Code == code })
}

func TestGPUBuiltinsAreRight(t *testing.T) {
	for name, plan := range map[string]bench.Plan{
		"saxpy":                    {Kernel: builtin(t, "saxpy")},
		"saxpy of one":             {Kernel: builtin(t, "saxpy"), Set: map[string]string{"n": "1"}},
		"vec4 with a tail":         {Kernel: builtin(t, "saxpy-vec4"), Set: map[string]string{"n": "1000003"}},
		"vec4 all tail":            {Kernel: builtin(t, "saxpy-vec4"), Set: map[string]string{"n": "3"}},
		"moveout whole":            {Kernel: builtin(t, "moveout"), Set: map[string]string{"jobs": "37", "width": "501", "fold": "13"}},
		"moveout 2000x2048":        {Kernel: builtin(t, "moveout"), Set: map[string]string{"jobs": "2000", "width": "2048"}},
		"moveout 5000x5120":        {Kernel: builtin(t, "moveout")},
		"moveout 8000x8192":        {Kernel: builtin(t, "moveout"), Set: map[string]string{"jobs": "8000", "width": "8192"}},
		"integrate":                {Kernel: builtin(t, "integrate")},
		"integrate, fewest steps":  {Kernel: builtin(t, "integrate"), Set: map[string]string{"n": "200003", "steps": "16"}},
		"integrate, most steps":    {Kernel: builtin(t, "integrate"), Set: map[string]string{"n": "20003", "steps": "65536"}},
		"latency":                  {Kernel: builtin(t, "latency")},
		"latency, no arithmetic":   {Kernel: builtin(t, "latency"), Set: map[string]string{"n": "20003", "loads": "1024", "ratio": "0"}},
		"latency, much arithmetic": {Kernel: builtin(t, "latency"), Set: map[string]string{"n": "20003", "ratio": "4096"}},
		"polynomial":               {Kernel: builtin(t, "polynomial")},
		"polynomial-shared":        {Kernel: builtin(t, "polynomial-shared")},
		"reduce":                   {Kernel: builtin(t, "reduce")},
		"stencil, one row":         {Kernel: builtin(t, "stencil"), Set: map[string]string{"width": "10007", "height": "1"}},
		"reduce of one":            {Kernel: builtin(t, "reduce"), Set: map[string]string{"n": "1", "items": "1"}},
		"reduce, long sums":        {Kernel: builtin(t, "reduce"), Set: map[string]string{"n": "1031", "items": "1024"}},
	} {
		t.Run(name, func(t *testing.T) {
			plan.Blocks, plan.Repeats, plan.Seed = kernels.Linear(1, 33, 96, 1024), 2, 7
			run := sweepOnGPU(t, plan)
			assertAllOK(t, run)
			assert.True(t, run.Timing.QueuedAhead)
			assert.False(t, warned(run, results.WarnPaddedLaunchFailed) || warned(run, results.WarnNoAchievedOccupancy) || warned(run, results.WarnNoCounts) || warned(run, results.WarnOccupancyMismatch), run.Warnings)
		})
	}
}

func TestGPUEverySizeRunsAndMatchesTheCalculator(t *testing.T) {
	var blocks []int
	for block := range 1024 {
		blocks = append(blocks, block+1)
	}
	run := sweepOnGPU(t, bench.Plan{Kernel: builtin(t, "moveout"), Set: map[string]string{"jobs": "101", "width": "997"}, Blocks: kernels.Linear(blocks...), Repeats: 1})
	assertAllOK(t, run)
	assert.False(t, warned(run, results.WarnOccupancyMismatch), run.Warnings)
	table, err := occupancy.Lookup(run.Device.Limits.Arch())
	require.NoError(t, err)
	assert.Equal(t, table, run.Device.Limits)
}

func TestGPUPlantedErrorsAreFound(t *testing.T) {
	// 96 comes first, and its one missing element is not in the CPU's sample.
	run := sweepOnGPU(t, bench.Plan{
		Kernel: planted(t), Threads: 1 << 24, Blocks: kernels.Linear(96, 32, 64, 160, 128, 192, 256, 1024), Timeout: 500 * time.Millisecond,
	})
	for i, want := range []struct {
		status results.Status
		reason string
	}{
		{results.Wrong, "y[8388608] was not written"}, {results.OK, ""}, {results.Wrong, "y[5592405] is "},
		{results.Fault, "CUDA_ERROR_ILLEGAL_ADDRESS"}, {results.OK, ""}, {results.Timeout, "500ms"}, {results.OK, ""},
		{results.Skipped, "at most 512"},
	} {
		p := run.Points[i]
		assert.Equal(t, want.status, p.Status, "block %d: %s", p.Block, p.Reason)
		assert.Contains(t, p.Reason, want.reason)
	}
	assert.Contains(t, run.Points[0].Reason, "unlike block 32 in 1 element")
	assert.True(t, run.Failed())
	assert.Contains(t, []int{32, 128, 256}, *run.Summarize().BestBlock)
}

func TestGPUIllegalAddressIsAFault(t *testing.T) {
	run := sweepOnGPU(t, bench.Plan{Kernel: planted(t), Threads: 1000, Blocks: kernels.Linear(160), Repeats: 1})
	assert.Equal(t, results.Fault, run.Points[0].Status)
}

func TestGPUBadPTXShowsTheCompilersLog(t *testing.T) {
	needGPU(t)
	var runner bench.Runner
	defer runner.Close()
	spec := planted(t)
	spec.Source.PTX += "\nnonsense;\n"
	_, err := runner.Sweep(t.Context(), bench.Plan{Kernel: spec, Threads: 1000, Blocks: kernels.Linear(32)})
	require.ErrorContains(t, err, "CUDA_ERROR_INVALID_PTX")
	assert.ErrorContains(t, err, "nonsense")
}

func TestGPUSanitizerFindsNothingInTheBuiltins(t *testing.T) {
	sanitizer := []string{"compute-sanitizer", "--target-processes", "all", "--error-exitcode", "9"}
	needTool(t, sanitizer[0])
	output, _ := exec.Command(sanitizer[0], append(sanitizer[1:], os.Args[0], "-test.run", "^TestGPUIllegalAddressIsAFault$")...).CombinedOutput()
	require.Contains(t, string(output), "Invalid __global__ write", "the sanitizer must see into the worker")

	for _, tool := range []string{"memcheck", "initcheck"} {
		for _, kernel := range [][]string{
			{"saxpy", "--set", "n=100003"}, {"saxpy-vec4", "--set", "n=100003"}, {"moveout", "--set", "jobs=37", "--set", "width=501"},
			{"integrate", "--set", "n=10003", "--set", "steps=16"}, {"latency", "--set", "n=10003"}, {"reduce", "--set", "n=10003"},
			{"polynomial", "--set", "n=10003"}, {"polynomial-shared", "--set", "n=10003"}, {"stencil", "--set", "width=1", "--set", "height=1"},
		} {
			run, output := sweepUnder(t, append(sanitizer, "--tool", tool),
				slices.Concat([]string{"--kernel"}, kernel, []string{"--blocks", "1,33,96,1024", "--repeats", "2", "--no-guards"})...)
			assert.Contains(t, output, "ERROR SUMMARY: 0 errors")
			assertAllOK(t, run)
		}
	}
}

func TestGPUGateUnderAProfiler(t *testing.T) {
	run, output := sweepUnder(t, []string{"ncu", "--target-processes", "all", "--clock-control", "none", "--metrics", "gpu__time_duration.sum"},
		"--kernel", "saxpy", "--threads", "2^18", "--blocks", "64,256", "--repeats", "3")
	assert.Contains(t, output, "gpu__time_duration.sum")
	assertAllOK(t, run)
	assert.True(t, warned(run, results.WarnNotQueuedAhead), run.Warnings)
}

func TestGPUGateUnderDriverSettings(t *testing.T) {
	for _, c := range []struct {
		variable, value string
		gated           bool
	}{{"CUDA_LAUNCH_BLOCKING", "1", false}, {"CUDA_MODULE_LOADING", "LAZY", true}, {"CUDA_MODULE_LOADING", "EAGER", true}} {
		t.Run(c.variable+"="+c.value, func(t *testing.T) {
			t.Setenv(c.variable, c.value)
			run := sweepOnGPU(t, bench.Plan{Kernel: builtin(t, "saxpy"), Blocks: kernels.Linear(64, 256), Repeats: 5})
			assertAllOK(t, run)
			assert.Equal(t, c.gated, run.Timing.QueuedAhead)
			assert.Equal(t, !c.gated, warned(run, results.WarnNotQueuedAhead))
		})
	}
}

func TestGPUGateWithManyRepeats(t *testing.T) {
	const repeats = 100_000
	run := sweepOnGPU(t, bench.Plan{
		Kernel: builtin(t, "saxpy"), Set: map[string]string{"n": "2^18"}, Blocks: kernels.Linear(1024), Repeats: repeats, Cache: results.Warm,
	})
	assert.Equal(t, repeats, len(run.Points[0].Samples.TimeUS))
	assert.True(t, run.Timing.QueuedAhead)
}

func TestGPUGateWithAKernelOfASecond(t *testing.T) {
	run := sweepOnGPU(t, bench.Plan{Kernel: planted(t), Threads: 1000, Blocks: kernels.Linear(224, 256), Repeats: 2})
	assertAllOK(t, run)
	assert.True(t, run.Timing.QueuedAhead)
	assert.InEpsilon(t, 1e6, run.Summarize().Rows[0].Measured.MeanUS, 0.01, "the kernel spins for a second by the GPU's own timer")
}

func TestGPUClockAgreesWithNVML(t *testing.T) {
	run := sweepOnGPU(t, bench.Plan{Kernel: builtin(t, "saxpy"), Blocks: kernels.Linear(256), Repeats: 1000})
	require.NotEmpty(t, run.Telemetry, run.Warnings)
	last := run.Telemetry[len(run.Telemetry)-1]
	assert.InEpsilon(t, *last.SMMHz, *run.Timing.SteadySMMHz, 0.03)
	assert.Positive(t, *last.PowerWatts)
	assert.Positive(t, *last.TemperatureCelsius)
}

func TestGPUAnotherProcessIsNoticed(t *testing.T) {
	needGPU(t)
	plan := bench.Plan{Kernel: builtin(t, "saxpy"), Set: map[string]string{"n": "2^20"}, Blocks: kernels.Linear(256), Repeats: 100}
	// While the outer sweep waits in its progress call, its worker holds a context.
	var inner *results.Run
	outer := bench.Runner{Progress: func(stage string, _ float64) {
		if stage == "timing" && inner == nil {
			inner = sweepOnGPU(t, plan)
		}
	}}
	defer outer.Close()
	_, err := outer.Sweep(t.Context(), plan)
	require.NoError(t, err)
	assert.True(t, warned(inner, results.WarnSharedGPU), inner.Warnings)
}
