package model

import (
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// shapeModel is what a block's width and depth do to the time, beyond what the counts show. The shapes of the base's size are a controlled experiment:
// they have its warps and its occupancy, and differ in which elements a warp and a block work on together.
type shapeModel struct {
	waves   *waveModel
	anchors []*results.Point // without the base
	// A width that is much slower saturates some unit, whatever the occupancy. So that is a factor on the demand, and only the rest one on the time.
	demandFactorByWidth, timeFactorByWidth, timeFactorByDepth polyline
}

func width(p *results.Point) float64 { return float64(p.BlockDim().X) }

func depth(p *results.Point) float64 { return float64(p.BlockDim().Z) }

// fitShapes takes a shape of each depth at the base's width, and then the one of each width that is most like the base.
func fitShapes(m *waveModel, points []*results.Point) shapeModel {
	points = lists.Filter(points, func(p *results.Point) bool {
		return p.Shape != nil && p.Block == m.base.Block && p.BlockDim() != m.base.BlockDim()
	})
	slices.SortStableFunc(points, byLikenessTo(m.base))
	s := shapeModel{waves: m, demandFactorByWidth: polyline{{width(m.base), 1}}, timeFactorByWidth: polyline{{width(m.base), 1}}, timeFactorByDepth: polyline{{depth(m.base), 1}}}
	for _, p := range points {
		if width(p) == width(m.base) {
			s.anchors, s.timeFactorByDepth = append(s.anchors, p), s.timeFactorByDepth.withVertex(depth(p), s.slowdown(p))
		}
	}
	for _, p := range points {
		if width(p) == width(m.base) || slices.ContainsFunc(s.anchors, func(q *results.Point) bool { return width(q) == width(p) }) {
			continue
		}
		us, unshaped := m.withoutDispatchUS(p), m.unshapedUS(p)
		with := func(demand float64) float64 {
			return shapeModel{waves: m, demandFactorByWidth: polyline{{width(p), demand}}, timeFactorByDepth: s.timeFactorByDepth}.shapedUS(p, unshaped)
		}
		demand := 1.0
		if us > sameWorkRatio*with(1) {
			demand = math.Exp(bisectRoot(0, 3, func(x float64) float64 { return with(math.Exp(x)) - us }))
		}
		s.anchors = append(s.anchors, p)
		s.demandFactorByWidth, s.timeFactorByWidth = s.demandFactorByWidth.withVertex(width(p), demand), s.timeFactorByWidth.withVertex(width(p), us/with(demand))
	}
	return s
}

// shapedUS adds what the experiment found to a time that is expected without it.
func (s shapeModel) shapedUS(p *results.Point, us float64) float64 {
	if p.Shape == nil {
		return us
	}
	l, load := s.waves.predictionInputsOf(p), s.waves.busiestSMLoad(p)
	before := l.wavesUS(load)
	factor := s.demandFactorByWidth.at(width(p))
	l.issueUS, l.l1AndL2LinkUS, l.l2US, l.dramUS, l.burst = factor*l.issueUS, factor*l.l1AndL2LinkUS, factor*l.l2US, factor*l.dramUS, l.burst/factor
	slower := l.wavesUS(load) / before
	// A saturated unit hides what the depth does.
	return us * slower * s.timeFactorByWidth.at(width(p)) * math.Pow(s.timeFactorByDepth.at(depth(p)), math.Pow(slower, -4))
}

// sameShapesAtOtherSize returns, for a shape of the experiment, two others of one size: one with its width and depth, and one with the base's.
// They show what its shape does without its own time, or that of the point being explained. Both are nil if there is no such pair.
func (s shapeModel) sameShapesAtOtherSize(p, explained *results.Point) (like, likeBase *results.Point) {
	if !slices.Contains(s.anchors, p) {
		return nil, nil
	}
	points := slices.DeleteFunc(TimedPoints(s.waves.run.Points), func(q *results.Point) bool {
		return q.Block == p.Block || q == explained || s.waves.dispatchUS(q) > dispatchDominatedShare*s.waves.kernelUS(q)
	})
	away := func(q *results.Point) float64 { return math.Abs(math.Log(float64(q.Block) / float64(p.Block))) }
	slices.SortStableFunc(points, lists.By(away))
	alike := func(a, b *results.Point) bool { return width(a) == width(b) && depth(a) == depth(b) }
	for _, q := range points {
		if i := slices.IndexFunc(points, func(r *results.Point) bool { return r.Block == q.Block && alike(r, s.waves.base) }); i >= 0 && alike(q, p) {
			return q, points[i]
		}
	}
	return nil, nil
}

// corroboratedUS is a point's shaped time, as far as times other than its own and the explained point's show it.
func (s shapeModel) corroboratedUS(p, explained *results.Point, unshaped, shaped float64) float64 {
	if explained != s.waves.base && !slices.Contains(s.anchors, p) { // the experiment's factors are all against the base
		return shaped
	}
	if like, likeBase := s.sameShapesAtOtherSize(s.nearestShape(p), explained); like != nil {
		return unshaped * s.slowdown(like) / s.slowdown(likeBase)
	}
	return unshaped
}

// slowdown is what a point takes beyond the time that is expected with no regard to its shape.
func (s shapeModel) slowdown(p *results.Point) float64 {
	return s.waves.withoutDispatchUS(p) / s.waves.unshapedUS(p)
}

// cause names none where the shapes execute different amounts, since more than the addresses then differs between them.
func (s shapeModel) cause(p *results.Point) Cause {
	if p.Shape == nil || s.waves.run.Kernel.CompiledPerBlockSize && !s.waves.workCounted {
		return Unexplained
	}
	if s.waves.workCounted && differNotably(float64(s.nearestShape(p).Counts.Instructions), float64(s.waves.base.Counts.Instructions)) {
		return Unexplained
	}
	return MemoryAccess
}

func byLikenessTo(to *results.Point) func(a, b *results.Point) int {
	return lists.By(func(p *results.Point) float64 { return dim.ShapeDistance(p.BlockDim(), to.BlockDim()) })
}

// ShapeEvidence returns two shapes of one size that differ as a point and the best do, if the one like the point is the slower.
// Neither is the point. Both are nil if there is no such pair.
func (c Comparison) ShapeEvidence() (slow, fast *results.Point) {
	s, p, best := c.model.shapes, c.Point, c.Best
	slow, fast = s.nearestShape(p), s.nearestShape(best)
	if slow == p && p == s.waves.base {
		fast, slow = s.sameShapesAtOtherSize(fast, p)
	} else if slow == p {
		slow, fast = s.sameShapesAtOtherSize(p, p)
	}
	if slow == nil || slow.MeanUS() <= fast.MeanUS() {
		return nil, nil
	}
	return slow, fast
}

// nearestShape returns the shape in the experiment, the base among them, that is most like a point's.
func (s shapeModel) nearestShape(p *results.Point) *results.Point {
	return slices.MinFunc(append([]*results.Point{s.waves.base}, s.anchors...), byLikenessTo(p))
}
