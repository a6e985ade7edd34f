package engine

import (
	"context"

	"github.com/blocksweep/blocksweep/bench/internal/build"
	"github.com/blocksweep/blocksweep/bench/internal/counting"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/results"
)

// boundsCopyOf is false for a point that needs no copy that checks its addresses: a built-in's, or one that is known to be right.
func boundsCopyOf(s *Sweep, p *results.Point) (_ build.Copy, needed bool) {
	b, code := s.Build, s.Build.CodeOf(p.Base())
	isRight := b.Plan.Workload.KnownGood || p.Base() == b.Job.First && p.BlockDim() == s.Subject.RightBlock
	return build.Copy{Code: code, Registers: counting.Registers(p.Registers), Bounds: true}, !isRight && !p.Padded() && code.PTX != ""
}

func startBoundsCopies(ctx context.Context, s *Sweep, points []*results.Point) {
	for _, p := range points {
		if c, needed := boundsCopyOf(s, p); needed && p.RegisterCap == 0 {
			s.Build.Copies.Start(ctx, c, func() (string, error) {
				checked, err := rewrite.CheckBounds(c.Code.PTX, c.Code.Entry, c.Registers, rewrite.OwnArray)
				if err != nil {
					return "", err
				}
				return checked.PTX, nil
			})
		}
	}
}

// RunBoundsCopy launches the copy that checks its addresses. One that fails counts as none, since the kernel has just made the same launch.
func (s *Sweep) RunBoundsCopy(ctx context.Context, p *results.Point) (gpu.Bounded, error) {
	c, needed := boundsCopyOf(s, p)
	if !needed || s.boundsCopyFailed {
		return gpu.Bounded{}, nil
	}
	bounded, err := worker.Call(ctx, s.Worker, gpu.CheckBounds{Launch: gpu.LaunchOf(p), Cubin: s.Build.Copies.Cubin(ctx, c)})
	if worker.KernelFailure(err) != nil {
		s.boundsCopyFailed = true // each further try could cost a new worker and a timeout
		return gpu.Bounded{}, nil //nolint:nilerr // as above
	}
	return bounded, err
}
