package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// ClearOfDispatch is the most that an anchor's empty kernel may take of its expected time.
	ClearOfDispatch = 0.9
	// NearlyAsFull is the share of its lanes that a block must fill for the empty ones not to matter.
	NearlyAsFull = 0.9
	// leastOccupancyGap, in points, is how far apart the two upper anchors must be to give a slope each.
	leastOccupancyGap = 5
)

// anchor is a size whose time the model is given.
type anchor struct {
	point *results.Point
	ratio float64 // measured / estimated
	slope float64 // of its logarithm against log(block / base)
}

// trend is how the block size itself changes the time, beyond what the experiments account for.
// It is 1 at the base, and a power of the block size that passes through up to three more anchors.
type trend struct {
	base                      *results.Point
	smallest, largest, lowest *anchor // lowest has the least occupancy above the base
	// straight means that a time which grows with the block does so as a fixed cost a thread would, and not as a power.
	straight bool
	// byAchieved takes the powers' place where the warps are uneven.
	byAchieved polyline
}

// fitTrend chooses the anchors by geometry and by the experiments, never by their own times.
func (m *Model) fitTrend(points []*results.Point) trend {
	t := m.fitPowers(points)
	for _, a := range []*anchor{{point: m.Base, ratio: 1}, t.smallest, t.lowest, t.largest} {
		if a != nil && m.uneven != nil {
			t.byAchieved = t.byAchieved.with(AchievedPct(a.point), a.ratio)
		}
	}
	return t
}

func (m *Model) fitPowers(points []*results.Point) trend {
	var below, above []*results.Point
	// Of the shapes of one size, the one most like the base comes first.
	for _, p := range slices.SortedStableFunc(slices.Values(points), m.byLikeness) {
		switch e := m.estimate(p); {
		case e.dispatchBound || e.emptyUS-m.floorUS > ClearOfDispatch*e.imbalance || !usable(p, m.Base):
		case p.Block < m.Base.Block:
			below = append(below, p)
		case p.Block > m.Base.Block:
			above = append(above, p)
		}
	}
	fit := func(p *results.Point) *anchor {
		// This undoes shapeFactor, unless the shape's time at the base is more than this size can hold.
		us, shape := m.kernelUS(p), m.shapes.byWidth.at(Width(p))
		ratio := max(us/shape, us-max(0, shape-1)*m.kernelUS(m.Base)) / m.estimate(p).imbalance
		return &anchor{p, ratio, math.Log(ratio) / math.Log(float64(p.Block)/float64(m.Base.Block))}
	}
	byBlock := func(a, b *results.Point) int { return a.Block - b.Block }

	t := trend{base: m.Base, straight: m.WorkIsSplit}
	if len(below) > 0 {
		t.smallest = fit(slices.MinFunc(below, byBlock))
	}
	if len(above) == 0 {
		return t
	}
	largest := slices.MaxFunc(above, byBlock)
	t.largest = fit(largest)
	lowest := slices.MinFunc(above, func(a, b *results.Point) int {
		return cmp.Or(cmp.Compare(a.Occupancy.Percent, b.Occupancy.Percent), byBlock(a, b))
	})
	if largest.Occupancy.Percent-lowest.Occupancy.Percent >= leastOccupancyGap {
		t.lowest = fit(lowest)
	}
	return t
}

// usable leaves out sizes whose own faults would pass for a trend: one warp, which the limit on blocks holds back,
// and a block that leaves many more lanes empty than the base does.
func usable(p, base *results.Point) bool {
	return p.Block > occupancy.WarpSize && LanesFilled(p.Block) >= NearlyAsFull*LanesFilled(base.Block)
}

// LanesFilled is the share of its warps' lanes that a block uses.
func LanesFilled(block int) float64 {
	return float64(block) / float64(occupancy.WarpsIn(block)*occupancy.WarpSize)
}

func (t trend) anchors() []*results.Point {
	points := []*results.Point{t.base}
	for _, a := range []*anchor{t.smallest, t.lowest, t.largest} {
		if a != nil {
			points = append(points, a.point)
		}
	}
	return points
}

// at is level beyond the outermost anchors.
func (t trend) at(p *results.Point) float64 {
	if t.byAchieved != nil {
		return t.byAchieved.at(AchievedPct(p))
	}
	switch {
	case p.Block < t.base.Block && t.smallest != nil:
		return t.through(t.smallest, max(p.Block, t.smallest.point.Block))
	case p.Block <= t.base.Block || t.largest == nil:
		return 1
	}
	block := min(p.Block, t.largest.point.Block)
	factor := t.through(t.largest, block)
	if t.lowest != nil {
		high, low := t.largest.point.Occupancy.Percent, t.lowest.point.Occupancy.Percent
		factor *= math.Pow(t.through(t.lowest, block)/factor, min(max((high-p.Occupancy.Percent)/(high-low), 0), 1))
	}
	return factor
}

// through follows the curve from the base through one anchor.
func (t trend) through(a *anchor, block int) float64 {
	if t.straight && a.slope > 0 {
		return 1 + (a.ratio-1)*float64(block-t.base.Block)/float64(a.point.Block-t.base.Block)
	}
	return math.Pow(float64(block)/float64(t.base.Block), a.slope)
}

// DrainPart is the part of the trend that is put down to drain. The trend is fitted and could be anything, so it counts only
// where the instrumented copy saw fewer warps at work than at the base, and at most by that ratio.
func (m *Model) DrainPart(p *results.Point) float64 {
	if p.Block <= m.Base.Block {
		return 1
	}
	if m.uneven != nil {
		return max(1, min(m.trend.at(p), AchievedPct(m.Base)/AchievedPct(p)))
	}
	return max(1, min(m.trend.at(p), m.busy/m.busyAt(p)))
}
