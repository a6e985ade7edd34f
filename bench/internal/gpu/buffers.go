package gpu

import (
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite/bounds"
	"github.com/blocksweep/blocksweep/cgo/cuda"
)

// bufferData is the kernelData of typed buffers, which every session holds.
type bufferData struct{ s *Session }

func (bufferData) extraBytes() (int64, string) { return 0, "Use fewer threads" }
func (bufferData) load() error                 { return nil }
func (bufferData) findVariables(*code) error   { return nil }
func (d bufferData) queueRestore(*code) error  { return d.s.memory.QueueRestore() }

func (d bufferData) allocation(index int) (cuda.Address, int64) {
	return d.s.memory.Buffers[index].Live, d.s.memory.Buffers[index].AllocatedBytes()
}

func (d bufferData) checkBounds(q CheckBounds, copied *code) (Bounded, error) {
	if err := d.s.memory.Reset(d.s.job.Setups[q.Launch.Setup].Lengths); err != nil {
		return Bounded{}, err
	}
	var allocations []bounds.Allocation
	for _, b := range d.s.memory.Buffers {
		allocations = append(allocations, bounds.Allocation{Name: b.Name, Start: uint64(b.Live), Bytes: uint64(b.Bytes(b.Length))})
	}
	found, err := overruns(d.s, copied, q.Launch, allocations)
	return Bounded{true, bounds.First(found)}, err
}

// Try is check.Checker.Try.
type Try struct {
	Launch  Launch
	Compare bool
}

func (q Try) run(s *Session) (check.Trial, error) { return s.checker.Try(q.kernel(s), q.Compare) }

func (q Try) kernel(s *Session) check.Kernel {
	setup := s.job.Setups[q.Launch.Setup]
	return check.Kernel{Setup: q.Launch.Setup, Lengths: setup.Lengths, Run: func() (float64, []memory.ChangedVariable, error) {
		return s.runOnce(s.job.variantOf(q.Launch), q.Launch, setup.Launch)
	}}
}

// Retry is check.Checker.Retry.
type Retry Try

func (q Retry) run(s *Session) (check.Trial, error) {
	return s.checker.Retry(Try(q).kernel(s), q.Compare)
}

// Keep is check.Checker.Keep.
type Keep struct{}

func (Keep) run(s *Session) (Done, error) { return Done{}, s.checker.Keep() }

// Read is check.Checker.Read.
type Read struct {
	Buffer int
	Kept   bool
	Spans  []memory.Span
}

func (q Read) run(s *Session) (memory.Elements, error) {
	return s.checker.Read(q.Buffer, q.Kept, q.Spans)
}
