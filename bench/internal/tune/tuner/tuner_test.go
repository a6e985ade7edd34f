package tuner

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench/internal/strategy"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
)

// fake times a configuration by a formula. Each screening takes a second of its clock.
type fake struct {
	strategy.Engine
	screenedUS, racedUS func(block, tile int) float64
	compile             func(ctx context.Context, tile int)

	clock time.Duration
	timed []strategy.Proposal
}

func tileOf(c results.Configuration) int {
	tile, _ := strconv.Atoi(c.Tuned.Map()["tile"])
	return tile
}

func pointAt(c results.Configuration, us func(block, tile int) float64) *results.Point {
	p := &results.Point{Block: c.Block.X, Tuned: c.Tuned, Status: results.Wrong}
	if us := us(c.Block.X, tileOf(c)); us > 0 {
		p.Status, p.Samples = results.OK, results.Samples{TimeUS: []float64{us}}
	}
	return p
}

func (f *fake) CompileFunc(c results.Configuration) func(context.Context) {
	return func(ctx context.Context) {
		if f.compile != nil {
			f.compile(ctx, tileOf(c))
		}
	}
}

func (f *fake) Screen(_ context.Context, c results.Configuration, _ float64) (*results.Point, error) {
	f.clock += time.Second
	return pointAt(c, f.screenedUS), nil
}

func (f *fake) Race(_ context.Context, list []results.Configuration) (points []*results.Point, _ error) {
	for _, c := range list {
		points = append(points, pointAt(c, f.racedUS))
	}
	return points, nil
}

func (f *fake) Evaluate(_ context.Context, proposals []strategy.Proposal, _ strategy.PaddingPlanner) error {
	f.timed = proposals
	return nil
}

func (*fake) KeepOnly(context.Context, []results.Configuration) {}
func (*fake) ReportAndSave() error                              { return nil }

func (f *fake) tune(t *testing.T, tiles string, budget tuning.Budget) *Tuner {
	axis, err := tuning.ParseAxis("tile", tiles)
	require.NoError(t, err)
	blocks, _ := dim.ParseList("32..256:32")
	tuner := New(Space{Blocks: blocks, TunedAxes: []tuning.Axis{axis}, Allows: func(map[string]string, dim.Dim) bool { return true }},
		Options{Budget: budget, Seed: 1, Cores: 4, Spent: func() time.Duration { return f.clock }})
	untuned := results.Configuration{Block: dim.Of(256), Tuned: tuning.ValuesOf(map[string]string{"tile": "1"})}
	tuner.Add(pointAt(untuned, f.screenedUS))
	require.NoError(t, tuner.Run(t.Context(), f, untuned))
	assert.True(t, slices.ContainsFunc(f.timed, func(p strategy.Proposal) bool { return p.Configuration == untuned }), "the untuned kernel is timed again")
	return tuner
}

func bestAt4(block, tile int) float64 { return float64(1000 + block + 5*max(tile-4, 4-tile)) }

func TestALuckyDrawDoesNotWin(t *testing.T) {
	lucky := func(block, tile int) float64 {
		if tile == 2 && block == 32 {
			return 1020
		}
		return bestAt4(block, tile)
	}
	f := &fake{screenedUS: lucky, racedUS: bestAt4}
	assert.Equal(t, "tile=4", f.tune(t, "1..8", tuning.Budget{Configurations: 32}).CurveValues.String())
	for _, p := range f.timed {
		assert.Equal(t, tileOf(p.Configuration) != 4, p.Role == strategy.Rival)
	}
}

func TestAFinalistThatFailsItsRaceIsOut(t *testing.T) {
	f := &fake{screenedUS: bestAt4, racedUS: func(block, tile int) float64 {
		if tile == 4 {
			return 0
		}
		return bestAt4(block, tile)
	}}
	tuner := f.tune(t, "1..8", tuning.Budget{Configurations: 32})
	assert.Equal(t, "tile=2", tuner.CurveValues.String())
	assert.Equal(t, "tile=2", tuner.Best().Tuned.String())
}

func TestABudgetIsKeptAndUsed(t *testing.T) {
	for _, n := range []int{1, 2, 9, 40, 100} {
		f := &fake{screenedUS: bestAt4, racedUS: bestAt4}
		tuner := f.tune(t, "1..100:1", tuning.Budget{Configurations: n})
		assert.LessOrEqual(t, tuner.Tried, n)
		assert.GreaterOrEqual(t, tuner.Tried, n*4/5)
	}
	f := &fake{screenedUS: bestAt4, racedUS: bestAt4}
	f.tune(t, "1..100:1", tuning.Budget{Time: 100 * time.Second})
	assert.InDelta(t, 90, f.clock.Seconds(), 10)
}

func TestABudgetOfTimeLeavesRoomForCounting(t *testing.T) {
	const launch, budget = 19 * time.Millisecond, 100 * time.Second
	slow := func(block, tile int) float64 { return float64(launch.Microseconds()) * bestAt4(block, tile) / 1032 }
	f := &fake{screenedUS: slow, racedUS: slow}
	f.tune(t, "1..100:1", tuning.Budget{Time: budget})
	for _, p := range f.timed {
		if f.clock += launchesPerPoint * launch; p.Role != strategy.Rival {
			f.clock += 17 * launch // what counting moveout takes on an H200
		}
	}
	assert.LessOrEqual(t, f.clock, budget)
}

func TestTheEndIsPlannedWithBothCopiesOfEverySize(t *testing.T) {
	blocks, _ := dim.ParseList("32..1024:32")
	tuner := New(Space{Blocks: blocks, Allows: func(map[string]string, dim.Dim) bool { return true }}, Options{Budget: tuning.Budget{Time: time.Minute}, Cores: 4})
	only := results.Configuration{Block: dim.Of(32)}
	tuner.Add(pointAt(only, bestAt4))
	i, _ := tuner.space.index(only)
	tuner.costs.learn(i, 2*time.Second)
	// Each core assembles eight sizes' copies, which take ptxas about 0.3 and 0.6 s.
	assert.Greater(t, tuner.timeToFinish(only).Seconds(), 8*0.9)
}

func TestEveryCoreCompilesAndNoneHoldsUpTheEnd(t *testing.T) {
	var cores sync.WaitGroup
	cores.Add(4)
	first := make(chan bool, 4)
	f := &fake{screenedUS: bestAt4, racedUS: bestAt4, compile: func(ctx context.Context, _ int) {
		select {
		case first <- true: // the first four meet, and then one of them hangs
			hangs := len(first) == 1
			cores.Done()
			if cores.Wait(); hangs {
				<-ctx.Done()
			}
		default:
		}
	}}
	assert.Greater(t, f.tune(t, "1..100:1", tuning.Budget{Time: 50 * time.Second}).Tried, 30)
}
