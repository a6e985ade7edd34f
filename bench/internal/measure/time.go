package measure

import (
	"context"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/sampler"
	"github.com/blocksweep/blocksweep/bench/internal/strategy"
	"github.com/blocksweep/blocksweep/results"
)

func takeSamples(ctx context.Context, s *engine.Sweep, r *engine.Round) error {
	requested := engine.PendingPoints(slices.Concat(r.Requested, r.Regridded))
	var entries []sampler.Entry
	for i, p := range slices.Concat(requested, engine.PendingPoints(r.Suggested)) {
		role := sampler.MayBeFastest
		if i >= len(requested) || r.Roles[p] == strategy.CurveOnly {
			role = sampler.CannotWin
		}
		entries = append(entries, sampler.Entry{Launch: gpu.LaunchOf(p), Point: p, Role: role})
	}
	if len(entries) == 0 {
		return nil
	}
	explained := engine.PendingPoints(r.PointsToExplain())
	empties := make([]results.Point, len(explained))
	for i, p := range explained {
		entries = append(entries, sampler.Entry{Launch: gpu.LaunchOf(p).WithEmptyKernel(), Point: &empties[i], Role: sampler.Experiment})
	}
	for _, p := range engine.PendingPoints(r.Padded) {
		entries = append(entries, sampler.Entry{Launch: gpu.LaunchOf(p), Point: p, Role: sampler.Experiment})
	}
	config := SamplerConfig(s)
	if s.Effort.IsBounded() {
		const shareOfEffort, mostTime = 4, 200 * time.Millisecond
		allowed := s.Effort.Time / shareOfEffort
		config.Screening = &sampler.Screening{Time: min(allowed, mostTime), MostSamples: int(allowed/max(s.Effort.LaunchTime, 1)) / max(1, len(requested))}
	}
	outcome, err := sampler.Run(ctx, s.Worker, entries, config)
	s.Sampling.Add(outcome)
	for i, p := range explained {
		p.EmptyKernel = empties[i].Samples
	}
	return err
}

// SamplerEntry returns a point as a contender.
func SamplerEntry(p *results.Point) sampler.Entry {
	return sampler.Entry{Launch: gpu.LaunchOf(p), Point: p}
}

// SamplerConfig is how the sweep takes its samples.
func SamplerConfig(s *engine.Sweep) sampler.Config {
	return sampler.Config{
		Repeats: s.Repeats, Seed: s.Build.Plan.Workload.Seed, RestedMHz: s.RestedMHz, BatchLaunches: s.Batches.LaunchesPerSample, TickUS: s.Facts.Timer.TickUS,
		Progress: func(share float64) { s.ReportProgress("timing", share) },
	}
}
