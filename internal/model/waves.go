package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/occupancy"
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

// waveModel gives a launch's time from its warps' work and the waves that they run in. It is fitted to the padded sizes, and knows no shapes.
type waveModel struct {
	run         *results.Run
	floorUS     float64
	base        *results.Point // the size that was padded
	counted     bool           // every size's work was counted; otherwise it is taken to be the same at all of them
	workIsSplit bool           // the grid sets the thread count, so that more threads each have less to do

	assumed    demand  // of the base, unless counted
	busy       float64 // at the base
	fitted     fitted
	byResident polyline // what the fit leaves of the padded times
	paddedUS   polyline // by resident warps
	spreadPct  float64  // of the warps' lives; 0 if they are alike
}

func fitWaves(run *results.Run, points []*results.Point) *waveModel {
	m := &waveModel{run: run, floorUS: MeanUS(run.Timing.Floor), busy: 1}
	least, most := run.ThreadRange()
	m.workIsSplit = !run.Axis().OneBlock && least < most
	series := PaddedSeries(run)
	if len(series) == 0 {
		// With no padded size to start from, the base is the one least likely to be bound by dispatch.
		series = append(series, []*results.Point{slices.MaxFunc(points, func(a, b *results.Point) int {
			return cmp.Or(cmp.Compare(a.Threads, b.Threads), cmp.Compare(a.Occupancy.Percent, b.Occupancy.Percent), a.Block-b.Block)
		})})
	}
	padded := series[0]
	m.base = padded[0] // the control stands in if the size that it repeats has failed
	if i := slices.IndexFunc(points, func(p *results.Point) bool { return geometryOf(p) == geometryOf(m.base) }); i >= 0 {
		m.base = points[i]
	}
	// Where the warps differ widely, a sample of blocks says less of the work than the grid does.
	m.spreadPct = m.warpLifetimeSpreadPct(points, padded)
	uncounted := func(p *results.Point) bool { return p.Counts == nil || p.Counts.Instructions <= 0 }
	m.counted = (m.spreadPct == 0 || m.workIsSplit) && run.Ceilings.AllPlausible() && !slices.ContainsFunc(slices.Concat(points, Timed(run.Padded)), uncounted)
	for _, p := range slices.Backward(append([]*results.Point{m.base}, padded...)) {
		m.busy = m.busyAt(p)
	}
	m.assumed = m.guessDemand(padded)
	m.fitPadding(series)
	return m
}

// guessDemand gives the fit a start where nothing was counted.
// With one level it takes the kernel to be saturated, so that occupancy is blamed for nothing.
func (m *waveModel) guessDemand(padded []*results.Point) demand {
	const saturated = 0.8
	d, lowest := demand{schedulers: saturated * m.kernelUS(m.base)}, padded[len(padded)-1]
	if load := m.busiestSM(lowest); load.WarpsPerFullWave < m.residentWarps(m.base) {
		d.latency = saturated * m.kernelUS(lowest) / (load.FullWaves + 1) * m.busyAt(lowest) * warpsOf(lowest)
	}
	return d
}

func (m *waveModel) busiestSM(p *results.Point) BusiestSMLoad {
	return BusiestSMLoadOf(m.run.Device, p)
}

// residentWarps is the warps that the busiest SM holds in a full wave.
func (m *waveModel) residentWarps(p *results.Point) float64 { return m.busiestSM(p).WarpsPerFullWave }

// kernelUS is the only place where the model reads a time of the kernel.
func (m *waveModel) kernelUS(p *results.Point) float64 {
	return max(p.MeanUS()-m.floorUS, leastKernelUS)
}

func (m *waveModel) emptyUS(p *results.Point) float64 { return max(MeanUS(p.Empty)-m.floorUS, 0) }

// withoutDispatchUS is an anchor's time, without what the starting of its blocks adds.
func (m *waveModel) withoutDispatchUS(p *results.Point) float64 {
	us := m.kernelUS(p)
	return us * math.Pow(max(1-math.Pow(m.emptyUS(p)/us, dispatchKnee), math.Pow(0.5, dispatchKnee)), 1.0/dispatchKnee)
}

// BusyShare is the share of the resident warps that is at work while the SM is being refilled: running, and not at a barrier.
func BusyShare(p *results.Point) (share float64, measured bool) {
	a := p.Activity
	if a == nil || a.SteadyPct == nil {
		return 0, false
	}
	return max(*a.SteadyPct/p.Occupancy.Percent*(1-a.BarrierPct/100), leastBusy), true
}

func (m *waveModel) busyAt(p *results.Point) float64 {
	a := p.Activity
	if a == nil || a.SteadyPct == nil && !m.counted {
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

// workScale is the factor on the base's demand if a point does the same work, or along the grid the same for each thread.
func (m *waveModel) workScale(p *results.Point) float64 {
	if m.run.Axis().WorkGrows {
		return float64(p.Threads) / float64(m.base.Threads)
	}
	return 1
}

func (m *waveModel) demandAt(p *results.Point) demand {
	if m.counted {
		return demandOf(m.run, p.Counts, warpsOf(p))
	}
	factor := m.workScale(p) * LanesFilled(m.base.Block) / LanesFilled(p.Block)
	// Blocks beyond the problem's edge have less to do, which evens out among the SMs only over a few waves.
	if !m.workIsSplit && (p.GridShape == nil || m.busiestSM(p).FullWaves < 2) {
		factor = warpsOf(p) / warpsOf(m.base)
	}
	return m.assumed.scaledBy(factor)
}

// launchOf describes a point by its own counts, geometry and busy share.
func (m *waveModel) launchOf(p *results.Point) launch {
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
	like.busy = m.busy
	if p.BlockDim() == m.base.BlockDim() {
		return like
	} else if m.emptyUS(p) > waitsForDispatch*like.wavesUS(m.busiestSM(p)) {
		l.busy = max(l.busy, m.busy*math.Pow(WorkingShare(p)/WorkingShare(m.base), idleSlotCost))
	}
	return l
}

// unevenPct is the spread of the warps' lives, at the lowest occupancy, from which they are not taken to be alike.
const unevenPct = 75

// AchievedPct is the achieved occupancy of a point that has an Activity. It is never zero.
func AchievedPct(p *results.Point) float64 { return max(p.Activity.AchievedPct, leastBusy) }

// warpLifetimeSpreadPct returns 0 if the warps are alike, or if the evidence is not complete.
func (m *waveModel) warpLifetimeSpreadPct(points, padded []*results.Point) float64 {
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
