package gpu

import (
	"errors"
	"fmt"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/element"
)

// variable is a __device__ variable of one module, with a copy of what it held before the first launch.
type variable struct {
	symbol         string
	address, saved cuda.Address
	bytes          int64
}

// setConstants is needed for every copy of the code, because each is a module with variables of its own.
func (s *Session) setConstants(c *code) error {
	for i, symbol := range c.from.Symbols {
		if symbol == "" {
			continue
		}
		address, _, err := c.module.Variable(symbol)
		if err != nil {
			return err
		}
		if constant := s.job.Constants[i]; constant.Array {
			b := s.buffers[constant.Pointers[0].Buffer]
			err = s.stream.Copy(address, b.live, b.bytes(b.capacity))
		} else {
			err = address.Write(s.bytesOf(constant.Value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) saveVariables(c *code) error {
	for _, symbol := range c.from.Variables {
		v := variable{symbol: symbol}
		var err error
		v.address, v.bytes, err = c.module.Variable(symbol)
		if e, ok := errors.AsType[*cuda.Error](err); ok && e.NotFound() || err == nil && v.bytes == 0 {
			continue // the driver's compiler drops one that nothing uses
		}
		if err == nil {
			v.saved, err = cuda.Alloc(v.bytes)
		}
		if err == nil {
			err = s.stream.Copy(v.saved, v.address, v.bytes)
		}
		if err != nil {
			return fmt.Errorf("saving the variable %s: %w", symbol, err)
		}
		c.variables = append(c.variables, v)
	}
	return nil
}

// restoreVariables leaves alone those that no launch has changed, such as a large table.
func (s *Session) restoreVariables(c *code) error {
	var failure firstError
	for _, v := range c.variables {
		if s.changedVariables[v.symbol] {
			failure.note(s.stream.Copy(v.address, v.saved, v.bytes))
		}
	}
	return failure.err
}

// noteChangedVariables returns the symbols of those that the last launch changed.
func (s *Session) noteChangedVariables(c *code) (changed []string, err error) {
	slots, err := s.gather(len(c.variables), func(i int, slot cuda.Address) error {
		v := c.variables[i]
		return s.queueCompare(&buffer{scalar: element.U8}, v.address, v.saved, v.saved, v.bytes, equalBits, slot)
	})
	for i, slot := range slots {
		if symbol := c.variables[i].symbol; slot.differing() > 0 {
			s.changedVariables[symbol], changed = true, append(changed, symbol)
		}
	}
	return changed, err
}
