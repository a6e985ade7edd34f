package bench

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// plansPerCompiler lets neighbouring plans share a compilation, and keeps a long suite from gathering code.
const plansPerCompiler = 32

// queue prepares plans ahead of the GPU: it compiles them, and starts their CPU references.
type queue struct {
	ctx    context.Context
	cancel func()
	runner *Runner

	plans      []Plan
	started    int // of plans
	ahead      []*preparation
	compiler   *compile.Compiler
	background sync.WaitGroup
}

// preparation is a sweep that may still be compiling. The first two fields are set before done is closed.
type preparation struct {
	sweep *sweep
	err   error
	done  chan struct{}

	compilesFor string      // the GPU's UUID, if there is source to compile
	current     atomic.Bool // so its progress is the one to show
}

func newQueue(ctx context.Context, r *Runner, plans []Plan) *queue {
	ctx, cancel := context.WithCancel(ctx)
	return &queue{ctx: ctx, cancel: cancel, runner: r, plans: plans}
}

// next waits for the next plan to be ready.
func (q *queue) next() (*sweep, error) {
	for ; q.started < len(q.plans) && len(q.ahead) <= runtime.GOMAXPROCS(0); q.started++ {
		if q.started%plansPerCompiler == 0 {
			q.compiler = &compile.Compiler{Program: q.runner.Compiler}
		}
		q.ahead = append(q.ahead, q.prepare(q.plans[q.started], len(q.ahead) == 0))
	}
	p := q.ahead[0]
	q.ahead = slices.Delete(q.ahead, 0, 1)
	if p.current.Store(true); p.compilesFor != "" {
		_ = q.runner.client.Connect(q.ctx, p.compilesFor) // the sweep tries again, and reports a failure
	}
	<-p.done
	return p.sweep, p.err
}

func (q *queue) close() {
	q.cancel()
	q.background.Wait()
}

// prepare starts no worker unless the code or the problem depends on the GPU, so most bad input is refused without one.
func (q *queue) prepare(plan Plan, current bool) *preparation {
	p := &preparation{done: make(chan struct{})}
	p.current.Store(current)
	resolved, err := plan.resolve()
	if err != nil {
		p.err = err
		close(p.done)
		return p
	}
	var device results.Device
	var noDevice error
	if w := resolved.workload; compile.DependsOnGPU(w.Source) || w.Reference != nil && compile.DependsOnGPU(w.Reference.Source) || w.WithSMs != nil {
		if device, noDevice = q.findDevice(resolved, current); workload.IsCUDA(w.Source.Path) && w.Snapshot == nil { // whose context must wait for its addresses
			p.compilesFor = device.UUID
		}
	}
	t := toolchain{q.compiler, compile.Arch(device.Limits), func(share float64) {
		if p.current.Load() {
			q.runner.report("compiling", share)
		}
	}, &q.background, !current, map[string]*compiled{}}
	ctx := resolved.compilerContext(q.ctx)
	if !current {
		ctx = compile.AtLowPriority(ctx)
	}
	q.background.Go(func() {
		defer close(p.done)
		if noDevice != nil {
			p.err = inputErrorOr(ctx, resolved, t, noDevice)
		} else {
			p.sweep, p.err = newSweep(ctx, resolved, t, &q.runner.client, device.SMs)
		}
	})
	return p
}

// inputErrorOr finds what is wrong with the input even without its GPU, since that comes first.
func inputErrorOr(ctx context.Context, plan resolvedPlan, t toolchain, noDevice error) error {
	plan, err := plan.withHeaderDefaults(ctx, t.compiler, t.arch)
	if errors.Is(err, ErrInput) {
		return err
	}
	// One size that binds spares compiling the rest.
	one := plan
	one.Blocks = plan.Blocks[:1]
	b, err := bind(ctx, one, t)
	if errors.Is(err, ErrInput) && (len(plan.Blocks) > 1 || plan.tuned) {
		b, err = bindOrAssume(ctx, plan, t)
	}
	switch {
	case errors.Is(err, ErrInput):
		return err
	case err == nil:
		b.plan.Blocks = plan.Blocks
		return b.withWarnings(noDevice)
	}
	return noDevice
}

// blameInput is for errors from loading and checking a source.
func blameInput(err error) error {
	if errors.Is(err, compile.ErrToolkit) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return blame.On(blame.Input, err)
}
