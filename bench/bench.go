// Package bench measures a kernel over block sizes: it checks each size's output, times the sizes that are right,
// runs the experiments that explain the times, and returns the record.
//
// CUDA runs in a child process, which is the calling program started again. Importing bench is all that takes.
package bench

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/build"
	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/telemetry"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/internal/smclock"
	"github.com/blocksweep/blocksweep/results"
)

// ErrNoGPU matches errors that mean this machine offers no GPU, as opposed to one that is broken or busy.
var ErrNoGPU = worker.ErrNoGPU

// ErrInput matches errors that are due to the plan, the spec or the kernel's file, and not to this machine.
var ErrInput = blame.ErrInput

// Devices lists the visible GPUs.
func Devices(ctx context.Context) ([]results.Device, error) {
	telemetry.PreloadNVML()
	var r Runner
	devices, err := r.client.Devices(ctx)
	if r.Close(); err == nil {
		telemetry.AddDriverVersion(ctx, devices)
	}
	return devices, err
}

// Runner runs sweeps, one at a time. The zero value is ready; Close it when done.
type Runner struct {
	// Progress, if set, is told the current stage and the share of it that is done.
	Progress func(stage string, share float64)
	// Status, if set, is told how a long search stands, in a line for people. Progress gets the same line as its stage.
	Status func(line string)
	// Compiler is for .cu files: the path of an nvcc, or "nvrtc". If it is empty, nvcc is used where there is one.
	Compiler string

	client worker.Client
}

// Close waits until the worker has left the GPU. Sweep does not, so that results can be written meanwhile.
func (r *Runner) Close() {
	r.client.Stop()
	r.client.WaitForExit()
}

// Device returns the GPU that a Plan's Device selects. The worker that it asks holds no context, and stays for the next sweep or until Close.
func (r *Runner) Device(ctx context.Context, selector string) (results.Device, error) {
	selector = cmp.Or(selector, firstDevice)
	if err := checkDeviceSelector(selector); err != nil {
		return results.Device{}, build.BlameInput(err)
	}
	devices, err := r.client.Devices(ctx)
	if err != nil {
		return results.Device{}, err
	}
	i, err := gpu.ChooseDevice(devices, selector)
	if err != nil {
		return results.Device{}, err
	}
	return devices[i], nil
}

// Sweep runs a plan. A kernel that misbehaves is no error: see the points' status and Run.Failed.
// If ctx ends or the environment fails after the kernel has loaded, Sweep returns the partial run with the error.
func (r *Runner) Sweep(ctx context.Context, plan Plan) (run *results.Run, err error) {
	for run, err = range r.Sweeps(ctx, []Plan{plan}) {
		break
	}
	return run, err
}

// Sweeps yields what Sweep would return for each plan, in order. It is faster than Sweep in a loop: one worker and its context
// serve them all while they stay healthy, and later plans compile while the GPU works. It stops after the sweep in which ctx ends.
func (r *Runner) Sweeps(ctx context.Context, plans []Plan) iter.Seq2[*results.Run, error] {
	return func(yield func(*results.Run, error) bool) {
		telemetry.PreloadNVML()
		q := newQueue(ctx, r, plans)
		defer q.close()
		defer r.client.StopUnlessMoreFollow()
		steadyMHz := map[string]float64{} // by GPU
		for i := range plans {
			run, err := r.sweep(q, steadyMHz)
			if i == len(plans)-1 || ctx.Err() != nil {
				r.client.StopUnlessMoreFollow() // it leaves while the results are written
			}
			r.client.Unload(ctx)
			if !yield(run, err) || ctx.Err() != nil {
				return
			}
		}
	}
}

func (r *Runner) sweep(q *queue, steadyMHz map[string]float64) (*results.Run, error) {
	ctx, started := q.ctx, time.Now()
	r.showProgress("starting", 0)
	p := q.nextSweep()
	if p.err != nil {
		return nil, p.err
	}
	device, err := r.Device(ctx, p.deviceSelector)
	if errors.Is(err, ErrNoGPU) {
		return nil, withWarnings(err, p.sweep.Build)
	} else if err != nil {
		return nil, err
	}
	run, err := p.sweep.Run(ctx, engine.GPUTurn{
		GPU: device, Started: started, ReportProgress: r.showProgress, ShowStatus: r.Status, WaitForCompilers: q.background.Wait, PreviousSteadyMHz: steadyMHz[device.UUID],
	})
	if run != nil && run.Timing.SteadySMMHz != nil {
		steadyMHz[device.UUID] = *run.Timing.SteadySMMHz
		if run.Timing.ClockWanders {
			steadyMHz[device.UUID] *= 1 - smclock.BoostDriftShare
		}
	}
	return run, err
}

func (r *Runner) showProgress(stage string, share float64) {
	if r.Progress != nil {
		r.Progress(stage, share)
	}
}
