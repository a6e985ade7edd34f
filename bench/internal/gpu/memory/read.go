package memory

import (
	"bytes"

	"github.com/blocksweep/blocksweep/cgo/cuda"
)

// Span is a run of elements. It counts lanes.
type Span struct{ Start, Length int64 }

// Elements are some of an output's, as columns.
type Elements struct {
	Values    []float64
	Untouched []bool // still as it was before the launch
}

// Read returns spans of the buffer, or of a copy of it at base, end to end.
func (b *Buffer) Read(base cuda.Address, spans []Span) (e Elements, err error) {
	var total int64
	for _, span := range spans {
		total += span.Length
	}
	e = Elements{Values: make([]float64, 0, total), Untouched: make([]bool, 0, total)}
	for _, span := range spans {
		if err := b.EachElement(base, span, func(data []byte, untouched bool) {
			e.Values, e.Untouched = append(e.Values, b.Scalar.Value(data)), append(e.Untouched, untouched)
		}); err != nil {
			return Elements{}, err
		}
	}
	return e, nil
}

// EachElement is Read for one span, and keeps no value.
func (b *Buffer) EachElement(base cuda.Address, span Span, visit func(data []byte, untouched bool)) error {
	size := b.Scalar.Bytes()
	data, before := make([]byte, b.Bytes(span.Length)), bytes.Repeat(b.poison(), int(span.Length))
	err := b.at(base, span.Start).Read(data)
	if err == nil && b.Initial != 0 {
		err = b.at(b.Initial, span.Start).Read(before)
	}
	for at := 0; at < len(data) && err == nil; at += size {
		visit(data[at:at+size], bytes.Equal(data[at:at+size], before[at:at+size]))
	}
	return err
}
