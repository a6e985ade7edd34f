// Package worker runs package gpu in a child process. A crashed kernel spoils every later CUDA call of its process
// and a hung one blocks it, so the parent holds the deadline and the results, and replaces the child.
package worker

import (
	"encoding/gob"
	"errors"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/clock"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/results"
)

// ErrNoGPU matches a Failure that means this machine offers no GPU.
var ErrNoGPU = cuda.ErrNoGPU

// Failure is an error in the worker, or of the worker.
type Failure struct {
	Message      string
	Status       results.Status // what it makes of the size being launched; empty if the environment is to blame
	NoGPU        bool
	AddressTaken bool // this process cannot have a snapshot's addresses
	Input        bool // the kernel's code or its spec is to blame, at any size

	died   bool // the process did, with no reply
	killed bool // from outside, as by the OOM killer
}

// Mark gives a point the failure's status. The prefix starts its reason.
func (f *Failure) Mark(p *results.Point, prefix string) {
	p.Status, p.Reason, p.ByMachine = f.Status, prefix+f.Message, f.killed
}

// WasKilled reports whether the worker was ended from outside.
func (f *Failure) WasKilled() bool { return f.killed }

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
	_, failure.Input = errors.AsType[gpu.ReferenceError](err)
	if e, ok := errors.AsType[*cuda.Error](err); ok {
		failure.Input = e.BadCode()
		switch {
		case e.Fault():
			failure.Status = results.Fault
		case e.Timeout():
			failure.Status = results.Timeout
		case e.Refused():
			failure.Status = results.Skipped
		}
	}
	return failure
}

// A request fills its own field of the reply.
type request interface {
	serve(s *server, r *reply) error
}

type reply struct {
	Failure   *Failure
	Devices   []results.Device
	Facts     gpu.Facts
	Trial     check.Trial
	Elements  memory.Elements
	Group     clock.Group
	Fits      []gpu.Fit
	Padding   []int
	Probed    []gpu.Probed
	Counted   gpu.Counted
	Bounded   gpu.Bounded
	Ceilings  results.Ceilings
	Clean     bool
	BatchSize gpu.BatchSize
	Sustained clock.Sustained

	Calibration     replay.Calibration
	Replayed        replay.Trial
	Strays          bool
	Written         int64
	Overwritten     []int
	RightWhenFenced bool
}

type (
	devicesRequest struct{}
	connectRequest struct {
		UUID      string
		Addresses []replay.Span
	}
	openRequest  struct{ Job gpu.Job }
	addRequest   struct{ More gpu.Addition }
	closeRequest struct{}
	tryRequest   struct {
		Launch  gpu.Launch
		Compare bool
	}
	retryRequest tryRequest
	primeRequest struct{}
	keepRequest  struct{}
	readRequest  struct {
		Buffer int
		Kept   bool
		Spans  []memory.Span
	}
	timeRequest    struct{ Launches []gpu.Launch }
	fitRequest     struct{ Launches []gpu.Launch }
	paddingRequest struct {
		Launch      gpu.Launch
		BlocksPerSM []int
	}
	startProbeRequest struct {
		Launch gpu.Launch
		Cubin  []byte
	}
	finishProbesRequest struct{}
	sizeBatchRequest    struct {
		Copied []gpu.Copied
		Wanted int
	}
	sustainRequest struct {
		Launch        gpu.Launch
		Duration      time.Duration
		WithoutKernel bool
	}
)

func registerRequests() {
	for _, r := range []request{
		devicesRequest{}, connectRequest{}, openRequest{}, addRequest{}, closeRequest{}, primeRequest{}, tryRequest{}, retryRequest{}, keepRequest{},
		readRequest{}, timeRequest{}, fitRequest{}, paddingRequest{}, startProbeRequest{}, finishProbesRequest{},
		calibrateRequest{}, secondInputRequest{}, replayRequest{}, straysRequest{}, cacheRequest{}, copiesRequest{},
		sizeBatchRequest{}, sustainRequest{}, countRequest{}, ceilingsRequest{}, launchRequest{},
		boundsRequest{}, fencedRequest{}, overwrittenRequest{},
	} {
		gob.Register(r)
	}
}

func (devicesRequest) serve(_ *server, r *reply) (err error) {
	r.Devices, err = gpu.Devices()
	return err
}

func (q connectRequest) serve(s *server, _ *reply) (err error) {
	s.context, err = gpu.Connect(q.UUID, q.Addresses...)
	return err
}

func (q openRequest) serve(s *server, r *reply) (err error) {
	if s.session, err = s.context.Load(q.Job, &memory.Arena{}); err == nil {
		r.Facts = s.session.Facts
	}
	return err
}

func (q addRequest) serve(s *server, _ *reply) error {
	s.session.Add(q.More)
	return nil
}

func (closeRequest) serve(s *server, r *reply) (err error) {
	r.Clean, err = s.session.Close()
	s.session = nil
	return err
}

func (q tryRequest) serve(s *server, r *reply) (err error) {
	r.Trial, err = s.session.Try(q.Launch, q.Compare)
	return err
}

func (q retryRequest) serve(s *server, r *reply) (err error) {
	r.Trial, err = s.session.Retry(q.Launch, q.Compare)
	return err
}

func (primeRequest) serve(s *server, _ *reply) error { return s.session.Prime() }

func (keepRequest) serve(s *server, _ *reply) error { return s.session.Keep() }

func (q readRequest) serve(s *server, r *reply) (err error) {
	r.Elements, err = s.session.Read(q.Buffer, q.Kept, q.Spans)
	return err
}

func (q timeRequest) serve(s *server, r *reply) (err error) {
	r.Group, err = s.session.Time(q.Launches)
	return err
}

func (q sizeBatchRequest) serve(s *server, r *reply) (err error) {
	r.BatchSize, err = s.session.SizeBatch(q.Copied, q.Wanted)
	return err
}

func (q sustainRequest) serve(s *server, r *reply) (err error) {
	r.Sustained, err = s.session.Sustain(q.Launch, q.Duration, q.WithoutKernel)
	return err
}

func (q fitRequest) serve(s *server, r *reply) (err error) {
	r.Fits, err = s.session.Fit(q.Launches)
	return err
}

func (q paddingRequest) serve(s *server, r *reply) (err error) {
	r.Padding, err = s.session.Padding(q.Launch, q.BlocksPerSM)
	return err
}

func (q startProbeRequest) serve(s *server, _ *reply) error {
	return s.session.StartProbe(q.Launch, q.Cubin)
}

func (finishProbesRequest) serve(s *server, r *reply) error {
	r.Probed = s.session.FinishProbes()
	return nil
}
