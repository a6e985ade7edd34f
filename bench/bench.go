// Package bench measures a kernel over block sizes: it checks each size's output, times the sizes that are right,
// runs the experiments that explain the times, and returns the record.
//
// CUDA runs in a child process, which is the calling program started again. Importing bench is all that takes.
package bench

import (
	"context"
	"errors"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/telemetry"
	"github.com/blocksweep/blocksweep/bench/internal/verify"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/results"
)

// ErrNoGPU matches errors that mean this machine offers no GPU, as opposed to one that is broken or busy.
var ErrNoGPU = worker.ErrNoGPU

// Devices lists the visible GPUs.
func Devices(ctx context.Context) ([]results.Device, error) {
	telemetry.Preload()
	devices, err := worker.Devices(ctx)
	if err == nil {
		telemetry.Identify(ctx, devices)
	}
	return devices, err
}

// Runner runs sweeps, one at a time. The zero value is ready; Close it when done.
type Runner struct {
	// Progress, if set, is told the current stage and the share of it that is done.
	Progress func(stage string, share float64)
	// Compiler is for .cu files: the path of an nvcc, or "nvrtc". If it is empty, nvcc is used where there is one.
	Compiler string

	devices       []results.Device  // once asked for
	compiler      *compile.Compiler // of the sweep under way, so that a long suite does not gather code
	waitForWorker func()
}

// Close waits until the last sweep's worker has left the GPU. Sweep does not, so that results can be written meanwhile.
func (r *Runner) Close() {
	if r.waitForWorker != nil {
		r.waitForWorker()
	}
}

// Sweep runs a plan. A kernel that misbehaves is no error: see the points' status and Run.Failed.
// If ctx ends or the environment fails after the kernel has loaded, Sweep returns the partial run with the error.
func (r *Runner) Sweep(ctx context.Context, plan Plan) (*results.Run, error) {
	plan, err := plan.resolve()
	if err != nil {
		return nil, err
	}
	r.Close()
	r.compiler = &compile.Compiler{Program: r.Compiler}
	started := time.Now()
	telemetry.Preload()
	r.report("starting", 0)
	plan, bound, err := r.prepare(ctx, plan)
	if err != nil {
		return nil, err
	}
	client := worker.NewClient(bound.job, plan.Timeout)
	defer func() { r.waitForWorker = client.Stop() }()

	// The CPU reference and NVML get ready while the worker creates its context.
	m := measurement{plan: plan, bound: bound, client: client, checker: verify.New(client, bound.job, plan.workload, plan.Vary), report: r.report}
	facts, err := r.open(ctx, client, plan.workload, bound)
	if errors.Is(err, ErrNoGPU) {
		return nil, bound.withWarnings(err, plan)
	} else if err != nil {
		return nil, err
	}
	run := newRun(plan, bound, facts, started)
	m.run, m.staticShared = run, map[dim.Dim]int{}
	if err := m.planPoints(ctx, facts.SuggestedBlock); err != nil {
		return nil, err
	}
	recorder := telemetry.Start(facts.Device.UUID, started)

	err = m.measure(ctx)
	run.WallSeconds = time.Since(started).Round(time.Millisecond).Seconds()
	run.Partial, run.Timing = err != nil, m.outcome.Timing
	if run.Timing.Restored = m.restored(); len(withStatus(results.OK, run.Points)) > 0 {
		run.Outputs = m.checker.Outputs
	}

	log := recorder.Stop()
	run.Device.DriverVersion, run.Telemetry = log.DriverVersion, append(run.Telemetry, log.Readings...)
	if log.Name != nil {
		run.Device.Name = *log.Name
	}
	run.Warnings = m.warnings(log.Err)
	return run, err
}

func (r *Runner) report(stage string, share float64) {
	if r.Progress != nil {
		r.Progress(stage, share)
	}
}
