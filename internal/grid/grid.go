// Package grid gives a kernel that strides over its grid another one, in a form that a programmer would write.
package grid

import (
	"encoding/binary"
	"fmt"

	"github.com/blocksweep/blocksweep/internal/dim"
)

// MostThreadsAlongX bounds a new grid. A loop's index passes the problem's size by up to that, and is often an int.
const MostThreadsAlongX = 1 << 26

// Formula is a grid's blocks along x: a multiple of the SMs, or else what an argument's count of elements takes. The zero value is none.
type Formula struct {
	BlocksPerSM int `json:"blocks_per_sm,omitempty"`

	SizeArgument     int `json:"size_argument,omitempty"` // the kernel's first is 1
	ElementsPerBlock int `json:"elements_per_block,omitempty"`
	MostBlocks       int `json:"most_blocks,omitempty"`
}

// Choice is a block, with a grid of its own. With no Formula, the grid follows the block as the kernel's rule says.
type Choice struct {
	Block   dim.Dim
	Formula Formula
}

// IsZero reports whether it is none.
func (f Formula) IsZero() bool { return f == Formula{} }

// Blocks adds a block in place of rounding up, so that an empty problem still has a grid that the driver takes.
func (f Formula) Blocks(sms int, arguments [][]byte) int {
	if f.SizeArgument == 0 {
		return f.BlocksPerSM * sms
	}
	return min(int(IntegerIn(arguments[f.SizeArgument-1])/int64(f.ElementsPerBlock))+1, f.MostBlocks)
}

// String is the formula in C++, for an n of any type.
func (f Formula) String() string {
	switch {
	case f.SizeArgument > 0:
		return fmt.Sprintf("std::min<size_t>(n / %d + 1, %d)", f.ElementsPerBlock, f.MostBlocks)
	case f.BlocksPerSM == 1:
		return "sms"
	}
	return fmt.Sprintf("%d * sms", f.BlocksPerSM)
}

// String completes "block …".
func (c Choice) String() string {
	if c.Formula.IsZero() {
		return c.Block.String()
	}
	return fmt.Sprintf("%s on a grid of %s", c.Block, c.Formula)
}

// IntegerIn reads an argument of 4 or 8 bytes. Any other is 0.
func IntegerIn(argument []byte) int64 {
	switch len(argument) {
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(argument)))
	case 8:
		return int64(binary.LittleEndian.Uint64(argument))
	}
	return 0
}
