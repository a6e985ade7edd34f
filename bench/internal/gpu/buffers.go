package gpu

import (
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite/bounds"
	"github.com/blocksweep/blocksweep/cgo/cuda"
)

// bufferData is the kernelData of typed buffers, which every session holds.
type bufferData struct{ s *Session }

func (bufferData) extraBytes() (int64, string)      { return 0, "Use fewer threads" }
func (bufferData) load() error                      { return nil }
func (bufferData) findVariables(*loadedCode) error  { return nil }
func (d bufferData) queueRestore(*loadedCode) error { return d.s.memory.QueueRestore() }

func (d bufferData) allocation(index int) (cuda.Address, int64) {
	return d.s.memory.Buffers[index].Data, d.s.memory.Buffers[index].CapacityBytes()
}

func (d bufferData) checkBounds(q CheckBounds, copied *loadedCode) (BoundsResult, error) {
	if err := d.s.memory.Reset(d.s.job.Setups[q.Launch.SetupKey].BufferLengths); err != nil {
		return BoundsResult{}, err
	}
	var allocations []bounds.Allocation
	for _, b := range d.s.memory.Buffers {
		allocations = append(allocations, bounds.Allocation{Name: b.Name, Start: uint64(b.Data), Bytes: uint64(b.Bytes(b.LengthInScalars))})
	}
	found, err := findOverruns(d.s, copied, q.Launch, allocations)
	return BoundsResult{true, bounds.FirstOverrun(found)}, err
}

// TryLaunch is check.Checker.Try.
type TryLaunch struct {
	Launch          Launch
	CompareWithKept bool
}

func (q TryLaunch) run(s *Session) (check.Trial, error) {
	return s.checker.Try(q.kernel(s), q.CompareWithKept)
}

func (q TryLaunch) kernel(s *Session) check.Kernel {
	setup := s.job.Setups[q.Launch.SetupKey]
	return check.Kernel{Setup: q.Launch.SetupKey, BufferLengths: setup.BufferLengths, Run: func() (float64, []memory.ChangedVariable, error) {
		return s.runOnce(s.job.variantOf(q.Launch), q.Launch, setup.Launch)
	}}
}

// RetryWithScales is check.Checker.RetryWithScales.
type RetryWithScales TryLaunch

func (q RetryWithScales) run(s *Session) (check.Trial, error) {
	return s.checker.RetryWithScales(TryLaunch(q).kernel(s), q.CompareWithKept)
}

// KeepOutputs is check.Checker.KeepOutputs.
type KeepOutputs struct{}

func (KeepOutputs) run(s *Session) (Done, error) { return Done{}, s.checker.KeepOutputs() }

// ReadOutput is check.Checker.Read.
type ReadOutput struct {
	Buffer       int
	FromKeptCopy bool
	Spans        []memory.Span
}

func (q ReadOutput) run(s *Session) (memory.Elements, error) {
	return s.checker.Read(q.Buffer, q.FromKeptCopy, q.Spans)
}
