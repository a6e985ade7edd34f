package explain

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

// The recordings are from an H200.
func recording(t require.TestingT, name string) *results.Run {
	run, err := results.Load(filepath.Join("../examples", name))
	require.NoError(t, err)
	return run.Curve()
}

func recordings(t *testing.T) (names []string) {
	paths, err := filepath.Glob("../examples/*/" + results.FileName)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		names = append(names, filepath.Base(filepath.Dir(path)))
	}
	return names
}

func rowAt(x Explanation, block int) Row {
	return x.Rows[slices.IndexFunc(x.Rows, func(r Row) bool { return r.Block == block })]
}

func prose(x Explanation) string { return strings.Join(x.Findings, "\n") }

func scale(p *results.Point, factor float64) {
	for i := range p.Samples.TimeUS {
		p.Samples.TimeUS[i] *= factor
	}
}

func TestKnownCauses(t *testing.T) {
	for name, want := range map[string]map[int]Cause{
		"saxpy-32-sizes":         {32: Dispatch, 64: Dispatch, 96: Dispatch, 128: Dispatch, 256: None, 704: Occupancy, 1024: Drain},
		"integrate-small-blocks": {8: PartialWarps, 48: PartialWarps, 32: None},
		"integrate-300000":       {1024: Imbalance, 704: Imbalance, 768: None},
		"moveout":                {32: Occupancy, 704: Occupancy},
	} {
		x := Run(recording(t, name))
		for block, cause := range want {
			assert.Equal(t, cause, rowAt(x, block).MainCause, "%s at %d", name, block)
		}
	}
}

func TestPredictionsMeetTheirTarget(t *testing.T) {
	for _, name := range []string{"saxpy", "saxpy-32-sizes", "moveout", "integrate-300000", "uneven-warps"} {
		var misses []float64
		x := Run(recording(t, name))
		for _, row := range x.Rows {
			if !row.Anchor {
				misses = append(misses, math.Abs(*row.PredictedUS/row.Measured.MeanUS-1))
			}
		}
		assert.GreaterOrEqual(t, len(misses), len(x.Rows)-4, name)
		assert.Less(t, stats.Median(misses), 0.03, name)
		assert.Less(t, slices.Max(misses), 0.10, name)
	}
}

func TestPredictionsKnowNoTimeButTheAnchorsAndNoName(t *testing.T) {
	for _, name := range []string{"saxpy-32-sizes", "moveout", "integrate-300000", "latency-grid", "stencil", "uneven-warps", "softmax"} {
		before, run := Run(recording(t, name)), recording(t, name)
		run.Kernel.Name, run.Kernel.Entry, run.Device.Name, run.Suggested = "other", "other", "other", nil
		for i, row := range before.Rows {
			if !row.Anchor {
				scale(&run.Points[i], 0.3+float64(i%5))
			}
		}
		for i, row := range Run(run).Rows {
			assert.Equal(t, *before.Rows[i].PredictedUS, *row.PredictedUS, name)
			assert.Equal(t, before.Rows[i].Anchor, row.Anchor, name)
		}
	}
}

func TestWhatTheModelMissesIsUnexplained(t *testing.T) {
	run := recording(t, "saxpy-32-sizes")
	before := rowAt(Run(run), 576)
	scale(before.Point, 1.5)
	x := Run(run)
	after := rowAt(x, 576)
	assert.Equal(t, Unexplained, after.MainCause)
	assert.Equal(t, before.LossPct[Occupancy], after.LossPct[Occupancy])
	assert.Equal(t, before.LossPct[Drain], after.LossPct[Drain])
	assert.Regexp(t, `\(unexplained\): the experiments do not account for \d+ points of block 576`, prose(x))
}

func TestASlowAnchorIsNotPutDownToDrainWithoutEvidence(t *testing.T) {
	// In moveout, large blocks leave no more slots idle than small ones.
	run := recording(t, "moveout")
	scale(rowAt(Run(run), 1024).Point, 1.5)
	row := rowAt(Run(run), 1024)
	require.True(t, row.Anchor)
	assert.Equal(t, Unexplained, row.MainCause)
	assert.Less(t, row.LossPct[Drain], 1.0)

	// In saxpy they do, but a slower anchor adds nothing to what the copy saw, and at 704 it saw none.
	run = recording(t, "saxpy-32-sizes")
	before := rowAt(Run(run), 1024)
	scale(before.Point, 1.25)
	x := Run(run)
	assert.Equal(t, Unexplained, rowAt(x, 1024).MainCause)
	assert.InDelta(t, before.LossPct[Drain], rowAt(x, 1024).LossPct[Drain], 0.1)
	assert.LessOrEqual(t, rowAt(x, 704).LossPct[Drain], 0.0)
}

func TestThePaddingOutlivesItsBase(t *testing.T) {
	run := recording(t, "saxpy-32-sizes")
	rowAt(Run(run), run.Padded[0].Block).Point.Status = results.Fault
	assert.Equal(t, Occupancy, rowAt(Run(run), 704).MainCause)
}

func TestABestThatIsBoundByDispatchIsNoCeiling(t *testing.T) {
	run := recording(t, "saxpy-32-sizes")
	run.Points = run.Points[:2]
	assert.Contains(t, prose(Run(run)), "itself bound by dispatch")
}

func TestWithoutTheInstrumentedCopyNothingIsDrain(t *testing.T) {
	run := recording(t, "saxpy-32-sizes")
	for _, points := range [][]results.Point{run.Points, run.Padded} {
		for i := range points {
			points[i].Activity = nil
		}
	}
	x := Run(run)
	for _, row := range x.Rows {
		assert.Zero(t, row.LossPct[Drain])
		assert.InEpsilon(t, row.Measured.MeanUS, *row.PredictedUS, 0.1)
	}
	assert.Equal(t, Occupancy, rowAt(x, 704).MainCause)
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

func TestFindingsGiveTheNumbersAndANextStep(t *testing.T) {
	for name, patterns := range map[string][]string{
		"saxpy-32-sizes": {
			`32–160 \(dispatch\).* Measured: an empty kernel on the grid of block 64 takes 63\d\.\d µs of its 63\d\.\d µs\. Use larger blocks`,
			`from 672 to 704 an SM goes from 3 blocks to 2, so 1408 of 2048 threads are resident \(69%\)\. Measured: block 256 padded from 100% down to 62% occupancy takes [34]\d% longer\. Inferred:`,
			`\(drain\).* at block 1024, 6\d% of the resident warp slots are at work, against 7\d% at .*partly by fitting`,
			`Ceiling: the best reaches 7\d% of the memory's peak`,
		},
		"moveout":                {`(?m)^32 \(occupancy\).*use larger ones`, `\(occupancy\).*fills the SM better, such as 256`},
		"integrate-small-blocks": {`block 8 fills 8 of its 32 lanes`, `8\d% of the FP32 peak.*Stop tuning`},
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
	assert.Equal(t, L1Cache, x.Rows[1].MainCause)
	assert.Contains(t, prose(x), "L1 cache")
}

func TestLossesAddUpWhateverIsMissing(t *testing.T) {
	names := recordings(t)
	rapid.Check(t, func(t *rapid.T) {
		run := recording(t, rapid.SampledFrom(names).Draw(t, "recording"))
		odds := rapid.IntRange(4, 40).Draw(t, "odds")
		for _, points := range [][]results.Point{run.Points, run.Padded} {
			for i := range points {
				switch p := &points[i]; rapid.IntRange(0, odds).Draw(t, "damage") {
				case 0, 1:
					p.Status = results.NotRun
				case 2:
					p.Activity = nil
				case 3:
					p.Empty = results.Samples{}
				case 4:
					scale(p, rapid.Float64Range(0.001, 100).Draw(t, "factor"))
				}
			}
		}
		x, anchors := Run(run), map[int]bool{}
		for _, row := range x.Rows {
			if row.Measured == nil {
				require.Empty(t, row.MainCause)
				continue
			}
			sum := 0.0
			for _, part := range row.LossPct {
				sum += part
			}
			require.InDelta(t, row.Measured.VersusBestPct, sum, 0.01)
			require.Equal(t, row.Tied, row.MainCause == None)
			if run.Settings.Vary == results.VaryBlock {
				require.True(t, *row.PredictedUS > 0 && !math.IsInf(*row.PredictedUS, 0), *row.PredictedUS)
			}
			if row.Anchor {
				anchors[row.Block] = true
			}
		}
		require.LessOrEqual(t, len(anchors), 4)
		require.NotRegexp(t, `NaN|Inf%|%!`, prose(x))
	})
}
