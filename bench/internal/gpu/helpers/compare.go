package helpers

import (
	"math"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// DifferenceKind is a way in which an element differs from the kept one. compare, in helpers.cu, has the same order.
type DifferenceKind int

// The kinds.
const (
	Unwritten    DifferenceKind = iota // the trial left it alone
	ExtraWrite                         // only the trial wrote it
	ValueDiffers                       // both wrote it
	KindCount
)

// Tolerance is how far two values may differ.
type Tolerance struct {
	Relative        float64      // negative for equal bits
	Scale           float64      // of every element
	ElementScales   cuda.Address // a size word for each element, or 0
	MaxElementScale float64      // that such a word counts for
	// With RoundingOfValue, an element is judged by its change from Before, and may be off by this share of its value too.
	RoundingOfValue float64
}

// EqualBits allows no difference.
var EqualBits = Tolerance{Relative: -1}

// Arrays are what is compared. An element counts as not written if it equals Before's, or where that is 0 the poison.
type Arrays struct {
	Got, Want, Before cuda.Address
	Scalar            element.Scalar
	Length            int64
}

// Poison fills an out buffer before a trial. For floats of every width it is a NaN that arithmetic on good values never yields.
func Poison(scalar element.Scalar) uint64 {
	pattern := uint64(0xa5a5a5a5a5a5a5a5)
	if scalar.IsFloat() {
		pattern = 0x7ff57ff57ff57ff5
	}
	return pattern >> (64 - 8*scalar.Bytes())
}

// call has the arguments in the order that these helpers share: the pointers, the length, the type, and then their own.
func (a Arrays) call(name string, pointers []cuda.Address, own ...cuda.Arg) Call {
	args := append(lists.Map(pointers, cuda.Address.Arg), cuda.Uint64(uint64(a.Length)), cuda.Uint32(uint32(a.Scalar)), cuda.Uint32(uint32(a.Scalar.Bytes())))
	return Call{name, a.Length, append(args, own...)}
}

// CompareCall reports the differences.
func CompareCall(a Arrays, t Tolerance) Call {
	return a.call("compare", []cuda.Address{a.Got, a.Want, a.Before}, cuda.Uint64(Poison(a.Scalar)),
		cuda.Float64(t.Relative), cuda.Float64(t.Scale), t.ElementScales.Arg(), cuda.Float64(t.MaxElementScale), cuda.Float64(t.RoundingOfValue))
}

// Compare makes a CompareCall.
func Compare(r Reporter, a Arrays, t Tolerance) (ReportSlot, error) {
	return Report(r, CompareCall(a, t))
}

// Differences returns how many elements differ in one way, and the first and the last of them.
func (s ReportSlot) Differences(kind DifferenceKind) (count, first, last int64) {
	words := s[3*kind:]
	return int64(words[0]), int64(^words[1]), int64(words[2])
}

// CountDiffs counts the elements that differ in any way.
func (s ReportSlot) CountDiffs() int64 {
	return int64(s[3*Unwritten] + s[3*ExtraWrite] + s[3*ValueDiffers])
}

// CountCloseButUnequal counts the elements that are not equal, but within the tolerance.
func (s ReportSlot) CountCloseButUnequal() int64 { return int64(s[3*KindCount]) }

// WrittenElementStatsCall describes the elements of Got that were written, or with ofChange how much they differ from Before.
func WrittenElementStatsCall(a Arrays, ofChange bool) Call {
	var flag uint32
	if ofChange {
		flag = 1
	}
	return a.call("survey", []cuda.Address{a.Got, a.Before}, cuda.Uint64(Poison(a.Scalar)), cuda.Uint32(flag))
}

// TypicalMagnitude is, for a survey, about the geometric mean of the sizes that are finite and not zero. It is 0 if there are none.
func (s ReportSlot) TypicalMagnitude() float64 {
	const dropped = 32 + 4 // of a double's bits, by survey in helpers.cu
	return math.Float64frombits(s[3] / max(s[2], 1) << dropped)
}
