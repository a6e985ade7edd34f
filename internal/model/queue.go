package model

import (
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/results"
)

// The sharper a knee, the more the larger of two times hides the smaller. These are the exponents of such knees.
const (
	unitsKneeExponent    = 4.2
	dispatchKneeExponent = 14
)

// lastWaveLatencyShare is the part of its latency that a last wave adds, since it starts while the one before is still ending.
const lastWaveLatencyShare = 0.85

// BusiestSMLoad is what the busiest SM gets: some full waves, and then a last one.
type BusiestSMLoad struct {
	Blocks           int64
	FullWaves        float64
	WarpsPerFullWave float64
	lastWaveWarps    float64 // rounded up so that the busiest scheduler's share is every scheduler's
}

// BusiestSMLoadOf deals a grid out among the SMs.
func BusiestSMLoadOf(d results.Device, p *results.Point) BusiestSMLoad {
	blocks, warps := max(1, ceilDiv(p.Grid, int64(d.SMs))), int64(occupancy.WarpsIn(p.Block))
	perWave, schedulers := max(1, min(int64(p.Occupancy.BlocksPerSM), blocks)), int64(d.Limits.SchedulersPerSM())
	fullWaves := (blocks - 1) / perWave
	all := ceilDiv(blocks*warps, schedulers) * schedulers
	return BusiestSMLoad{blocks, float64(fullWaves), float64(perWave * warps), float64(all - fullWaves*perWave*warps)}
}

func ceilDiv(n, unit int64) int64 { return (n + unit - 1) / unit }

func gridWarps(p *results.Point) float64 {
	return float64(p.Grid) * float64(occupancy.WarpsIn(p.Block))
}

// smoothMax is the largest of some times, and more where others come near it.
func smoothMax(exponent float64, times ...float64) float64 {
	largest, sum := max(0, slices.Max(times)), 0.0
	if largest == 0 {
		return 0
	}
	for _, t := range times {
		sum += math.Pow(t/largest, exponent)
	}
	return largest * math.Pow(sum, 1/exponent)
}

// fitFactors is what the experiments say of a kernel: by how much its latency, its demand and a block's burst differ from the counts',
// and the knee between latency and demand.
type fitFactors struct{ latency, demand, burst, kneeExponent float64 }

// predictionInputs is all that a time is worked out from.
type predictionInputs struct {
	demand
	fitFactors
	sms, gridWarps float64
	warpsPerBlock  float64
	startUSPerWarp float64 // for each warp of a block
	residentWarps  float64 // on an SM
	busyWarpShare  float64 // the share of them at work
}

// warpSlotUS is how long a warp holds its slot when no unit is saturated, on an SM whose share of the grid is this many blocks.
func (l predictionInputs) warpSlotUS(blocks float64) float64 {
	life := l.latency * (l.totalWarpLifeUS/l.gridWarps + l.startUSPerWarp*l.warpsPerBlock)
	return (life + l.burst*l.burstUS()/blocks) / l.busyWarpShare
}

// evenlySpreadUS is the time with the work spread evenly, and as many warps resident throughout (Little's law).
func (l predictionInputs) evenlySpreadUS() float64 {
	blocks := max(1, l.gridWarps/l.warpsPerBlock/l.sms) // that some SMs get none is imbalance
	return smoothMax(l.kneeExponent, l.warpSlotUS(blocks)*l.gridWarps/l.sms/l.residentWarps, l.unitsUS(l.issueUS, l.l1AndL2LinkUS, l.l2US, l.dramUS))
}

// unitsUS is how long the units take together. The fit corrects the counts least where they are surest:
// instructions are an estimate, but the bytes to and from memory are not.
func (l predictionInputs) unitsUS(schedulers, sm, l2, dram float64) float64 {
	factor := l.fitFactors.demand
	return smoothMax(unitsKneeExponent, factor*schedulers, factor*sm, math.Sqrt(factor*priorDemandFactor)*l2, priorDemandFactor*dram)
}

// wavesUS is the time of the busiest SM. L2 and memory serve all the SMs, so their work is the same however the blocks are dealt out.
func (l predictionInputs) wavesUS(load BusiestSMLoad) float64 {
	grid, waves := l.gridWarps/l.warpsPerBlock, 1.0
	if load.FullWaves > 0 {
		waves = load.FullWaves + lastWaveLatencyShare
	}
	warps := load.FullWaves*load.WarpsPerFullWave + load.lastWaveWarps
	unitsUS := l.unitsUS(l.issueUS*warps*l.sms/l.gridWarps, l.l1AndL2LinkUS*float64(load.Blocks)*l.sms/grid, l.l2US, l.dramUS)
	return smoothMax(l.kneeExponent, waves*l.warpSlotUS(grid/l.sms), unitsUS)
}
