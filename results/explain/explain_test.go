package explain

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/results"
)

func TestKnownCauses(t *testing.T) {
	for name, want := range map[string]map[int]Cause{
		"saxpy-32-sizes":         {32: model.Dispatch, 64: model.Dispatch, 96: model.Dispatch, 128: model.Dispatch, 256: NoCause, 704: model.Occupancy, 1024: model.Drain},
		"integrate-small-blocks": {8: model.PartialWarps, 48: model.PartialWarps, 32: NoCause},
		"integrate-300000":       {1024: model.Imbalance, 704: model.Imbalance, 768: NoCause},
		"moveout":                {32: model.Occupancy, 704: model.Occupancy},
	} {
		x := Run(recording(t, name))
		for block, cause := range want {
			assert.Equal(t, cause, rowAt(x, block).MainCause, "%s at %d", name, block)
		}
	}
}

func TestWhatTheModelMissesIsUnexplained(t *testing.T) {
	run := recording(t, "saxpy-32-sizes")
	before := rowAt(Run(run), 576)
	scale(before.Point, 1.2)
	x := Run(run)
	after := rowAt(x, 576)
	assert.Equal(t, model.Unexplained, after.MainCause)
	assert.Equal(t, before.LossPct[model.Occupancy], after.LossPct[model.Occupancy])
	assert.Equal(t, before.LossPct[model.Drain], after.LossPct[model.Drain])
	assert.Regexp(t, `\(unexplained\): .*no cause was found for \d+ percentage points of block 576`, prose(x))

	scale(before.Point, 1.1)
	x = Run(run)
	assert.Equal(t, map[Cause]float64{model.Unexplained: rowAt(x, 576).Measured.SlowerThanBestPct}, rowAt(x, 576).LossPct)
	assert.Contains(t, prose(x), "the model does not hold at block 576")
}

func TestASlowerAnchorAddsNothingToAnyCause(t *testing.T) {
	for _, name := range []string{"moveout", "saxpy-32-sizes"} {
		run := recording(t, name)
		before := rowAt(Run(run), 1024)
		require.True(t, before.GivenToModel, name)
		scale(before.Point, 1.25)
		after := rowAt(Run(run), 1024)
		assert.Equal(t, model.Unexplained, after.MainCause, name)
		assert.Greater(t, after.LossPct[model.Unexplained], before.LossPct[model.Unexplained]+25, name)
		assert.InDelta(t, before.LossPct[model.Drain], after.LossPct[model.Drain], 0.1, name)
	}
}

func TestThePaddingOutlivesItsBase(t *testing.T) {
	run := recording(t, "saxpy-32-sizes")
	rowAt(Run(run), run.PaddedPoints[0].Block).Point.Status = results.Fault
	assert.Equal(t, model.Occupancy, rowAt(Run(run), 704).MainCause)
}

func TestABestThatIsBoundByDispatchIsSaidToBe(t *testing.T) {
	run := recording(t, "saxpy-32-sizes")
	run.Points = run.Points[:2]
	assert.Regexp(t, `Bound by dispatch: the best takes 63\d\.\d µs, and an empty kernel on its grid 63\d\.\d µs`, prose(Run(run)))
}

func TestWithoutTheInstrumentedCopyNothingIsDrain(t *testing.T) {
	run := recording(t, "saxpy-32-sizes")
	for _, points := range [][]results.Point{run.Points, run.PaddedPoints} {
		for i := range points {
			points[i].Activity = nil
		}
	}
	x := Run(run)
	for _, row := range x.Rows {
		assert.Zero(t, row.LossPct[model.Drain])
		assert.InEpsilon(t, row.Measured.MeanUS, *row.PredictedUS, 0.1)
	}
	assert.Equal(t, model.Occupancy, rowAt(x, 704).MainCause)
}

func TestAFlatCurveIsSaidToBeFlat(t *testing.T) {
	const flat = "the block size does not matter here"
	run := recording(t, "integrate-small-blocks")
	assert.NotContains(t, prose(Run(run)), flat)
	run.Points = slices.DeleteFunc(run.Points, func(p results.Point) bool { return p.Block%32 != 0 })
	assert.Contains(t, prose(Run(run)), flat)

	run.Points[0].Status = results.Wrong
	assert.NotContains(t, prose(Run(run)), flat, "a size that fails matters")
	run.Points[0].Status, run.Points[0].Samples.TimeUS = results.OK, []float64{600, 1200}
	assert.Contains(t, prose(Run(run)), "noise")
	assert.NotContains(t, prose(Run(run)), flat)
}

func TestWithoutCountsTheSpecsWorkIsSetAgainstThePeaks(t *testing.T) {
	assert.Regexp(t, `The best reaches 7\d% of the memory's peak`, prose(Run(withoutCounts(recording(t, "saxpy-32-sizes")))))
	assert.Regexp(t, `8\d% of the FP32 peak.*No launch can gain much`, prose(Run(withoutCounts(recording(t, "integrate-small-blocks")))))
}

func TestFindingsGiveTheNumbersAndANextStep(t *testing.T) {
	for name, patterns := range map[string][]string{
		"saxpy-32-sizes": {
			`32–160 \(dispatch\).* Measured: block 32 takes 12\d\d µs, and an empty kernel on its grid 12\d\d µs\. Use larger blocks`,
			`at block 704 an SM holds only 2 blocks, which is 1408 of its 2048 threads\. Measured: block 256 padded from 100% down to 62% occupancy takes [34]\d% longer\. Inferred:`,
			`\(drain\).* at block \d+, 6\d% of the resident warp slots are at work, against 7\d% at .*Use smaller blocks`,
			`(?m)^288: within 3% of the best`,
			`Bound mostly by memory, at 7\d% of this GPU's measured ceiling`,
		},
		"moveout":                {`(?m)^32 \(occupancy\).*Use larger blocks`, `\(occupancy\).*fills the SM better, such as 256`, `Bound by L2, at [89]\d%`},
		"integrate-small-blocks": {`block 8 fills 8 of its 32 lanes`, `Bound by instruction issue.*Only less work for it can gain much`},
		"integrate-300000":       {`makes \d+ blocks for 132 SMs, so the busiest gets 3 `},
		"saxpy-2e18":             {`Below 50 µs`},
		"latency-grid":           {`a wave is 1,056 blocks, 8 on each`, `throughput drops [34]\d% from 1,056 to 1,057 blocks`},
		"integrate-grid":         {`within a wave, throughput drops [23]\d% from 528 to 660 blocks.*5 warps do not divide among an SM's 4 schedulers`},
		"polynomial-occupancy":   {`padding itself does little`, `from 100% down to 50% occupancy, the kernel takes [12]\d% longer`},
		"polynomial-registers":   {`Cap 32: the code spills \d+ bytes a thread.* at 100% occupancy\. Measured: padded back to 50%.* saves \d`},
	} {
		text := prose(Run(recording(t, name)))
		for _, pattern := range patterns {
			assert.Regexp(t, pattern, text, name)
		}
	}
}

func TestAControlThatDiffersIsAWarningAboutL1(t *testing.T) {
	run := recording(t, "polynomial-occupancy")
	scale(&run.Points[0], 0.8)
	x := Run(run)
	assert.Equal(t, model.L1Cache, x.Rows[1].MainCause)
	assert.Contains(t, prose(x), "L1 cache")
}
