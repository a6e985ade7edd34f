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
	space   search.Space
	factors [][]float64 // their logarithms, by parameter and place
	usual   float64     // likewise
	seen    []compileCost
}

type compileCost struct {
	places []int
	log    float64
}

// newCompileCosts starts from the guess that a larger count means more code.
func newCompileCosts(space search.Space) *compileCosts {
	const guess, growth = 300 * time.Millisecond, 0.3
	c := &compileCosts{space: space, usual: math.Log(float64(guess))}
	for p, values := range space.Values {
		c.factors = append(c.factors, make([]float64, len(values)))
		for place, v := range values {
			if least := slices.Min(values); least >= 1 { // and so none is a word
				c.factors[p][place] = growth * math.Log(v/least)
			}
		}
	}
	return c
}

func (c *compileCosts) logOf(places []int) float64 {
	sum := c.usual
	for p, place := range places {
		sum += c.factors[p][place]
	}
	return sum
}

func (c *compileCosts) of(i search.Index) time.Duration {
	return time.Duration(math.Exp(c.logOf(c.space.Places(i))))
}

// note moves the factors towards the latest costs.
func (c *compileCosts) note(i search.Index, took time.Duration) {
	const latest, step, instant = 256, 0.3, 10 * time.Millisecond
	cost := compileCost{c.space.Places(i), math.Log(float64(max(took, instant)))}
	if len(c.seen) == 0 {
		c.usual += cost.log - c.logOf(cost.places)
	}
	c.seen = append(c.seen[max(0, len(c.seen)-latest):], cost)
	for _, seen := range c.seen {
		share := step * (seen.log - c.logOf(seen.places)) / float64(len(seen.places)+1)
		c.usual += share
		for p, place := range seen.places {
			c.factors[p][place] += share
		}
	}
}
