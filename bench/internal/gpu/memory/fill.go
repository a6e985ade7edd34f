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
	// Reading is slower than copying to the GPU, so several threads read ahead, each into a buffer of its own.
	const pieceBytes, readers = 4 << 20, 6
	var buffers [readers][]byte
	var read [readers]chan error
	pieces := int((bytes + pieceBytes - 1) / pieceBytes)
	start := func(piece int) {
		slot, at := piece%readers, int64(piece)*pieceBytes
		if buffers[slot] == nil {
			buffers[slot], read[slot] = make([]byte, min(pieceBytes, bytes-at)), make(chan error, 1)
		}
		buffers[slot] = buffers[slot][:min(pieceBytes, bytes-at)]
		go func() {
			_, err := file.ReadAt(buffers[slot], offset+at)
			read[slot] <- err
		}()
	}
	for piece := range min(pieces, readers) {
		start(piece)
	}
	for piece := 0; piece < pieces && err == nil; piece++ {
		if err = <-read[piece%readers]; err == nil {
			err = (to + cuda.Address(piece)*pieceBytes).Write(buffers[piece%readers])
		}
		if piece+readers < pieces {
			start(piece + readers)
		}
	}
	return err
}
