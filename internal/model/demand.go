package model

import (
	"cmp"
	"math"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/results"
)

// What a warp's life is made of when nothing else runs, in cycles. Only their proportions matter, since the padding sets their scale.
const (
	warpOverheadCycles = 400 // to start and to end
	instructionCycles  = 5
	roundTripCycles    = 128
	l2TripCycles       = 140 // more, for a round trip that misses L1
	dramTripCycles     = 900 // more again
	wavefrontCycles    = 2
	l2RequestCycles    = 22
	// warpStartCycles is for each warp of the block, since they start one after another.
	warpStartCycles = 10
)

// A block's warps start together, so they ask for a unit together, and wait for this share of the block's whole demand.
// Round trips with no barrier between them put the warps out of step.
const smBurstShare, memoryBurstShare = 0.55, 0.25

// demand is what a launch asks of the GPU, in µs.
type demand struct {
	// How long each kind of unit would be busy if the work were spread evenly: the schedulers and their pipes, the rest of an SM, L2 and memory.
	issueUS, smUS, l2US, dramUS float64
	// latencyUS adds up the warps' lives with nothing else running.
	latencyUS float64
	// tripsPerBarrier is a warp's round trips between barriers.
	tripsPerBarrier float64
}

func (d demand) scaledBy(factor float64) demand {
	return demand{d.issueUS * factor, d.smUS * factor, d.l2US * factor, d.dramUS * factor, d.latencyUS * factor, d.tripsPerBarrier}
}

// burstUS is the part of the demand that warps wait for because they are in one block.
func (d demand) burstUS() float64 {
	return max(smBurstShare*max(d.issueUS, d.smUS), memoryBurstShare*max(d.l2US, d.dramUS)/math.Sqrt(max(1, d.tripsPerBarrier)))
}

// unitBusyUS is how long some counts keep each unit busy, at its ceiling.
type unitBusyUS struct {
	issue, integer, special, fp64 float64
	wavefronts, smToL2Link        float64 // an SM's L1 and shared memory, and its link to L2
	l2, atomics, dram             float64
}

func smMHz(run *results.Run) float64 {
	const usual = 1500
	if steady := run.Timing.SteadySMMHz; steady != nil && *steady > 0 {
		return *steady
	}
	return usual
}

func unitBusyOf(run *results.Run, c *results.Counts) unitBusyUS {
	top := run.Ceilings
	clock := smMHz(run) / cmp.Or(top.SMMHz, smMHz(run))
	at := func(count int64, ceiling float64) float64 { return float64(count) / ceiling }
	return unitBusyUS{
		// Every scheduler can start a multiply-add in each cycle, except where the SM has only half the lanes for it.
		issue: max(at(c.FP32Instructions, top.FP32*clock),
			at(c.Instructions, top.FP32*clock*float64(run.Device.Limits.Schedulers()*occupancy.WarpSize)/float64(run.Device.Limits.FP32Lanes()))),
		integer: at(c.IntegerInstructions, top.Integer*clock), special: at(c.SpecialInstructions, top.SpecialFunction*clock), fp64: at(c.FP64Instructions, top.FP64*clock),
		wavefronts: at(c.L1Wavefronts+c.SharedWavefronts, top.Wavefronts*clock),
		smToL2Link: at(max(c.L2Sectors()/2, c.L2Packets()), top.Wavefronts*clock), // two sectors in a cycle, and one packet out
		l2:         max(at(c.L2Sectors(), top.L2Sectors), at(c.L2Requests, top.L2Requests), at(c.L2Packets(), top.L2Packets)),
		atomics:    max(at(c.AtomicSectors, top.AtomicSectors), at(c.BusiestSectorAtomics, top.BusiestSectorAtomics)),
		dram:       at(c.DRAMSectors(), top.DRAMSectors),
	}
}

func demandOf(run *results.Run, c *results.Counts, warps float64) demand {
	b := unitBusyOf(run, c)
	cycles := instructionCycles*c.Instructions + roundTripCycles*c.RoundTrips + l2TripCycles*c.L2RoundTrips + dramTripCycles*c.DRAMRoundTrips +
		wavefrontCycles*(c.L1Wavefronts+c.SharedWavefronts) + l2RequestCycles*c.L2Requests
	return demand{
		issueUS: smoothMax(unitsExponent, b.issue, b.integer, b.special, b.fp64),
		smUS:    max(b.wavefronts, b.smToL2Link), l2US: max(b.l2, b.atomics), dramUS: b.dram,
		latencyUS: (warpOverheadCycles*warps + float64(cycles)) / smMHz(run), tripsPerBarrier: float64(c.RoundTrips) / (warps + float64(c.Barriers)),
	}
}

// withMemoryLikeBase returns what a point executes, with memory that behaves as it does at the base.
func withMemoryLikeBase(c, base *results.Counts) *results.Counts {
	like := func(n, of, ofBase int64) int64 { return int64(float64(n) * float64(of) / float64(max(1, ofBase))) }
	mixed := *base
	mixed.Instructions, mixed.FP32Instructions, mixed.FP64Instructions, mixed.IntegerInstructions, mixed.SpecialInstructions = c.Instructions, c.FP32Instructions, c.FP64Instructions, c.IntegerInstructions, c.SpecialInstructions
	mixed.Barriers, mixed.AtomicSectors, mixed.BusiestSectorAtomics = c.Barriers, c.AtomicSectors, c.BusiestSectorAtomics
	mixed.RoundTrips = c.RoundTrips
	mixed.L2RoundTrips, mixed.DRAMRoundTrips = like(base.L2RoundTrips, c.RoundTrips, base.RoundTrips), like(base.DRAMRoundTrips, c.RoundTrips, base.RoundTrips)
	mixed.L1Wavefronts = like(base.L1Wavefronts, c.Requests, base.Requests)
	mixed.SharedWavefronts = like(base.SharedWavefronts, c.SharedWavefronts-c.SharedConflicts, base.SharedWavefronts-base.SharedConflicts)
	return &mixed
}

// withDRAMOf returns a point's counts, with the traffic to memory of others.
func withDRAMOf(c, other *results.Counts) *results.Counts {
	mixed := *c
	mixed.DRAMReads, mixed.DRAMWrites, mixed.DRAMRoundTrips = other.DRAMReads, other.DRAMWrites, min(other.DRAMRoundTrips, c.L2RoundTrips)
	return &mixed
}
