package model

import (
	"cmp"
	"maps"
	"slices"

	"github.com/blocksweep/blocksweep/results"
)

const (
	// boundBusyPct is how busy a unit must be to count as the bound. Below it the warps mostly wait.
	boundBusyPct = 60
	// NearCeilingPct is where little is left to gain.
	NearCeilingPct = 80
	// minSaturatedBusyPct is how low the counts may put a unit that is saturated, since they estimate the machine's instructions from the PTX.
	minSaturatedBusyPct = 40
	// maxPlausibleBusyPct is beyond any such error. The copy then did other work than the kernel, as a loop that polls would.
	maxPlausibleBusyPct = 150
)

// Bound is what limits a launch.
type Bound struct {
	Unit results.Unit // empty if that is not known
	// BusiestUnit is the unit that is nearest to its ceiling, and BusyPct how near. Unit is the same, unless it is dispatch or latency.
	BusiestUnit results.Unit
	BusyPct     float64
	// SubUnit tells the parts of a unit apart: L1 or L2 of the caches, and the pipe of the arithmetic. It may be empty.
	SubUnit SubUnit
	// FromCounters means that BusyPct is of the peak that Nsight Compute gives.
	FromCounters bool
	// AllWorkSeen means that all the work was seen. Otherwise any unit could be busier than BusiestUnit.
	AllWorkSeen bool
}

// SubUnit is a part of a unit.
type SubUnit string

// The parts.
const (
	L1               SubUnit = "L1"
	L2               SubUnit = "L2"
	InstructionIssue SubUnit = "issue"
	Integer          SubUnit = "integer"
	SpecialFunction  SubUnit = "special"
	FP64             SubUnit = "FP64"
)

// BoundOf needs a point that has a time.
func BoundOf(run *results.Run, p *results.Point) (b Bound) {
	floorUS := MeanUS(run.Timing.EmptyKernel)
	us := max(p.MeanUS()-floorUS, minKernelUS)
	if p.Counts != nil && run.Ceilings.AllPlausible() {
		b = busiestUnitByCounts(run, p, us)
		b.AllWorkSeen = b.BusiestUnit != "" && p.Counts.UncountedOpcode == ""
	}
	if p.Counters != nil && len(p.Counters.BusyPct) > 0 {
		b = withCounters(b, p.Counters.BusyPct)
	}
	switch {
	case b.BusyPct >= NearCeilingPct:
		b.Unit = b.BusiestUnit
	case MeanUS(p.EmptyKernel) > dispatchDominatedShare*p.MeanUS(), floorUS > us:
		b.Unit = results.UnitDispatch
	case !b.AllWorkSeen:
	case b.BusyPct >= boundBusyPct:
		b.Unit = b.BusiestUnit
	case !hasWarpsToSpare(run, p):
		b.Unit = results.UnitLatency
	case b.BusyPct >= minSaturatedBusyPct:
		b.Unit = b.BusiestUnit
	}
	return b
}

// withCounters lets the counters decide. On a GPU that has none for its memory, the counts speak for that.
func withCounters(counted Bound, busy map[results.Unit]float64) Bound {
	unit := slices.MaxFunc(slices.Sorted(maps.Keys(busy)), func(a, b results.Unit) int { return cmp.Compare(busy[a], busy[b]) })
	_, hasMemory := busy[results.UnitDRAM]
	if !hasMemory && counted.BusiestUnit == results.UnitDRAM && counted.BusyPct > busy[unit] {
		return counted
	}
	return Bound{BusiestUnit: unit, BusyPct: busy[unit], FromCounters: true, AllWorkSeen: hasMemory || counted.AllWorkSeen}
}

// hasWarpsToSpare reports whether the padding shows that half of a point's resident warps would be nearly as fast.
// Waiting cannot be its bound then.
func hasWarpsToSpare(run *results.Run, p *results.Point) bool {
	const aboutHalf, nearlyAsFast = 0.55, 1.3
	series := paddedSeries(run)
	if len(series) == 0 || run.Axis().FixedBlock {
		return false
	}
	control := series[0][0]
	return slices.ContainsFunc(series[0], func(level *results.Point) bool {
		return BusiestSMLoadOf(run.Device, level).WarpsPerFullWave <= aboutHalf*BusiestSMLoadOf(run.Device, p).WarpsPerFullWave &&
			max(level.MeanUS(), p.MeanUS()) < nearlyAsFast*min(control.MeanUS(), p.MeanUS())
	})
}

// busiestUnitByCounts goes by the busiest SM, for the units that each SM has.
func busiestUnitByCounts(run *results.Run, p *results.Point, us float64) Bound {
	c, busy := p.Counts, unitBusyOf(run, p.Counts)
	uneven := float64(BusiestSMLoadOf(run.Device, p).Blocks) * float64(run.Device.SMs) / float64(p.Grid)
	l1 := Bound{BusiestUnit: results.UnitCache, SubUnit: L1}
	if c.SharedWavefronts > c.L1Wavefronts {
		l1 = Bound{BusiestUnit: results.UnitSharedMemory}
	}
	l1.BusyPct = busy.l1AndShared * uneven
	arithmetic := func(part SubUnit, us float64) Bound {
		return Bound{BusiestUnit: results.UnitArithmetic, SubUnit: part, BusyPct: us * uneven}
	}
	b := slices.MaxFunc([]Bound{
		{BusiestUnit: results.UnitDRAM, BusyPct: busy.dram}, {BusiestUnit: results.UnitCache, SubUnit: L2, BusyPct: max(busy.l2, busy.smToL2Link*uneven)}, l1,
		{BusiestUnit: results.UnitAtomics, BusyPct: busy.atomics},
		arithmetic(InstructionIssue, busy.issue), arithmetic(Integer, busy.integer), arithmetic(SpecialFunction, busy.special), arithmetic(FP64, busy.fp64),
	}, func(a, b Bound) int { return cmp.Compare(a.BusyPct, b.BusyPct) })
	if b.BusyPct *= 100 / us; b.BusyPct > maxPlausibleBusyPct {
		return Bound{}
	}
	b.BusyPct = min(100, b.BusyPct)
	return b
}
