package bench

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/blocksweep/blocksweep/bench/internal/build"
	"github.com/blocksweep/blocksweep/bench/internal/engine"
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

	plans        []Plan
	plansStarted int // of plans
	pending      []*pendingSweep
	compiler     *compile.Compiler
	background   sync.WaitGroup
}

// pendingSweep is a sweep that may still be compiling. The first two fields are set before done is closed.
type pendingSweep struct {
	sweep    *engine.Sweep
	err      error
	prepared chan struct{}

	deviceSelector string      // as the plan selects it
	targetUUID     string      // the GPU's UUID, if there is source to compile
	isCurrent      atomic.Bool // so its progress is the one to show
}

func newQueue(ctx context.Context, r *Runner, plans []Plan) *queue {
	ctx, cancel := context.WithCancel(ctx)
	return &queue{ctx: ctx, cancel: cancel, runner: r, plans: plans}
}

// nextSweep waits for the next plan to be ready.
func (q *queue) nextSweep() *pendingSweep {
	for ; q.plansStarted < len(q.plans) && len(q.pending) <= runtime.GOMAXPROCS(0); q.plansStarted++ {
		if q.plansStarted%plansPerCompiler == 0 {
			q.compiler = &compile.Compiler{PathOrNVRTC: q.runner.Compiler}
		}
		q.pending = append(q.pending, q.prepare(q.plans[q.plansStarted], len(q.pending) == 0))
	}
	p := q.pending[0]
	q.pending = slices.Delete(q.pending, 0, 1)
	p.isCurrent.Store(true)
	if p.targetUUID != "" {
		_ = q.runner.client.Connect(q.ctx, p.targetUUID) // the sweep tries again, and reports a failure
	}
	<-p.prepared
	return p
}

func (q *queue) close() {
	q.cancel()
	q.background.Wait()
}

// prepare starts no worker unless the code or the problem depends on the GPU, so most bad input is refused without one.
func (q *queue) prepare(asked Plan, current bool) *pendingSweep {
	p := &pendingSweep{prepared: make(chan struct{})}
	p.isCurrent.Store(current)
	plan, err := asked.resolve()
	if err != nil {
		p.err = err
		close(p.prepared)
		return p
	}
	p.deviceSelector, plan.parts.Worker = plan.deviceSelector, &q.runner.client
	var device results.Device
	var noDevice error
	if w := plan.Workload; compile.DependsOnArch(w.Source) || w.ReferenceLaunch != nil && compile.DependsOnArch(w.ReferenceLaunch.Source) || w.WithSMs != nil {
		device, noDevice = q.findDeviceAndPrecompile(plan, current)
		if workload.IsCUDASource(w.Source.Path) && plan.Subject.BaseJob.AddressesToReserve == nil {
			p.targetUUID = device.UUID
		}
	}
	t := build.NewToolchain(q.compiler, device)
	t.Background, t.OtherPlansRunFirst, t.Progress = &q.background, !current, func(share float64) {
		if p.isCurrent.Load() {
			q.runner.showProgress("compiling", share)
		}
	}
	ctx := plan.WithCompileTimeout(q.ctx)
	if !current {
		ctx = compile.AtLowPriority(ctx)
	}
	q.background.Go(func() {
		defer close(p.prepared)
		if noDevice != nil {
			p.err = inputErrorOr(ctx, plan, t, noDevice)
		} else if plan.Plan, p.err = plan.ResolveForGPU(ctx, device.SMs, t); p.err == nil {
			p.sweep, p.err = engine.New(ctx, plan.parts, plan.Plan, t)
		}
	})
	return p
}

// inputErrorOr finds what is wrong with the input even without its GPU, since that comes first.
func inputErrorOr(ctx context.Context, r resolvedPlan, t build.Toolchain, noDevice error) error {
	plan, err := r.WithMacroDefaults(ctx, t)
	if errors.Is(err, ErrInput) {
		return err
	}
	// One size that builds spares compiling the rest.
	one := plan
	one.Blocks = plan.Blocks[:1]
	b, err := build.New(ctx, one, t)
	if errors.Is(err, ErrInput) {
		b, err = r.parts.Strategy.Build(ctx, plan, t)
	}
	switch {
	case errors.Is(err, ErrInput):
		return err
	case err == nil:
		return withWarnings(noDevice, b)
	}
	return noDevice
}

// withWarnings adds to an error what the compiler showed, since there will be no record to hold it.
func withWarnings(err error, b *build.Build) error {
	for _, warning := range b.Warnings {
		err = fmt.Errorf("%w\nwarning: %s", err, warning.Message)
	}
	return err
}
