package check

import (
	"encoding/binary"
	"math"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/check/magnitude"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// Reduced is an output as one number.
type Reduced struct {
	Value float64
	// RoundingScale is the size against which its rounding is judged: for a sum, the root of the sum of squares.
	RoundingScale float64
	// IntegerSum is a sum of integers in 64 bits, where no large term hides a small one.
	IntegerSum uint64
	// Unwritten counts the elements of an out buffer that still hold the poison. Value leaves them out.
	Unwritten int64
	// UncheckableTerms counts the terms of a sum of floats that are too small, beside the others, for an error in them to show.
	UncheckableTerms int64
}

// reduce works on the host, a piece at a time.
func (b *buffer) reduce(base cuda.Address, length int64) (r Reduced, err error) {
	const piece = 1 << 18
	r.Value = map[workload.OutputCheck]float64{workload.CompareMin: math.Inf(1), workload.CompareMax: math.Inf(-1)}[b.Check]
	poisoned, wide := memory.CanDetectUnwritten(b.Buffer.Buffer), b.Scalar.Bytes() == 8
	var sizes magnitude.Histogram
	add := func(data []byte, untouched bool) {
		switch v := b.Scalar.Decode(data); {
		case poisoned && untouched:
			r.Unwritten++
		case b.Check == workload.CompareMin:
			r.Value = min(r.Value, v)
		case b.Check == workload.CompareMax:
			r.Value = max(r.Value, v)
		default:
			r.Value, r.RoundingScale = r.Value+v, r.RoundingScale+v*v
			switch {
			case b.Scalar.IsFloat():
				sizes.Add(v)
			case wide:
				r.IntegerSum += binary.LittleEndian.Uint64(data)
			default:
				r.IntegerSum += uint64(int64(v))
			}
		}
	}
	for start := int64(0); start < length && err == nil; start += piece {
		err = b.EachElement(base, []memory.Span{{Start: start, Length: min(piece, length-start)}}, add)
	}
	r.RoundingScale = math.Sqrt(r.RoundingScale)
	if r.UncheckableTerms = sizes.CountNegligible(b.Tolerance * (r.RoundingScale + math.Abs(r.Value))); math.IsNaN(r.Value) || math.IsInf(r.Value, 0) {
		r.UncheckableTerms = sizes.Count()
	}
	return r, err
}
