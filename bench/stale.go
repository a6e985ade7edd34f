package bench

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/blocksweep/blocksweep/bench/internal/build"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/results"
)

// WhyStale returns a function that says, in words, why a finished run of a plan no longer stands for it.
// That is empty if the code and the data are as they were, and no point was lost to the machine.
// It needs no GPU, and several goroutines may call it. Make a new one after an edit.
func (r *Runner) WhyStale() func(context.Context, Plan, *results.Run) string {
	compiler := &compile.Compiler{PathOrNVRTC: r.Compiler}
	var calls atomic.Int64
	return func(ctx context.Context, plan Plan, run *results.Run) string {
		if calls.Add(1)%plansPerCompiler == 0 {
			compiler.ClearMemoryCache()
		}
		if slices.ContainsFunc(run.Points, func(p results.Point) bool { return p.MachineAtFault }) {
			return "the machine failed it"
		}
		checked, err := plan.resolve()
		if err == nil {
			ctx = checked.WithCompileTimeout(ctx)
			checked.Plan, err = checked.ResolveForGPU(ctx, run.Device.SMs, build.NewToolchain(compiler, run.Device))
		}
		var found build.Changes
		if err == nil {
			found, err = build.ChangesSince(ctx, run, checked.Plan, compiler)
		}
		switch {
		case err != nil:
			return "its code cannot be made again"
		case found.Description == "" && len(found.NewlyCompiling) > 0:
			return "what did not compile does now"
		}
		return found.Description
	}
}
