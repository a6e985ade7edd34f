package engine

import (
	"context"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/results"
)

// needsBoundsCopy is false for a built-in's point, and one that is known to be right.
func needsBoundsCopy(s *Sweep, p *results.Point) bool {
	b := s.Build
	isRight := b.Plan.Workload.IsBuiltinCode || p.BlockAndTunedOnly() == b.Job.FirstConfig && p.BlockDim() == b.Plan.Subject.KnownGoodBlock && p.GridFormula.IsZero()
	return !isRight && !p.Padded() && b.CodeOf(p.BlockAndTunedOnly()).PTX != ""
}

func startBoundsCopies(ctx context.Context, s *Sweep, points []*results.Point) {
	for _, p := range points {
		if needsBoundsCopy(s, p) && p.RegisterCap == 0 {
			s.Build.Copies.StartAssembling(ctx, s.Build.CodeOf(p.BlockAndTunedOnly()), gpu.CopyFor(gpu.ToCheckBounds, p.Registers))
		}
	}
}

// RunBoundsCopy launches the copy that checks its addresses. One that fails counts as none, since the kernel has just made the same launch.
func (s *Sweep) RunBoundsCopy(ctx context.Context, p *results.Point) (gpu.BoundsResult, error) {
	if !needsBoundsCopy(s, p) || s.boundsCopyFailed {
		return gpu.BoundsResult{}, nil
	}
	bounded, err := s.CheckAddresses(ctx, gpu.LaunchOf(p), p.Registers)
	if worker.KernelFailure(err) != nil {
		s.boundsCopyFailed = true      // each further try could cost a new worker and a timeout
		return gpu.BoundsResult{}, nil //nolint:nilerr // as above
	}
	return bounded, err
}

// CheckAddresses makes a launch with the copy of a kernel that has so many registers.
func (s *Sweep) CheckAddresses(ctx context.Context, l gpu.Launch, registers int) (gpu.BoundsResult, error) {
	cubin := s.Build.Copies.Cubin(ctx, s.Build.CodeOf(l.SetupKey), gpu.CopyFor(gpu.ToCheckBounds, registers))
	return worker.Call(ctx, s.Worker, gpu.CheckBounds{Launch: l, Cubin: cubin})
}
