package measure

import (
	"context"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/telemetry"
	"github.com/blocksweep/blocksweep/results"
)

// This file says which evidence a sweep with a bounded effort gathers.

// isThorough reports whether the effort affords all the evidence, whatever the times turn out to be.
func isThorough(s *engine.Sweep) bool {
	const launchesPerPoint = 25
	return s.Effort.Affords(launchesPerPoint * (len(engine.PendingPoints(s.Points)) + len(engine.TimedPoints(s.Points))))
}

// decideWhetherToExplain leaves out the evidence for a kernel that is worth little time, unless it has a gain that is worth an edit.
func decideWhetherToExplain(ctx context.Context, s *engine.Sweep, r *engine.Round) error {
	if isThorough(s) || s.NothingToExplain {
		return nil
	}
	const launchesPerPoint = 4
	gainPct := s.Record(telemetry.Log{}).Summarize().GainPct
	if gainPct == nil || *gainPct < 100*s.Effort.MinUsefulGain || !s.Effort.Affords(launchesPerPoint*len(engine.TimedPoints(s.Points))) {
		s.NothingToExplain = true
		s.Warn(results.WarnNoEvidence, "the experiments that explain its times were left out to save time; name it with --match, or raise --budget")
	}
	startAssemblingCopies(ctx, s, engine.TimedPoints(r.PointsToExplain()))
	return nil
}

func startAssemblingIfThorough(ctx context.Context, s *engine.Sweep, r *engine.Round) {
	if isThorough(s) {
		startAssemblingCopies(ctx, s, engine.PendingPoints(r.PointsToExplain()))
	}
}

// startAssemblingCopies starts those that gather evidence.
func startAssemblingCopies(ctx context.Context, s *engine.Sweep, points []*results.Point) {
	for _, p := range points {
		code := s.Build.CodeOf(p.BlockAndTunedOnly())
		if s.Effort.IsBounded() && !s.NothingToExplain { // any other sweep has started this one with the code
			s.Build.Copies.StartAssembling(ctx, code, gpu.Copy{Purpose: gpu.ToRecordWarps})
		}
		if canCountWork(s) && s.Build.Plan.Axis.CountsWorkAtEveryPoint {
			s.Build.Copies.StartAssembling(ctx, code, gpu.CopyFor(gpu.ToCount, p.Registers))
		}
	}
}

// affordsCounting goes by how much slower the counting copy mostly is.
func affordsCounting(s *engine.Sweep, points int) bool {
	const slowdown = 40
	return !s.Effort.IsBounded() || time.Duration(slowdown*points)*s.Effort.LaunchTime <= s.Effort.Time
}
