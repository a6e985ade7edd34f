package main

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

// On the stand-in's two SMs, these threads are ten waves of any size that divides 2048.
const tenWaves = "--threads 40960 --repeats 2 "

func residentBlocks(points []results.Point) (blocks []int) {
	for _, p := range points {
		blocks = append(blocks, p.Occupancy.BlocksPerSM)
	}
	return blocks
}

func TestASweepGathersItsEvidence(t *testing.T) {
	m := newMachine(t, "STANDIN_SET=dispatch_us:0.25")
	o := m.sweep(tenWaves + "--blocks 64,256,1024").exits(0)
	assert.Equal(t, list("162 42 12"), m.column("empty_kernel_us"))
	assert.Equal(t, list("dispatch none unexplained"), m.column("main_cause"))
	assert.Equal(t, list("false true true"), m.column("anchor"))
	assert.Regexp(t, `^162(\.0|$)`, m.column("predicted_us")[0])
	assert.Contains(t, o.prose(), "block 64 takes 162.0 µs, and an empty kernel on its grid 162.0 µs")

	run := m.record()
	assert.Equal(t, []int{8, 7, 6, 5, 4, 3, 2, 1, 2, 1}, residentBlocks(run.PaddedPoints), "the base, and then the largest size halved")
	assert.Equal(t, []float64{200, 200}, run.PaddedPoints[4].Samples.TimeUS)
	assert.Less(t, run.PaddedPoints[0].CarveOutPct, 20, "most of L1 is left")
	assert.Equal(t, []float64{196, 196}, run.Points[2].Samples.TimeUS, "padding does not outlast its own launches")
	assert.InDelta(t, 90.9, run.Points[1].Activity.AchievedOccupancyPct, 0.1)
	assert.Empty(t, m.warnings())
}

func TestASizeBoundByDispatchIsNotTheOneThatIsPadded(t *testing.T) {
	m := newMachine(t, "STANDIN_SET=dispatch_us:1")
	m.sweep(tenWaves + "--blocks 128,256,512,1024").exits(0)
	assert.Equal(t, 512, m.record().PaddedPoints[0].Block)
}

func TestACarveOutThatDoesNotHoldIsGivenUp(t *testing.T) {
	m := newMachine(t, "STANDIN_SET=ignore_carve_out:1")
	m.sweep(tenWaves + "--blocks 256,1024").exits(0)
	padded := m.record().PaddedPoints
	assert.Equal(t, 100, padded[0].CarveOutPct)
	assert.Greater(t, padded[7].PaddingBytes, 48<<10, "which takes an opt-in")
	assert.Equal(t, 800.0, padded[7].Samples.TimeUS[0])
}

func TestTheCopyKeepsTheKernelsResidentBlocks(t *testing.T) {
	for _, registers := range []string{"registers:64,probe_registers:72", "registers:64,probe_registers:32"} {
		t.Run(registers, func(t *testing.T) {
			m := newMachine(t, "STANDIN_SET="+registers)
			m.sweep(tenWaves + "--blocks 256").exits(0)
			assert.InDelta(t, 45, m.record().Points[0].Activity.AchievedOccupancyPct, 0.5)
		})
	}
}

func TestACopyThatFailsCostsOnlyTheAchievedOccupancy(t *testing.T) {
	for setting, cause := range map[string]string{"probe_error:218": "does not compile", "probe_fault:1": "CUDA_ERROR_ILLEGAL_ADDRESS"} {
		t.Run(setting, func(t *testing.T) {
			m := newMachine(t, "STANDIN_SET="+setting)
			m.sweep(tenWaves+"--blocks 256,1024").exits(0, "achieved occupancy is left empty", cause)
			assert.Equal(t, list("100 196"), m.column("mean_us"))
			assert.Equal(t, []string{"", ""}, m.column("achieved_occupancy_pct"))
			assert.NotContains(t, m.column("predicted_us"), "")
			assert.Equal(t, []results.WarningCode{results.WarnNoAchievedOccupancy}, m.warnings())
			assert.Equal(t, 100, m.record().PaddedPoints[0].CarveOutPct, "a small one could not be checked")
		})
	}
}

func TestAPaddedLaunchThatFaultsIsOnlyAWarning(t *testing.T) {
	m := newMachine(t, "STANDIN_SET=fault_resident:3")
	m.sweep(tenWaves+"--blocks 256,1024").exits(0, "block 256 padded to 3 blocks an SM has the status fault")
	assert.Equal(t, list("ok ok"), m.column("status"))
}

func TestLevelsThatCouldOutlastTheTimeoutAreLeftOut(t *testing.T) {
	m := newMachine(t, "STANDIN_TIME=256:200000")
	m.sweep(tenWaves + "--blocks 256,1024 --timeout 1s").exits(0)
	assert.Equal(t, []int{8, 7, 6, 5, 4, 2, 1}, residentBlocks(m.record().PaddedPoints))
}

func TestASumOverTheBlocksIsChecked(t *testing.T) {
	const reduce = "--kernel reduce --threads 300 --blocks 32,64,100 --repeats 1"
	m := newMachine(t, "STANDIN_WRONG=32:9", "STANDIN_LEAVE=100:2")
	m.sweep(reduce).exits(1, "the sum of sums is")
	assert.Equal(t, list("wrong ok wrong"), m.column("status"))
	assert.Contains(t, m.column("reason")[2], "unwritten")
	assert.Equal(t, list("128 256 400"), m.column("dynamic_shared_bytes"))
	assert.NotEmpty(t, m.logLines("suggested with 4096 bytes"))
}

func TestVaryingTheGrid(t *testing.T) {
	m := newMachine(t, "STANDIN_SET=waves:1", "STANDIN_TIME=512:100")
	o := m.run(list("--kernel saxpy --out out --vary grid --blocks 512 --blocks-per-sm 9")...).exits(0)
	assert.Equal(t, list("1 2 4 6 7 8 9 10 12 14 15 16 17 18"), m.column("grid"))
	assert.Equal(t, list("512 1024"), m.column("threads")[:2])
	assert.Regexp(t, `(?m)^BEST +8 +4\.00 +1\.000 +100\.0 `, o.stdout)
	assert.Contains(t, o.prose(), "throughput drops 44% from 8 to 9 blocks (100.0 µs to 200.0 µs)")
	assert.Equal(t, list("occupancy imbalance"), []string{m.column("main_cause")[1], m.column("main_cause")[6]})
	assert.Zero(t, m.workersAlive())

	m.run(list("--kernel saxpy --out out --vary grid --force --repeats 1")...).exits(0)
	assert.Equal(t, "50", slices.Max(slices.DeleteFunc(m.column("grid"), func(g string) bool { return len(g) < 2 })), "three waves and a block an SM")
}

func TestASmallerGridIsNotTimedUnchecked(t *testing.T) {
	m := newMachine(t, "STANDIN_WRONG=256:3")
	m.run(list("--kernel saxpy --out out --vary grid --blocks-per-sm 2")...).exits(1, "first at a grid of 4 (wrong)")
	assert.Equal(t, list("skipped skipped wrong"), m.column("status"))
}

func TestASmallerGridMustWriteWhatTheLargestDoes(t *testing.T) {
	for _, kernel := range []string{"saxpy", "integrate --set steps=16", "reduce"} {
		t.Run(kernel, func(t *testing.T) {
			m := newMachine(t, "STANDIN_SET=idle_grid:4,wrong_grid:1")
			m.run(list("--out out --vary grid --blocks 64 --blocks-per-sm 3 --repeats 1 --kernel "+kernel)...).exits(1, "2 of 4 points")
			assert.Equal(t, list("wrong ok wrong ok"), m.column("status"))
			assert.Equal(t, "it writes nothing, unlike a grid of 6", m.column("reason")[2])
		})
	}
}

func TestTheFirstSmallerGridIsJudgedByItsOwnOutput(t *testing.T) {
	m := newMachine(t, "STANDIN_SET=wrong_grid:4")
	m.run(list("--out out --vary grid --blocks 64 --blocks-per-sm 3 --repeats 1 --kernel saxpy")...).exits(1, "a grid of 4 (wrong): y[0] is ")
}

func TestVaryingTheOccupancy(t *testing.T) {
	m := newMachine(t)
	o := m.sweep(tenWaves + "--vary occupancy --blocks 512").exits(0)
	assert.Equal(t, list("4 4 3 2 1"), m.column("blocks_per_sm"))
	assert.Equal(t, list("132 132 176 264 528"), m.column("mean_us"))
	assert.Equal(t, list("none none occupancy occupancy occupancy"), m.column("main_cause"))
	assert.Contains(t, o.prose(), "from 100% down to 50% occupancy, the kernel takes 100% longer")
	assert.Empty(t, m.warnings())

	o = m.with("STANDIN_SET=registers:64").sweep("--vary occupancy --blocks 1024 --force").exits(0)
	assert.Contains(t, o.prose(), "Only one block of this size fits")
	assert.Contains(t, m.sweep("--vary occupancy --threads 1024 --force").exits(0).prose(), "at most 2 blocks on an SM")
}

func TestVaryingTheRegisters(t *testing.T) {
	m := newMachine(t, "STANDIN_SET=registers:64")
	o := m.sweep(tenWaves + "--vary registers").exits(0)
	assert.Equal(t, []string{"", "56", "48", "40", "32", "24"}, m.column("register_cap"))
	assert.Equal(t, list("50 50 62.5 75 100 100"), m.column("occupancy_pct"))
	assert.Equal(t, list("0 16 16 16 16 16"), m.column("local_bytes"))
	assert.Equal(t, list("occupancy none"), []string{m.column("main_cause")[0], m.column("main_cause")[4]})
	assert.Contains(t, o.prose(), "Cap 32: the code spills 16 bytes a thread, and takes 38% less time at 100% occupancy. "+
		"Measured: padded back to 50% it takes 25% longer, so the added occupancy saves 50%.")
	assert.Contains(t, o.prose(), "-maxrregcount=32")

	o = m.with("STANDIN_SET=registers:128").sweep("--vary registers --blocks 1024 --registers 64,32 --force").exits(0)
	assert.Contains(t, o.prose(), "compared with that of 64. Cap 32: the code spills 16 bytes")

	o = m.with("STANDIN_SET=registers:16").sweep("--vary registers --force").exits(0)
	assert.Contains(t, o.prose(), "no cap to try")
	require.Len(t, m.record().Points, 1)
}
