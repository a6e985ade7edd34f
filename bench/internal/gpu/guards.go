package gpu

import (
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// Trespass is a write to memory that is not an output's.
type Trespass struct {
	Text    string // completes "the kernel …"
	PastEnd bool
	// Far means that it may have reached other memory, such as the kept outputs.
	Far bool

	inInput bool // it, or another write, changed an input
	inside  bool // no write was outside the buffers
}

// guardBytes keeps a large buffer on the boundary of a 2 MiB page, where an allocation of its own would be.
func guardBytes(bufferBytes int64) int64 {
	const small, page, most = 256 << 10, 2 << 20, 32 << 20
	if bufferBytes < page {
		return small
	}
	return min((bufferBytes/32+page-1)/page*page, most)
}

// makeGuard chooses ordinary values that differ from buffer to buffer. With one pattern for all, a copy from
// one guard zone into another would not show; with NaNs an update in place would not, and with one sign, nor would a clamp.
func (s *Session) makeGuard(b *buffer) error {
	if b.guardLength == 0 {
		return nil
	}
	f := workload.Fill{Kind: workload.Indices, A: 1, B: 100}
	if b.Fill.Kind == workload.Indices {
		f = b.Fill // a stray read then finds an index that is safe to follow
	} else if b.scalar.Float() {
		f = workload.Fill{Kind: workload.Uniform, A: -16, B: 16}
	} else if least, _ := b.scalar.Limits(); least < 0 && b.Use != workload.In {
		f.A = -100
	}
	f.Stream = ^b.Fill.Stream
	return s.fill(b, b.guard, b.guardLength, f)
}

func (b *buffer) zones() []cuda.Address {
	if b.guardLength == 0 {
		return nil
	}
	return []cuda.Address{b.at(b.live, -b.guardLength), b.at(b.live, b.length)}
}

func (s *Session) layGuards(b *buffer) error {
	var failure firstError
	for _, zone := range b.zones() {
		failure.note(s.stream.Copy(zone, b.guard, b.bytes(b.guardLength)))
	}
	return failure.err
}

// A buffer's slots in the report.
const (
	checksumSlot   = iota
	zoneSlots      // two of them
	slotsPerBuffer = 3
)

func (s *Session) queueChecksum(b *buffer, slot cuda.Address) error {
	if b.Use != workload.In {
		return nil
	}
	words := b.words(b.capacity)
	return s.launchOver(s.helpers.checksum, words, b.live.Arg(), cuda.Uint64(uint64(words)), slot.Arg())
}

func (s *Session) noteChecksums() error {
	slots, err := s.gather(len(s.buffers), func(i int, slot cuda.Address) error { return s.queueChecksum(s.buffers[i], slot) })
	for i, slot := range slots {
		s.buffers[i].checksum = uint32(slot[0])
	}
	return err
}

// findTrespass looks at every guard zone and every input. It returns the first write that it finds, or nil.
func (s *Session) findTrespass() (*Trespass, error) {
	slots, err := s.gather(slotsPerBuffer*len(s.buffers), func(n int, slot cuda.Address) error {
		b, part := s.buffers[n/slotsPerBuffer], n%slotsPerBuffer
		if part == checksumSlot {
			return s.queueChecksum(b, slot)
		}
		if b.guardLength == 0 {
			return nil
		}
		return s.queueCompare(b, b.zones()[part-zoneSlots], b.guard, b.guard, b.guardLength, equalBits, slot)
	})
	if err != nil {
		return nil, err
	}
	var outside, inside []Trespass
	far := false
	for i, b := range s.buffers {
		own := slots[i*slotsPerBuffer:]
		if d, found := own[zoneSlots+1].difference(Extra); found {
			far = far || d.Last >= b.guardLength/2
			outside = append(outside, Trespass{PastEnd: true, Text: fmt.Sprintf("wrote %s, past the end of %s", b.span(b.length+d.First, b.length+d.Last), b.extent())})
		}
		if d, found := own[zoneSlots].difference(Extra); found {
			far = far || d.First < b.guardLength/2
			outside = append(outside, Trespass{Text: fmt.Sprintf("wrote %s, before the start of the buffer", b.span(d.First-b.guardLength, d.Last-b.guardLength))})
		}
		if b.Use == workload.In && uint32(own[checksumSlot][0]) != b.checksum {
			inside = append(inside, Trespass{Text: fmt.Sprintf("changed the input %s; if it is meant to, give it `use: in-out`", b.Name)})
		}
	}
	if all := slices.Concat(outside, inside); len(all) > 0 {
		all[0].Far, all[0].inInput, all[0].inside = far, len(inside) > 0, len(outside) == 0
		return &all[0], nil
	}
	return nil, nil
}

func (b *buffer) span(first, last int64) string {
	if first == last {
		return ElementName(b.Buffer, first)
	}
	return ElementName(b.Buffer, first) + " to " + ElementName(b.Buffer, last)
}

func (b *buffer) extent() string { return fmt.Sprintf("its %d elements", b.length/int64(b.Type.Lanes)) }

// ElementName spells an index that counts lanes: y[5], or y[1][2] in a buffer of vectors.
func ElementName(b workload.Buffer, index int64) string {
	lanes := int64(b.Type.Lanes)
	if lanes == 1 {
		return fmt.Sprintf("%s[%d]", b.Name, index)
	}
	lane := (index%lanes + lanes) % lanes
	return fmt.Sprintf("%s[%d][%d]", b.Name, (index-lane)/lanes, lane)
}
