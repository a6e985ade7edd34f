package sampler

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/compare"
)

// equalSizes samples 16 sizes that all take the same time.
func equalSizes(t *testing.T, us float64, seed uint64, repeats int, habits func(*fakeGPU)) *results.Run {
	times, blocks := map[int]float64{}, []int{}
	for block := 64; block <= 1024; block += 64 {
		times[block], blocks = us, append(blocks, block)
	}
	g := newFake(times)
	g.random = rand.New(rand.NewPCG(seed, 3))
	habits(g)
	points, outcome := g.sample(t, Config{Seed: seed, Repeats: repeats, TickUS: g.tickUS}, blocks...)
	run := &results.Run{Timing: outcome.Timing, Settings: results.Settings{Vary: results.VaryBlock}}
	for _, p := range points {
		run.Points = append(run.Points, *p)
	}
	return run
}

func verdict(old, run *results.Run) compare.Verdict {
	return compare.Suites(results.SuiteOf(old), results.SuiteOf(run), compare.Options{}).Verdict
}

// tally counts the unchanged pairs that are called slower, and their runs that leave a size out of the tie.
func tally(pairs int, measure func(seed uint64) *results.Run) (alarms, untied int) {
	for pair := range uint64(pairs) {
		old, run := measure(2*pair), measure(2*pair+1)
		if verdict(old, run) == compare.Slower {
			alarms++
		}
		for _, r := range []*results.Run{old, run} {
			if len(r.Summarize().TiedBlocks) < len(r.Points) {
				untied++
			}
		}
	}
	return alarms, untied
}

func coarseTick(g *fakeGPU) { g.tickUS = 1.024 }

func TestACoarseTickInventsNoWinnerAndNoRegression(t *testing.T) {
	for _, us := range []float64{3, 10.55, 15.7, 30} {
		for repeats, pairs := range map[int]int{0: 20, 5: 200, 30: 200} {
			t.Run(fmt.Sprint(us, " µs, ", repeats, " repeats"), func(t *testing.T) {
				t.Parallel()
				alarms, untied := tally(pairs, func(seed uint64) *results.Run { return equalSizes(t, us, seed, repeats, coarseTick) })
				assert.LessOrEqual(t, alarms, pairs/100)
				assert.LessOrEqual(t, untied, 2*pairs/20)
			})
		}
	}
	assert.Equal(t, compare.Slower, verdict(equalSizes(t, 10.55, 1, 0, coarseTick), equalSizes(t, 11.3, 2, 0, coarseTick)), "less than a tick still shows")
}

// wandering moves the clock over 4%, in steps of 15 MHz, whatever the load.
func wandering(g *fakeGPU) {
	start, period := 1000*g.random.Float64(), 0.02+g.random.Float64()
	g.tickUS, g.mhz = 1.024, func(g *fakeGPU) float64 {
		s := start + g.elapsed.Seconds()
		return 2000 - 15*math.Round(2.5+1.5*math.Sin(s/period)+math.Sin(s/0.031))
	}
}

func TestAWanderingClockInventsNothingAndHidesNoSlowdown(t *testing.T) {
	t.Parallel()
	wandered := 0
	alarms, untied := tally(100, func(seed uint64) *results.Run {
		run := equalSizes(t, 100, seed, 0, wandering)
		if run.Timing.ClockWanders {
			wandered++
		}
		for _, row := range run.Summarize().Rows {
			assert.Zero(t, row.Measured.LowClockSamples)
		}
		assert.Less(t, run.Timing.RestedSeconds, 3.0)
		return run
	})
	assert.Zero(t, alarms)
	assert.LessOrEqual(t, untied, 10)
	assert.Greater(t, wandered, 20)
	for seed := range uint64(20) {
		assert.Equal(t, compare.Slower, verdict(equalSizes(t, 100, seed, 0, wandering), equalSizes(t, 110, 100+seed, 0, wandering)))
	}
}

func TestADeepSagIsNoWandering(t *testing.T) {
	run := equalSizes(t, 100, 1, 100, func(g *fakeGPU) {
		g.mhz = func(g *fakeGPU) float64 {
			if g.elapsed > 100*time.Millisecond {
				return 1800
			}
			return 2000
		}
	})
	assert.False(t, run.Timing.ClockWanders)
	assert.Positive(t, run.Summarize().Rows[0].Measured.LowClockSamples)
}
