package bench_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

func TestGPUABatchDoesTheCheckedWork(t *testing.T) {
	for _, spec := range []string{"queue_pointer.yaml", "drift.yaml"} {
		plan := casePlan(t, spec)
		plan.Repeats = 5
		alone := meanAt256(t, sweepOnGPU(t, plan))
		plan.Timing = results.Batch
		run := sweepOnGPU(t, plan)
		assert.Equal(t, results.Batch, run.TimingMode(), run.Warnings)
		assert.InEpsilon(t, alone, meanAt256(t, run), 0.05, spec)
	}
	for spec, why := range map[string]string{"queue_global.yaml": "changes the variable", "table.yaml": "table holds pointers"} {
		plan := casePlan(t, spec)
		plan.Timing = results.Batch
		run := sweepOnGPU(t, plan)
		assert.Equal(t, results.Single, run.TimingMode())
		assert.Contains(t, fmt.Sprint(run.Warnings), why)
	}
}

func TestGPUAColdBatchReadsFromMemory(t *testing.T) {
	us := func(timing results.TimingMode, cache results.Cache) float64 {
		run := sweepOnGPU(t, bench.Plan{Kernel: builtin(t, "saxpy-vec4"), Set: map[string]string{"n": "2^20"}, Blocks: kernels.Linear(64, 256), Timing: timing, Cache: cache})
		assert.True(t, run.Timing.QueuedAhead)
		assert.Positive(t, run.Timing.TickUS)
		assert.False(t, run.HasWarning(results.WarnImpossibleRate), run.Warnings)
		return meanAt256(t, run)
	}
	cold := us(results.Batch, results.Cold)
	assert.Greater(t, cold, 1.2*us(results.Batch, results.Warm))
	assert.Less(t, cold, us(results.Single, results.Cold))
}

func TestGPUEnergyLiesBetweenIdleAndThePowerLimit(t *testing.T) {
	for _, n := range []string{"2^18", "2^26"} {
		run := sweepOnGPU(t, bench.Plan{Kernel: builtin(t, "saxpy"), Set: map[string]string{"n": n}, Blocks: kernels.Linear(32, 256), Energy: true})
		slow, fast := run.Points[0].Energy, run.Points[1].Energy
		require.NotNil(t, slow, run.Warnings)
		require.NotNil(t, fast, run.Warnings)
		assert.Less(t, fast.JoulesPerLaunch, slow.JoulesPerLaunch)
		assert.Less(t, slow.Watts, fast.Watts)
		assert.Less(t, fast.Watts, 1.1**run.Telemetry[0].PowerLimitWatts)
	}
}
