package bench_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

// children lists this process's workers.
func children() (ids []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/stat")
	self, _ := os.Executable()
	for _, path := range paths {
		stat, _ := os.ReadFile(path)
		program, _ := os.Readlink(filepath.Join(filepath.Dir(path), "exe"))
		if _, rest, _ := strings.Cut(string(stat), ") "); program == self && rest != "" && strings.Fields(rest)[1] == strconv.Itoa(os.Getpid()) {
			ids = append(ids, filepath.Base(filepath.Dir(path)))
		}
	}
	return ids
}

// sweepAll also numbers the worker that timed each sweep.
func sweepAll(t *testing.T, plans ...bench.Plan) (runs []*results.Run, workers []int) {
	var seen []string
	var current string
	runner := bench.Runner{Progress: func(stage string, _ float64) {
		if stage == "checking" {
			current = strings.Join(children(), " ")
		}
	}}
	defer runner.Close()
	for run, err := range runner.Sweeps(t.Context(), plans) {
		require.NoError(t, err)
		if !slices.Contains(seen, current) {
			seen = append(seen, current)
		}
		runs, workers = append(runs, run), append(workers, slices.Index(seen, current))
	}
	return runs, workers
}

func TestGPUASharedWorkerGivesWhatANewOneDoes(t *testing.T) {
	needGPU(t)
	p := newProject(t)
	const out = "use: out, length: n"
	queue := p.plan(ownSpec("from_a_queue", "64,256", out, ""))
	small := bench.Plan{Kernel: builtin(t, "saxpy"), Threads: 5000, Blocks: kernels.Linear(64, 256), Repeats: 2}
	warm, padded := small, small
	warm.Cache, warm.Threads = results.Warm, 30000
	padded.Vary, padded.Blocks = results.VaryOccupancy, kernels.Linear(512)
	plans := []bench.Plan{queue, queue, padded, small, p.plan(ownSpec("no_bounds_check", "96,256", out, "")), warm, p.plan(ownSpec("idle", "64", out, ""))}

	runs, workers := sweepAll(t, plans...)
	assert.Equal(t, make([]int, len(plans)), workers)
	for i, run := range runs {
		alone := sweepOnGPU(t, plans[i])
		statuses, reasons := outcomes(run)
		wantStatuses, wantReasons := outcomes(alone)
		assert.Equal(t, wantStatuses+wantReasons, statuses+reasons, i)
		assert.Equal(t, alone.Outputs, run.Outputs, i)
		assert.Equal(t, alone.Timing.Restored, run.Timing.Restored, i)
		for n, point := range run.Points {
			assert.Equal(t, alone.Points[n].Occupancy, point.Occupancy, i)
		}
	}
	assert.Empty(t, children())
}

func TestGPUWhatOutlivesAModuleGetsANewWorker(t *testing.T) {
	needTool(t, "nvcc")
	p := newProject(t)
	p.write("state.cu", []byte(`
#ifdef LEAK
__global__ void k(int n, const float *x, float *y) { if (threadIdx.x == 0) *y = malloc(1024) != nullptr; }
#elif defined STACK
__global__ void k(int n, const float *x, float *y) { volatile float a[1024]; for (int i = 0; i < 1024; i++) a[i] = x[0] + i; *y = a[n & 1023]; }
#else
__global__ void k(int n, const float *x, float *y) { if (blockDim.x == 64) __trap(); *y = *x; }
#endif`))
	with := func(define, blocks string) bench.Plan {
		return p.plan("{file: state.cu, defines: {" + define + ": 1}, blocks: [" + blocks + `], threads: 32, arguments: [{name: n, type: i32, value: 1},
			{name: x, type: f32, length: 1}, {name: y, type: f32, use: out, length: 1}]}`)
	}
	plain := with("PLAIN", "32")
	runs, workers := sweepAll(t, plain, with("LEAK", "32"), plain, with("STACK", "32"), plain, plain)
	assert.Equal(t, []int{0, 0, 1, 1, 2, 2}, workers)
	for _, run := range runs {
		assertAllOK(t, run)
	}
	runs, _ = sweepAll(t, with("PLAIN", "32, 64"), plain)
	assert.Equal(t, results.Fault, runs[0].Points[1].Status)
	assertAllOK(t, runs[1])
}

func TestGPUSweepsGoOnAfterABadPlanAndStopWhenAsked(t *testing.T) {
	needGPU(t)
	good := bench.Plan{Kernel: builtin(t, "saxpy"), Threads: 5000, Blocks: kernels.Linear(64), Repeats: 1}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var runner bench.Runner
	var errs []error
	for _, err := range runner.Sweeps(ctx, []bench.Plan{good, {}, good, good}) {
		if errs = append(errs, err); len(errs) == 3 {
			cancel()
		}
	}
	runner.Close()
	require.Len(t, errs, 3)
	assert.NoError(t, errs[0])
	assert.ErrorIs(t, errs[1], bench.ErrInput)
	assert.NoError(t, errs[2])
	assert.Empty(t, children())
}

func TestGPUAWorkerThatDiesBetweenSweepsCostsNone(t *testing.T) {
	needGPU(t)
	plan := bench.Plan{Kernel: builtin(t, "saxpy"), Threads: 5000, Blocks: kernels.Linear(64), Repeats: 1}
	var runner bench.Runner
	defer runner.Close()
	kill := func() {
		workers := children()
		require.Len(t, workers, 1)
		id, err := strconv.Atoi(workers[0])
		require.NoError(t, err)
		require.NoError(t, syscall.Kill(id, syscall.SIGKILL))
	}
	_, err := runner.Device(t.Context(), "")
	require.NoError(t, err)
	kill()
	swept := 0
	for run, err := range runner.Sweeps(t.Context(), []bench.Plan{plan, plan}) {
		require.NoError(t, err)
		assertAllOK(t, run)
		if swept++; swept == 1 {
			kill()
		}
	}
	assert.Equal(t, 2, swept)
}
