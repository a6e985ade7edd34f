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
	minWarpShare = 0.01
	// idleSlotExponent applies to the share of slots that hold a warp. It is below 1, since the fewer warps each live shorter.
	idleSlotExponent = 0.75
	// dispatchWaitShare is the share of a size's expected time from which its idle slots may be the dispatcher's doing.
	dispatchWaitShare = 0.85
)

// waveModel gives a launch's time from its warps' work and the waves that they run in. It is fitted to the padded sizes, and knows no shapes.
type waveModel struct {
	run                 *results.Run
	timerFloorUS        float64
	base                *results.Point // the size that was padded
	workCounted         bool           // every size's work was counted; otherwise it is taken to be the same at all of them
	gridSetsThreadCount bool           // the grid sets the thread count, so that more threads each have less to do

	assumedDemand         demand  // of the base, unless counted
	baseBusyWarpShare     float64 // at the base
	fit                   fitFactors
	residualFactorByWarps polyline // what the fit leaves of the padded times
	paddedUSByWarps       polyline // by resident warps
	lifeSpreadPct         float64  // of the warps' lives; 0 if they are alike
}

func fitWaves(run *results.Run, points []*results.Point) *waveModel {
	m := &waveModel{run: run, timerFloorUS: MeanUS(run.Timing.EmptyKernel), baseBusyWarpShare: 1}
	least, most := run.ThreadCountRange()
	m.gridSetsThreadCount = !run.Axis().FixedBlock && least < most
	series := paddedSeries(run)
	if len(series) == 0 {
		// With no padded size to start from, the base is the one least likely to be bound by dispatch.
		series = append(series, []*results.Point{slices.MaxFunc(points, func(a, b *results.Point) int {
			return cmp.Or(cmp.Compare(a.WorkingThreads, b.WorkingThreads), cmp.Compare(a.Occupancy.Percent, b.Occupancy.Percent), a.Block-b.Block)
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
	m.workCounted = (m.lifeSpreadPct == 0 || m.gridSetsThreadCount) && run.Ceilings.AllPlausible() && !slices.ContainsFunc(slices.Concat(points, TimedPoints(run.PaddedPoints)), uncounted)
	for _, p := range slices.Backward(append([]*results.Point{m.base}, padded...)) {
		m.baseBusyWarpShare = m.busyWarpShareAt(p)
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
	if load := m.busiestSMLoad(lowest); load.WarpsPerFullWave < m.residentWarps(m.base) {
		d.totalWarpLifeUS = saturated * m.kernelUS(lowest) / (load.FullWaves + 1) * m.busyWarpShareAt(lowest) * gridWarps(lowest)
	}
	return d
}

func (m *waveModel) busiestSMLoad(p *results.Point) BusiestSMLoad {
	return BusiestSMLoadOf(m.run.Device, p)
}

// residentWarps is the warps that the busiest SM holds in a full wave.
func (m *waveModel) residentWarps(p *results.Point) float64 {
	return m.busiestSMLoad(p).WarpsPerFullWave
}

// kernelUS is the only place where the model reads a time of the kernel.
func (m *waveModel) kernelUS(p *results.Point) float64 {
	return max(p.MeanUS()-m.timerFloorUS, minKernelUS)
}

func (m *waveModel) dispatchUS(p *results.Point) float64 {
	return max(MeanUS(p.EmptyKernel)-m.timerFloorUS, 0)
}

// withoutDispatchUS is an anchor's time, without what the starting of its blocks adds.
func (m *waveModel) withoutDispatchUS(p *results.Point) float64 {
	us := m.kernelUS(p)
	return us * math.Pow(max(1-math.Pow(m.dispatchUS(p)/us, dispatchKneeExponent), math.Pow(0.5, dispatchKneeExponent)), 1.0/dispatchKneeExponent)
}

// BusyWarpShare is the share of the resident warps that is at work while the SM is being refilled: running, and not at a barrier.
func BusyWarpShare(p *results.Point) (share float64, measured bool) {
	a := p.Activity
	if a == nil || a.SteadyOccupancyPct == nil {
		return 0, false
	}
	return max(*a.SteadyOccupancyPct/p.Occupancy.Percent*(1-a.BarrierWaitPct/100), minWarpShare), true
}

func (m *waveModel) busyWarpShareAt(p *results.Point) float64 {
	a := p.Activity
	if a == nil || a.SteadyOccupancyPct == nil && !m.workCounted {
		return m.baseBusyWarpShare
	}
	running, held := max(1-a.BarrierWaitPct/100, minWarpShare), 1.0
	if a.SteadyOccupancyPct != nil {
		held = *a.SteadyOccupancyPct / p.Occupancy.Percent
	} else if c := p.Counts; c.SumOfLongestWarpInstructions > 0 { // a single wave lasts as long as its longest warps
		held = float64(c.Instructions) / float64(occupancy.WarpsIn(p.Block)) / float64(c.SumOfLongestWarpInstructions) / running
	}
	return math.Pow(min(max(held, minWarpShare), 1), idleSlotExponent) * running
}

// WarpsWithWorkShare is the share of a point's warps that have anything to do.
func WarpsWithWorkShare(p *results.Point) float64 {
	share := float64(p.WorkingThreads) / float64(p.Grid) / float64(p.Block)
	if c := p.Counts; c != nil && c.WarpsTouchingMemory > 0 && c.UncountedOpcode == "" {
		share = float64(c.WarpsTouchingMemory) / gridWarps(p)
	}
	return min(max(share, minWarpShare), 1)
}

// workScale is the factor on the base's demand if a point does the same work, or along the grid the same for each thread.
func (m *waveModel) workScale(p *results.Point) float64 {
	if m.run.Axis().WorkFollowsGrid {
		return float64(p.WorkingThreads) / float64(m.base.WorkingThreads)
	}
	return 1
}

func (m *waveModel) demandAt(p *results.Point) demand {
	if m.workCounted {
		return demandOf(m.run, p.Counts, gridWarps(p))
	}
	factor := m.workScale(p) * FilledLaneShare(m.base.Block) / FilledLaneShare(p.Block)
	// Blocks beyond the problem's edge have less to do, which evens out among the SMs only over a few waves.
	if !m.gridSetsThreadCount && (p.GridShape == nil || m.busiestSMLoad(p).FullWaves < 2) {
		factor = gridWarps(p) / gridWarps(m.base)
	}
	return m.assumedDemand.scaledBy(factor)
}

// predictionInputsOf describes a point by its own counts, geometry and busy share.
func (m *waveModel) predictionInputsOf(p *results.Point) predictionInputs {
	l := predictionInputs{
		demand: m.demandAt(p), fitFactors: m.fit, sms: float64(m.run.Device.SMs), gridWarps: gridWarps(p), warpsPerBlock: float64(occupancy.WarpsIn(p.Block)),
		startUSPerWarp: warpStartCycles / smMHz(m.run), busyWarpShare: m.busyWarpShareAt(p),
	}
	if l.totalWarpLifeUS == 0 {
		l.startUSPerWarp = 0
	}
	l.residentWarps = min(float64(max(1, p.Occupancy.BlocksPerSM))*l.warpsPerBlock, l.gridWarps/l.sms)
	if p.Padded() {
		return l
	}
	// Slots that wait for the dispatcher are not draining. Along the grid, the block and so its drain stay the same.
	like := l
	like.busyWarpShare = m.baseBusyWarpShare
	if p.BlockDim() == m.base.BlockDim() {
		return like
	} else if m.dispatchUS(p) > dispatchWaitShare*like.wavesUS(m.busiestSMLoad(p)) {
		l.busyWarpShare = max(l.busyWarpShare, m.baseBusyWarpShare*math.Pow(WarpsWithWorkShare(p)/WarpsWithWorkShare(m.base), idleSlotExponent))
	}
	return l
}

// unevenWarpLifeSpreadPct is the spread of the warps' lives, at the lowest occupancy, from which they are not taken to be alike.
const unevenWarpLifeSpreadPct = 75

// AchievedOccupancyPct is the achieved occupancy of a point that has an Activity. It is never zero.
func AchievedOccupancyPct(p *results.Point) float64 {
	return max(p.Activity.AchievedOccupancyPct, minWarpShare)
}

// warpLifeSpreadPct returns 0 if the warps are alike, or if the evidence is not complete.
func (m *waveModel) warpLifeSpreadPct(points, padded []*results.Point) float64 {
	unseen := func(p *results.Point) bool { return p.Activity == nil }
	if m.run.Axis().FixedBlock || len(padded) < 2 || slices.ContainsFunc(slices.Concat(points, padded), unseen) {
		return 0
	}
	// With few warps resident, their lives differ by their work and not by their turns at the scheduler.
	if spreadPct := padded[len(padded)-1].Activity.WarpTimeSpreadPct; spreadPct >= unevenWarpLifeSpreadPct {
		return spreadPct
	}
	return 0
}
