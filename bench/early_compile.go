package bench

import (
	"context"
	"runtime"
	"sync"

	"github.com/blocksweep/blocksweep/bench/internal/telemetry"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// findDeviceAndPrecompile compiles for the likely GPU while the driver starts, if the plan is the one that the GPU will wait for.
// A sweep gets that code only by asking the compiler for the same source and architecture, so a wrong guess changes no result.
func (q *queue) findDeviceAndPrecompile(plan resolvedPlan, current bool) (results.Device, error) {
	if !current || !workload.IsCUDASource(plan.Workload.Source.Path) || plan.Workload.WithSMs != nil {
		return q.runner.Device(q.ctx, plan.deviceSelector)
	}
	ctx, giveUp := context.WithCancel(plan.WithCompileTimeout(q.ctx))
	compiler, likelyArch := q.compiler, sync.OnceValue(func() *int { return telemetry.FirstGPUArch(ctx) })
	for _, source := range plan.FirstSources(runtime.GOMAXPROCS(0)) {
		q.background.Go(func() {
			if arch := likelyArch(); arch != nil {
				_, _ = compiler.Load(ctx, source, *arch) // the sweep reports a failure
			}
		})
	}
	device, err := q.runner.Device(q.ctx, plan.deviceSelector)
	q.background.Go(func() {
		// With no GPU, the search for bad input may be waiting for the same code.
		if arch := likelyArch(); err == nil && arch != nil && *arch != compile.Arch(device.Limits) {
			giveUp()
		}
	})
	return device, err
}
