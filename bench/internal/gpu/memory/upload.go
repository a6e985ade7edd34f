package memory

import (
	"cmp"
	"os"
	"slices"

	"github.com/blocksweep/blocksweep/cgo/cuda"
)

// Reading is slower than copying from pinned memory, so several threads read, each into a piece of its own.
const uploadPieceBytes, readThreads = 2 << 20, 8

// Upload copies a part of a file. It goes a piece at a time, so that a large file takes little of the host's memory.
func (a *Allocator) Upload(to cuda.Address, path string, offset, bytes int64) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // it was only read
	if a.pinned == nil {
		if a.pinned, err = cuda.AllocPinned(readThreads * uploadPieceBytes); err != nil {
			return err
		}
	}
	type piece struct {
		at   int64
		data []byte
		err  error
	}
	read, next, reading := make(chan piece), int64(0), 0
	readNext := func(into []byte) {
		if next >= bytes {
			return
		}
		p := piece{at: next, data: into[:min(uploadPieceBytes, bytes-next)]}
		next, reading = next+uploadPieceBytes, reading+1
		go func() {
			_, p.err = file.ReadAt(p.data, offset+p.at)
			read <- p
		}()
	}
	for into := range slices.Chunk(a.pinned, uploadPieceBytes) {
		readNext(into)
	}
	for ; reading > 0; reading-- { // after an error too, since the pinned memory may be freed next
		p := <-read
		if err = cmp.Or(err, p.err); err == nil {
			err = (to + cuda.Address(p.at)).Write(p.data)
			readNext(p.data)
		}
	}
	return err
}
