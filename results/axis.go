package results

import (
	"fmt"

	"github.com/blocksweep/blocksweep/internal/text/count"
)

// Axis is what differs between the points of a run.
type Axis string

// The axes. All but the first keep one block size.
const (
	VaryBlock     Axis = "block"
	VaryGrid      Axis = "grid"      // the work grows with the grid
	VaryOccupancy Axis = "occupancy" // unused shared memory lowers the resident blocks
	VaryRegisters Axis = "registers" // the kernel is compiled under caps
)

// Axes lists every Axis.
func Axes() []Axis { return []Axis{VaryBlock, VaryGrid, VaryOccupancy, VaryRegisters} }

// Name tells a point from the others of a run along this axis.
func (a Axis) Name(p *Point) string {
	switch {
	case a == VaryGrid:
		return "a grid of " + count.Format(p.Grid)
	case p.Padded():
		return fmt.Sprintf("block %s padded to %s an SM", p.Label(), count.Of(p.Occupancy.BlocksPerSM, "block"))
	case !p.Tuned.IsZero():
		return "block " + p.Label() + " with " + p.Tuned.String()
	case p.RegisterCap > 0:
		return fmt.Sprintf("a cap of %d registers", p.RegisterCap)
	}
	return "block " + p.Label()
}

// BestName is Name, for a point that stands alone as a run's best. Where the block size does not vary, it is no answer.
func (a Axis) BestName(p *Point) string {
	switch {
	case a == VaryRegisters && p.RegisterCap == 0:
		return "no register cap"
	case a == VaryOccupancy && !p.Padded():
		return "block " + p.Label() + " with no padding"
	}
	return a.Name(p)
}
