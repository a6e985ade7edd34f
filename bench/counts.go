package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/counting"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/telemetry"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/results"
)

// canCount is false where there is no loss to explain, or the GPU is too old.
func (s *sweep) canCount() bool {
	return compile.Arch(s.device.Limits) >= counting.LeastArch && (s.replayed == nil || s.replayed.Reason == "")
}

// startCountingCopies needs the registers, so it waits until the driver has described the points.
func (s *sweep) startCountingCopies(ctx context.Context, e *evaluation) error {
	for _, p := range untimed(e.explained()) {
		if s.canCount() && s.plan.Vary == results.VaryBlock {
			s.bound.startCounting(ctx, s.bound.codeOf(p.Base()), counting.Registers(p.Registers))
		}
	}
	return nil
}

// countAll runs the counting copy. Along the other axes the model needs no counts, so only the bound of the best does.
func (s *sweep) countAll(ctx context.Context, e *evaluation) error {
	points := timed(slices.Concat(e.explained(), e.padded))
	if !s.canCount() || s.probeFailed || len(points) == 0 {
		return nil
	}
	if s.plan.Vary != results.VaryBlock {
		best := s.record(time.Time{}, telemetry.Log{}).Summarize().BestRow
		if best == nil {
			return nil
		}
		points = []*results.Point{s.points[*best]}
	}
	if s.tooLongToCount(points) {
		s.uncounted = fmt.Sprintf("the fastest launch takes over %v, and the counting copy is many times slower", limit.CountedLaunch)
		return nil
	}
	for i, p := range points {
		s.report("counting", float64(i)/float64(len(points)))
		counted, err := s.client.Count(ctx, gpu.LaunchOf(p), s.bound.countingCubin(ctx, p.Base(), counting.Registers(p.Registers)))
		if err != nil {
			// The times stand without it, and each further try could cost a new worker and a timeout.
			s.checker.WorkerLost()
			s.uncounted = fmt.Sprintf("the counting copy failed at %s: %v", s.plan.Vary.Name(p), err)
			return ctx.Err()
		}
		if s.uncounted = cmp.Or(s.uncounted, counted.Refused); counted.Refused == "" {
			p.Counts = &counted.Counts
		}
	}
	return nil
}

func (s *sweep) tooLongToCount(points []*results.Point) bool {
	return !slices.ContainsFunc(points, func(p *results.Point) bool { return s.RoughUS(p) <= float64(limit.CountedLaunch/time.Microsecond) })
}
