// Package model predicts the times of a run from its experiments, splits each loss among causes, and finds what bounds a launch.
// It has no prose. docs/explanations.md sets it out.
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
	// idleSlotCost is the exponent of the share of slots that hold a warp. It is below 1, since the fewer warps each live shorter.
	idleSlotCost = 0.75
	// waitsForDispatch is the share of a size's expected time from which its idle slots may be the dispatcher's doing.
	waitsForDispatch = 0.85
)

// Model predicts times along the block size or the grid. It reads the samples of no point but the anchors and the padded ones.
type Model struct {
	run     *results.Run
	floorUS float64
	Base    *results.Point // the size that was padded, and the first anchor
	// Counted means that every size's work was counted. Otherwise it is taken to be the same at all of them.
	Counted bool
	// WorkIsSplit means that the grid sets the thread count, so that more threads each have less to do.
	WorkIsSplit bool

	assumed    demand  // of the base, unless Counted
	busy       float64 // at the base
	fitted     fitted
	byResident polyline // what the fit leaves of the padded times
	paddedUS   polyline // by resident warps
	spreadPct  float64  // of the warps' lives; 0 if they are alike
	shapes     shapes
	trend      trend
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
	m := &Model{run: run, floorUS: MeanUS(run.Timing.Floor), busy: 1}
	least, most := run.ThreadRange()
	m.WorkIsSplit = !run.Axis().OneBlock && least < most
	points, series := Timed(run.Points), Series(run)
	if len(series) == 0 {
		// With no padded size to start from, the base is the one least likely to be bound by dispatch.
		series = append(series, []*results.Point{slices.MaxFunc(points, func(a, b *results.Point) int {
			return cmp.Or(cmp.Compare(a.Threads, b.Threads), cmp.Compare(a.Occupancy.Percent, b.Occupancy.Percent), a.Block-b.Block)
		})})
	}
	padded := series[0]
	m.Base = padded[0] // the control stands in if the size that it repeats has failed
	if i := slices.IndexFunc(points, func(p *results.Point) bool { return sameLaunch(p, m.Base) }); i >= 0 {
		m.Base = points[i]
	}
	// Where the warps differ widely, a sample of blocks says less of the work than the grid does.
	m.spreadPct = m.unevenSpread(points, padded)
	m.Counted = (m.spreadPct == 0 || m.WorkIsSplit) && run.Ceilings.Whole() && !slices.ContainsFunc(slices.Concat(points, Timed(run.Padded)), func(p *results.Point) bool {
		return p.Counts == nil || p.Counts.Instructions <= 0
	})
	for _, p := range slices.Backward(append([]*results.Point{m.Base}, padded...)) {
		m.busy = m.busyAt(p)
	}
	m.assumed = m.assume(padded)
	m.fitPadding(series)
	m.fitShapes(points)
	m.trend = m.fitTrend(points)
	return m
}

// assume gives the fit a start where nothing was counted. With one level it takes the kernel to be saturated, so that occupancy is blamed for nothing.
func (m *Model) assume(padded []*results.Point) demand {
	const saturated = 0.8
	d, lowest := demand{schedulers: saturated * m.kernelUS(m.Base)}, padded[len(padded)-1]
	if load := LoadOf(m.run.Device, lowest); load.Resident < LoadOf(m.run.Device, m.Base).Resident {
		d.latency = saturated * m.kernelUS(lowest) / (load.FullWaves + 1) * m.busyAt(lowest) * warpsOf(lowest)
	}
	return d
}

// Anchors returns the points whose times the model was given.
func (m *Model) Anchors() []*results.Point { return append(m.trend.anchors(), m.shapes.points...) }

// kernelUS is the only place where the model reads a time of the kernel.
func (m *Model) kernelUS(p *results.Point) float64 {
	return max(MeanUS(p.Samples)-m.floorUS, leastKernelUS)
}

func (m *Model) emptyUS(p *results.Point) float64 { return max(MeanUS(p.Empty)-m.floorUS, 0) }

// BusyShare is the share of the resident warps that is at work while the SM is being refilled: running, and not at a barrier.
func BusyShare(p *results.Point) (share float64, measured bool) {
	a := p.Activity
	if a == nil || a.SteadyPct == nil {
		return 0, false
	}
	return max(*a.SteadyPct/p.Occupancy.Percent*(1-a.BarrierPct/100), leastBusy), true
}

func (m *Model) busyAt(p *results.Point) float64 {
	a := p.Activity
	if a == nil || a.SteadyPct == nil && !m.Counted {
		return m.busy
	}
	running, held := max(1-a.BarrierPct/100, leastBusy), 1.0
	if a.SteadyPct != nil {
		held = *a.SteadyPct / p.Occupancy.Percent
	} else if c := p.Counts; c.LongestInstructions > 0 { // a single wave lasts as long as its longest warps
		held = float64(c.Instructions) / float64(occupancy.WarpsIn(p.Block)) / float64(c.LongestInstructions) / running
	}
	return math.Pow(min(max(held, leastBusy), 1), idleSlotCost) * running
}

// WorkingShare is the share of a point's warps that have anything to do.
func WorkingShare(p *results.Point) float64 {
	share := float64(p.Threads) / float64(p.Grid) / float64(p.Block)
	if c := p.Counts; c != nil && c.WorkingWarps > 0 && c.Uncounted == "" {
		share = float64(c.WorkingWarps) / warpsOf(p)
	}
	return min(max(share, leastBusy), 1)
}

// equalWork is the factor on the base's demand if a point does the same work, or along the grid the same for each thread.
func (m *Model) equalWork(p *results.Point) float64 {
	if m.run.Axis().WorkGrows {
		return float64(p.Threads) / float64(m.Base.Threads)
	}
	return 1
}

func (m *Model) demandAt(p *results.Point) demand {
	if m.Counted {
		return demandOf(m.run, p.Counts, warpsOf(p))
	}
	factor := m.equalWork(p) * LanesFilled(m.Base.Block) / LanesFilled(p.Block)
	// Blocks beyond the problem's edge have less to do, which evens out among the SMs only over a few waves.
	if !m.WorkIsSplit && (p.GridShape == nil || LoadOf(m.run.Device, p).FullWaves < 2) {
		factor = warpsOf(p) / warpsOf(m.Base)
	}
	return m.assumed.times(factor)
}

// launchOf describes a point by its own counts, geometry and busy share.
func (m *Model) launchOf(p *results.Point) launch {
	l := launch{
		demand: m.demandAt(p), fitted: m.fitted, sms: float64(m.run.Device.SMs), warps: warpsOf(p), warpsPerBlock: float64(occupancy.WarpsIn(p.Block)),
		startUS: startCycles / smMHz(m.run), busy: m.busyAt(p),
	}
	if l.demand.latency == 0 {
		l.startUS = 0
	}
	l.resident = min(float64(max(1, p.Occupancy.BlocksPerSM))*l.warpsPerBlock, l.warps/l.sms)
	if p.Padded() {
		return l
	}
	// Slots that wait for the dispatcher are not draining. Along the grid, the block and so its drain stay the same.
	like := l
	if like.busy = m.busy; p.BlockDim() == m.Base.BlockDim() {
		return like
	} else if m.emptyUS(p) > waitsForDispatch*like.wavesUS(LoadOf(m.run.Device, p)) {
		l.busy = max(l.busy, m.busy*math.Pow(WorkingShare(p)/WorkingShare(m.Base), idleSlotCost))
	}
	return l
}
