package measure

import (
	"context"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/engine"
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
func decideWhetherToExplain(_ context.Context, s *engine.Sweep, _ *engine.Round) error {
	if isThorough(s) || s.NothingToExplain {
		return nil
	}
	const launchesPerPoint = 4
	gainPct := s.Record(telemetry.Log{}).Summarize().GainPct
	if gainPct == nil || *gainPct < 100*s.Effort.MinUsefulGain || !s.Effort.Affords(launchesPerPoint*len(engine.TimedPoints(s.Points))) {
		s.NothingToExplain = true
		s.Warn(results.WarnNoEvidence, "the experiments that explain its times were left out to save time; name it with --match, or raise --budget")
	}
	return nil
}

// affordsCounting goes by how much slower the counting copy mostly is.
func affordsCounting(s *engine.Sweep, points int) bool {
	const slowdown = 40
	return !s.Effort.IsBounded() || time.Duration(slowdown*points)*s.Effort.LaunchTime <= s.Effort.Time
}
