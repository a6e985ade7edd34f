package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// dispatchDominatedShare is the most that an anchor's empty kernel may take of its expected time.
	dispatchDominatedShare = 0.9
	// NearlyFullLaneShare is the share of its lanes that a block must fill for the empty ones not to matter.
	NearlyFullLaneShare = 0.9
	// minAnchorOccupancyGapPct, in points, is how far apart the two upper anchors must be to give a slope each.
	minAnchorOccupancyGapPct = 5
)

// trendAnchor is a size whose time the model is given.
type trendAnchor struct {
	point *results.Point
	slope float64 // of log(measured / expected) against log(block / base)
}

// sizeTrend is how the block size itself changes the time, beyond what the experiments account for.
// It is 1 at the base, and a power of the block size that passes through up to three more anchors.
type sizeTrend struct {
	base                                         *results.Point
	smallestBlock, largestBlock, lowestOccupancy *trendAnchor // the last two are above the base
}

// fitTrend chooses the anchors by geometry and by the experiments, never by their own times.
func fitTrend(m *waveModel, s shapeModel, points []*results.Point) sizeTrend {
	expectedUS := func(p *results.Point) float64 { return s.shapedUS(p, m.unshapedUS(p)) }
	var below, above []*results.Point
	// Of the shapes of one size, the one most like the base comes first.
	for _, p := range slices.SortedStableFunc(slices.Values(points), byLikenessTo(m.base)) {
		switch {
		case !canBeAnchor(p, m.base) || m.dispatchUS(p) > dispatchDominatedShare*expectedUS(p):
		case p.Block < m.base.Block:
			below = append(below, p)
		case p.Block > m.base.Block:
			above = append(above, p)
		}
	}
	fit := func(p *results.Point) *trendAnchor {
		ratio := m.withoutDispatchUS(p) / expectedUS(p)
		return &trendAnchor{p, math.Log(ratio) / math.Log(float64(p.Block)/float64(m.base.Block))}
	}
	byBlock := func(a, b *results.Point) int { return a.Block - b.Block }

	t := sizeTrend{base: m.base}
	if len(below) > 0 {
		t.smallestBlock = fit(slices.MinFunc(below, byBlock))
	}
	if len(above) == 0 {
		return t
	}
	largest := slices.MaxFunc(above, byBlock)
	t.largestBlock = fit(largest)
	lowest := slices.MinFunc(above, func(a, b *results.Point) int {
		return cmp.Or(cmp.Compare(a.Occupancy.Percent, b.Occupancy.Percent), byBlock(a, b))
	})
	if largest.Occupancy.Percent-lowest.Occupancy.Percent >= minAnchorOccupancyGapPct {
		t.lowestOccupancy = fit(lowest)
	}
	return t
}

// canBeAnchor leaves out sizes whose own faults would pass for a trend: one warp, which the limit on blocks holds back,
// a block that leaves many more lanes empty than the base does, and a shape that is far from the base's.
func canBeAnchor(p, base *results.Point) bool {
	const alike = 1.1
	return (p.Shape == nil || dim.ShapeDistance(p.BlockDim(), base.BlockDim()) < alike) &&
		p.Block > occupancy.WarpSize && FilledLaneShare(p.Block) >= NearlyFullLaneShare*FilledLaneShare(base.Block)
}

// FilledLaneShare is the share of its warps' lanes that a block uses.
func FilledLaneShare(block int) float64 {
	return float64(block) / float64(occupancy.WarpsIn(block)*occupancy.WarpSize)
}

// Anchors returns the points whose times the model was given. The first is the size that was padded.
func (m *Model) Anchors() []*results.Point {
	points := []*results.Point{m.trend.base}
	for _, a := range []*trendAnchor{m.trend.smallestBlock, m.trend.lowestOccupancy, m.trend.largestBlock} {
		if a != nil {
			points = append(points, a.point)
		}
	}
	return append(points, m.shapes.anchors...)
}

// factorAt is level beyond the outermost anchors.
func (t sizeTrend) factorAt(p *results.Point) float64 {
	switch {
	case p.Block < t.base.Block && t.smallestBlock != nil:
		return t.factorThrough(t.smallestBlock, max(p.Block, t.smallestBlock.point.Block))
	case p.Block <= t.base.Block || t.largestBlock == nil:
		return 1
	}
	block := min(p.Block, t.largestBlock.point.Block)
	factor := t.factorThrough(t.largestBlock, block)
	if t.lowestOccupancy != nil {
		high, low := t.largestBlock.point.Occupancy.Percent, t.lowestOccupancy.point.Occupancy.Percent
		factor *= math.Pow(t.factorThrough(t.lowestOccupancy, block)/factor, min(max((high-p.Occupancy.Percent)/(high-low), 0), 1))
	}
	return factor
}

// factorThrough follows the power of the block size from the base through one anchor.
func (t sizeTrend) factorThrough(a *trendAnchor, block int) float64 {
	return math.Pow(float64(block)/float64(t.base.Block), a.slope)
}

// TrendFactor is the factor by which the anchors show a size to be slower than the experiments say. No cause is put down to it.
func (m *Model) TrendFactor(p *results.Point) float64 { return m.trend.factorAt(p) }
