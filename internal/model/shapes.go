package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/results"
)

// shapes is what a block's width does to the time. The shapes of the base's size are a controlled experiment:
// they have its warps and its occupancy, and differ in which elements a warp and a block work on together.
type shapes struct {
	points  []*results.Point // without the base
	byWidth polyline         // time against the base's
}

// Width is the block's x side.
func Width(p *results.Point) float64 { return float64(p.BlockDim().X) }

// ShapeDistance is how unlike two shapes are, whatever their sizes.
func ShapeDistance(a, b *results.Point) float64 {
	depth := float64(a.BlockDim().Z) / float64(b.BlockDim().Z)
	return math.Abs(math.Log(Width(a)/Width(b))) + math.Abs(math.Log(depth))/2
}

// inside is the share of a grid's threads that lie within the problem. The blocks along its edges have less to do,
// which evens out among the SMs once there are a few waves.
func (m *Model) inside(p *results.Point) float64 {
	if p.GridShape == nil || LoadOf(m.run.Device, p).FullWaves < 2 {
		return 1
	}
	return float64(p.Threads) / float64(p.Grid) / float64(p.Block)
}

// fitShapes takes one shape of each width: of those that differ in depth, the one most like the base.
func (m *Model) fitShapes(points []*results.Point) (s shapes) {
	points = slices.DeleteFunc(slices.Clone(points), func(p *results.Point) bool {
		return p.Shape == nil || p.Block != m.Base.Block || Width(p) == Width(m.Base)
	})
	slices.SortStableFunc(points, m.byLikeness)
	for _, p := range points {
		if !slices.ContainsFunc(s.points, func(q *results.Point) bool { return Width(q) == Width(p) }) {
			s.points, s.byWidth = append(s.points, p), s.byWidth.with(Width(p), m.kernelUS(p)/m.estimate(p).imbalance)
		}
	}
	if s.points != nil {
		s.byWidth = s.byWidth.with(Width(m.Base), 1)
	}
	return s
}

// shapeFactor lengthens a time that is expected without it. A slow shape adds the same time at every size,
// because the traffic that it adds does not depend on the occupancy.
func (m *Model) shapeFactor(p *results.Point, us float64) float64 {
	factor := m.shapes.byWidth.at(Width(p))
	if factor <= 1 || p.Block == m.Base.Block {
		return factor
	}
	return 1 + (factor-1)*m.kernelUS(m.Base)/us
}

func (m *Model) byLikeness(a, b *results.Point) int {
	return cmp.Compare(ShapeDistance(a, m.Base), ShapeDistance(b, m.Base))
}

// Shapes returns the base, and the other shapes of its size whose times the model was given.
func (m *Model) Shapes() []*results.Point {
	return append([]*results.Point{m.Base}, m.shapes.points...)
}
