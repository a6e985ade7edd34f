package model

import (
	"slices"

	"github.com/blocksweep/blocksweep/results"
)

// samplingErrorRatio is beyond the error of sampling blocks and lines.
const samplingErrorRatio = 1.02

// nearDispatchShare is the share of a time from which the empty kernel has a part in it.
const nearDispatchShare = 0.7

// Evidence is a quantity that a cause rests on, at a point and at the best.
type Evidence struct {
	Quantity        Quantity
	OfPoint, OfBest float64
	Simulated       bool // by the counting copy's caches, which can be far off
}

// Ratio is how many times as much the point has.
func (e Evidence) Ratio() float64 { return e.OfPoint / max(e.OfBest, 1) }

// Quantity names a field of results.Counts, or a sum of some.
type Quantity int

// The quantities.
const (
	Instructions Quantity = iota
	RoundTrips
	SharedAccesses
	GlobalRequests
	AtomicSectors
	CacheLines
	Wavefronts
	L2Requests
	L2Sectors
	DRAMSectors
)

func (q Quantity) fromCounts(c *results.Counts) float64 {
	return float64([]int64{
		c.Instructions, c.MemoryRoundTrips, c.SharedWavefronts - c.BankConflictWavefronts, c.GlobalRequests, c.AtomicSectors,
		c.GlobalCacheLines, c.L1Wavefronts + c.SharedWavefronts, c.L2Requests, c.L2Sectors(), c.DRAMSectors(),
	}[q])
}

// fromCounters is what Nsight Compute read, or 0 if it has no such counter.
func (q Quantity) fromCounters(c *results.Counters) float64 {
	return float64(map[Quantity]int64{Instructions: c.Instructions, L2Sectors: c.L2Sectors, DRAMSectors: c.DRAMSectors}[q])
}

var quantitiesByCause = map[Cause][]Quantity{
	ExtraWork:    {Instructions, RoundTrips, SharedAccesses, GlobalRequests, AtomicSectors},
	MemoryAccess: {CacheLines, Wavefronts, L2Requests, L2Sectors},
	L2Cache:      {DRAMSectors},
}

// CountsAboveBest returns the quantities behind a cause of which a point has notably more than the best, in the order of the list above.
// Where both have hardware counters, those take the place of the counts.
func CountsAboveBest(cause Cause, p, best *results.Point) (more []Evidence) {
	if p.Counts == nil || best.Counts == nil {
		return nil
	}
	for _, q := range quantitiesByCause[cause] {
		e := Evidence{q, q.fromCounts(p.Counts), q.fromCounts(best.Counts), q == L2Requests || q == L2Sectors || q == DRAMSectors}
		if p.Counters != nil && best.Counters != nil && q.fromCounters(p.Counters) > 0 {
			e = Evidence{q, q.fromCounters(p.Counters), q.fromCounters(best.Counters), false}
		}
		if e.Ratio() > samplingErrorRatio {
			more = append(more, e)
		}
	}
	return more
}

// EnclosingPaddedLevels returns the two levels of the base's padding that are nearest to the resident warps of two points.
// They are one level if the padding cannot tell the two apart, and nil if there is none.
func (c Comparison) EnclosingPaddedLevels() (near, nearBest *results.Point) {
	m, p, best := c.model.waves, c.Point, c.Best
	series := paddedSeries(m.run)
	if len(series) == 0 || len(series[0]) < 2 {
		return nil, nil
	}
	more, fewer := p, best
	if m.residentWarps(p) < m.residentWarps(best) {
		more, fewer = best, p
	}
	// The levels enclose the two, so that the trend between them is not lost in rounding.
	levels := series[0]
	upper := max(0, slices.IndexFunc(levels, func(l *results.Point) bool { return m.residentWarps(l) < m.residentWarps(more) })-1)
	lower := slices.IndexFunc(levels, func(l *results.Point) bool { return m.residentWarps(l) <= m.residentWarps(fewer) })
	if lower < 0 {
		lower = len(levels) - 1
	}
	// A level at which less data leaves L2 changes two things at once.
	if m.workCounted && differNotably(float64(levels[upper].Counts.DRAMSectors()), float64(levels[lower].Counts.DRAMSectors())) && more == best {
		return nil, nil
	}
	if more == p {
		return levels[upper], levels[lower]
	}
	return levels[lower], levels[upper]
}

// hasEvidenceFor reports whether the record has, beside the point's own time, a difference from the best that could slow it in this way.
func (c Comparison) hasEvidenceFor(cause Cause) bool {
	m, p, best := c.model.waves, c.Point, c.Best
	near, nearBest := c.EnclosingPaddedLevels()
	paddingAgrees := near != nearBest && near.MeanUS() > nearBest.MeanUS()
	switch cause {
	case Dispatch:
		return MeanUS(p.EmptyKernel) > nearDispatchShare*p.MeanUS()
	case PartialWarps:
		return FilledLaneShare(p.Block) < FilledLaneShare(best.Block)
	case IdleThreads:
		return WarpsWithWorkShare(p)*samplingErrorRatio < WarpsWithWorkShare(best)
	case ExtraWork, L2Cache:
		return CountsAboveBest(cause, p, best) != nil
	case MemoryAccess:
		if m.workCounted {
			return CountsAboveBest(cause, p, best) != nil
		}
		slow, _ := c.ShapeEvidence()
		return slow != nil
	case Occupancy:
		return m.residentWarps(p) < m.residentWarps(best) && (paddingAgrees || near == nearBest)
	case Contention:
		return m.residentWarps(p) > m.residentWarps(best) && paddingAgrees
	case Imbalance:
		l := m.busiestSMLoad(p)
		return (l.FullWaves+1)*max(l.WarpsPerFullWave, l.lastWaveWarps)*float64(m.run.Device.SMs) > gridWarps(p)
	case Drain:
		return c.hasDrainEvidence()
	}
	return true
}
