package memory

import (
	"fmt"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// Fill gives the buffers the content that needs none of the user's kernels.
func (s *Set) Fill() error {
	for _, b := range s.Buffers {
		err := s.fillGuardPattern(b)
		switch kind := b.Fill.Kind; {
		case err != nil:
		case kind == workload.FromFile:
			err = b.Upload(b.Data, b.Fill.File)
		case kind == 0, kind == workload.MadeByKernel:
			err = s.kernels.Stream.Fill(b.Data, 0, b.words())
		default:
			err = s.kernels.Queue(helpers.FillCall(b.Data, b.Scalar, b.CapacityInScalars, b.Fill))
		}
		if err != nil {
			return fmt.Errorf("filling %s: %w", b.Name, err)
		}
	}
	return nil
}

// Upload copies a file of the buffer's elements.
func (b *Buffer) Upload(to cuda.Address, from *workload.DataFile) error {
	return b.set.Allocator.Upload(to, from.Path, from.Offset, from.Length*int64(b.Type.Bytes()))
}
