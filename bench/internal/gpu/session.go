package gpu

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/clock"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// DriverFacts are what the driver says of the kernel on this device.
type DriverFacts struct {
	KernelFit      Fit // with no dynamic shared memory, and no BlocksPerSM
	SuggestedBlock int
	Timer          clock.EventTraits
	// StackBytes and HeapBytes are 0 unless they were set.
	StackBytes, HeapBytes int64
}

// Session is a Job loaded on a GPU.
type Session struct {
	Facts DriverFacts

	context *Context
	job     Job
	memory  *memory.Set
	checker *check.Checker
	data    kernelData
	replay  *replay.Scrambler // for the requests on a snapshot

	modules       *modules
	activities    pendingActivities
	scratch       scratch
	graphs        map[Launch]cuda.Graph
	batchCopies   *memory.Copies // nil until the first batch
	guardPageCopy *memory.Copies // nil until TryWithGuardPages
}

// kernelData is the memory that the kernel works on: the job's buffers, or its snapshot.
type kernelData interface {
	// extraBytes is the GPU memory that it takes beside the buffers. The advice is for when there is too little.
	extraBytes() (bytes int64, advice string)
	load() error
	// findVariables comes before a code's first launch.
	findVariables(c *loadedCode) error
	// queueRestore gives a launch that is not checked the input that the checked one had.
	queueRestore(c *loadedCode) error
	// allocation takes a CopiedBuffer.Index.
	allocation(index int) (at cuda.Address, bytes int64)
	checkBounds(q CheckBounds, copied *loadedCode) (BoundsResult, error)
}

// Load loads the kernel, and fills its buffers. Run MakeInputsAndReference next. After an error, only the Context can be closed.
func (c *Context) Load(job Job) (*Session, error) {
	s := &Session{context: c, job: job, graphs: map[Launch]cuda.Graph{}}
	s.modules = &modules{job: &s.job, device: c.Device, codes: map[variant]*loadedCode{}, loadErrors: map[variant]error{}, cubins: map[variant][]byte{}}
	s.memory = memory.New(c.kernels, job.Buffers, job.Capacities(), !job.NoGuards)
	s.checker = check.New(job.Rules, s.memory, c.kernels, s.remakeInputs)
	s.data = bufferData{s}
	s.useSnapshotIfPresent()
	if err := lists.RunUntilError(s.setStackAndHeap, s.setPersistingL2, s.loadKernel, s.allocate, s.fillInputs, s.data.load); err != nil {
		return nil, err
	}
	err := s.warmUpIfNew(EmptyLaunch)
	if err == nil {
		s.Facts.Timer, err = c.timer.Calibrate()
	}
	return s, err
}

func (s *Session) loadKernel() error {
	kernel, err := s.modules.code(variant{codeIndex: s.job.Setups[s.job.FirstConfig].CodeIndex})
	if err != nil {
		return fmt.Errorf("loading %s: %w", s.job.Name, err)
	}
	if err := s.modules.addKernel(variant{emptyKernel: true}, s.context.kernels.Module, Code{Entry: "empty"}); err != nil {
		return err
	}
	if s.Facts.KernelFit = kernel.fit; s.job.NoSuggestedBlock {
		return nil
	}
	// The driver passes over sizes whose shared memory has not been allowed.
	most := slices.Max(append([]int{0}, s.job.SharedBytesByBlockSize...))
	if err := kernel.setSharedMemory(Launch{SharedBytes: min(most, kernel.maxDynamicShared)}); err != nil {
		return err
	}
	s.Facts.SuggestedBlock, err = kernel.function.SuggestedBlock(s.job.SharedBytesByBlockSize)
	return err
}

func (s *Session) allocate() error {
	flushBytes := clock.FlushBytes(s.context.Device, s.job.Cache)
	needed := s.memory.NeededBytes() + s.checker.NeededBytes() + helpers.ReportBytes + clock.ReadingsBytes + flushBytes
	extra, smaller := s.data.extraBytes()
	needed += extra
	free, err := s.context.freeBytes()
	if err == nil && needed > free {
		return fmt.Errorf("%s needs %s of GPU memory, with the copies that checking takes, and that is %s more than the %s that is free. "+
			"%s, or stop the other programs on this GPU", s.job.Name, count.Bytes(needed), count.Bytes(needed-free), count.Bytes(free), smaller)
	}
	if err == nil {
		err = lists.RunUntilError(s.memory.Allocate, s.checker.Allocate)
	}
	alloc := func(bytes int64) (address cuda.Address) {
		if err == nil {
			address, err = s.memory.Allocator.Alloc(bytes)
		}
		return address
	}
	report, readings, flush := alloc(helpers.ReportBytes), alloc(clock.ReadingsBytes), alloc(flushBytes)
	if err != nil {
		return err
	}
	s.context.kernels.ReportMemory = report
	return s.context.timer.BeginSweep(readings, flush, flushBytes)
}

// AddSetups takes more configurations, which must fit the buffers as they are.
type AddSetups struct {
	Codes  []Code // they come after the job's own
	Setups map[results.Configuration]Setup
}

func (q AddSetups) run(s *Session) (Done, error) {
	s.job.Codes = append(s.job.Codes, q.Codes...)
	maps.Copy(s.job.Setups, q.Setups)
	return Done{}, nil
}

// Device code that calls the driver's own functions, such as malloc, keeps state that outlives its module.
var externalCallPattern = regexp.MustCompile(`\.extern\s+\.func\b`)

// Close frees the session's memory and modules. It reports whether that surely leaves the Context as it was before.
func (s *Session) Close() (clean bool, err error) {
	// The empty kernel's module stays, so its function must be as it was.
	resetEmpty := func() error { return s.modules.codes[variant{emptyKernel: true}].setSharedMemory(Launch{}) }
	if err := lists.RunUntilError(s.context.kernels.Stream.Synchronize, s.destroyGraphs, resetEmpty, s.memory.Allocator.FreeAll, s.modules.unload); err != nil {
		return false, err
	}
	stackBytes, err := cuda.StackBytes()
	keepsLimits := s.Facts.HeapBytes > 0 || s.job.Caches.Window.Bytes > 0
	if s.job.OnlyFindsCandidates {
		if err == nil && stackBytes != s.context.initialStackBytes {
			err = cuda.SetStackBytes(s.context.initialStackBytes)
		}
		return !keepsLimits, err
	}
	mayKeepState := keepsLimits || slices.ContainsFunc(s.job.Codes, func(c Code) bool { return c.PTX == "" || externalCallPattern.MatchString(c.PTX) })
	// With no guard zones, a stray write would not have been seen. A snapshot's sizes are guesses, and may have made one.
	return stackBytes == s.context.initialStackBytes && !mayKeepState && !s.job.NoGuards && s.job.AddressesToReserve == nil, err
}
