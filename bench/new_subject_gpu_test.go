package bench_test

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/verify"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

// This is all that a new kind of subject takes. Its launches are right if they write anything.
func init() {
	verify.Kinds = slices.Insert(verify.Kinds, 0, func(w *workload.Workload) (engine.Subject, bool) {
		return engine.Subject{NewVerifier: func(s *engine.Sweep) engine.Verifier { return anyOutput{sweep: s} }}, w.Name == "any output"
	})
}

type anyOutput struct {
	engine.VerifierDefaults
	sweep *engine.Sweep
}

func (v anyOutput) Check(ctx context.Context, points []*results.Point) error {
	for _, p := range points {
		trial, err := worker.Call(ctx, v.sweep.Worker, gpu.TryLaunch{Launch: gpu.LaunchOf(p)})
		if err != nil {
			return err
		}
		if !trial.WroteBuffer() {
			p.Status, p.Reason = results.Wrong, "it has no output"
		}
	}
	return nil
}

func (anyOutput) Record(run *results.Run) { run.Kernel.CheckedAgainst = "any-output" }

func TestGPUANewKindOfSubjectReachesTheRecord(t *testing.T) {
	run := sweepOnGPU(t, bench.Plan{Kernel: byHandAs(t, "any output"), Blocks: kernels.Linear(32, 256), Repeats: 3})
	statuses, reasons := outcomes(run)
	assert.Equal(t, "ok wrong", statuses)
	assert.Contains(t, reasons, "it has no output")
	assert.Len(t, run.Points[0].Samples.TimeUS, 3)
	assert.EqualValues(t, "any-output", run.Kernel.CheckedAgainst)
}
