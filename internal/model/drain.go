package model

import (
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/results"
)

// DrainSign is a measurement that shows a larger block to use its slots worse.
type DrainSign int

// The signs, from the most direct.
const (
	NoDrainSign DrainSign = iota
	LowerAchievedOccupancy
	FewerBusyWarps
	SlowerWhenPadded
)

// SignOfDrain needs an Activity at both points.
func (c Comparison) SignOfDrain() DrainSign {
	m, p, best := c.model.waves, c.Point, c.Best
	const fewer = 0.01
	busy, measured := BusyWarpShare(p)
	bestBusy, alsoMeasured := BusyWarpShare(best)
	inOneWave := !measured || !alsoMeasured
	switch {
	case (m.lifeSpreadPct > 0 || inOneWave) && AchievedOccupancyPct(p)/m.residentWarps(p) < (1-fewer)*AchievedOccupancyPct(best)/m.residentWarps(best):
		return LowerAchievedOccupancy
	case !inOneWave && busy < bestBusy-fewer:
		return FewerBusyWarps
	}
	if large, _ := c.EqualOccupancyPair(); large != nil {
		return SlowerWhenPadded
	}
	return NoDrainSign
}

// EqualOccupancyPair returns two padded sizes with the same work and as many resident warps, of which the larger is the slower.
// They span part of the way from the best to the point. Both are nil if there is no such pair.
func (c Comparison) EqualOccupancyPair() (large, small *results.Point) {
	m, p, best := c.model.waves, c.Point, c.Best
	var levels []*results.Point
	for _, series := range paddedSeries(m.run) {
		levels = append(levels, series[1:]...) // a control has nearly its size's own time
	}
	for _, large := range levels {
		i := slices.IndexFunc(levels, func(small *results.Point) bool {
			return small.Block < min(large.Block, p.Block) && large.Block > best.Block &&
				m.residentWarps(large) >= m.residentWarps(small) && !differNotably(m.residentWarps(large), m.residentWarps(small)) &&
				!differNotably(m.demandAt(large).totalWarpLifeUS, m.demandAt(small).totalWarpLifeUS) && large.MeanUS() > samplingErrorRatio*small.MeanUS()
		})
		if i >= 0 {
			return large, levels[i]
		}
	}
	return nil, nil
}

// maxDrainLogFactor bounds its factor where nothing was counted and no other size was padded.
// What a block's size costs is then assumed, and only the busy share was measured.
func (c Comparison) maxDrainLogFactor() float64 {
	m, p, best := c.model.waves, c.Point, c.Best
	if m.workCounted || len(paddedSeries(m.run)) > 1 || p.Activity == nil || best.Activity == nil || c.SignOfDrain() != FewerBusyWarps {
		return math.Inf(1)
	}
	busy, _ := BusyWarpShare(p)
	bestBusy, _ := BusyWarpShare(best)
	return 2 * math.Log(bestBusy/busy) // the idle slots, and as much again for warps that start together
}

func (c Comparison) hasDrainEvidence() bool {
	p, best := c.Point, c.Best
	if p.Block <= best.Block || p.Activity == nil || best.Activity == nil {
		return false
	}
	// The best's slots may stand idle for want of blocks instead.
	const fuller = 0.05
	busy, _ := BusyWarpShare(p)
	bestBusy, measured := BusyWarpShare(best)
	contradicted := measured && busy > bestBusy+fuller && MeanUS(best.EmptyKernel) < nearDispatchShare*best.MeanUS()
	return !contradicted && c.SignOfDrain() != NoDrainSign
}
