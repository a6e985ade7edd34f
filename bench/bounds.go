package bench

import (
	"context"
	"fmt"

	"github.com/blocksweep/blocksweep/bench/internal/counting"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// boundsCopyOf is false for a point that needs no copy that checks its addresses: a built-in's, or the program's own launch.
func (s *sweep) boundsCopyOf(p *results.Point) (_ copyOf, needed bool) {
	isOwn := s.plan.workload.Snapshot != nil && p.Base() == s.bound.job.First
	code := s.bound.codeOf(p.Base())
	return copyOf{code: code, registers: counting.Registers(p.Registers), bounds: true}, !s.plan.workload.KnownGood && !isOwn && !p.Padded() && code.PTX != ""
}

// startBoundsCopies comes before the other copies, since the timing waits for these.
func (s *sweep) startBoundsCopies(ctx context.Context, e *evaluation) error {
	for _, p := range untimed(e.requested) {
		if c, needed := s.boundsCopyOf(p); needed && p.RegisterCap == 0 {
			s.bound.startAssembling(ctx, c, func() (string, error) {
				checked, err := rewrite.CheckBounds(c.code.PTX, c.code.Entry, c.registers, rewrite.OwnArray)
				if err != nil {
					return "", err
				}
				return checked.PTX, nil
			})
		}
	}
	return nil
}

// runBoundsCopy takes a copy that fails for none, since the kernel itself has just made the same launch.
func (s *sweep) runBoundsCopy(ctx context.Context, p *results.Point) (gpu.Bounded, error) {
	c, needed := s.boundsCopyOf(p)
	if !needed || s.boundsCopyFailed {
		return gpu.Bounded{}, nil
	}
	bounded, err := s.client.CheckBounds(ctx, gpu.LaunchOf(p), s.bound.cubinOf(ctx, c))
	if worker.KernelFailure(err) != nil {
		s.checker.WorkerLost()
		s.boundsCopyFailed = true // each further try could cost a new worker and a timeout
		return gpu.Bounded{}, nil //nolint:nilerr // as above
	}
	return bounded, err
}

// checkBounds rules out the points that read out of bounds, or overrun a shared array. Guard zones show neither.
func (s *sweep) checkBounds(ctx context.Context, points []*results.Point) error {
	if s.replayed != nil {
		return s.checkReplayBounds(ctx, points)
	}
	for _, p := range points {
		bounded, err := s.runBoundsCopy(ctx, p)
		if err != nil {
			return err
		}
		o, next := bounded.Overrun, "check its indexing, and the array's length"
		if spare := s.bound.job.Setups[p.Base()].Spare(); spare > 0 && !o.Declared {
			next = fmt.Sprintf("the grid has %s to spare, so add a bounds check, or use --exact", count.Of(spare, "thread"))
		}
		if o.Threads > 0 {
			p.Status, p.Reason = results.Wrong, fmt.Sprintf("the kernel %s, in %s; %s", o.Text, count.Of(o.Threads, "thread"), next)
		}
	}
	return nil
}
