package memory

import (
	"cmp"
	"slices"

	"github.com/blocksweep/blocksweep/cgo/cuda"
)

// Space says where the kernel's own buffers lie. An Arena puts them anywhere. A snapshot of a program must put them
// where the program had them, because its data may hold pointers.
type Space interface {
	// Place returns the address of the workload's buffer with this index, and the margin that is free on each side of it.
	// That may be less than is wanted, or 0.
	Place(buffer int, bytes, wantedMargin int64) (address cuda.Address, margin int64, err error)
	Release() error
}

// Arena allocates device memory and remembers it, so that none is left for the next sweep. The zero value is ready.
type Arena struct {
	allocated []cuda.Address
	pinned    cuda.Pinned // Upload's
}

// Alloc returns 0 for no bytes.
func (a *Arena) Alloc(bytes int64) (cuda.Address, error) {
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

// Free does nothing for 0.
func (a *Arena) Free(address cuda.Address) error {
	i := slices.Index(a.allocated, address)
	if i < 0 {
		return nil
	}
	a.allocated = slices.Delete(a.allocated, i, i+1)
	return address.Free()
}

// Place makes an Arena a Space.
func (a *Arena) Place(_ int, bytes, margin int64) (cuda.Address, int64, error) {
	address, err := a.Alloc(bytes + 2*margin)
	return address + cuda.Address(margin), margin, err
}

// Release frees all that is left.
func (a *Arena) Release() (err error) {
	for _, address := range a.allocated {
		err = cmp.Or(err, address.Free())
	}
	if a.pinned != nil {
		err = cmp.Or(err, a.pinned.Free())
	}
	a.allocated, a.pinned = nil, nil
	return err
}
