package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// shapes is what a block's width does to the time. The shapes of the base's size are a controlled experiment:
// they have its warps and its occupancy, and differ in which elements a warp and a block work on together.
type shapes struct {
	points  []*results.Point // without the base
	byWidth polyline         // time against the base's
}

func width(p *results.Point) float64 { return float64(p.BlockDim().X) }

// apart is how unlike two shapes are, whatever their sizes.
func apart(a, b *results.Point) float64 {
	depth := float64(a.BlockDim().Z) / float64(b.BlockDim().Z)
	return math.Abs(math.Log(width(a)/width(b))) + math.Abs(math.Log(depth))/2
}

// inside is the share of a grid's threads that lie within the problem. The blocks along its edges have less to do,
// which evens out among the SMs once there are a few waves.
func (m *model) inside(p *results.Point) float64 {
	if p.GridShape == nil || loadOf(m.run.Device, p).fullWaves < 2 {
		return 1
	}
	return float64(p.Threads) / float64(p.Grid) / float64(p.Block)
}

// fitShapes takes one shape of each width: of those that differ in depth, the one most like the base.
func (m *model) fitShapes(points []*results.Point) (s shapes) {
	points = slices.DeleteFunc(slices.Clone(points), func(p *results.Point) bool {
		return p.Shape == nil || p.Block != m.base.Block || width(p) == width(m.base)
	})
	slices.SortStableFunc(points, m.byLikeness)
	for _, p := range points {
		if !slices.ContainsFunc(s.points, func(q *results.Point) bool { return width(q) == width(p) }) {
			s.points, s.byWidth = append(s.points, p), s.byWidth.with(width(p), m.kernelUS(p)/m.estimate(p).imbalance)
		}
	}
	if s.points != nil {
		s.byWidth = s.byWidth.with(width(m.base), 1)
	}
	return s
}

// shapeFactor lengthens a time that is expected without it. A slow shape adds the same time at every size,
// because the traffic that it adds does not depend on the occupancy.
func (m *model) shapeFactor(p *results.Point, us float64) float64 {
	factor := m.shapes.byWidth.at(width(p))
	if factor <= 1 || p.Block == m.base.Block {
		return factor
	}
	return 1 + (factor-1)*m.kernelUS(m.base)/us
}

// memoryAccess quotes the experiment's shapes that are nearest in width to this one and to the best.
func (n *narrator) memoryAccess(r *Row) string {
	measured := append([]*results.Point{n.model.base}, n.model.shapes.points...)
	nearest := func(to *results.Point) *results.Point {
		return slices.MinFunc(measured, func(a, b *results.Point) int { return cmp.Compare(apart(a, to), apart(b, to)) })
	}
	slow, fast := nearest(r.Point), nearest(n.best.Point)
	advice := "Make the block wider, so that a warp reads neighbouring addresses."
	if width(slow) > width(fast) {
		advice = "Make the block narrower."
		if width(fast) < occupancy.WarpSize/2 {
			advice += " If threadIdx.x steps through rows, swapping the indices may gain more."
		}
	}
	return fmt.Sprintf("the shape decides which addresses a warp and a block touch together. Measured: with the same threads and occupancy, %s takes %s than %s. %s %s",
		slow.Label(), words.Change(meanUS(slow.Samples)/meanUS(fast.Samples)), fast.Label(), cost(r), advice)
}

func (m *model) byLikeness(a, b *results.Point) int {
	return cmp.Compare(apart(a, m.base), apart(b, m.base))
}
