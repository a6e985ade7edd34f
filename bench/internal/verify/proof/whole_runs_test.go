package proof

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/results"
)

// raced gives the verdicts of many races between runs with normal noise.
func raced(gain, noise float64) map[results.Verdict]float64 {
	const races = 4000
	random, shares := rand.New(rand.NewPCG(1, 2)), map[results.Verdict]float64{}
	for range races {
		var before, after []float64
		verdict := results.NotTried
		for verdict == results.NotTried {
			before, after = append(before, 1e5*(1+noise*random.NormFloat64())), append(after, 1e5*(1-gain+noise*random.NormFloat64()))
			if len(after) >= leastRuns {
				verdict = verdictOnGain(gainOf(before, after, mean(before)), 10, mean(before))
			}
		}
		shares[verdict] += 1.0 / races
	}
	return shares
}

func TestNoiseIsSeldomAGain(t *testing.T) {
	for _, noise := range []float64{0, 0.002, 0.01, 0.03, 0.1} {
		assert.Less(t, raced(0, noise)[results.Proved], 0.008, "noise of %v", noise)
	}
}

func TestAClearDifferenceIsFound(t *testing.T) {
	assert.Greater(t, raced(0.02, 0.002)[results.Proved], 0.99)
	assert.Greater(t, raced(0.2, 0.03)[results.Proved], 0.99)
	assert.Greater(t, raced(-0.2, 0.01)[results.Slower], 0.99)
	assert.Zero(t, raced(0.007, 0)[results.Proved], "it is under 1%")
}

func TestAGainIsAShareOfTheUnchangedProgram(t *testing.T) {
	g := gainOf([]float64{500, 500}, []float64{400, 400}, 1000)
	assert.InDelta(t, 10, g.Pct, 1e-9)
	assert.Less(t, g.LowPct, 9.0, "runs that agree by chance still have an interval")
}

func TestRunsStopWhereNoiseWouldHideTheGainInAnyCase(t *testing.T) {
	g := gainOf([]float64{800, 1200}, []float64{800, 1140}, 1000)
	assert.Equal(t, results.NoDifference, verdictOnGain(g, 3, 1000))
	assert.Equal(t, results.NotTried, verdictOnGain(g, 30, 1000))
	afterOtherEdits := gainOf([]float64{193, 207}, []float64{173, 187}, 1000)
	assert.Equal(t, results.NotTried, verdictOnGain(afterOtherEdits, 2, 1000))
}
