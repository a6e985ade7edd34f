package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/results"
)

// unevenPct is the spread of the warps' lives, at the lowest occupancy, from which they are not taken to be alike.
const unevenPct = 75

// polyline is straight between its knots in the logarithms of both axes, and level beyond them.
type polyline []knot

type knot struct{ x, y float64 }

func (l polyline) with(x, y float64) polyline {
	l = append(l, knot{x, y})
	slices.SortStableFunc(l, func(a, b knot) int { return cmp.Compare(a.x, b.x) })
	return l
}

// at is 1 if there are no knots.
func (l polyline) at(x float64) float64 {
	i := slices.IndexFunc(l, func(k knot) bool { return k.x >= x })
	switch {
	case len(l) == 0:
		return 1
	case i < 0:
		return l[len(l)-1].y
	case i == 0:
		return l[0].y
	}
	a, b := l[i-1], l[i]
	return a.y * math.Pow(b.y/a.y, math.Log(x/a.x)/math.Log(b.x/a.x))
}

// uneven replaces the waves for a kernel whose warps run for very different lengths of time. Its blocks do not end
// in step, so the geometry says little. What counts is how full the SMs stay, and the padding shows what that is worth.
type uneven struct {
	spreadPct float64
	padded    polyline // time against achieved occupancy
}

// AchievedPct is the achieved occupancy of a point that has an Activity. It is never zero.
func AchievedPct(p *results.Point) float64 { return max(p.Activity.AchievedPct, leastBusy) }

// newUneven returns nil if the warps are alike, or if the evidence is not complete.
func (m *Model) newUneven(points, padded []*results.Point) *uneven {
	unseen := func(p *results.Point) bool { return p.Activity == nil }
	if m.run.Settings.Vary != results.VaryBlock || len(padded) < 2 || slices.ContainsFunc(points, unseen) || slices.ContainsFunc(padded, unseen) {
		return nil
	}
	// With few warps resident, their lives differ by their work and not by their turns at the scheduler.
	u := &uneven{spreadPct: padded[len(padded)-1].Activity.SpreadPct}
	if u.spreadPct < unevenPct {
		return nil
	}
	for _, p := range padded {
		u.padded = u.padded.with(AchievedPct(p), m.kernelUS(p))
	}
	return u
}

// estimateUneven gives occupancy as much of a drop in achieved occupancy as the drop in resident warps accounts for, and drain the rest.
func (m *Model) estimateUneven(p *results.Point) estimate {
	e := estimate{emptyUS: MeanUS(p.Empty), ideal: m.kernelUS(m.Base) * LanesFilled(m.Base.Block)}
	e.partial = e.ideal / LanesFilled(p.Block)
	at := func(pct float64) float64 {
		return e.partial * m.uneven.padded.at(pct) / m.uneven.padded.at(AchievedPct(m.Base))
	}
	fewer := AchievedPct(m.Base) * min(1, p.Occupancy.Percent/m.Base.Occupancy.Percent)
	e.occupancy, e.drain = at(max(fewer, min(AchievedPct(p), AchievedPct(m.Base)))), at(AchievedPct(p))
	// Achieved occupancy is of the SMs that get a block.
	used := func(p *results.Point) float64 { return float64(min(p.Grid, int64(m.run.Device.SMs))) }
	e.imbalance = e.drain * used(m.Base) / used(p)
	e.dispatchBound = e.emptyUS-m.floorUS >= dispatchBinds*e.imbalance
	return e
}

// UnevenWarps returns the spread of the warps' lives, if it is so large that the model goes by achieved occupancy.
func (m *Model) UnevenWarps() (spreadPct float64, uneven bool) {
	if m.uneven == nil {
		return 0, false
	}
	return m.uneven.spreadPct, true
}
