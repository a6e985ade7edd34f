package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/results"
)

// shapes is what a block's width and depth do to the time, beyond what the counts show. The shapes of the base's size are a controlled experiment:
// they have its warps and its occupancy, and differ in which elements a warp and a block work on together.
type shapes struct {
	points []*results.Point // without the base
	// A width that is much slower saturates some unit, whatever the occupancy. So that is a factor on the demand, and only the rest one on the time.
	demandByWidth, byWidth, byDepth polyline
}

func width(p *results.Point) float64 { return float64(p.BlockDim().X) }

func depth(p *results.Point) float64 { return float64(p.BlockDim().Z) }

// fitShapes takes a shape of each depth at the base's width, and then the one of each width that is most like the base.
func (m *Model) fitShapes(points []*results.Point) {
	points = slices.DeleteFunc(slices.Clone(points), func(p *results.Point) bool {
		return p.Shape == nil || p.Block != m.Base.Block || p.BlockDim() == m.Base.BlockDim()
	})
	slices.SortStableFunc(points, m.byLikeness)
	s := shapes{demandByWidth: polyline{{width(m.Base), 1}}, byWidth: polyline{{width(m.Base), 1}}, byDepth: polyline{{depth(m.Base), 1}}}
	for _, p := range points {
		if width(p) == width(m.Base) {
			s.points, s.byDepth = append(s.points, p), s.byDepth.with(depth(p), m.undispatchedUS(p)/m.unshapedUS(p))
		}
	}
	for _, p := range points {
		if width(p) == width(m.Base) || slices.ContainsFunc(s.points, func(q *results.Point) bool { return width(q) == width(p) }) {
			continue
		}
		us, unshaped := m.undispatchedUS(p), m.unshapedUS(p)
		with := func(demand float64) float64 {
			return m.shapedUS(p, unshaped, shapes{demandByWidth: polyline{{width(p), demand}}, byDepth: s.byDepth})
		}
		demand := 1.0
		if us > sameWork*with(1) {
			demand = math.Exp(root(0, 3, func(x float64) float64 { return with(math.Exp(x)) - us }))
		}
		s.points, s.demandByWidth, s.byWidth = append(s.points, p), s.demandByWidth.with(width(p), demand), s.byWidth.with(width(p), us/with(demand))
	}
	m.shapes = s
}

// shapedUS adds what the experiment found to a time that is expected without it.
func (m *Model) shapedUS(p *results.Point, us float64, s shapes) float64 {
	if p.Shape == nil {
		return us
	}
	l, load := m.launchOf(p), LoadOf(m.run.Device, p)
	before := l.wavesUS(load)
	l.fitted.demand *= s.demandByWidth.at(width(p))
	slower := l.wavesUS(load) / before
	// A saturated unit hides what the depth does.
	return us * slower * s.byWidth.at(width(p)) * math.Pow(s.byDepth.at(depth(p)), math.Pow(slower, -4))
}

// causeOfShape names none where the shapes execute different amounts, since more than the addresses then differs between them.
func (m *Model) causeOfShape(p *results.Point) Cause {
	if p.Shape == nil || m.run.Kernel.CodePerSize && !m.Counted {
		return Unexplained
	}
	if nearest := m.NearestShape(p); m.Counted && differ(float64(nearest.Counts.Instructions), float64(m.Base.Counts.Instructions)) {
		return Unexplained
	}
	return MemoryAccess
}

func (m *Model) byLikeness(a, b *results.Point) int {
	return cmp.Compare(dim.Unlikeness(a.BlockDim(), m.Base.BlockDim()), dim.Unlikeness(b.BlockDim(), m.Base.BlockDim()))
}

// NearestShape returns the shape in the experiment, the base among them, that is most like a point's.
func (m *Model) NearestShape(p *results.Point) *results.Point {
	return slices.MinFunc(append([]*results.Point{m.Base}, m.shapes.points...), func(a, b *results.Point) int {
		return cmp.Compare(dim.Unlikeness(a.BlockDim(), p.BlockDim()), dim.Unlikeness(b.BlockDim(), p.BlockDim()))
	})
}
