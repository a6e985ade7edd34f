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
	Axis       Axis
	ChartLabel string // with the unit, for a chart
	// FixedBlock means that all the points have one block size, and that the GPU decides which points there are.
	FixedBlock bool
	// WorkFollowsGrid means that the work follows the grid, so that the highest throughput wins and not the shortest time.
	WorkFollowsGrid bool

	PositionOf   func(*Point) int    // a point's place along the axis
	BenchmarkKey func(*Point) string // tells it from the others in a benchmark's name

	pointName        func(*Point) string
	nameIfUnmodified func(*Point) (name string, ok bool) // for the point that runs the kernel as it is; may be nil
}

var axisInfos = []AxisInfo{{
	Axis: VaryBlock, ChartLabel: "block size (threads per block)", pointName: defaultPointName,
	PositionOf:   func(p *Point) int { return p.Block },
	BenchmarkKey: func(p *Point) string { return "block=" + p.BlockLabel() },
}, {
	Axis: VaryGrid, ChartLabel: "blocks in the grid", FixedBlock: true, WorkFollowsGrid: true,
	PositionOf:   func(p *Point) int { return int(p.Grid) },
	BenchmarkKey: func(p *Point) string { return fmt.Sprintf("grid=%d", p.Grid) },
	pointName:    func(p *Point) string { return "a grid of " + count.WithCommas(p.Grid) },
}, {
	Axis: VaryOccupancy, ChartLabel: "blocks an SM", FixedBlock: true, pointName: defaultPointName,
	PositionOf: func(p *Point) int { return p.Occupancy.BlocksPerSM },
	BenchmarkKey: func(p *Point) string {
		return fmt.Sprintf("resident=%d/padded=%t", p.Occupancy.BlocksPerSM, p.Padded())
	},
	nameIfUnmodified: func(p *Point) (string, bool) { return "block " + p.BlockLabel() + " with no padding", !p.Padded() },
}, {
	Axis: VaryRegisters, ChartLabel: "registers a thread", FixedBlock: true, pointName: defaultPointName,
	PositionOf:       func(p *Point) int { return cmp.Or(p.RegisterCap, p.Registers) },
	BenchmarkKey:     func(p *Point) string { return fmt.Sprintf("cap=%d", p.RegisterCap) },
	nameIfUnmodified: func(p *Point) (string, bool) { return "no register cap", p.RegisterCap == 0 },
}}

// Axes lists every Axis.
func Axes() []Axis { return lists.Map(axisInfos, func(info AxisInfo) Axis { return info.Axis }) }

// Info describes the axis. One that is not among Axes is read as VaryBlock.
func (a Axis) Info() AxisInfo {
	return axisInfos[max(0, slices.IndexFunc(axisInfos, func(info AxisInfo) bool { return info.Axis == a }))]
}

// PointName tells a point from the others of a run along this axis.
func (a Axis) PointName(p *Point) string { return a.Info().pointName(p) }

// BestPointName is PointName, for a point that stands alone as a run's best. Where the block size does not vary, it is no answer.
func (a Axis) BestPointName(p *Point) string {
	if plain := a.Info().nameIfUnmodified; plain != nil {
		if name, ok := plain(p); ok {
			return name
		}
	}
	return a.PointName(p)
}

func defaultPointName(p *Point) string {
	switch {
	case p.Padded():
		return fmt.Sprintf("block %s padded to %s an SM", p.BlockLabel(), count.Of(p.Occupancy.BlocksPerSM, "block"))
	case !p.Tuned.IsZero():
		return "block " + p.BlockLabel() + " with " + p.Tuned.String()
	case p.RegisterCap > 0:
		return fmt.Sprintf("a cap of %d registers", p.RegisterCap)
	}
	return "block " + p.BlockLabel()
}
