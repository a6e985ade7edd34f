package bench

import (
	"cmp"
	"context"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/results"
)

// probeAll comes last, so that a copy that misbehaves at some size can cost no timing.
func (s *sweep) probeAll(ctx context.Context, e *evaluation) error {
	if s.replayed != nil && s.replayed.Reason != "" {
		return nil // there is no loss to explain, and a library's PTX is slow to compile
	}
	points := slices.DeleteFunc(timed(slices.Concat(e.explained(), e.padded)), func(p *results.Point) bool { return p.Activity != nil })
	_, err := s.probe(ctx, points, func(share float64) { s.report("probing", share) })
	return err
}

// probeGroupUS bounds the GPU's work whose outcomes an interrupt can lose.
const probeGroupUS = 30_000

// probe runs the instrumented copy of each point, and sets its Activity if it can. It stops at a copy that fails.
func (s *sweep) probe(ctx context.Context, points []*results.Point, progress func(share float64)) (all []gpu.Probed, err error) {
	// After a failure, each further try could cost a new worker and a timeout.
	for len(all) < len(points) && !s.probeFailed && err == nil {
		progress(float64(len(all)) / float64(len(points)))
		end := len(all)
		for us := 0.0; end < len(points) && us < probeGroupUS; end++ {
			us += s.RoughUS(points[end]) + 300 // for the host's part
		}
		var group []gpu.Probed
		group, err = s.probeGroup(ctx, points[len(all):end])
		all = append(all, group...)
	}
	return all, err
}

// probeGroup lets the worker sum up one launch's records while the next runs.
func (s *sweep) probeGroup(ctx context.Context, points []*results.Point) ([]gpu.Probed, error) {
	if len(points) == 0 {
		return nil, nil
	}
	for i, p := range points {
		err := s.client.StartProbe(ctx, gpu.LaunchOf(p), s.bound.instrumentedCubin(ctx, p.Base()))
		if failure := worker.KernelFailure(err); failure != nil {
			probed, err := s.probeGroup(ctx, points[:i]) // their outcomes went with the worker
			s.giveUpProbing(p, failure)
			return probed, err
		} else if err != nil {
			return nil, err
		}
	}
	all, err := s.client.FinishProbes(ctx)
	if failure := worker.KernelFailure(err); failure != nil {
		s.giveUpProbing(points[len(points)-1], failure)
		return nil, nil
	}
	for i, probed := range all {
		if s.unprobed = cmp.Or(s.unprobed, probed.Refused); probed.Refused == "" {
			points[i].Activity = &probed.Activity
		}
	}
	return all, err
}

func (s *sweep) giveUpProbing(p *results.Point, failure *worker.Failure) {
	s.checker.WorkerLost()
	s.probeFailed, s.unprobed = true, "the instrumented copy failed at "+s.plan.Vary.Name(p)+": "+failure.Message
}
