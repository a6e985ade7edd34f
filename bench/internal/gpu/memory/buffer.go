package memory

import (
	"encoding/binary"
	"fmt"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// Buffer is an argument's memory. Lengths count each lane of a vector.
type Buffer struct {
	workload.Buffer
	Scalar            element.Scalar
	CapacityInScalars int64
	LengthInScalars   int64 // in the last trial; an input always has its capacity

	Data    cuda.Address // the kernel's argument, with a guard zone on each side
	Initial cuda.Address // an in-out buffer's first content

	set          *Set
	guardPattern cuda.Address // what the zones hold
	guardLength  int64
	checksum     uint32 // of an input
}

// Bytes returns the size of this many elements.
func (b *Buffer) Bytes(length int64) int64 { return length * int64(b.Scalar.Bytes()) }

// CapacityBytes is the capacity, rounded up to whole words.
func (b *Buffer) CapacityBytes() int64 { return 4 * b.words() }

func (b *Buffer) words() int64 { return (b.Bytes(b.CapacityInScalars) + 3) / 4 }

func (b *Buffer) at(base cuda.Address, index int64) cuda.Address {
	return base + cuda.Address(b.Bytes(index))
}

// poison returns one element's bytes.
func (b *Buffer) poison() []byte {
	return binary.LittleEndian.AppendUint64(nil, helpers.Poison(b.Scalar))[:b.Scalar.Bytes()]
}

// CanDetectUnwritten reports whether an untouched element was surely not written. In a narrow integer the poison
// is a value like any other, and so is an in-out buffer's first content.
func CanDetectUnwritten(b workload.Buffer) bool {
	return b.Use == workload.Out && (b.Type.Scalar.IsFloat() || b.Type.Scalar.Bytes() >= 4)
}

func (b *Buffer) rangeName(first, last int64) string {
	if first == last {
		return ElementName(b.Buffer, first)
	}
	return ElementName(b.Buffer, first) + " to " + ElementName(b.Buffer, last)
}

// ElementName spells an index that counts lanes: y[5], or y[1][2] in a buffer of vectors.
func ElementName(b workload.Buffer, index int64) string {
	lanes := int64(b.Type.Components)
	if lanes == 1 {
		return fmt.Sprintf("%s[%d]", b.Name, index)
	}
	lane := (index%lanes + lanes) % lanes
	return fmt.Sprintf("%s[%d][%d]", b.Name, (index-lane)/lanes, lane)
}
