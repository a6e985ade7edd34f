// Package worker runs package gpu in a child process. A crashed kernel spoils every later CUDA call of its process
// and a hung one blocks it, so the parent holds the deadline and the results, and replaces the child.
package worker

import (
	"errors"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/results"
)

// ErrNoGPU matches a Failure that means this machine offers no GPU.
var ErrNoGPU = cuda.ErrNoGPU

// Failure is an error in the worker, or of the worker.
type Failure struct {
	Message           string
	Status            results.Status // what it makes of the size being launched; empty if the environment is to blame
	NoGPU             bool
	AddressTaken      bool // this process cannot have a snapshot's addresses
	BadInput          bool // the kernel's code or its spec is to blame, at any size
	KilledFromOutside bool // the worker was, from outside, as by the OOM killer

	diedWithoutReply bool // the process did, with no reply
}

// MarkPoint gives a point the failure's status. The prefix starts its reason.
func (f *Failure) MarkPoint(p *results.Point, prefix string) {
	p.Status, p.Reason, p.MachineAtFault = f.Status, prefix+f.Message, f.KilledFromOutside
}

func (f *Failure) Error() string { return f.Message }

// Is matches ErrNoGPU.
func (f *Failure) Is(target error) bool { return f.NoGPU && target == ErrNoGPU }

// KernelFailure returns err's Failure if the kernel is to blame, so that other sizes can go on. Otherwise it returns nil.
func KernelFailure(err error) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Status != "" {
		return failure
	}
	return nil
}

func failureOf(err error) *Failure {
	failure := &Failure{Message: err.Error(), NoGPU: errors.Is(err, ErrNoGPU), AddressTaken: errors.Is(err, replay.ErrAddressTaken)}
	_, failure.BadInput = errors.AsType[gpu.ReferenceError](err)
	if e, ok := errors.AsType[*cuda.Error](err); ok {
		failure.BadInput = e.BadCode()
		switch {
		case e.IsFault():
			failure.Status = results.Fault
		case e.Timeout():
			failure.Status = results.Timeout
		case e.IsLaunchRefused():
			failure.Status = results.Skipped
		}
	}
	return failure
}
