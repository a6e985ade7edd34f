package bench_test

import (
	_ "embed"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
)

//go:embed testdata/shapes.ptx
var shapesPTX string

const shapedThreads = 3000017

func shaped(t *testing.T, entry string) *kernels.Spec {
	spec := builtin(t, "saxpy")
	spec.Source.PTX, spec.Source.Entry = shapesPTX, entry
	return spec
}

func TestGPUTheInstrumentedCopyComputesTheSame(t *testing.T) {
	needGPU(t)
	for _, entry := range []string{"leaves_early", "exits_in_a_call", "one_straggler"} {
		w, err := (*workload.Kernel)(shaped(t, entry)).NewWorkload(workload.ProblemOptions{Threads: shapedThreads})
		require.NoError(t, err)
		job := gpu.Job{Rules: check.Rules{Buffers: w.Buffers}, Codes: []gpu.Code{{PTX: shapesPTX, Entry: entry}}, Setups: map[results.Configuration]gpu.Setup{}}
		for _, job.FirstConfig.Block = range kernels.Linear(33, 256, 1024) {
			launch, err := w.LaunchAt(job.FirstConfig.Block)
			require.NoError(t, err)
			job.Setups[job.FirstConfig] = gpu.Setup{Launch: launch}
		}
		context, err := gpu.Connect("0")
		require.NoError(t, err)
		session, err := context.Load(job)
		require.NoError(t, err)
		run := func(request any) any {
			result, err := session.Run(request)
			require.NoError(t, err)
			return result
		}
		run(gpu.MakeInputsAndReference{})
		for key, setup := range job.Setups {
			// y = a·x + y twice over: by the kernel both times, and with the copy as the second.
			l := gpu.Launch{SetupKey: key, Block: key.Block, Grid: setup.Grid}
			twice := func(second any) []float64 {
				run(gpu.TryLaunch{Launch: l})
				run(second)
				return run(gpu.ReadOutput{Buffer: 1, Spans: []memory.Span{{Length: setup.ThreadsWithWork}}}).(memory.Elements).Values
			}
			want, got := twice(gpu.TimeLaunches{Launches: []gpu.Launch{l}}), twice(gpu.StartActivity{Launch: l})
			observed := run(gpu.FinishActivity{}).([]gpu.ActivityResult)[0]
			assert.Empty(t, observed.Refused)
			assert.Positive(t, observed.Activity.AchievedOccupancyPct)
			assert.True(t, slices.Equal(want, got), "%s at block %s", entry, key.Block)
		}
		require.NoError(t, context.Close())
	}
}

func TestGPUAKernelThatFillsConstantMemoryIsStillProbed(t *testing.T) {
	spec := builtin(t, "saxpy")
	spec.Source.PTX += "\n.visible .const .align 4 .b8 table[65536];\n"
	run := sweepOnGPU(t, bench.Plan{Kernel: spec, Blocks: kernels.Linear(256), Repeats: 1})
	require.NotNil(t, run.Points[0].Activity, run.Warnings)
	assert.InDelta(t, 75, run.Points[0].Activity.AchievedOccupancyPct, 15)
}

func TestGPUAWarpLivesUntilItsLastThreadEnds(t *testing.T) {
	// One thread in each block spins, so about one warp of each is active.
	run := sweepOnGPU(t, bench.Plan{Kernel: shaped(t, "one_straggler"), Threads: shapedThreads, Blocks: kernels.Linear(32, 1024), Repeats: 1})
	assertAllOK(t, run)
	assert.InDelta(t, run.Points[0].Occupancy.Percent, run.Points[0].Activity.AchievedOccupancyPct, 5)
	assert.Less(t, run.Points[1].Activity.AchievedOccupancyPct, 60.0)
}

func TestGPUBarrierWaitsAreSeen(t *testing.T) {
	run := sweepOnGPU(t, bench.Plan{Kernel: builtin(t, "reduce"), Blocks: kernels.Linear(32, 1024), Repeats: 1})
	assert.Greater(t, run.Points[1].Activity.BarrierWaitPct, 2*run.Points[0].Activity.BarrierWaitPct)
	assert.Equal(t, 4096, run.Points[1].DynamicSharedBytes)
}

func TestGPUPaddingLowersTheResidentBlocks(t *testing.T) {
	for _, kernel := range []string{"latency", "polynomial", "reduce"} {
		for _, block := range []int{64, 256, 512} {
			run := sweepOnGPU(t, bench.Plan{Kernel: builtin(t, kernel), Blocks: kernels.Linear(block), Vary: results.VaryOccupancy, Repeats: 2})
			assertAllOK(t, run)
			assert.Equal(t, run.Points[0].Occupancy.BlocksPerSM, run.Points[1].Occupancy.BlocksPerSM, "the control")
			assert.Equal(t, 1, run.Points[len(run.Points)-1].Occupancy.BlocksPerSM)
			for _, p := range run.Points {
				assert.InEpsilon(t, 0.85*p.Occupancy.Percent, p.Activity.AchievedOccupancyPct, 0.2, "%s: %s", kernel, results.VaryOccupancy.PointName(&p))
			}
		}
	}
}

func TestGPUTheTwinsDifferInOccupancy(t *testing.T) {
	percent := func(name string) float64 {
		return sweepOnGPU(t, bench.Plan{Kernel: builtin(t, name), Blocks: kernels.Linear(256), Repeats: 1}).Points[0].Occupancy.Percent
	}
	assert.Equal(t, []float64{50, 100}, []float64{percent("polynomial"), percent("polynomial-shared")})
}

func TestGPURegisterCapsRaiseOccupancyAndSpill(t *testing.T) {
	run := sweepOnGPU(t, bench.Plan{Kernel: builtin(t, "polynomial"), Blocks: kernels.Linear(256), Vary: results.VaryRegisters, Repeats: 3})
	assertAllOK(t, run)
	for _, p := range run.Points[1:] {
		assert.LessOrEqual(t, p.Registers, p.RegisterCap)
		assert.NotNil(t, p.Activity)
	}
	lowest := run.Points[len(run.Points)-1]
	assert.Greater(t, lowest.Occupancy.Percent, run.Points[0].Occupancy.Percent)
	assert.Positive(t, lowest.LocalBytes)
	assert.True(t, run.Timing.QueuedAhead)
}

func TestGPUOneBlockBeyondAWaveCosts(t *testing.T) {
	for _, kernel := range []string{"moveout", "reduce"} {
		assertAllOK(t, sweepOnGPU(t, bench.Plan{Kernel: builtin(t, kernel), Blocks: kernels.Linear(96), Vary: results.VaryGrid, Repeats: 1}))
	}
	run := sweepOnGPU(t, bench.Plan{Kernel: builtin(t, "latency"), Set: map[string]string{"loads": "256"}, Blocks: kernels.Linear(256), Vary: results.VaryGrid})
	assertAllOK(t, run)
	wave := int64(run.Device.SMs * run.Points[0].Occupancy.BlocksPerSM)
	i := slices.IndexFunc(run.Points, func(p results.Point) bool { return p.Grid == wave+1 })
	rows := explain.Run(run).Rows
	assert.Greater(t, rows[i].Measured.MeanUS, 1.3*rows[i-1].Measured.MeanUS)
	assert.Equal(t, model.Imbalance, rows[i].MainCause)
}
