package sampler

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/clock"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

// fakeGPU keeps its own time, so these tests never wait.
type fakeGPU struct {
	us      map[int]float64 // at 2000 MHz
	roles   map[int]Role
	noise   float64 // as a share of the time
	tickUS  float64
	mhz     func(g *fakeGPU) float64
	fail    func(blocks []int) error
	random  *rand.Rand
	elapsed time.Duration
	heat    time.Duration // work, less rest
	groups  [][]int
}

func newFake(us map[int]float64) *fakeGPU {
	us[gpu.EmptyLaunch.Block.X] = 2
	return &fakeGPU{
		us: us, random: rand.New(rand.NewPCG(1, 2)),
		mhz: func(*fakeGPU) float64 { return 2000 }, fail: func([]int) error { return nil },
	}
}

func (g *fakeGPU) EstimateLaunchTime(l gpu.Launch) time.Duration {
	return time.Duration(g.us[l.Block.X] * 1e3)
}

func (g *fakeGPU) Time(_ context.Context, launches []gpu.Launch) (clock.Group, error) {
	var blocks []int
	for _, l := range launches {
		blocks = append(blocks, l.Block.X)
	}
	g.groups = append(g.groups, blocks)
	group := clock.Group{SMMHz: []float64{g.mhz(g)}}
	for _, block := range blocks {
		us := g.us[block] * (1 + g.noise*g.random.NormFloat64())
		if mhz := g.mhz(g); mhz > 0 {
			us *= 2000 / mhz
		}
		if g.tickUS > 0 {
			us = g.tickUS * math.Floor(us/g.tickUS+g.random.Float64())
		}
		took := time.Duration((us + 50) * 1e3)
		g.elapsed, g.heat = g.elapsed+took, g.heat+took
		group.TimeUS, group.SMMHz = append(group.TimeUS, us), append(group.SMMHz, g.mhz(g))
	}
	return group, g.fail(blocks)
}

func (g *fakeGPU) sample(t *testing.T, config Config, blocks ...int) ([]*results.Point, Outcome) {
	var points []*results.Point
	var subjects []Entry
	for _, block := range blocks {
		p := &results.Point{Block: block, Status: results.NotRun}
		points, subjects = append(points, p), append(subjects, Entry{gpu.LaunchOf(p), p, g.roles[block]})
	}
	config.Progress = func(share float64) { require.True(t, share >= 0 && share <= 1, share) }
	s := newSampler(g, subjects, config)
	s.now = func() time.Time { return time.Time{}.Add(g.elapsed) }
	s.sleep = func(_ context.Context, d time.Duration) { g.elapsed, g.heat = g.elapsed+d, max(0, g.heat-d) }
	outcome, err := s.run(t.Context())
	require.NoError(t, err)
	return points, outcome
}

func counts(points []*results.Point) (n []int) {
	for _, p := range points {
		n = append(n, len(p.Samples.TimeUS))
	}
	return n
}

func TestRoundsAreShuffledByTheSeed(t *testing.T) {
	orders := func(seed uint64) [][]int {
		g := newFake(map[int]float64{1: 100, 2: 100, 3: 100})
		points, _ := g.sample(t, Config{Repeats: 50, Seed: seed}, 1, 2, 3)
		assert.Equal(t, []int{50, 50, 50}, counts(points))
		assert.Greater(t, len(g.groups), 50, "the warm-up's rounds are not kept")
		return g.groups
	}
	first := orders(1)
	assert.Equal(t, first, orders(1))
	assert.NotEqual(t, first, orders(2))
	leaders := map[int]bool{}
	for _, round := range first {
		assert.ElementsMatch(t, []int{gpu.EmptyLaunch.Block.X, 1, 2, 3}, round)
		leaders[round[0]] = true
	}
	assert.Len(t, leaders, 4)
}

func TestOutliersThatWouldMoveTheMeanGetMoreSamples(t *testing.T) {
	g := newFake(map[int]float64{1: 100, 2: 100})
	g.fail = func([]int) error {
		if g.us[1] = 100; len(g.groups)%6 == 0 {
			g.us[1] = 500
		}
		return nil
	}
	points, _ := g.sample(t, Config{}, 1, 2)
	assert.GreaterOrEqual(t, len(points[0].Samples.TimeUS), samplesForOutliers)
	assert.Less(t, len(points[0].Samples.TimeUS), 2*samplesForOutliers)
}

func TestSamplesGoToSizesThatMayBeTheBest(t *testing.T) {
	g := newFake(map[int]float64{1: 100, 2: 100.5, 3: 150})
	g.noise = 0.006
	points, _ := g.sample(t, Config{}, 1, 2, 3)
	for _, contender := range points[:2] {
		assert.Greater(t, len(contender.Samples.TimeUS), 3*samplesForCI)
		assert.Less(t, stats.Describe(contender.Samples.TimeUS, 0).CI95HalfWidth, 0.13)
	}
	assert.Len(t, points[2].Samples.TimeUS, samplesForCI)
}

func TestTheBudgetEndsSampling(t *testing.T) {
	noisy := newFake(map[int]float64{1: 500, 2: 500})
	noisy.noise = 0.1
	noisy.sample(t, Config{}, 1, 2)
	assert.InDelta(t, warmUpTime+minBudget, noisy.elapsed, float64(5*time.Millisecond))

	slow := newFake(map[int]float64{1: 1e6, 2: 1e6})
	points, _ := slow.sample(t, Config{}, 1, 2)
	assert.Equal(t, []int{minSamples, minSamples}, counts(points))
	for _, group := range slow.groups {
		assert.Len(t, group, 1, "a long launch has a group to itself")
	}
}

func TestGroupsFitTheWorkersEvents(t *testing.T) {
	g := newFake(map[int]float64{})
	var blocks []int
	for block := 1; block <= 200; block++ {
		g.us[block], blocks = 5, append(blocks, block)
	}
	g.sample(t, Config{Repeats: 2}, blocks...)
	assert.Len(t, slices.MaxFunc(g.groups, func(a, b []int) int { return len(a) - len(b) }), clock.MaxGroupSamples)
}

func TestAPowerCapInventsNoSlowSize(t *testing.T) {
	g := newFake(map[int]float64{1: 800, 2: 800, 3: 800})
	g.mhz = func(g *fakeGPU) float64 {
		if g.heat > 750*time.Millisecond {
			return 1550
		}
		return 2000
	}
	points, outcome := g.sample(t, Config{Repeats: 2000}, 1, 2, 3)
	retaken := 0
	for _, p := range points {
		assert.Len(t, p.Samples.TimeUS, 2000)
		assert.Equal(t, 800.0, slices.Max(p.Samples.TimeUS))
		retaken += len(p.DiscardedLowClockSamples.TimeUS)
	}
	assert.Positive(t, retaken)
	assert.Less(t, retaken, 100, "pacing keeps the GPU under the cap")
	assert.Positive(t, outcome.Timing.RestedSeconds)
}

func TestSamplesFromBeforeTheClockRoseAreRetaken(t *testing.T) {
	g := newFake(map[int]float64{1: 100})
	g.mhz = func(g *fakeGPU) float64 { return min(2000, 1000+g.elapsed.Seconds()*50_000) }
	points, outcome := g.sample(t, Config{Repeats: 300}, 1)
	assert.Equal(t, 2000.0, *outcome.Timing.SteadySMMHz)
	assert.NotEmpty(t, points[0].DiscardedLowClockSamples.TimeUS)
	assert.Less(t, slices.Max(points[0].Samples.TimeUS), 101.5)
	assert.Less(t, slices.Max(outcome.Timing.EmptyKernel.TimeUS), 2.03)
}

func TestRetakingIsBounded(t *testing.T) {
	readings := 0
	for name, lowNow := range map[string]func() bool{
		"always low": func() bool { return true },
		// Each group ends on a good reading, so no rest is ever taken.
		"low but for the last reading": func() bool { readings++; return readings%5 != 0 },
	} {
		g := newFake(map[int]float64{1: 100})
		g.mhz = func(g *fakeGPU) float64 {
			if len(g.groups) > 20 && lowNow() {
				return 1500
			}
			return 2000
		}
		points, outcome := g.sample(t, Config{Repeats: 20}, 1)
		assert.Equal(t, []int{20}, counts(points), name)
		assert.Equal(t, 1500.0, points[0].Samples.SMMHz[19], name)
		assert.LessOrEqual(t, len(points[0].DiscardedLowClockSamples.TimeUS), maxRetakeRounds+1, name)
		assert.Less(t, outcome.Timing.RestedSeconds, 2.0, name)
	}
}

func TestAnUnreadableClockIsNotRecordedAsZero(t *testing.T) {
	g := newFake(map[int]float64{1: 100})
	g.mhz = func(*fakeGPU) float64 { return 0 }
	points, outcome := g.sample(t, Config{Repeats: 5}, 1)
	assert.Equal(t, []int{5}, counts(points))
	assert.Nil(t, points[0].Samples.SMMHz)
	assert.Nil(t, outcome.Timing.SteadySMMHz)
}

func TestAFailureThatNoSizeRepeatsIsStillReported(t *testing.T) {
	g := newFake(map[int]float64{1: 100, 2: 100})
	g.fail = func([]int) error {
		if len(g.groups) == 3 {
			return &worker.Failure{Status: results.Fault, Message: "once"}
		}
		return nil
	}
	points, outcome := g.sample(t, Config{Repeats: 5}, 1, 2)
	assert.Equal(t, []int{5, 5}, counts(points))
	assert.Equal(t, "once", outcome.UnattributedFailure)
}

func TestAFailureOfTheEmptyKernelIsReported(t *testing.T) {
	g := newFake(map[int]float64{1: 100, 2: 2})
	g.fail = func(blocks []int) error {
		if slices.Contains(blocks, 2) {
			return &worker.Failure{Status: results.Fault, Message: "always"}
		}
		return nil
	}
	size, empty := &results.Point{Block: 1}, &results.Point{Block: 2}
	subjects := []Entry{{gpu.LaunchOf(size), size, MayBeFastest}, {gpu.LaunchOf(empty).WithEmptyKernel(), empty, Experiment}}
	outcome, err := Run(t.Context(), g, subjects, Config{Repeats: 2, Progress: func(float64) {}})
	require.NoError(t, err)
	assert.Equal(t, "always", outcome.UnattributedFailure)
}

func TestAFasterReferenceDoesNotStarveTheContenders(t *testing.T) {
	g := newFake(map[int]float64{1: 100, 2: 100.2, 3: 80})
	g.noise = 0.008
	g.roles = map[int]Role{3: CannotWin}
	points, _ := g.sample(t, Config{}, 1, 2, 3)
	assert.Greater(t, len(points[0].Samples.TimeUS), 5*samplesForCI)
}

func TestAFailureDoesNotSpendTheOthersBudget(t *testing.T) {
	g := newFake(map[int]float64{1: 100, 2: 100})
	g.noise = 0.01
	restarting := false
	g.fail = func(blocks []int) error {
		failing := slices.Contains(blocks, 2) && len(g.groups) > 40
		if failing || restarting {
			g.elapsed += time.Second
		}
		if restarting = failing; failing {
			return &worker.Failure{Status: results.Fault}
		}
		return nil
	}
	points, _ := g.sample(t, Config{}, 1, 2)
	assert.Equal(t, results.Fault, points[1].Status)
	assert.Greater(t, len(points[0].Samples.TimeUS), 5*samplesForCI)
}

func TestOneFailedReadingHidesNoLowClock(t *testing.T) {
	assert.Equal(t, []float64{1500, 1500, 1500}, []float64{lowerMHz(0, 1500), lowerMHz(1500, 0), lowerMHz(2000, 1500)})
}

func TestExperimentsTakeFewSamplesBesideTheSizes(t *testing.T) {
	for repeats, want := range map[int][]int{0: {samplesForCI, 2, 1}, 1: {1, 1, 1}, 40: {40, 2, 1}} {
		g := newFake(map[int]float64{1: 100, 2: 50, 3: 1e6})
		g.roles = map[int]Role{2: Experiment, 3: Experiment}
		points, _ := g.sample(t, Config{Repeats: repeats}, 1, 2, 3)
		assert.Equal(t, want, counts(points), "a slow experiment spends none of the budget")
		assert.Equal(t, points[0].Samples.Round[:want[1]], points[1].Samples.Round)
	}
}

func TestAnExperimentStopsEarlyOnlyIfItIsSteady(t *testing.T) {
	for name, c := range map[string]struct {
		noise, tickUS float64
		want          int
	}{"steady": {0.0005, 0, 2}, "noisy": {0.1, 0, minSamples}, "equal only because the tick is coarse": {0, 1, minSamples}} {
		g := newFake(map[int]float64{1: 100, 2: 50})
		g.roles, g.noise, g.tickUS = map[int]Role{2: Experiment}, c.noise, c.tickUS
		points, _ := g.sample(t, Config{Repeats: 40, TickUS: c.tickUS}, 1, 2)
		assert.Equal(t, []int{40, c.want}, counts(points), name)
	}
}

func TestAClockThatTheSweepBeforeLeftLowIsWaitedFor(t *testing.T) {
	for _, c := range []struct {
		earlierMHz        float64
		lowGroups, groups int
		steadyMHz         float64
	}{{2000, 2, 3, 2000}, {2000, 99, 1 + maxRestsBetweenSweeps, 1500}, {0, 2, 1, 1500}, {2000, 0, 1, 2000}} {
		g := newFake(map[int]float64{})
		g.mhz = func(g *fakeGPU) float64 {
			return map[bool]float64{true: 1500, false: 2000}[len(g.groups) <= c.lowGroups]
		}
		group, err := ReadRestedClock(t.Context(), g, c.earlierMHz)
		require.NoError(t, err)
		assert.Len(t, g.groups, c.groups)
		assert.Equal(t, c.steadyMHz, group.SMMHz[0])
	}
}
