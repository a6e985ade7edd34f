package bench

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/instrument"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/results"
)

// assembleLimit is far above what ptxas takes. Beyond it the driver gets its turn, under the worker's deadline.
const assembleLimit = time.Minute

// assembly is an instrumented copy that is being assembled while the GPU works.
type assembly struct {
	done  chan struct{}
	cubin []byte // nil if that failed, and the driver is to try and give the reason
}

// startCopy is needed because the driver compiles one copy at a time, on the thread that feeds the GPU.
// Its linker can work in parallel, but makes relocatable code, whose achieved occupancy is not the kernel's.
func (b *binding) startCopy(ctx context.Context, code *compile.Code) {
	if b.copies[code] != nil || b.arch == 0 || !b.compiler.CanAssemble(code) {
		return
	}
	a := &assembly{done: make(chan struct{})}
	b.copies[code] = a
	b.background.Go(func() {
		defer close(a.done)
		ctx, cancel := context.WithTimeout(ctx, assembleLimit)
		defer cancel()
		if text, err := instrument.Probe(code.PTX, code.Entry); err == nil {
			a.cubin, _ = b.compiler.Assemble(ctx, code, text)
		}
	})
}

// copyOf waits for a configuration's instrumented cubin. It is nil if there is none.
func (b *binding) copyOf(ctx context.Context, base results.Configuration) []byte {
	if a := b.copies[b.codeOf(base)]; a != nil {
		select {
		case <-a.done:
			return a.cubin
		case <-ctx.Done():
		}
	}
	return nil
}

// probeAll comes last, so that a copy that misbehaves at some size can cost no timing.
func (s *sweep) probeAll(ctx context.Context, b *batch) error {
	points := slices.DeleteFunc(timed(slices.Concat(b.requested, b.padded)), func(p *results.Point) bool { return p.Activity != nil })
	_, err := s.probe(ctx, points, func(share float64) { s.report("probing", share) })
	return err
}

// probe runs the instrumented copy of each point, and sets its Activity if it can. It stops at a copy that fails.
func (s *sweep) probe(ctx context.Context, points []*results.Point, progress func(share float64)) ([]gpu.Probed, error) {
	if s.probeFailed || len(points) == 0 {
		return nil, nil // each further try could cost a new worker and a timeout
	}
	for i, p := range points {
		progress(float64(i) / float64(len(points)))
		err := s.client.StartProbe(ctx, gpu.LaunchOf(p), s.bound.copyOf(ctx, p.Base()))
		if failure := worker.KernelFailure(err); failure != nil {
			probed, err := s.probe(ctx, points[:i], progress) // their outcomes went with the worker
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
