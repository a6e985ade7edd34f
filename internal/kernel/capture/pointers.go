package capture

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// No allocation lies outside these, on any processor that CUDA supports.
const lowestAddress, highestAddress = 1 << 32, 1 << 57

// Span is a range of addresses.
type Span struct{ Start, End uint64 }

// spans are ascending, and do not overlap.
type spans []Span

func (s spans) search(address uint64) (int, bool) {
	return slices.BinarySearchFunc(s, address, func(span Span, address uint64) int {
		if address >= span.Start && address < span.End {
			return 0
		}
		return cmp.Compare(span.Start, address)
	})
}

func (s spans) contains(address uint64) bool {
	_, found := s.search(address)
	return found
}

func (s *spans) add(span Span) {
	i, _ := s.search(span.Start)
	*s = slices.Insert(*s, i, span)
}

// pointersIn returns the aligned words of data that lie in the program's address space. Few numbers do.
func pointersIn(data []byte, mapped spans) (found []uint64) {
	if len(mapped) == 0 {
		return nil
	}
	first := max(mapped[0].Start, lowestAddress)
	width := min(mapped[len(mapped)-1].End, highestAddress) - first
	var gap Span // the last one that a number fell into, since the next is often like it
	for ; len(data) >= 8; data = data[8:] {
		word := binary.LittleEndian.Uint64(data)
		if word-first >= width || word-gap.Start < gap.End-gap.Start {
			continue
		}
		if i, ok := mapped.search(word); ok {
			found = append(found, word)
		} else {
			gap = Span{mapped[i-1].End, mapped[i].Start}
		}
	}
	return found
}
