package choose_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/blocksweep/blocksweep/internal/testkit/madeup"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/choose"
)

func only(options choose.Options, runs ...*results.Run) *choose.Kernel {
	return madeup.Choose(options, runs...).Kernels[0]
}

// loss is worked out from the made-up times alone. It is +Inf with no time.
func loss(p madeup.Problem, block int) float64 {
	fastest := math.Inf(1)
	for _, us := range p.US {
		if us > 0 {
			fastest = min(fastest, us)
		}
	}
	if p.US[block] <= 0 {
		return math.Inf(1)
	}
	return 100 * (p.US[block]/fastest - 1)
}

func TestTheOverallChoiceIsThatOfBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		problems := madeup.Problems(t, true)
		k := only(choose.Options{CurrentBlock: results.Dim{X: 32, Y: 1, Z: 1}}, madeup.Runs(problems)...)
		least := math.Inf(1)
		for _, block := range madeup.Blocks {
			worst := 0.0
			for _, p := range problems {
				worst = max(worst, loss(p, block))
			}
			least = min(least, worst)
			listed := slices.ContainsFunc(k.ExcludedFromOverall, func(e choose.Exclusion) bool { return e.Block == block })
			tried := slices.ContainsFunc(problems, func(p madeup.Problem) bool { return p.US[block] != madeup.NotTried })
			assert.Equal(t, math.IsInf(worst, 1) && tried, listed, "block %d", block)
		}
		if math.IsInf(least, 1) {
			assert.Nil(t, k.Overall)
			return
		}
		var worst, mean, gain, gains float64
		for _, p := range problems {
			worst, mean = max(worst, loss(p, k.Overall.Block)), mean+loss(p, k.Overall.Block)/float64(len(problems))
			if p.US[32] > 0 {
				gain, gains = gain+100*(1-p.US[k.Overall.Block]/p.US[32]), gains+1
			}
		}
		assert.InDeltaSlice(t, []float64{least, least, mean}, []float64{worst, k.Overall.WorstLossPct, k.Overall.MeanLossPct}, 1e-9)
		if assert.Equal(t, gains > 0, k.Overall.MeanGainPct != nil); gains > 0 {
			assert.InDelta(t, gain/gains, *k.Overall.MeanGainPct, 1e-9)
		}
	})
}

// fewestRows tries every way to split the problems by a threshold or by their GPUs.
func fewestRows(problems []madeup.Problem, withinPct float64, known map[string]int) int {
	if slices.ContainsFunc(madeup.Blocks, func(block int) bool {
		return !slices.ContainsFunc(problems, func(p madeup.Problem) bool { return loss(p, block) > withinPct })
	}) {
		return 1
	}
	key, fewest := fmt.Sprint(problems), math.MaxInt32
	if known[key] > 0 {
		return known[key]
	}
	for _, at := range problems {
		for _, goesLeft := range []func(madeup.Problem) bool{
			func(p madeup.Problem) bool { return p.N <= at.N }, func(p madeup.Problem) bool { return p.Width <= at.Width },
			func(p madeup.Problem) bool { return p.GPU == at.GPU }, // which is every grouping of three
		} {
			left := slices.DeleteFunc(slices.Clone(problems), func(p madeup.Problem) bool { return !goesLeft(p) })
			if right := slices.DeleteFunc(slices.Clone(problems), goesLeft); len(left) > 0 && len(right) > 0 {
				fewest = min(fewest, fewestRows(left, withinPct, known)+fewestRows(right, withinPct, known))
			}
		}
	}
	known[key] = fewest
	return fewest
}

func TestTheTableIsAsSmallAsThatOfBruteForce(t *testing.T) {
	largest := 0
	rapid.Check(t, func(t *rapid.T) {
		problems, withinPct := madeup.Problems(t, false), rapid.SampledFrom([]float64{3, 7, 15}).Draw(t, "within")
		k := only(choose.Options{MaxLossPct: &withinPct}, madeup.Runs(problems)...)
		used := map[int]bool{}
		for _, p := range problems {
			row := k.RowIndexFor(p.GPU, p.Parameters())
			used[row] = true
			assert.LessOrEqual(t, loss(p, k.Table[row].Block), withinPct)
		}
		assert.True(t, k.TableIsSmallest)
		assert.Len(t, used, fewestRows(problems, withinPct, map[string]int{}))
		assert.LessOrEqual(t, len(k.Table), len(used)+1, "the only other row is for another GPU")
		assert.GreaterOrEqual(t, k.RowIndexFor("another", map[string]float64{"n": 0.5, "width": 1e9}), 0)
		largest = max(largest, len(used))
	})
	assert.GreaterOrEqual(t, largest, 6, "the cases need real tables")
}

func TestWhatFailedIsChosenOnlyWhereItWasChecked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		problems := madeup.Problems(t, true)
		k := only(choose.Options{}, madeup.Runs(problems)...)
		for _, p := range problems {
			assert.LessOrEqual(t, loss(p, k.Table[k.RowIndexFor(p.GPU, p.Parameters())].Block), 3.0)
			p.N++
			if row := k.RowIndexFor(p.GPU, p.Parameters()); row >= 0 {
				assert.False(t, slices.ContainsFunc(problems, func(p madeup.Problem) bool { return p.US[k.Table[row].Block] == madeup.Wrong }))
			}
		}
	})
}

func at(n int, us map[int]float64) *results.Run {
	return madeup.Problem{GPU: "A", N: n, Width: 1, US: us}.Run()
}

func TestNoiseMakesNoRow(t *testing.T) {
	small, large := at(100, map[int]float64{32: 100, 64: 106}), at(1000, map[int]float64{32: 106, 64: 100})
	assert.Len(t, only(choose.Options{}, small, large).Table, 2)
	for i := range large.Points[0].Samples.TimeUS {
		large.Points[0].Samples.TimeUS[i] += float64(i%2*2-1) * 12
	}
	k := only(choose.Options{}, small, large)
	require.Len(t, k.Table, 1)
	assert.Equal(t, 32, k.Table[0].Block)

	small, large = at(100, map[int]float64{32: 100, 64: 100.8}), at(1000, map[int]float64{32: 100.8, 64: 100})
	assert.Len(t, only(choose.Options{MaxLossPct: new(0.0)}, small, large).Table, 1)
}

func TestAThresholdLiesWhereTheTimesCross(t *testing.T) {
	var runs []*results.Run
	for i, lead := range []float64{10, 2, 1.5, -1.5, -2, -10} {
		runs = append(runs, at(100<<(2*i), map[int]float64{32: 100 - lead, 64: 100}))
	}
	k := only(choose.Options{}, runs...)
	require.Len(t, k.Table, 2)
	assert.InDelta(t, 3200, *k.Table[0].When["n"].AtMost, 0, "between 1,600 and 6,400")
}

func TestAThresholdIsNearerToTheProblemWithTheSmallerLead(t *testing.T) {
	k := only(choose.Options{}, at(100, map[int]float64{32: 100, 64: 109}), at(100_000, map[int]float64{32: 119, 64: 100}))
	assert.InDelta(t, 1000, *k.Table[0].When["n"].AtMost, 0, "a third of the way")
}

func TestATableGoesByTheParameterThatTheLossesFollow(t *testing.T) {
	var problems []madeup.Problem
	// Either parameter parts the winners, but only along the width does the loss of 96 fall evenly.
	for i, n := range []int{20, 10, 30, 50, 40, 60} {
		problems = append(problems, madeup.Problem{GPU: "A", N: n, Width: 1 + i, US: map[int]float64{32: 100 + float64(i/3*50), 64: 150 - float64(i/3*50), 96: 300 - 30*float64(i)}})
	}
	assert.Equal(t, map[string]choose.Range{"width": {AtMost: new(3.0)}}, only(choose.Options{}, madeup.Runs(problems)...).Table[0].When)
}

func TestRowsShareAConfiguration(t *testing.T) {
	k := only(choose.Options{}, at(1, map[int]float64{32: 100, 64: 102, 96: 200, 128: 200}), at(2, map[int]float64{32: 200, 64: 200, 96: 100, 128: 200}),
		at(3, map[int]float64{32: 200, 64: 102, 96: 200, 128: 100}))
	assert.Len(t, k.Table, 3)
	assert.Len(t, k.ChosenConfigurations(), 2)
}

func TestRunsOfOneProblemAreMerged(t *testing.T) {
	older, newer := at(100, map[int]float64{32: 50, 64: madeup.Wrong, 96: 80}), at(100, map[int]float64{32: 100, 64: 10, 128: 90})
	newer.Started = newer.Started.Add(time.Hour)
	k := only(choose.Options{}, older, newer)
	assert.Equal(t, 96, k.Overall.Block, "32 has its newest time, and 64 was wrong once")

	newer.Kernel.SHA256 = "edited"
	k = only(choose.Options{}, older, newer)
	assert.Equal(t, 64, k.Overall.Block)
	assert.Contains(t, k.Warnings[0], "other code or data: 1 run")

	assert.Contains(t, only(choose.Options{}, at(5, map[int]float64{32: 50}), newer).Warnings[0], "1 run. Measure again: n=5")
}

func TestOtherCodeOfOneNameIsAnotherKernel(t *testing.T) {
	a, b := at(100, map[int]float64{32: 100}), at(100, map[int]float64{64: 50})
	b.Kernel.UnexpandedBuild = &results.Build{Defines: []string{"FAST=1"}}
	answer := madeup.Choose(choose.Options{}, a, b)
	require.Len(t, answer.Variants, 1)
	assert.Equal(t, "k (FAST=1)", answer.Variants[0].Faster.Kernel)
	assert.InDelta(t, 50, answer.Variants[0].GainPct, 1e-9)
}

func TestEveryTwoVariantsMeetOnEveryProblem(t *testing.T) {
	var runs []*results.Run
	for i, times := range [][]float64{{50, 90, 90}, {100, 50, 50}, {60, 60, 60}} {
		for n, us := range times {
			run := at(n+1, map[int]float64{32: us})
			run.Kernel.Name, run.Kernel.MinDRAMBytes = "ABC"[i:i+1], 8
			runs = append(runs, run)
		}
	}
	wins := map[string]int{}
	for _, v := range madeup.Choose(choose.Options{}, runs...).Variants {
		wins[v.Faster.Kernel+v.Slower.Kernel]++
	}
	assert.Equal(t, map[string]int{"AB": 1, "BA": 2, "AC": 1, "CA": 2, "BC": 2, "CB": 1}, wins)
}

func TestCacheStatesWithNoBlockInCommonAreNamed(t *testing.T) {
	cold, warm := at(1, map[int]float64{32: 100}), at(1, map[int]float64{64: 100})
	warm.Settings.Cache = results.Warm
	k := only(choose.Options{}, cold, warm)
	assert.Equal(t, 1, k.Table[0].ProblemCount)
	assert.Contains(t, k.Warnings[0], "sweep the same blocks in both: warm")
}

func TestAHardTableEndsAndSaysSo(t *testing.T) {
	var problems []madeup.Problem
	for i := range 900 {
		us := map[int]float64{32: 200, 64: 200, 96: 200}
		us[madeup.Blocks[i*i*7919%101%3]] = 100
		problems = append(problems, madeup.Problem{GPU: "A", N: 1 + i/30, Width: 1 + i%30, US: us})
	}
	k := only(choose.Options{}, madeup.Runs(problems)...)
	assert.False(t, k.TableIsSmallest)
	for _, p := range k.Problems {
		assert.Zero(t, p.Chosen.LossPct)
	}
}
