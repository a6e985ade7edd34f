package bench_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
)

func countsAt256(t *testing.T, plan bench.Plan) (*results.Counts, results.Unit) {
	plan.Blocks, plan.Repeats = kernels.Linear(256), 3
	run := sweepOnGPU(t, plan)
	require.NotNil(t, run.Points[0].Counts, run.Warnings)
	return run.Points[0].Counts, explain.Run(run).Rows[0].BoundBy
}

func TestGPUTheCountsOfSAXPYAreKnown(t *testing.T) {
	const n, sectors = 1 << 26, 1 << 26 / 8
	c, _ := countsAt256(t, bench.Plan{Kernel: builtin(t, "saxpy"), Threads: n})
	assert.Equal(t, []int64{3 * n / 32, 3 * sectors, sectors, 2 * n, n / 32}, []int64{c.GlobalRequests, c.GlobalSectors, c.WrittenSectors, c.FLOPs, c.MemoryRoundTrips})
	assert.Equal(t, 32*c.Instructions, c.LaneInstructions)
	assert.InEpsilon(t, 2*sectors, c.DRAMReadSectors, 0.02)
	assert.InEpsilon(t, sectors, c.DRAMWrittenSectors, 0.15)

	warm, _ := countsAt256(t, bench.Plan{Kernel: builtin(t, "saxpy"), Threads: 1 << 17, Cache: results.Warm})
	assert.Less(t, 10*warm.DRAMSectors(), warm.GlobalSectors, "the data stays in L2")
}

func TestGPUTheBuiltInsHaveTheirBounds(t *testing.T) {
	for name, want := range map[string]results.Unit{"saxpy-vec4": results.UnitDRAM, "integrate": results.UnitArithmetic, "moveout": results.UnitCache} {
		_, bound := countsAt256(t, bench.Plan{Kernel: builtin(t, name)})
		assert.Equal(t, want, bound, name)
	}
}

func TestGPUConflictsAtomicsAndIdleLanesAreCounted(t *testing.T) {
	const n, warps = 1 << 20, 1 << 20 / 32
	unit := func(entry string) (*results.Counts, results.Unit) {
		run, output := sweepCase(t, "units.cu --threads 2^20 --blocks 256 --entry "+entry)
		require.NotNil(t, run.Points[0].Counts, output)
		return run.Points[0].Counts, explain.Run(run).Rows[0].BoundBy
	}
	c, bound := unit("banks")
	assert.Equal(t, []int64{17 * 32 * warps, 17 * 31 * warps}, []int64{c.SharedWavefronts, c.BankConflictWavefronts})
	assert.Equal(t, results.UnitSharedMemory, bound)

	c, bound = unit("one_address")
	assert.InEpsilon(t, n, c.BusiestSectorAtomics, 0.01)
	assert.Equal(t, results.UnitAtomics, bound)

	c, _ = unit("half_the_lanes")
	assert.InDelta(t, 16, float64(c.LaneInstructions)/float64(c.Instructions), 1)
}

func TestGPUBlocksThatDifferAreCountedClosely(t *testing.T) {
	const blocks, sectorsOfABlock = 1 << 22 / 1024, 1024 / 8
	run, output := sweepCase(t, "units.cu --entry ragged --threads 2^22 --blocks 1024")
	require.NotNil(t, run.Points[0].Counts, output)
	var sectors int64
	for block := range uint32(blocks) {
		region := block / 12
		side := int64(region * region * 0xc2b2ae35 >> 29)
		sectors += sectorsOfABlock * (side*side + 1)
	}
	assert.InEpsilon(t, sectors, run.Points[0].Counts.GlobalSectors, 0.03)
}

func TestGPUCountersAgreeWithTheCounts(t *testing.T) {
	needTool(t, "ncu")
	run := sweepOnGPU(t, bench.Plan{Kernel: builtin(t, "reduce"), Blocks: kernels.Linear(32, 256, 704), Counters: true})
	best := run.Summarize().Best().Point
	require.NotNil(t, best.Counters, run.Warnings)
	assert.InEpsilon(t, best.Counters.GlobalSectors, best.Counts.GlobalSectors, 0.05)
	assert.InEpsilon(t, best.Counters.DRAMSectors, best.Counts.DRAMSectors(), 0.1)
	assert.Greater(t, best.Counters.StallPct["long_scoreboard"], 30.0)
}

func TestGPUCountersServeCodeWithNoPTX(t *testing.T) {
	needTool(t, "ncu")
	s := newShell(t)
	code, output, run := s.run("nvcc -cubin -arch=native '" + s.root + "/bench/testdata/cases/units.cu' && " +
		"sweep --kernel units.cubin --entry banks --threads 2^20 --blocks 256 --counters")
	require.Zero(t, code, output)
	assert.Nil(t, run.Points[0].Counts)
	assert.Equal(t, results.UnitSharedMemory, explain.Run(run).Rows[0].BoundBy, output)
}
