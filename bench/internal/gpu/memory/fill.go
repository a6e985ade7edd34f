package memory

import (
	"cmp"
	"fmt"
	"os"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// Fill gives the buffers the content that needs none of the user's kernels.
func (s *Set) Fill() error {
	for _, b := range s.Buffers {
		err := s.makeGuard(b)
		switch b.Fill.Kind {
		case workload.FromFile:
			err = cmp.Or(err, b.Upload(b.Live, b.Fill.File))
		case 0, workload.MadeBy:
			err = cmp.Or(err, s.kernels.Stream.Fill(b.Live, 0, b.words()))
		default:
			err = cmp.Or(err, s.fill(b, b.Live, b.Capacity, b.Fill))
		}
		if err != nil {
			return fmt.Errorf("filling %s: %w", b.Name, err)
		}
	}
	return nil
}

func (s *Set) fill(b *Buffer, to cuda.Address, length int64, f workload.Fill) error {
	return s.kernels.LaunchOver(s.kernels.Fill, length, to.Arg(), cuda.Uint64(uint64(length)), cuda.Uint32(uint32(b.Scalar)), cuda.Uint32(uint32(b.Scalar.Bytes())),
		cuda.Uint32(uint32(f.Kind)), cuda.Uint64(f.Stream), cuda.Float64(f.A), cuda.Float64(f.B))
}

// Upload copies a file of the buffer's elements. It goes a piece at a time, so that a large file takes little of the host's memory.
func (b *Buffer) Upload(to cuda.Address, from *workload.DataFile) error {
	file, err := os.Open(from.Path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	total := from.Length * int64(b.Type.Bytes())
	piece := make([]byte, min(total, 16<<20))
	for done := int64(0); done < total && err == nil; done += int64(len(piece)) {
		piece = piece[:min(int64(len(piece)), total-done)]
		if _, err = file.ReadAt(piece, from.Offset+done); err == nil {
			err = (to + cuda.Address(done)).Write(piece)
		}
	}
	return err
}
