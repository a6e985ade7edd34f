package bench_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/measure"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

// This is all that a new measurer takes. It charges each launch of one kernel a joule for each block.
func init() {
	measure.All = append(measure.All, engine.Measurer{Measure: func(_ context.Context, s *engine.Sweep, r *engine.Round) error {
		if s.Build.Plan.Workload.Name != "charged" {
			return nil
		}
		for _, p := range engine.TimedPoints(r.Requested) {
			p.Energy = &results.Energy{JoulesPerLaunch: float64(p.Grid)}
		}
		s.Warn("made-up", "the joules are a test's")
		return nil
	}})
}

func TestGPUANewMeasurerReachesTheRecord(t *testing.T) {
	run := sweepOnGPU(t, bench.Plan{Kernel: byHandAs(t, "charged"), Blocks: kernels.Linear(32, 64), Repeats: 3})
	assert.Equal(t, []*results.Energy{{JoulesPerLaunch: 32}, {JoulesPerLaunch: 16}}, []*results.Energy{run.Points[0].Energy, run.Points[1].Energy})
	assert.Contains(t, run.Warnings, results.Warning{Code: "made-up", Message: "the joules are a test's"})
}
