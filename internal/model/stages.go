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

// timesByCause goes from the base's launch, spread evenly, to a point's, one cause at a time. The first has no cause.
func (m *waveModel) timesByCause(p *results.Point) (all []timeAfterCause) {
	own, l := m.launchOf(p), m.launchOf(m.base)
	load, residual := m.busiestSM(p), m.residualByWarps.at(m.residentWarps(m.base))
	add := func(cause Cause) { all = append(all, timeAfterCause{cause, l.steadyUS() * residual}) }
	grow := func(factor float64) { l.demand, l.warps = l.scaledBy(factor), l.warps*factor }

	grow(m.workScale(p))
	add("")

	shared := l
	grow(LanesFilled(m.base.Block) / LanesFilled(p.Block))
	l.l2US, l.dramUS = shared.l2US, shared.dramUS // the same bytes, in more requests
	add(PartialWarps)

	// Warps with nothing to do hold their slots until their block ends.
	working := WorkingShare(p) / WorkingShare(m.base)
	l.busyShare = min(max(l.busyShare*math.Pow(working, idleSlotExponent), min(l.busyShare, own.busyShare)), max(l.busyShare, own.busyShare))
	if m.workCounted {
		l.latencyUS += warpOverheadCycles / smMHz(m.run) * l.warps * (1/working - 1)
		l.warps /= working
	}
	add(IdleThreads)

	l.warps = own.warps
	if m.workCounted {
		executed := withMemoryLikeBase(p.Counts, m.base.Counts)
		l.demand = demandOf(m.run, executed, l.warps)
		add(ExtraWork)
		l.demand = demandOf(m.run, withDRAMOf(p.Counts, executed), l.warps)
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
	l, residual = own, m.residualByWarps.at(load.WarpsPerFullWave)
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
	all := m.timesByCause(p)
	return all[len(all)-1].us
}
