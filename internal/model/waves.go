package model

import (
	"cmp"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// minKernelUS keeps a kernel that the timer cannot tell from its floor from taking no time.
	minKernelUS  = 0.01
	minBusyShare = 0.01
	// idleSlotExponent applies to the share of slots that hold a warp. It is below 1, since the fewer warps each live shorter.
	idleSlotExponent = 0.75
	// dispatchWaitShare is the share of a size's expected time from which its idle slots may be the dispatcher's doing.
	dispatchWaitShare = 0.85
)

// waveModel gives a launch's time from its warps' work and the waves that they run in. It is fitted to the padded sizes, and knows no shapes.
type waveModel struct {
	run         *results.Run
	floorUS     float64
	base        *results.Point // the size that was padded
	workCounted bool           // every size's work was counted; otherwise it is taken to be the same at all of them
	workIsSplit bool           // the grid sets the thread count, so that more threads each have less to do

	assumedDemand   demand  // of the base, unless counted
	busyShare       float64 // at the base
	fit             fitFactors
	residualByWarps polyline // what the fit leaves of the padded times
	paddedUS        polyline // by resident warps
	lifeSpreadPct   float64  // of the warps' lives; 0 if they are alike
}

func fitWaves(run *results.Run, points []*results.Point) *waveModel {
	m := &waveModel{run: run, floorUS: MeanUS(run.Timing.EmptyKernel), busyShare: 1}
	least, most := run.ThreadRange()
	m.workIsSplit = !run.Axis().FixedBlock && least < most
	series := paddedSeries(run)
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
	m.lifeSpreadPct = m.warpLifeSpreadPct(points, padded)
	uncounted := func(p *results.Point) bool { return p.Counts == nil || p.Counts.Instructions <= 0 }
	m.workCounted = (m.lifeSpreadPct == 0 || m.workIsSplit) && run.Ceilings.AllPlausible() && !slices.ContainsFunc(slices.Concat(points, TimedPoints(run.Padded)), uncounted)
	for _, p := range slices.Backward(append([]*results.Point{m.base}, padded...)) {
		m.busyShare = m.busyShareAt(p)
	}
	m.assumedDemand = m.estimateDemand(padded)
	m.fitPadding(series)
	return m
}

// estimateDemand gives the fit a start where nothing was counted.
// With one level it takes the kernel to be saturated, so that occupancy is blamed for nothing.
func (m *waveModel) estimateDemand(padded []*results.Point) demand {
	const saturated = 0.8
	d, lowest := demand{issueUS: saturated * m.kernelUS(m.base)}, padded[len(padded)-1]
	if load := m.busiestSM(lowest); load.WarpsPerFullWave < m.residentWarps(m.base) {
		d.latencyUS = saturated * m.kernelUS(lowest) / (load.FullWaves + 1) * m.busyShareAt(lowest) * warpsOf(lowest)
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
	return max(p.MeanUS()-m.floorUS, minKernelUS)
}

func (m *waveModel) emptyUS(p *results.Point) float64 { return max(MeanUS(p.EmptyKernel)-m.floorUS, 0) }

// withoutDispatchUS is an anchor's time, without what the starting of its blocks adds.
func (m *waveModel) withoutDispatchUS(p *results.Point) float64 {
	us := m.kernelUS(p)
	return us * math.Pow(max(1-math.Pow(m.emptyUS(p)/us, dispatchExponent), math.Pow(0.5, dispatchExponent)), 1.0/dispatchExponent)
}

// BusyShare is the share of the resident warps that is at work while the SM is being refilled: running, and not at a barrier.
func BusyShare(p *results.Point) (share float64, measured bool) {
	a := p.Activity
	if a == nil || a.SteadyOccupancyPct == nil {
		return 0, false
	}
	return max(*a.SteadyOccupancyPct/p.Occupancy.Percent*(1-a.BarrierPct/100), minBusyShare), true
}

func (m *waveModel) busyShareAt(p *results.Point) float64 {
	a := p.Activity
	if a == nil || a.SteadyOccupancyPct == nil && !m.workCounted {
		return m.busyShare
	}
	running, held := max(1-a.BarrierPct/100, minBusyShare), 1.0
	if a.SteadyOccupancyPct != nil {
		held = *a.SteadyOccupancyPct / p.Occupancy.Percent
	} else if c := p.Counts; c.LongestWarpInstructions > 0 { // a single wave lasts as long as its longest warps
		held = float64(c.Instructions) / float64(occupancy.WarpsIn(p.Block)) / float64(c.LongestWarpInstructions) / running
	}
	return math.Pow(min(max(held, minBusyShare), 1), idleSlotExponent) * running
}

// WorkingShare is the share of a point's warps that have anything to do.
func WorkingShare(p *results.Point) float64 {
	share := float64(p.Threads) / float64(p.Grid) / float64(p.Block)
	if c := p.Counts; c != nil && c.WorkingWarps > 0 && c.UncountedOpcode == "" {
		share = float64(c.WorkingWarps) / warpsOf(p)
	}
	return min(max(share, minBusyShare), 1)
}

// workScale is the factor on the base's demand if a point does the same work, or along the grid the same for each thread.
func (m *waveModel) workScale(p *results.Point) float64 {
	if m.run.Axis().WorkFollowsGrid {
		return float64(p.Threads) / float64(m.base.Threads)
	}
	return 1
}

func (m *waveModel) demandAt(p *results.Point) demand {
	if m.workCounted {
		return demandOf(m.run, p.Counts, warpsOf(p))
	}
	factor := m.workScale(p) * LanesFilled(m.base.Block) / LanesFilled(p.Block)
	// Blocks beyond the problem's edge have less to do, which evens out among the SMs only over a few waves.
	if !m.workIsSplit && (p.GridShape == nil || m.busiestSM(p).FullWaves < 2) {
		factor = warpsOf(p) / warpsOf(m.base)
	}
	return m.assumedDemand.scaledBy(factor)
}

// launchOf describes a point by its own counts, geometry and busy share.
func (m *waveModel) launchOf(p *results.Point) predictionInputs {
	l := predictionInputs{
		demand: m.demandAt(p), fitFactors: m.fit, sms: float64(m.run.Device.SMs), warps: warpsOf(p), warpsPerBlock: float64(occupancy.WarpsIn(p.Block)),
		startUS: warpStartCycles / smMHz(m.run), busyShare: m.busyShareAt(p),
	}
	if l.latencyUS == 0 {
		l.startUS = 0
	}
	l.residentWarps = min(float64(max(1, p.Occupancy.BlocksPerSM))*l.warpsPerBlock, l.warps/l.sms)
	if p.Padded() {
		return l
	}
	// Slots that wait for the dispatcher are not draining. Along the grid, the block and so its drain stay the same.
	like := l
	like.busyShare = m.busyShare
	if p.BlockDim() == m.base.BlockDim() {
		return like
	} else if m.emptyUS(p) > dispatchWaitShare*like.wavesUS(m.busiestSM(p)) {
		l.busyShare = max(l.busyShare, m.busyShare*math.Pow(WorkingShare(p)/WorkingShare(m.base), idleSlotExponent))
	}
	return l
}

// unevenSpreadPct is the spread of the warps' lives, at the lowest occupancy, from which they are not taken to be alike.
const unevenSpreadPct = 75

// AchievedPct is the achieved occupancy of a point that has an Activity. It is never zero.
func AchievedPct(p *results.Point) float64 { return max(p.Activity.AchievedOccupancyPct, minBusyShare) }

// warpLifeSpreadPct returns 0 if the warps are alike, or if the evidence is not complete.
func (m *waveModel) warpLifeSpreadPct(points, padded []*results.Point) float64 {
	unseen := func(p *results.Point) bool { return p.Activity == nil }
	if m.run.Axis().FixedBlock || len(padded) < 2 || slices.ContainsFunc(slices.Concat(points, padded), unseen) {
		return 0
	}
	// With few warps resident, their lives differ by their work and not by their turns at the scheduler.
	if spreadPct := padded[len(padded)-1].Activity.WarpTimeSpreadPct; spreadPct >= unevenSpreadPct {
		return spreadPct
	}
	return 0
}
