package model

import (
	"math"

	"github.com/blocksweep/blocksweep/results"
)

// sameWorkRatio is how much two sizes' counts may differ while they still count as doing the same.
const sameWorkRatio = 1.1

// timeAfterCause is a size's time, without the timer's floor, once a cause has been added to those before it.
type timeAfterCause struct {
	cause Cause
	us    float64
}

// cumulativeTimesByCause goes from the base's launch, spread evenly, to a point's, one cause at a time. The first has no cause.
func (m *waveModel) cumulativeTimesByCause(p *results.Point) (all []timeAfterCause) {
	own, l := m.predictionInputsOf(p), m.predictionInputsOf(m.base)
	load, residual := m.busiestSMLoad(p), m.residualFactorByWarps.at(m.residentWarps(m.base))
	add := func(cause Cause) { all = append(all, timeAfterCause{cause, l.evenlySpreadUS() * residual}) }
	grow := func(factor float64) { l.demand, l.gridWarps = l.scaledBy(factor), l.gridWarps*factor }

	grow(m.workScale(p))
	add("")

	shared := l
	grow(FilledLaneShare(m.base.Block) / FilledLaneShare(p.Block))
	l.l2US, l.dramUS = shared.l2US, shared.dramUS // the same bytes, in more requests
	add(PartialWarps)

	// Warps with nothing to do hold their slots until their block ends.
	working := WarpsWithWorkShare(p) / WarpsWithWorkShare(m.base)
	l.busyWarpShare = min(max(l.busyWarpShare*math.Pow(working, idleSlotExponent), min(l.busyWarpShare, own.busyWarpShare)), max(l.busyWarpShare, own.busyWarpShare))
	if m.workCounted {
		l.totalWarpLifeUS += warpOverheadCycles / smMHz(m.run) * l.gridWarps * (1/working - 1)
		l.gridWarps /= working
	}
	add(IdleThreads)

	l.gridWarps = own.gridWarps
	if m.workCounted {
		executed := withMemoryLikeBase(p.Counts, m.base.Counts)
		l.demand = demandOf(m.run, executed, l.gridWarps)
		add(ExtraWork)
		l.demand = demandOf(m.run, withDRAMOf(p.Counts, executed), l.gridWarps)
		add(MemoryAccess)
		l.demand = own.demand
		add(m.causeOfDRAM(p))
	} else {
		l.demand = own.demand
		add(Imbalance) // the threads that round the grid up to whole blocks
	}

	// Drain comes first, so that what it costs only because few blocks are resident counts as occupancy.
	resident := l.residentWarps
	l = own
	l.residentWarps = resident
	add(Drain)
	l, residual = own, m.residualFactorByWarps.at(load.WarpsPerFullWave)
	add(Occupancy)
	return append(all, timeAfterCause{Imbalance, own.wavesUS(load) * residual})
}

func differNotably(a, b float64) bool { return max(a, b) > sameWorkRatio*min(a, b) }

// causeOfDRAM tells data that leaves L2 before its next use from a shape that fetches more of it.
func (m *waveModel) causeOfDRAM(p *results.Point) Cause {
	if p.Shape == nil && differNotably(float64(p.Counts.DRAMSectors()), float64(m.base.Counts.DRAMSectors())) {
		return L2Cache
	}
	return MemoryAccess
}

// unshapedUS is the time that the counts, the padding and the geometry give.
func (m *waveModel) unshapedUS(p *results.Point) float64 {
	all := m.cumulativeTimesByCause(p)
	return all[len(all)-1].us
}
