// Package model predicts the times of a run from its experiments, and splits each loss among causes. It has no prose.
// docs/explanations.md sets it out.
package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// leastKernelUS keeps a kernel that the timer cannot tell from its floor from taking no time.
	leastKernelUS = 0.01
	leastBusy     = 0.01
	// dispatchBinds is the share of a size's expected time from which its empty kernel counts as the limit.
	dispatchBinds = 0.97
)

// Model predicts times along the block size or the grid. It reads the samples of no point but the anchors and the padded ones.
type Model struct {
	run     *results.Run
	floorUS float64
	Base    *results.Point // the size that was padded, and the first anchor
	busy    float64        // at the base
	curve   curve
	uneven  *uneven // nil if the warps are alike
	shapes  shapes
	trend   trend
	// WorkIsSplit means that the grid sets the thread count, so that more threads each have less to do.
	WorkIsSplit bool
}

// MeanUS is 0 if nothing was timed.
func MeanUS(s results.Samples) float64 { return stats.Describe(s.TimeUS, s.TickUS).Mean }

// Timed returns the points that have a time.
func Timed(points []results.Point) []*results.Point {
	var found []*results.Point
	for i := range points {
		if points[i].Status == results.OK {
			found = append(found, &points[i])
		}
	}
	return found
}

// New needs at least one timed point. With less evidence it blames less.
func New(run *results.Run) *Model {
	m := &Model{run: run, floorUS: MeanUS(run.Timing.Floor)}
	least, most := run.ThreadRange()
	m.WorkIsSplit = run.Settings.Vary == results.VaryBlock && least < most
	points, padded := Timed(run.Points), Timed(run.Padded)
	// With no padded size to start from, the base is the one least likely to be bound by dispatch.
	m.Base = slices.MaxFunc(points, func(a, b *results.Point) int {
		return cmp.Or(cmp.Compare(a.Threads, b.Threads), cmp.Compare(a.Occupancy.Percent, b.Occupancy.Percent), a.Block-b.Block)
	})
	if len(padded) == 0 {
		padded = []*results.Point{m.Base}
	}
	m.Base = padded[0] // the control stands in if the size that it repeats has failed
	if i := slices.IndexFunc(points, func(p *results.Point) bool { return p.BlockDim() == m.Base.BlockDim() && p.Grid == m.Base.Grid }); i >= 0 {
		m.Base = points[i]
	}

	m.busy = 1
	for _, p := range slices.Backward(append([]*results.Point{m.Base}, padded...)) {
		m.busy = m.busyAt(p)
	}
	for _, p := range slices.Backward(padded) {
		m.curve.extend(LoadOf(run.Device, p), m.busyAt(p), m.kernelUS(p))
	}
	// The control shows what padding itself costs, and this takes it out.
	scale := m.kernelUS(m.Base) / m.curve.wavesUS(LoadOf(run.Device, m.Base), m.busy)
	for i := range m.curve.lifeUS {
		m.curve.lifeUS[i] *= scale
	}
	m.uneven = m.newUneven(points, padded)
	m.shapes = m.fitShapes(points)
	m.trend = m.fitTrend(points)
	return m
}

// Anchors returns the points whose times the model was given.
func (m *Model) Anchors() []*results.Point { return append(m.trend.anchors(), m.shapes.points...) }

// kernelUS is the only place where the model reads a time of the kernel.
func (m *Model) kernelUS(p *results.Point) float64 {
	return max(MeanUS(p.Samples)-m.floorUS, leastKernelUS)
}

// BusyShare is the share of the resident warps that is at work while the SM is being refilled: running, and not at a barrier.
func BusyShare(p *results.Point) (share float64, measured bool) {
	a := p.Activity
	if a == nil || a.SteadyPct == nil {
		return 0, false
	}
	return max(*a.SteadyPct/p.Occupancy.Percent*(1-a.BarrierPct/100), leastBusy), true
}

func (m *Model) busyAt(p *results.Point) float64 {
	if share, measured := BusyShare(p); measured {
		return share
	}
	return m.busy
}

// estimate is a size's time as each cause is added to the one before, without the timer's floor.
type estimate struct {
	ideal, partial, occupancy, drain, imbalance float64
	emptyUS                                     float64 // with the floor
	dispatchBound                               bool
}

func (m *Model) estimate(p *results.Point) estimate {
	if m.uneven != nil {
		return m.estimateUneven(p)
	}
	d, l, work := m.run.Device, LoadOf(m.run.Device, p), 1.0
	if m.WorkIsSplit {
		work = float64(m.Base.Threads) / float64(p.Threads) // of a warp, against the base's
	}
	e := estimate{emptyUS: MeanUS(p.Empty)}
	e.dispatchBound = e.emptyUS-m.floorUS >= dispatchBinds*work*m.curve.wavesUS(l, m.busy)
	// Slots that wait for the dispatcher are not draining. Along the grid, the block and so its drain stay the same.
	busy := m.busy
	if !e.dispatchBound && p.Block != m.Base.Block {
		busy = m.busyAt(p)
	}

	resident := func(p *results.Point) float64 {
		return float64(max(1, p.Occupancy.BlocksPerSM) * occupancy.WarpsIn(p.Block))
	}
	fullWarps := work * float64(p.Threads) / occupancy.WarpSize / float64(d.SMs)
	warps := work * float64(p.Threads) / float64(p.Block) * float64(occupancy.WarpsIn(p.Block)) / float64(d.SMs)
	e.ideal = m.curve.steadyUS(fullWarps, resident(m.Base)*m.busy)
	e.partial = m.curve.steadyUS(warps, resident(m.Base)*m.busy)
	held := resident(p)
	if m.run.Settings.Vary == results.VaryGrid || m.WorkIsSplit {
		held = l.resident // a grid too small to fill an SM lowers its occupancy
	}
	e.occupancy = m.curve.steadyUS(warps, held*m.busy)
	e.drain = m.curve.steadyUS(warps, held*busy)
	e.imbalance = work * m.curve.wavesUS(l, busy) * m.inside(p) / m.inside(m.Base)
	return e
}

// predict returns a point's time, and by what factor each cause lengthens it.
func (m *Model) predict(p *results.Point) prediction {
	e := m.estimate(p)
	trended := e.imbalance * m.trend.at(p)
	shape := m.shapeFactor(p, trended)
	unbound := m.floorUS + trended*shape
	us := max(unbound, e.emptyUS)

	stages := []struct {
		cause Cause
		us    float64
	}{
		{PartialWarps, e.partial}, {Occupancy, e.occupancy}, {Drain, e.drain}, {Imbalance, e.imbalance},
		{Drain, e.imbalance * m.DrainPart(p)}, {PerThreadWork, e.imbalance * m.DrainPart(p) * m.threadPart(p)},
		{L2Cache, e.imbalance * m.namedPart(p)},
	}
	before := m.floorUS + e.ideal
	logFactors := Factors{LaunchCost: math.Log(before / e.ideal), Dispatch: math.Log(us / unbound)}
	logFactors[MemoryAccess] = math.Log(unbound / (m.floorUS + trended))
	for _, stage := range stages {
		logFactors[stage.cause] += math.Log((m.floorUS + stage.us) / before)
		before = m.floorUS + stage.us
	}
	return prediction{us, logFactors, e.dispatchBound || us > unbound}
}

type prediction struct {
	us            float64
	logFactors    Factors
	dispatchBound bool
}
