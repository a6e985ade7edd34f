package model

import (
	"slices"

	"github.com/blocksweep/blocksweep/results"
)

// unevenPct is the spread of the warps' lives, at the lowest occupancy, from which they are not taken to be alike.
const unevenPct = 75

// AchievedPct is the achieved occupancy of a point that has an Activity. It is never zero.
func AchievedPct(p *results.Point) float64 { return max(p.Activity.AchievedPct, leastBusy) }

// unevenSpread returns 0 if the warps are alike, or if the evidence is not complete.
func (m *waveModel) unevenSpread(points, padded []*results.Point) float64 {
	unseen := func(p *results.Point) bool { return p.Activity == nil }
	if m.run.Axis().OneBlock || len(padded) < 2 || slices.ContainsFunc(slices.Concat(points, padded), unseen) {
		return 0
	}
	// With few warps resident, their lives differ by their work and not by their turns at the scheduler.
	if spreadPct := padded[len(padded)-1].Activity.SpreadPct; spreadPct >= unevenPct {
		return spreadPct
	}
	return 0
}
