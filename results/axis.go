package results

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// Axis is what differs between the points of a run.
type Axis string

// The axes.
const (
	VaryBlock     Axis = "block"
	VaryGrid      Axis = "grid"
	VaryOccupancy Axis = "occupancy" // unused shared memory lowers the resident blocks
	VaryRegisters Axis = "registers" // the kernel is compiled under caps
)

// AxisInfo is all that reading a run needs to know of its axis.
type AxisInfo struct {
	Axis  Axis
	Label string // with the unit, for a chart
	// OneBlock means that all the points have one block size, and that the GPU decides which points there are.
	OneBlock bool
	// WorkGrows means that the work follows the grid, so that the highest throughput wins and not the shortest time.
	WorkGrows bool

	PositionOf func(*Point) int    // a point's place along the axis
	Key        func(*Point) string // tells it from the others in a benchmark's name

	name  func(*Point) string
	plain func(*Point) (name string, ok bool) // for the point that runs the kernel as it is; may be nil
}

var axes = []AxisInfo{{
	Axis: VaryBlock, Label: "block size (threads per block)", name: launchName,
	PositionOf: func(p *Point) int { return p.Block },
	Key:        func(p *Point) string { return "block=" + p.Label() },
}, {
	Axis: VaryGrid, Label: "blocks in the grid", OneBlock: true, WorkGrows: true,
	PositionOf: func(p *Point) int { return int(p.Grid) },
	Key:        func(p *Point) string { return fmt.Sprintf("grid=%d", p.Grid) },
	name:       func(p *Point) string { return "a grid of " + count.Format(p.Grid) },
}, {
	Axis: VaryOccupancy, Label: "blocks an SM", OneBlock: true, name: launchName,
	PositionOf: func(p *Point) int { return p.Occupancy.BlocksPerSM },
	Key: func(p *Point) string {
		return fmt.Sprintf("resident=%d/padded=%t", p.Occupancy.BlocksPerSM, p.Padded())
	},
	plain: func(p *Point) (string, bool) { return "block " + p.Label() + " with no padding", !p.Padded() },
}, {
	Axis: VaryRegisters, Label: "registers a thread", OneBlock: true, name: launchName,
	PositionOf: func(p *Point) int { return cmp.Or(p.RegisterCap, p.Registers) },
	Key:        func(p *Point) string { return fmt.Sprintf("cap=%d", p.RegisterCap) },
	plain:      func(p *Point) (string, bool) { return "no register cap", p.RegisterCap == 0 },
}}

// Axes lists every Axis.
func Axes() []Axis { return lists.Map(axes, func(info AxisInfo) Axis { return info.Axis }) }

// Info describes the axis. One that is not among Axes is read as VaryBlock.
func (a Axis) Info() AxisInfo {
	return axes[max(0, slices.IndexFunc(axes, func(info AxisInfo) bool { return info.Axis == a }))]
}

// Name tells a point from the others of a run along this axis.
func (a Axis) Name(p *Point) string { return a.Info().name(p) }

// BestName is Name, for a point that stands alone as a run's best. Where the block size does not vary, it is no answer.
func (a Axis) BestName(p *Point) string {
	if plain := a.Info().plain; plain != nil {
		if name, ok := plain(p); ok {
			return name
		}
	}
	return a.Name(p)
}

func launchName(p *Point) string {
	switch {
	case p.Padded():
		return fmt.Sprintf("block %s padded to %s an SM", p.Label(), count.Of(p.Occupancy.BlocksPerSM, "block"))
	case !p.Tuned.IsZero():
		return "block " + p.Label() + " with " + p.Tuned.String()
	case p.RegisterCap > 0:
		return fmt.Sprintf("a cap of %d registers", p.RegisterCap)
	}
	return "block " + p.Label()
}
