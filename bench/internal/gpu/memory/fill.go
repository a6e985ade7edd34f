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

// Upload copies a file of the buffer's elements.
func (b *Buffer) Upload(to cuda.Address, from *workload.DataFile) error {
	return Upload(to, from.Path, from.Offset, from.Length*int64(b.Type.Bytes()))
}

// Upload copies a part of a file. It goes a piece at a time, so that a large file takes little of the host's memory.
func Upload(to cuda.Address, path string, offset, bytes int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	piece := make([]byte, min(bytes, 4<<20))
	for done := int64(0); done < bytes && err == nil; done += int64(len(piece)) {
		piece = piece[:min(int64(len(piece)), bytes-done)]
		if _, err = file.ReadAt(piece, offset+done); err == nil {
			err = (to + cuda.Address(done)).Write(piece)
		}
	}
	return err
}
