package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/stats"
)

func anyAtAll(Index) bool { return true }

func counting(n int) (values []float64) {
	for v := range n {
		values = append(values, float64(v+1))
	}
	return values
}

// madeUp has a smooth part, a rough one for each value, pairs that interact, words, a constraint and a region that fails.
func madeUp(seed uint64) (Space, func([]int) float64) {
	random := rand.New(rand.NewPCG(seed, 7))
	space := Space{Values: [][]float64{counting(12), counting(8), counting(6), counting(4), {math.NaN(), math.NaN(), math.NaN()}, {0, 1}}}
	space.Allowed = func(p []int) bool { return (p[0]+1)*(p[1]+1) <= 64 }
	var own, crossed [6][12]float64
	for p, values := range space.Values {
		centre := random.Float64()
		for v := range values {
			own[p][v], crossed[p][v] = math.Pow(float64(v)/float64(len(values))-centre, 2)+0.1*random.Float64(), random.Float64()-0.5
		}
	}
	return space, func(places []int) float64 {
		if places[2] == 5 && places[3] > 1 {
			return math.Inf(1)
		}
		log := 0.0
		for p, v := range places {
			log += own[p][v] + 0.5*crossed[p][v]*crossed[(p+2)%6][places[(p+2)%6]]
		}
		return math.Exp(log)
	}
}

func explore(s *Searcher, n int, time func([]int) float64) (order []Index, best float64) {
	best = math.Inf(1)
	for len(order) < n {
		i, ok := s.Next(anyAtAll)
		if !ok {
			break
		}
		s.RecordTime(i, time(s.ValueIndices(i)))
		order, best = append(order, i), min(best, time(s.ValueIndices(i)))
	}
	return order, best
}

func TestTheSearchBeatsChanceOnMadeUpSpaces(t *testing.T) {
	var searched, drawn []float64
	for seed := range uint64(12) {
		space, time := madeUp(seed)
		var times []float64
		for _, i := range New(space, seed).UntriedCombinations(math.MaxInt) {
			times = append(times, time(space.ValueIndices(i)))
		}
		_, best := explore(New(space, seed), 80, time)
		searched, drawn = append(searched, slices.Min(times)/best), append(drawn, slices.Min(times)/slices.Min(times[:80]))
	}
	assert.Greater(t, stats.Median(searched), 0.98)
	assert.Less(t, stats.Median(drawn), 0.9)
}

func TestEachAllowedCombinationComesOnceAndBySeed(t *testing.T) {
	space := Space{Values: [][]float64{counting(20), counting(20)}, Allowed: func(p []int) bool { return p[0] != p[1] }}
	for name, time := range map[string]func([]int) float64{
		"a slope": func(p []int) float64 { return float64(1 + p[0] + p[1]) }, "all alike": func([]int) float64 { return 1 }, "all fail": func([]int) float64 { return math.Inf(1) },
	} {
		s := New(space, 1)
		order, _ := explore(s, 1000, time)
		assert.EqualValues(t, 380, s.AllowedCount)
		assert.Len(t, slices.Compact(slices.Sorted(slices.Values(order))), 380, name)
		assert.Len(t, order, 380, name)
		again, _ := explore(New(space, 1), 30, time)
		other, _ := explore(New(space, 2), 30, time)
		assert.Equal(t, order[:30], again)
		assert.NotEqual(t, again, other)
	}
}

func TestAHugeSpaceIsNotListed(t *testing.T) {
	var asked atomic.Int64
	s := New(Space{Values: slices.Repeat([][]float64{counting(10)}, 12), Allowed: func(p []int) bool { asked.Add(1); return p[0] < p[1] }}, 1)
	assert.False(t, s.CountIsExact)
	assert.InEpsilon(t, 0.45e12, s.AllowedCount, 0.02)
	time := func(places []int) (sum float64) {
		for p, place := range places {
			sum += math.Pow(float64(place-p%10), 2)
		}
		return 10 + sum
	}
	drawn := math.Inf(1)
	for _, i := range s.UntriedCombinations(150) {
		drawn = min(drawn, time(s.ValueIndices(i)))
	}
	order, best := explore(s, 150, time)
	require.Len(t, order, 150)
	assert.Less(t, best, drawn/2)
	assert.Less(t, asked.Load(), int64(300_000))
}

// BenchmarkALongSearch is the search's own time for an evaluation, once the model takes in as many times as it can.
func BenchmarkALongSearch(b *testing.B) {
	s := New(Space{Values: slices.Repeat([][]float64{counting(8)}, 12), Allowed: func([]int) bool { return true }}, 1)
	time := func(places []int) float64 {
		return 1 + float64(places[0]*places[1]+places[2]) + float64(s.Index(places)%97)/97
	}
	explore(s, 1000, time)
	for b.Loop() {
		explore(s, 1, time)
	}
}
