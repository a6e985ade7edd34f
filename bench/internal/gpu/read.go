package gpu

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/magnitude"
)

// Span is a run of elements. It counts lanes.
type Span struct{ Start, Length int64 }

// Elements are some of an output's, as columns.
type Elements struct {
	Values    []float64
	Untouched []bool // still as it was before the launch
}

// Read returns spans of an output, from the last trial or from the kept copy, end to end.
func (s *Session) Read(index int, kept bool, spans []Span) (Elements, error) {
	b := s.buffers[index]
	if kept {
		return b.read(b.kept, spans)
	}
	return b.read(b.live, spans)
}

func (b *buffer) read(base cuda.Address, spans []Span) (e Elements, err error) {
	for _, span := range spans {
		if err := b.eachElement(base, span, func(data []byte, untouched bool) {
			e.Values, e.Untouched = append(e.Values, b.scalar.Value(data)), append(e.Untouched, untouched)
		}); err != nil {
			return Elements{}, err
		}
	}
	return e, nil
}

func (b *buffer) eachElement(base cuda.Address, span Span, visit func(data []byte, untouched bool)) error {
	size, poison := b.scalar.Bytes(), binary.LittleEndian.AppendUint64(nil, b.poison())
	data, before := make([]byte, b.bytes(span.Length)), bytes.Repeat(poison[:size], int(span.Length))
	err := b.at(base, span.Start).Read(data)
	if err == nil && b.before != 0 {
		err = b.at(b.before, span.Start).Read(before)
	}
	for at := 0; at < len(data) && err == nil; at += size {
		visit(data[at:at+size], bytes.Equal(data[at:at+size], before[at:at+size]))
	}
	return err
}

// Reduced is an output as one number.
type Reduced struct {
	Value float64
	// Scale is the size against which its rounding is judged: for a sum, the root of the sum of squares.
	Scale float64
	// Whole is a sum of integers in 64 bits, where no large term hides a small one.
	Whole uint64
	// Unwritten counts the elements of an out buffer that still hold the poison. Value leaves them out.
	Unwritten int64
	// Hidden counts the terms of a sum of floats that are too small, beside the others, for an error in them to show.
	Hidden int64
}

// reduce works on the host, a piece at a time.
func (s *Session) reduce(b *buffer, base cuda.Address, length int64) (r Reduced, err error) {
	const piece = 1 << 18
	r.Value = map[workload.Check]float64{workload.Min: math.Inf(1), workload.Max: math.Inf(-1)}[b.Check]
	poisoned, wide := PoisonIsCertain(b.Buffer), b.scalar.Bytes() == 8
	var sizes magnitude.Histogram
	add := func(data []byte, untouched bool) {
		switch v := b.scalar.Value(data); {
		case poisoned && untouched:
			r.Unwritten++
		case b.Check == workload.Min:
			r.Value = min(r.Value, v)
		case b.Check == workload.Max:
			r.Value = max(r.Value, v)
		default:
			r.Value, r.Scale = r.Value+v, r.Scale+v*v
			switch {
			case b.scalar.Float():
				sizes.Add(v)
			case wide:
				r.Whole += binary.LittleEndian.Uint64(data)
			default:
				r.Whole += uint64(int64(v))
			}
		}
	}
	for start := int64(0); start < length && err == nil; start += piece {
		err = b.eachElement(base, Span{start, min(piece, length-start)}, add)
	}
	r.Scale = math.Sqrt(r.Scale)
	if r.Hidden = sizes.Dwarfed(b.Tolerance * (r.Scale + math.Abs(r.Value))); math.IsNaN(r.Value) || math.IsInf(r.Value, 0) {
		r.Hidden = sizes.Count()
	}
	return r, err
}
