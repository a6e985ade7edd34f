// Package memory holds a workload's buffers and a module's variables on the GPU. It fills them, puts them back
// as they were, and finds writes outside them. It does not judge outputs.
package memory

import (
	"encoding/binary"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// Set is a workload's buffers.
type Set struct {
	Buffers []*Buffer
	// Allocator has every copy and all scratch memory of the session.
	Allocator Allocator

	kernels          *helpers.Kernels
	staging          cuda.Address
	changedVariables map[string]bool // by symbol
}

// New allocates nothing yet. capacities are in elements.
func New(kernels *helpers.Kernels, buffers []workload.Buffer, capacities []int64, guards bool) *Set {
	s := &Set{kernels: kernels, changedVariables: map[string]bool{}}
	for i, described := range buffers {
		b := &Buffer{set: s, Buffer: described, Scalar: described.Type.Scalar, CapacityInScalars: capacities[i] * int64(described.Type.Components)}
		if b.LengthInScalars = b.CapacityInScalars; guards {
			b.guardLength = guardBytes(b.Bytes(b.CapacityInScalars)) / b.Bytes(1)
		}
		s.Buffers = append(s.Buffers, b)
	}
	return s
}

// NeededBytes is what Allocate takes.
func (s *Set) NeededBytes() int64 {
	bytes := int64(stagingBytes)
	for _, b := range s.Buffers {
		if bytes += b.CapacityBytes() + 3*b.Bytes(b.guardLength); b.Use == workload.InOut {
			bytes += b.CapacityBytes()
		}
	}
	return bytes
}

// Allocate places the buffers, and makes room for what their guard zones and the in-out ones start with.
func (s *Set) Allocate() (err error) {
	for _, b := range s.Buffers {
		margin := b.Bytes(b.guardLength)
		if b.Data, err = s.Allocator.allocWithMargins(b.CapacityBytes(), margin); err == nil {
			b.guardPattern, err = s.Allocator.Alloc(margin)
		}
		if err == nil && b.Use == workload.InOut {
			b.Initial, err = s.Allocator.Alloc(b.CapacityBytes())
		}
		if err != nil {
			return err
		}
	}
	s.staging, err = s.Allocator.Alloc(stagingBytes)
	return err
}

// SaveInitial follows the filling. It notes what the buffers hold now, and resets them for these lengths.
func (s *Set) SaveInitial(lengths []int64) (err error) {
	for _, b := range s.Buffers {
		if b.Initial != 0 && err == nil {
			err = s.kernels.Stream.Copy(b.Initial, b.Data, b.Bytes(b.CapacityInScalars))
		}
	}
	if err == nil {
		err = s.Reset(lengths)
	}
	if err == nil {
		err = s.saveChecksums()
	}
	return err
}

// Reset queues what comes before a trial with these lengths: out buffers are poisoned, in-out buffers restored, and guard zones laid.
func (s *Set) Reset(lengths []int64) (err error) {
	for i, b := range s.Buffers {
		if b.Use != workload.In {
			b.LengthInScalars = lengths[i] * int64(b.Type.Components)
		}
		if err == nil {
			err = s.restore(b)
		}
		for _, zone := range b.guardZones() {
			if err == nil {
				err = s.kernels.Stream.Copy(zone, b.guardPattern, b.Bytes(b.guardLength))
			}
		}
	}
	return err
}

func (s *Set) restore(b *Buffer) error {
	switch b.Use {
	case workload.Out:
		return s.kernels.Stream.Fill(b.Data, binary.LittleEndian.Uint32(slices.Repeat(b.poison(), 4)), b.words())
	case workload.InOut:
		return s.kernels.Stream.Copy(b.Data, b.Initial, b.Bytes(b.CapacityInScalars))
	}
	return nil
}

// QueueRestore comes before a sample's flush, which then evicts what it wrote.
func (s *Set) QueueRestore() (err error) {
	for _, b := range s.Buffers {
		if b.Restore == workload.RestoreAlways && err == nil {
			err = s.restore(b)
		}
	}
	return err
}

// EncodeWithAddresses puts the buffers' addresses into a value.
func (s *Set) EncodeWithAddresses(v workload.Value) []byte {
	data := slices.Clone(v.Bytes)
	for _, p := range v.Pointers {
		copy(data[p.Offset:], s.Buffers[p.BufferIndex].Data.Arg())
	}
	return data
}
