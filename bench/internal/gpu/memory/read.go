package memory

import (
	"bytes"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// Span is a run of elements. It counts lanes.
type Span struct{ Start, Length int64 }

// Elements are some of an output's, as columns.
type Elements struct {
	Values    []float64
	Untouched []bool // still as it was before the launch
}

// stagingBytes holds the samples that checking takes of a buffer of doubles.
const stagingBytes = 512 << 10

// Read returns spans of the buffer, or of a copy of it at base, end to end.
func (b *Buffer) Read(base cuda.Address, spans []Span) (Elements, error) {
	total := totalLength(spans)
	e := Elements{Values: make([]float64, 0, total), Untouched: make([]bool, 0, total)}
	err := b.EachElement(base, spans, func(data []byte, untouched bool) {
		e.Values, e.Untouched = append(e.Values, b.Scalar.Decode(data)), append(e.Untouched, untouched)
	})
	return e, err
}

// EachElement is Read, and keeps no value.
func (b *Buffer) EachElement(base cuda.Address, spans []Span, visit func(data []byte, untouched bool)) error {
	data, err := b.download(base, spans)
	var before []byte
	if b.Initial == 0 {
		before = bytes.Repeat(b.poison(), int(totalLength(spans)))
	} else if err == nil {
		before, err = b.download(b.Initial, spans)
	}
	for at, size := 0, b.Scalar.Bytes(); at < len(data) && err == nil; at += size {
		visit(data[at:at+size], bytes.Equal(data[at:at+size], before[at:at+size]))
	}
	return err
}

// download puts many short spans together on the GPU first, since every copy to the host costs a wait.
func (b *Buffer) download(base cuda.Address, spans []Span) (data []byte, err error) {
	data = make([]byte, b.Bytes(totalLength(spans)))
	staged, done := len(spans) > 1 && len(data) <= stagingBytes, int64(0)
	for _, span := range spans {
		if from, size := b.at(base, span.Start), b.Bytes(span.Length); staged {
			err = b.set.kernels.Stream.Copy(b.set.staging+cuda.Address(done), from, size)
		} else {
			err = from.Read(data[done : done+size])
		}
		if err != nil {
			return nil, err
		}
		done += b.Bytes(span.Length)
	}
	if staged {
		err = b.set.staging.Read(data)
	}
	return data, err
}

func totalLength(spans []Span) int64 {
	return lists.Sum(spans, func(s Span) int64 { return s.Length })
}
