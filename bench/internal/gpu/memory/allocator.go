package memory

import (
	"cmp"
	"slices"

	"github.com/blocksweep/blocksweep/cgo/cuda"
)

// Allocator allocates device memory and remembers it, so that none is left for the next sweep. The zero value is ready.
type Allocator struct {
	allocated []cuda.Address
	pinned    cuda.Pinned // Upload's
}

// Alloc returns 0 for no bytes.
func (a *Allocator) Alloc(bytes int64) (cuda.Address, error) {
	if bytes == 0 {
		return 0, nil
	}
	address, err := cuda.Alloc(bytes)
	if err != nil {
		return 0, err
	}
	a.allocated = append(a.allocated, address)
	return address, nil
}

// Clone allocates a copy of some memory, and queues the copying.
func (a *Allocator) Clone(stream cuda.Stream, from cuda.Address, bytes int64) (cuda.Address, error) {
	to, err := a.Alloc(bytes)
	if err != nil {
		return 0, err
	}
	return to, stream.Copy(to, from, bytes)
}

// Free passes over 0. It goes on after an error, and returns the first.
func (a *Allocator) Free(addresses ...cuda.Address) (err error) {
	for _, address := range addresses {
		if i := slices.Index(a.allocated, address); i >= 0 {
			a.allocated = slices.Delete(a.allocated, i, i+1)
			err = cmp.Or(err, address.Free())
		}
	}
	return err
}

func (a *Allocator) allocWithMargins(bytes, margin int64) (cuda.Address, error) {
	start, err := a.Alloc(bytes + 2*margin)
	return start + cuda.Address(margin), err
}

// FreeAll frees all that is left.
func (a *Allocator) FreeAll() (err error) {
	for _, address := range a.allocated {
		err = cmp.Or(err, address.Free())
	}
	if a.pinned != nil {
		err = cmp.Or(err, a.pinned.Free())
	}
	a.allocated, a.pinned = nil, nil
	return err
}
