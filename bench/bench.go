// Package bench measures a kernel over block sizes: it checks each size's output, times the sizes that are right,
// and returns the record.
//
// CUDA runs in a child process, which is the calling program started again. Importing bench is all that takes.
package bench

import (
	"context"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/sampler"
	"github.com/blocksweep/blocksweep/bench/internal/telemetry"
	"github.com/blocksweep/blocksweep/bench/internal/verify"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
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
	if err := plan.Validate(); err != nil {
		return nil, err
	}
	plan = plan.withDefaults()
	r.Close()
	started := time.Now()
	client := worker.NewClient(gpu.Job{Device: plan.Device, Workload: plan.Workload, Cache: plan.Cache}, plan.Timeout)
	defer func() { r.waitForWorker = client.Stop() }()

	// The CPU reference and NVML get ready while the worker creates its context.
	checker := verify.New(client, plan.Workload)
	telemetry.Preload()
	r.report("starting", 0)
	facts, err := client.Open(ctx)
	if err != nil {
		return nil, err
	}
	run := newRun(plan, facts, started)
	recorder := telemetry.Start(facts.Device.UUID, started)

	outcome, err := r.measure(ctx, client, checker, plan, run)
	run.WallSeconds = time.Since(started).Round(time.Millisecond).Seconds()
	run.Partial, run.Timing = err != nil, outcome.Timing

	log := recorder.Stop()
	run.Device.DriverVersion, run.Telemetry = log.DriverVersion, append(run.Telemetry, log.Readings...)
	if log.Name != nil {
		run.Device.Name = *log.Name
	}
	run.Warnings = warnings(run, outcome, log.Err)
	return run, err
}

// measure checks the run's points, and times those that pass.
func (r *Runner) measure(ctx context.Context, device sampler.Device, checker *verify.Checker, plan Plan, run *results.Run) (sampler.Outcome, error) {
	restedMHz, err := sampler.ReadClock(ctx, device)
	if err != nil {
		return sampler.Outcome{}, err
	}
	points := pending(run)
	for i, p := range points {
		r.report("checking", float64(i)/float64(len(points)))
		if err := checker.Check(ctx, p); err != nil {
			return sampler.Outcome{}, err
		}
	}
	config := sampler.Config{
		Repeats: plan.Repeats, Seed: plan.Workload.Seed, RestedMHz: restedMHz,
		Progress: func(share float64) { r.report("timing", share) },
	}
	if s := run.Suggested; s != nil && !slices.Contains(plan.Blocks, s.Block) {
		config.Reference = s.Block
	}
	return sampler.Run(ctx, device, pending(run), config)
}

func (r *Runner) report(stage string, share float64) {
	if r.Progress != nil {
		r.Progress(stage, share)
	}
}
