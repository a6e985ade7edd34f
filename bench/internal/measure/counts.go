package measure

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite/counting"
	"github.com/blocksweep/blocksweep/bench/internal/telemetry"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/results"
)

// canCountWork is false where there is no loss to explain, or the GPU is too old.
func canCountWork(s *engine.Sweep) bool {
	return compile.Arch(s.GPU.Limits) >= counting.MinArch && !s.NothingToExplain
}

// addCounts runs the counting copy.
func addCounts(ctx context.Context, s *engine.Sweep, r *engine.Round) error {
	points := engine.TimedPoints(slices.Concat(r.PointsToExplain(), r.Padded))
	if !canCountWork(s) || s.ActivityCopyFailed || len(points) == 0 {
		return nil
	}
	if !affordsCounting(s, 1) {
		s.Warn(results.WarnNoCounts, noCountsWarning("the budget had no time for the counting copy"))
		return nil
	}
	if !s.Build.Plan.Axis.CountsWorkAtEveryPoint || !affordsCounting(s, len(points)) {
		best := s.Record(telemetry.Log{}).Summarize().BestRowIndex
		if best == nil {
			return nil
		}
		points = []*results.Point{s.Points[*best]}
	}
	isShort := func(p *results.Point) bool {
		return s.LastTimeUS(p) <= float64(limit.CountedLaunchTime/time.Microsecond)
	}
	if !slices.ContainsFunc(points, isShort) {
		cause := fmt.Sprintf("the fastest launch takes over %v, and the counting copy is many times slower", limit.CountedLaunchTime)
		s.Warn(results.WarnNoCounts, noCountsWarning(cause))
		return nil
	}
	for i, p := range points {
		s.ReportProgress("counting", float64(i)/float64(len(points)))
		cubin := s.Build.Copies.Cubin(ctx, s.Build.CodeOf(p.BlockAndTunedOnly()), gpu.CopyFor(gpu.ToCount, p.Registers))
		counted, err := worker.Call(ctx, s.Worker, gpu.CountWork{Launch: gpu.LaunchOf(p), Cubin: cubin})
		if err != nil {
			// The times stand without it, and each further try could cost a new worker and a timeout.
			s.Warn(results.WarnNoCounts, noCountsWarning(fmt.Sprintf("the counting copy failed at %s: %v", s.Vary.PointName(p), err)))
			return ctx.Err()
		}
		warnOnce(s, results.WarnNoCounts, noCountsWarning(counted.Refused))
		if counted.Refused == "" {
			p.Counts = &counted.Counts
		}
	}
	return nil
}

func noCountsWarning(cause string) string {
	return engine.WrapIfNotEmpty("the explanation lacks counts of the kernel's work, and may name no bound (", cause, "); --counters needs none")
}
