package memory

import (
	"errors"
	"fmt"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// Variables are the __device__ variables of one module, with copies of what they held before the first launch.
type Variables struct {
	set  *Set
	list []variable
}

type variable struct {
	symbol             string
	address, savedCopy cuda.Address
	bytes              int64
}

// SetConstants is needed for every copy of the code, because each is a module with variables of its own.
// A constant whose symbol is empty is left out.
func (s *Set) SetConstants(module cuda.Module, symbols []string, constants []workload.Constant) error {
	for i, symbol := range symbols {
		if symbol == "" {
			continue
		}
		address, _, err := module.Variable(symbol)
		if err != nil {
			return err
		}
		if constant := constants[i]; constant.IsArray {
			b := s.Buffers[constant.Pointers[0].BufferIndex]
			err = s.kernels.Stream.Copy(address, b.Data, b.Bytes(b.CapacityInScalars))
		} else {
			err = address.Write(s.EncodeWithAddresses(constant.Value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// SaveVariables copies them as they are now.
func (s *Set) SaveVariables(module cuda.Module, symbols []string) (*Variables, error) {
	saved := &Variables{set: s}
	for _, symbol := range symbols {
		v := variable{symbol: symbol}
		var err error
		v.address, v.bytes, err = module.Variable(symbol)
		if e, ok := errors.AsType[*cuda.Error](err); ok && e.NotFound() || err == nil && v.bytes == 0 {
			continue // the driver's compiler drops one that nothing uses
		}
		if err == nil {
			v.savedCopy, err = s.Allocator.Clone(s.kernels.Stream, v.address, v.bytes)
		}
		if err != nil {
			return nil, fmt.Errorf("saving the variable %s: %w", symbol, err)
		}
		saved.list = append(saved.list, v)
	}
	return saved, nil
}

// QueueRestore leaves alone those that no launch of any module has changed, such as a large table.
func (vs *Variables) QueueRestore() (err error) {
	for _, v := range vs.list {
		if vs.set.changedVariables[v.symbol] && err == nil {
			err = vs.set.kernels.Stream.Copy(v.address, v.savedCopy, v.bytes)
		}
	}
	return err
}

// ChangedVariable is one that a launch has written to.
type ChangedVariable struct {
	Symbol   string
	Checksum uint64 // of the bytes that changed
}

// FindChanged returns those that the last launch changed.
func (vs *Variables) FindChanged() (changed []ChangedVariable, err error) {
	slots, err := vs.set.kernels.Report(lists.Map(vs.list, func(v variable) helpers.Call {
		return helpers.WrittenElementStatsCall(helpers.Arrays{Got: v.address, Before: v.savedCopy, Scalar: element.U8, Length: v.bytes}, false)
	})...)
	for i, slot := range slots {
		if symbol, written, checksum := vs.list[i].symbol, slot[0], slot[4]; written > 0 {
			vs.set.changedVariables[symbol], changed = true, append(changed, ChangedVariable{symbol, checksum})
		}
	}
	return changed, err
}
