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

func (s Span) bytes() uint64 { return s.End - s.Start }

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

// MovePointers points the arguments that lead into an allocation at its copy. A pointer to its end moves too, unless one of the others starts there.
func MovePointers(arguments [][]byte, from Span, to uint64, others []Span) {
	end := from.End
	if !slices.ContainsFunc(others, func(other Span) bool { return other.Start == from.End }) {
		end++
	}
	for _, argument := range arguments {
		for word := range slices.Chunk(argument, 8) {
			if len(word) == 8 && (spans{{from.Start, end}}).contains(binary.LittleEndian.Uint64(word)) {
				binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)-from.Start+to)
			}
		}
	}
}
