package gpu

import (
	"encoding/binary"

	"github.com/blocksweep/blocksweep/cgo/cuda"
)

// Kind is a way in which an element differs from the kept one. compare, in helpers.cu, has the same order.
type Kind int

// The kinds.
const (
	Unwritten Kind = iota // the trial left it alone
	Extra                 // only the trial wrote it
	Changed               // both wrote it
	kinds
)

// Difference sums up the elements of one output that differ from the kept output's in one way. Indices count lanes.
type Difference struct {
	Buffer      int
	Kind        Kind
	Count       int64
	First, Last int64
	Got, Kept   float64 // at First
	Scale       float64 // against which the two were judged, beside their own size
}

// slot is what one launch of a helper reports: for compare, three words of each kind and one more.
type slot [3*kinds + 1]uint64

const slotBytes = 8 * len(slot{})

func (s slot) difference(kind Kind) (Difference, bool) {
	words := s[3*kind:]
	return Difference{Kind: kind, Count: int64(words[0]), First: int64(^words[1]), Last: int64(words[2])}, words[0] > 0
}

// differing counts the elements that compare found to differ, and rounded those that it let pass.
func (s slot) differing() int64 { return int64(s[3*Unwritten] + s[3*Extra] + s[3*Changed]) }
func (s slot) rounded() int64   { return int64(s[3*kinds]) }

func (s *Session) reportBytes() int64 {
	slots := max(1, slotsPerBuffer*len(s.job.Buffers))
	for _, c := range s.job.Codes {
		slots = max(slots, len(c.Variables))
	}
	return int64(slotBytes * slots)
}

// gather gives each of n helpers a slot of zeros, and reads them all at once.
func (s *Session) gather(n int, queue func(i int, slot cuda.Address) error) ([]slot, error) {
	if n == 0 {
		return nil, nil
	}
	var failure firstError
	failure.note(s.stream.Fill(s.report, 0, int64(n*slotBytes/4)))
	for i := range n {
		failure.note(queue(i, s.report+cuda.Address(i*slotBytes)))
	}
	data, slots := make([]byte, n*slotBytes), make([]slot, n)
	failure.note(s.report.Read(data))
	_, err := binary.Decode(data, binary.LittleEndian, slots)
	failure.note(err)
	return slots, failure.err
}

// leeway is how far two values may differ.
type leeway struct {
	tolerance float64      // negative for equal bits
	scale     float64      // of every element
	scales    cuda.Address // a size word for each element, or 0
	most      float64      // that such a word counts for
}

var equalBits = leeway{tolerance: -1}

func (s *Session) queueCompare(b *buffer, got, kept, before cuda.Address, length int64, l leeway, slot cuda.Address) error {
	return s.launchOver(s.helpers.compare, length, got.Arg(), kept.Arg(), before.Arg(), cuda.Uint64(uint64(length)),
		cuda.Uint32(uint32(b.scalar)), cuda.Uint32(uint32(b.scalar.Bytes())), cuda.Uint64(b.poison()),
		cuda.Float64(l.tolerance), cuda.Float64(l.scale), l.scales.Arg(), cuda.Float64(l.most), slot.Arg())
}
