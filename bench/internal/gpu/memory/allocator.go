package memory

import (
	"cmp"
	"slices"

	"github.com/blocksweep/blocksweep/cgo/cuda"
)

// Allocator allocates device memory and remembers it, so that none is left for the next sweep. The zero value is ready.
type Allocator struct {
	allocated []cuda.Address
	mapped    []Range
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

// Map takes a device's Map or MapHost.
func (a *Allocator) Map(mapPages func(at cuda.Address, bytes int64) error, at cuda.Address, bytes int64) error {
	if bytes == 0 {
		return nil
	}
	err := mapPages(at, bytes)
	if err == nil {
		a.mapped = append(a.mapped, Range{At: at, Bytes: bytes})
	}
	return err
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

// FreeAll frees all that is left. The GPU must be idle.
func (a *Allocator) FreeAll() (err error) {
	for _, address := range a.allocated {
		err = cmp.Or(err, address.Free())
	}
	for _, r := range a.mapped {
		err = cmp.Or(err, r.At.Unmap(r.Bytes))
	}
	if a.pinned != nil {
		err = cmp.Or(err, a.pinned.Free())
	}
	*a = Allocator{}
	return err
}
