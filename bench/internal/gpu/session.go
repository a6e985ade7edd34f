package gpu

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/clock"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// Facts are what the driver says of the kernel on this device.
type Facts struct {
	Kernel         Fit // with no dynamic shared memory, and no BlocksPerSM
	SuggestedBlock int
	Timer          clock.Traits
	// StackBytes and HeapBytes are 0 unless they were set.
	StackBytes, HeapBytes int64
}

// Session is a Job loaded on a GPU.
type Session struct {
	Facts Facts

	context *Context
	job     Job
	memory  *memory.Set
	checker *check.Checker
	replay  *replay.Memory // nil unless the job has a snapshot

	modules      []cuda.Module
	codes        map[variant]*code
	refused      map[variant]error
	instrumented map[variant][]byte // cubins that the parent has assembled
	probes       probes
	graphs       map[Launch]cuda.Graph
	copies       *memory.Copies // nil until the first batch
	fenced       *memory.Copies // nil until TryFenced
}

// Load loads the kernel, and fills its buffers in a space. Call Prime next. After an error, only the Context can be closed.
func (c *Context) Load(job Job, space memory.Space) (*Session, error) {
	s := &Session{context: c, job: job, codes: map[variant]*code{}, refused: map[variant]error{}, instrumented: map[variant][]byte{}, graphs: map[Launch]cuda.Graph{}}
	s.memory = memory.New(c.kernels, space, job.Buffers, job.Capacities(), !job.NoGuards)
	s.checker = check.New(job.Rules, s.memory, c.kernels, s.remakeInputs)
	if job.Snapshot != nil {
		s.replay = replay.New(job.Snapshot, s.arguments(job.Setups[job.First].Launch), c.kernels, &s.memory.Arena)
	}
	for _, step := range []func() error{s.setLimits, s.load, s.allocate, s.fillInputs, s.loadSnapshot} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	err := s.warmUp(Floor)
	if err == nil {
		s.Facts.Timer, err = c.timer.Calibrate()
	}
	return s, err
}

func (s *Session) load() error {
	kernel, err := s.code(variant{code: s.job.Setups[s.job.First].Code})
	if err != nil {
		return fmt.Errorf("loading %s: %w", s.job.Name, err)
	}
	if _, err := s.addCode(variant{empty: true}, s.context.kernels.Module, Code{Entry: "empty"}); err != nil {
		return err
	}
	if s.Facts.Kernel = kernel.fit; s.replay != nil {
		return nil // a size that nobody asked for could cost a fault
	}
	// The driver passes over sizes whose shared memory has not been allowed.
	most := slices.Max(append([]int{0}, s.job.SharedBytesByBlock...))
	if err := kernel.configure(Launch{SharedBytes: min(most, s.mostDynamicShared(kernel))}); err != nil {
		return err
	}
	s.Facts.SuggestedBlock, err = kernel.function.SuggestedBlock(s.job.SharedBytesByBlock)
	return err
}

func (s *Session) allocate() error {
	flushBytes := clock.FlushBytes(s.context.Device, s.job.Cache)
	needed := s.memory.NeededBytes() + s.checker.NeededBytes() + helpers.ReportBytes + clock.ReadingsBytes + flushBytes
	smaller := "Use fewer threads"
	if s.replay != nil {
		needed, smaller = needed+s.replay.NeededBytes(), "Profile a smaller problem"
	}
	free, err := s.context.freeBytes()
	if err == nil && needed > free {
		return fmt.Errorf("%s needs %s of GPU memory, with the copies that checking takes, and that is %s more than the %s that is free. "+
			"%s, or stop the other programs on this GPU", s.job.Name, count.Bytes(needed), count.Bytes(needed-free), count.Bytes(free), smaller)
	}
	for _, step := range []func() error{s.memory.Allocate, s.checker.Allocate} {
		if err == nil {
			err = step()
		}
	}
	alloc := func(bytes int64) (address cuda.Address) {
		if err == nil {
			address, err = s.memory.Arena.Alloc(bytes)
		}
		return address
	}
	report, readings, flush := alloc(helpers.ReportBytes), alloc(clock.ReadingsBytes), alloc(flushBytes)
	if err != nil {
		return err
	}
	s.context.kernels.Begin(report)
	return s.context.timer.Begin(readings, flush, flushBytes)
}

// Add takes more configurations, which must fit the buffers as they are.
func (s *Session) Add(more Addition) { s.job.Add(more) }

// Device code that calls the driver's own functions, such as malloc, keeps state that outlives its module.
var externalCallPattern = regexp.MustCompile(`\.extern\s+\.func\b`)

// Close frees the session's memory and modules. It reports whether that surely leaves the Context as it was before.
func (s *Session) Close() (clean bool, err error) {
	// The empty kernel's module stays, so its function must be as it was.
	err = cmp.Or(s.destroyGraphs(), s.codes[variant{empty: true}].configure(Launch{}), s.memory.Release())
	for _, module := range s.modules {
		err = cmp.Or(err, module.Unload())
	}
	stackBytes, stackErr := cuda.StackBytes()
	mayKeepState := s.Facts.HeapBytes > 0 || slices.ContainsFunc(s.job.Codes, func(c Code) bool { return c.PTX == "" || externalCallPattern.MatchString(c.PTX) })
	// With no guard zones, a stray write would not have been seen. A snapshot's pages stay mapped.
	return stackBytes == s.context.stackBytes && !mayKeepState && !s.job.NoGuards && s.replay == nil, cmp.Or(err, stackErr)
}
