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
	l1RoundTripCycles  = 128
	l2ExtraCycles      = 140 // more, for a round trip that misses L1
	dramExtraCycles    = 900 // more again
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
	issueUS, l1AndL2LinkUS, l2US, dramUS float64
	// totalWarpLifeUS adds up the warps' lives with nothing else running.
	totalWarpLifeUS float64
	// roundTripsPerBarrier is a warp's round trips between barriers.
	roundTripsPerBarrier float64
}

func (d demand) scaledBy(factor float64) demand {
	return demand{d.issueUS * factor, d.l1AndL2LinkUS * factor, d.l2US * factor, d.dramUS * factor, d.totalWarpLifeUS * factor, d.roundTripsPerBarrier}
}

// burstUS is the part of the demand that warps wait for because they are in one block.
func (d demand) burstUS() float64 {
	return max(smBurstShare*max(d.issueUS, d.l1AndL2LinkUS), memoryBurstShare*max(d.l2US, d.dramUS)/math.Sqrt(max(1, d.roundTripsPerBarrier)))
}

// unitBusyUS is how long some counts keep each unit busy, at its ceiling.
type unitBusyUS struct {
	issue, integer, special, fp64 float64
	l1AndShared, smToL2Link       float64 // an SM's L1 and shared memory, and its link to L2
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
		issue: max(at(c.FP32Instructions, top.FP32InstructionsPerUS*clock),
			at(c.Instructions, top.FP32InstructionsPerUS*clock*float64(run.Device.Limits.SchedulersPerSM()*occupancy.WarpSize)/float64(run.Device.Limits.FP32LanesPerSM()))),
		integer: at(c.IntegerInstructions, top.IntegerInstructionsPerUS*clock), special: at(c.SpecialInstructions, top.SpecialInstructionsPerUS*clock), fp64: at(c.FP64Instructions, top.FP64InstructionsPerUS*clock),
		l1AndShared: at(c.L1Wavefronts+c.SharedWavefronts, top.WavefrontsPerUS*clock),
		smToL2Link:  at(max(c.L2Sectors()/2, c.PacketsToL2()), top.WavefrontsPerUS*clock), // two sectors in a cycle, and one packet out
		l2:          max(at(c.L2Sectors(), top.L2SectorsPerUS), at(c.L2Requests, top.L2RequestsPerUS), at(c.PacketsToL2(), top.PacketsToL2PerUS)),
		atomics:     max(at(c.AtomicSectors, top.AtomicSectorsPerUS), at(c.BusiestSectorAtomics, top.BusiestSectorAtomicsPerUS)),
		dram:        at(c.DRAMSectors(), top.DRAMSectorsPerUS),
	}
}

func demandOf(run *results.Run, c *results.Counts, warps float64) demand {
	b := unitBusyOf(run, c)
	cycles := instructionCycles*c.Instructions + l1RoundTripCycles*c.MemoryRoundTrips + l2ExtraCycles*c.L2RoundTrips + dramExtraCycles*c.DRAMRoundTrips +
		wavefrontCycles*(c.L1Wavefronts+c.SharedWavefronts) + l2RequestCycles*c.L2Requests
	return demand{
		issueUS:       smoothMax(unitsKneeExponent, b.issue, b.integer, b.special, b.fp64),
		l1AndL2LinkUS: max(b.l1AndShared, b.smToL2Link), l2US: max(b.l2, b.atomics), dramUS: b.dram,
		totalWarpLifeUS: (warpOverheadCycles*warps + float64(cycles)) / smMHz(run), roundTripsPerBarrier: float64(c.MemoryRoundTrips) / (warps + float64(c.Barriers)),
	}
}

// withMemoryLikeBase returns what a point executes, with memory that behaves as it does at the base.
func withMemoryLikeBase(c, base *results.Counts) *results.Counts {
	like := func(n, of, ofBase int64) int64 { return int64(float64(n) * float64(of) / float64(max(1, ofBase))) }
	mixed := *base
	mixed.Instructions, mixed.FP32Instructions, mixed.FP64Instructions, mixed.IntegerInstructions, mixed.SpecialInstructions = c.Instructions, c.FP32Instructions, c.FP64Instructions, c.IntegerInstructions, c.SpecialInstructions
	mixed.Barriers, mixed.AtomicSectors, mixed.BusiestSectorAtomics = c.Barriers, c.AtomicSectors, c.BusiestSectorAtomics
	mixed.MemoryRoundTrips = c.MemoryRoundTrips
	mixed.L2RoundTrips, mixed.DRAMRoundTrips = like(base.L2RoundTrips, c.MemoryRoundTrips, base.MemoryRoundTrips), like(base.DRAMRoundTrips, c.MemoryRoundTrips, base.MemoryRoundTrips)
	mixed.L1Wavefronts = like(base.L1Wavefronts, c.GlobalRequests, base.GlobalRequests)
	mixed.SharedWavefronts = like(base.SharedWavefronts, c.SharedWavefronts-c.BankConflictWavefronts, base.SharedWavefronts-base.BankConflictWavefronts)
	return &mixed
}

// withDRAMOf returns a point's counts, with the traffic to memory of others.
func withDRAMOf(c, other *results.Counts) *results.Counts {
	mixed := *c
	mixed.DRAMReadSectors, mixed.DRAMWrittenSectors, mixed.DRAMRoundTrips = other.DRAMReadSectors, other.DRAMWrittenSectors, min(other.DRAMRoundTrips, c.L2RoundTrips)
	return &mixed
}
