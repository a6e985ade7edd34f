package explain

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/results"
)

func countedSAXPY(t *testing.T) *results.Run { return asSAXPY(recording(t, "saxpy-32-sizes")) }

// asPredicted makes a size take the time that its changed counts give.
func asPredicted(run *results.Run, block int) Explanation {
	row := rowAt(Run(run), block)
	scale(row.Point, *row.PredictedUS/row.Measured.MeanUS)
	return Run(run)
}

func TestWhatASizeDoesMoreOfIsItsCause(t *testing.T) {
	for cause, change := range map[Cause]struct {
		counts func(*results.Counts)
		says   string
	}{
		model.ExtraWork:    {func(c *results.Counts) { c.Instructions *= 8 }, `block 288 has 8\.0 times the instructions.*Use smaller blocks`},
		model.MemoryAccess: {func(c *results.Counts) { c.GlobalCacheLines, c.L2Requests = 8*c.GlobalCacheLines, 8*c.L2Requests }, `block 288 has 8\.0 times the cache lines in its requests and 8\.0 times the simulated requests to L2`},
		model.L2Cache:      {func(c *results.Counts) { c.DRAMReadSectors *= 2 }, `block 288 has 6\d% more simulated traffic with memory`},
	} {
		t.Run(string(cause), func(t *testing.T) {
			run := countedSAXPY(t)
			change.counts(rowAt(Run(run), 288).Point.Counts)
			x := asPredicted(run, 288)
			row := rowAt(x, 288)
			assert.Equal(t, cause, row.MainCause)
			assert.Greater(t, row.LossPct[cause], 20.0)
			assert.InEpsilon(t, row.Measured.SlowerThanBestPct, row.LossPct[cause], 0.25)
			assert.Regexp(t, `(?m)^288 \(`+string(cause)+`\).*Counted: against 256, `+change.says, prose(x))

			assert.Equal(t, model.Unexplained, rowAt(Run(withoutCounts(run)), 288).MainCause, "its time alone shows no cause")
		})
	}
}

func TestWarpsThatTouchNoMemoryAreIdleThreads(t *testing.T) {
	run := countedSAXPY(t)
	p := rowAt(Run(run), 512).Point
	p.Grid, p.Activity.SteadyOccupancyPct = 2*p.Grid, new(*p.Activity.SteadyOccupancyPct/2)
	x := asPredicted(run, 512)
	assert.Equal(t, model.IdleThreads, rowAt(x, 512).MainCause)
	assert.Contains(t, prose(x), "at block 512, 50% of the warps touch no memory, against 0% at 256")
}

func TestWhereFewerWarpsAreFasterTheCauseIsContention(t *testing.T) {
	// The padded levels and the sizes are made a quarter faster below 80% occupancy, as if the cache then held their data.
	run := recording(t, "moveout")
	full := rowAt(Run(run), 256).Measured.MeanUS
	for _, p := range allPoints(run) {
		for i := range p.Samples.TimeUS {
			if p.Samples.TimeUS[i] = full; p.Occupancy.Percent < 80 {
				p.Samples.TimeUS[i] = 0.75 * full * max(1, 50/p.Occupancy.Percent)
			}
		}
	}
	x := Run(run)
	require.Less(t, x.Summary.Best().Point.Occupancy.Percent, 80.0)
	assert.Equal(t, model.Contention, rowAt(x, 256).MainCause)
	assert.Regexp(t, `\(contention\).*padded from 100% down to \d+% occupancy takes 2\d% less.*Use a size with fewer resident warps`, prose(x))
	assert.NotContains(t, prose(x), "too few warps")
	checkParts(t, run, x)
	checkText(t, run, x)
}

func TestTheBoundIsTheUnitNearestToItsCeiling(t *testing.T) {
	// Each change keeps its unit busy for about 90% of the best's 233 µs.
	const us, smCycles = 210, 132 * 1980
	for _, c := range []struct {
		unit   results.Unit
		counts func(*results.Counts)
		says   string
	}{
		{results.UnitDRAM, func(c *results.Counts) { c.DRAMReadSectors = us*140e3 - c.DRAMWrittenSectors }, "Bound by memory, at 90% of this GPU's measured ceiling. Only less work for it can gain much: move fewer bytes."},
		{results.UnitDRAM, func(*results.Counts) {}, "Bound mostly by memory, at 77%"},
		{results.UnitCache, func(c *results.Counts) { c.L1MissSectors = us*300e3 - c.WrittenSectors }, "Bound by L2, at 90%"},
		{results.UnitCache, func(c *results.Counts) { c.L1Wavefronts, c.GlobalCacheLines = us*smCycles, 9*c.GlobalRequests }, "a request now touches 9 lines"},
		{results.UnitSharedMemory, func(c *results.Counts) { c.SharedWavefronts, c.BankConflictWavefronts = 190*smCycles, 95*smCycles }, "bank conflicts, which are 50%"},
		{results.UnitArithmetic, func(c *results.Counts) { c.FP64Instructions = us * 2 * smCycles }, "fewer operations on doubles"},
		{results.UnitArithmetic, func(c *results.Counts) { c.SpecialInstructions = us * smCycles / 2 }, "fewer divisions"},
		{results.UnitArithmetic, func(c *results.Counts) { c.Instructions, c.LaneInstructions = us*4*smCycles, 8*us*4*smCycles }, "on average 8 of 32 are active"},
		{results.UnitAtomics, func(c *results.Counts) { c.BusiestSectorAtomics = us * 1e3 }, "combine values in a warp"},
		{results.UnitLatency, func(c *results.Counts) { c.DRAMReadSectors = 0 }, "Bound by latency: the warps mostly wait, and the busiest unit is L2, at 36%"},
		{"", func(c *results.Counts) { c.DRAMReadSectors = 2 * us * 140e3 }, "More work was counted than this GPU can do in that time"},
		{"", func(c *results.Counts) { c.DRAMReadSectors, c.UncountedOpcode = 0, "tex" }, "tex instructions cannot be counted, so the bound is not known"},
	} {
		run := countedSAXPY(t)
		c.counts(rowAt(Run(run), 256).Point.Counts)
		x := Run(run)
		assert.Equal(t, c.unit, rowAt(x, 256).BoundBy, c.says)
		assert.Contains(t, strings.Join(x.Brief, "\n"), c.says)
		assert.Equal(t, results.UnitDispatch, rowAt(x, 32).BoundBy)
	}
}

func TestAKernelThatIsAsFastWithHalfItsWarpsIsNotBoundByLatency(t *testing.T) {
	run := asSAXPY(recording(t, "integrate-small-blocks"))
	assert.Empty(t, rowAt(Run(run), 256).BoundBy)
	assert.Contains(t, prose(Run(run)), "yet half the warps are nearly as fast")
	best := rowAt(Run(run), 256)
	best.Point.Counts.FP64Instructions = int64(0.35 * run.Ceilings.FP64InstructionsPerUS * best.Measured.MeanUS)
	assert.Empty(t, rowAt(Run(run), 256).BoundBy)
	best.Point.Counts.FP64Instructions = int64(0.45 * run.Ceilings.FP64InstructionsPerUS * best.Measured.MeanUS)
	assert.Equal(t, results.UnitArithmetic, rowAt(Run(run), 256).BoundBy)
	run.PaddedPoints = run.PaddedPoints[:5] // down to half
	assert.Equal(t, results.UnitArithmetic, rowAt(Run(run), 256).BoundBy)
	run.PaddedPoints = run.PaddedPoints[:4]
	assert.Equal(t, results.UnitLatency, rowAt(Run(run), 256).BoundBy)
}

func TestCountsGiveTheRatesThatASpecLeavesOut(t *testing.T) {
	run := countedSAXPY(t)
	want := rowAt(Run(run), 256).Measured
	run.Kernel.MinDRAMBytes, run.Kernel.FLOPs = 0, 0
	row := rowAt(Run(run), 256)
	assert.InEpsilonSlice(t, []float64{*want.GBPerS, *want.GFLOPPerS}, []float64{*row.Measured.GBPerS, *row.Measured.GFLOPPerS}, 1e-9)
	row.Point.Counts.DRAMReadSectors *= 2
	assert.Nil(t, rowAt(Run(run), 256).Measured.GBPerS, "no GPU moves that much")
}

func TestCountersOverruleTheCounts(t *testing.T) {
	run := countedSAXPY(t)
	slow, best := rowAt(Run(run), 288).Point, rowAt(Run(run), 256).Point
	slow.Counts.Instructions *= 4
	require.Equal(t, model.ExtraWork, rowAt(asPredicted(run, 288), 288).MainCause)

	best.Counters = &results.Counters{
		BusyPct: map[results.Unit]float64{results.UnitDRAM: 50, results.UnitAtomics: 85}, Instructions: 1e6, L1HitPct: 12, L2HitPct: 34,
		StallPct: map[string]float64{"long_scoreboard": 70, "barrier": 20, "wait": 5},
	}
	slow.Counters = best.Counters
	x := Run(run)
	assert.Equal(t, model.Unexplained, rowAt(x, 288).MainCause, "the GPU executed no more")
	assert.Equal(t, results.UnitAtomics, rowAt(x, 256).BoundBy)
	assert.True(t, slices.Contains(x.Brief, "Nsight Compute at block 256: the busiest unit is atomics (85%), and 12% of the sectors hit in L1 and 34% in L2. "+
		"Of their time, warps wait 70% for global memory and 20% for barriers."), x.Brief)
}

func TestTrafficThatTheCountersReadIsNotCalledSimulated(t *testing.T) {
	run := countedSAXPY(t)
	slow, best := rowAt(Run(run), 288).Point, rowAt(Run(run), 256).Point
	slow.Counts.DRAMReadSectors *= 2
	busy := map[results.Unit]float64{results.UnitDRAM: 85}
	slow.Counters, best.Counters = &results.Counters{BusyPct: busy, DRAMSectors: 15e6}, &results.Counters{BusyPct: busy, DRAMSectors: 10e6}
	assert.Contains(t, prose(asPredicted(run, 288)), "block 288 has 50% more traffic with memory.")
}

func TestNoHitRateIsAbove100Percent(t *testing.T) {
	run := countedSAXPY(t)
	rowAt(Run(run), 256).Point.Counters = &results.Counters{BusyPct: map[results.Unit]float64{results.UnitDRAM: 85}, L1HitPct: 101, L2HitPct: 103}
	assert.Contains(t, prose(Run(run)), "100% of the sectors hit in L1 and 100% in L2")
}

func TestTheBriefHasAtMostThreeCausesAndPutsTheSizeInUseFirst(t *testing.T) {
	run := recording(t, "mumax-exchange")
	x := Run(run)
	require.Greater(t, strings.Count(prose(x), "): "), 3)
	assert.Equal(t, 3, strings.Count(strings.Join(x.Brief, "\n"), " slower ("))
	assert.Contains(t, x.Brief[0], "(memory-access)")

	run.Settings.CurrentBlock = &results.Dim{X: 16, Y: 8, Z: 8}
	assert.Contains(t, Run(run).Brief[0], "(occupancy)")
}
