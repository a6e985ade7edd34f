package tuner

import (
	"math"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/tune/search"
)

// compileCosts predicts how long a configuration takes to compile, as a product of a factor for each of its values.
// Unrolled tiles can make one take fifty times as long as another.
type compileCosts struct {
	space       search.Space
	logFactors  [][]float64 // their logarithms, by parameter and place
	logBaseTime float64     // likewise
	recent      []compileCost
}

type compileCost struct {
	valueIndices []int
	logTime      float64
}

// newCompileCosts starts from the guess that a larger count means more code.
func newCompileCosts(space search.Space) *compileCosts {
	const guess, growth = 300 * time.Millisecond, 0.3
	c := &compileCosts{space: space, logBaseTime: math.Log(float64(guess))}
	for p, values := range space.Values {
		c.logFactors = append(c.logFactors, make([]float64, len(values)))
		for place, v := range values {
			if least := slices.Min(values); least >= 1 { // and so none is a word
				c.logFactors[p][place] = growth * math.Log(v/least)
			}
		}
	}
	return c
}

func (c *compileCosts) predictLog(places []int) float64 {
	sum := c.logBaseTime
	for p, place := range places {
		sum += c.logFactors[p][place]
	}
	return sum
}

func (c *compileCosts) predict(i search.Index) time.Duration {
	return time.Duration(math.Exp(c.predictLog(c.space.ValueIndices(i))))
}

// learn moves the factors towards the latest costs.
func (c *compileCosts) learn(i search.Index, took time.Duration) {
	const latest, step, instant = 256, 0.3, 10 * time.Millisecond
	cost := compileCost{c.space.ValueIndices(i), math.Log(float64(max(took, instant)))}
	if len(c.recent) == 0 {
		c.logBaseTime += cost.logTime - c.predictLog(cost.valueIndices)
	}
	c.recent = append(c.recent[max(0, len(c.recent)-latest):], cost)
	for _, seen := range c.recent {
		share := step * (seen.logTime - c.predictLog(seen.valueIndices)) / float64(len(seen.valueIndices)+1)
		c.logBaseTime += share
		for p, place := range seen.valueIndices {
			c.logFactors[p][place] += share
		}
	}
}
