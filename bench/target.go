package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// ErrInput matches errors that are due to the plan, the spec or the kernel's file, and not to this machine.
var ErrInput = errors.New("bad input")

type inputError struct{ error }

func (e inputError) Is(target error) bool { return target == ErrInput }
func (e inputError) Unwrap() error        { return e.error }

// blameInput is for errors from loading and checking a source.
func blameInput(err error) error {
	if err == nil || errors.Is(err, compile.ErrToolkit) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return inputError{err}
}

// Device returns the GPU that a Plan's Device selects. It asks a worker of its own, since code must be compiled before the sweep's worker starts.
func (r *Runner) Device(ctx context.Context, selector string) (results.Device, error) {
	selector = cmp.Or(selector, firstDevice)
	if err := checkSelector(selector); err != nil {
		return results.Device{}, inputError{err}
	}
	if r.devices == nil {
		var err error
		if r.devices, err = worker.Devices(ctx); err != nil {
			return results.Device{}, err
		}
	}
	i, err := gpu.Choose(r.devices, selector)
	if err != nil {
		return results.Device{}, err
	}
	return r.devices[i], nil
}

// prepare fits the plan to its GPU and binds it. Without that GPU it still finds what is wrong with the input, which comes first.
func (r *Runner) prepare(ctx context.Context, plan Plan) (Plan, *binding, error) {
	w := plan.workload
	var d results.Device
	var noDevice, err error
	if compile.DependsOnGPU(w.Source) || w.Reference != nil && compile.DependsOnGPU(w.Reference.Source) || w.WithSMs != nil {
		d, noDevice = r.Device(ctx, plan.Device)
	}
	if noDevice == nil && w.WithSMs != nil {
		if plan.workload, err = w.WithSMs(d.SMs); err != nil {
			return plan, nil, inputError{err}
		}
	}
	if noDevice != nil {
		// One size that binds spares compiling the rest.
		one := plan
		one.Blocks = plan.Blocks[:1]
		b, err := r.bind(ctx, one, 0)
		if errors.Is(err, ErrInput) && len(plan.Blocks) > 1 {
			b, err = r.bind(ctx, plan, 0)
		}
		if errors.Is(err, ErrInput) {
			return plan, nil, err
		} else if err == nil {
			noDevice = b.withWarnings(noDevice, plan)
		}
		return plan, nil, noDevice
	}
	if plan.Vary == results.VaryGrid {
		if plan, err = r.sizeForGrids(ctx, plan, compile.Arch(d.Limits)); err != nil {
			return plan, nil, err
		}
	}
	b, err := r.bind(ctx, plan, compile.Arch(d.Limits))
	return plan, b, err
}

// open blames the input for a user's code that the driver refuses. A built-in's is known to be good.
func (r *Runner) open(ctx context.Context, client *worker.Client, w *workload.Workload, bound *binding) (gpu.Facts, error) {
	facts, err := client.Open(ctx)
	if failure, ok := errors.AsType[*worker.Failure](err); !ok || !failure.Input || w.KnownGood {
		return facts, err
	}
	// A driver loads the cubins of any toolkit up to its own major version.
	if compiler := bound.codeAt(bound.job.First).Compiler; len(r.devices) > 0 && majorOf(compiler) > majorOf(r.devices[0].CUDAVersion) {
		return facts, fmt.Errorf("%s is too new for this driver, which supports CUDA %s; update the driver, or name an older nvcc with --compiler (%w)",
			compiler, r.devices[0].CUDAVersion, err)
	}
	return facts, inputError{err}
}

// majorOf reads 13 from "13.0" or "nvcc 13.0.88", and 0 from "".
func majorOf(version string) int {
	text, _, _ := strings.Cut(version[strings.LastIndex(version, " ")+1:], ".")
	major, _ := strconv.Atoi(text)
	return major
}
