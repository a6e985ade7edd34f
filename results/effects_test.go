package results

import (
	"math"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/tuning"
)

func TestEffectsAreMeasuredBetweenConfigurationsThatDifferInNothingElse(t *testing.T) {
	run := &Run{Tuning: &Tuning{Names: []TunedName{
		{Name: "doubles", Values: []string{"0", "1"}}, {Name: "idle", Values: []string{"0", "1", "2"}}, {Name: "crossed", Values: []string{"0", "1"}}, {Name: "pinned", Values: []string{"0"}},
	}}}
	add := func(block int, us float64, values ...int) {
		tuned := map[string]string{}
		for i, v := range values {
			tuned[run.Tuning.Names[i].Name] = strconv.Itoa(v)
		}
		run.Points = append(run.Points, Point{Block: block, Status: OK, Tuned: tuning.ValuesOf(tuned), Samples: Samples{TimeUS: []float64{us}}})
	}
	for i := range 24 {
		block, doubles, crossed := i%2, i/2%2, i/4%2
		add(32<<block, 100*math.Pow(2, float64(doubles))*math.Pow(1.5, float64(block*crossed)), doubles, i/8, crossed, 0)
	}
	add(32, 1e6, 0, 0, 0, 9) // an untuned kernel outside the space

	got := map[string]Effect{}
	for _, e := range Effects(run) {
		got[e.Names[0]+" "+e.Names[len(e.Names)-1]] = e
	}
	require.Len(t, got, 4+6)
	assert.Equal(t, []string{"doubles"}, Effects(run)[0].Names)
	for names, want := range map[string]Effect{
		"doubles doubles": {TimeChangePct: 100, Comparisons: 12}, "idle idle": {Comparisons: 24}, "block block": {TimeChangePct: 100 * (math.Sqrt(1.5) - 1), Comparisons: 12},
		"block crossed": {TimeChangePct: 50, Comparisons: 6}, "block doubles": {Comparisons: 6}, "idle crossed": {Comparisons: 12},
	} {
		assert.InDelta(t, want.TimeChangePct, got[names].TimeChangePct, 1e-6, names)
		assert.Equal(t, want.Comparisons, got[names].Comparisons, names)
	}
}
