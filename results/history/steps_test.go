package history

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLevels(t *testing.T) {
	between := func(from, to int, factor float64) func(int) float64 {
		return func(i int) float64 {
			if i >= from && i < to {
				return factor
			}
			return 1
		}
	}
	for name, c := range map[string]struct {
		n     int
		noise float64
		shape func(int) float64
		want  []int
	}{
		"one night":         {1, 0.003, between(0, 0, 1), []int{0, 1}},
		"flat":              {1000, 0.003, between(0, 0, 1), []int{0, 1000}},
		"noisy":             {1000, 0.03, between(0, 0, 1), []int{0, 1000}},
		"a step":            {1000, 0.003, between(400, 1000, 1.05), []int{0, 400, 1000}},
		"a small step":      {1000, 0.003, between(400, 1000, 1.02), []int{0, 1000}},
		"there and back":    {1000, 0.003, between(500, 503, 0.9), []int{0, 500, 503, 1000}},
		"a spike":           {100, 0.003, between(50, 51, 3), []int{0, 100}},
		"the last night":    {100, 0.003, between(99, 100, 3), []int{0, 100}},
		"the last two":      {100, 0.003, between(98, 100, 1.1), []int{0, 98, 100}},
		"a step in a week":  {7, 0.003, between(4, 7, 1.1), []int{0, 4, 7}},
		"no noise, a step":  {6, 0, between(3, 6, 1.1), []int{0, 3, 6}},
		"two cards in turn": {200, 0.003, func(i int) float64 { return 1 + 0.02*float64(i/3%2) }, []int{0, 200}},
	} {
		t.Run(name, func(t *testing.T) {
			random, values := rand.New(rand.NewPCG(1, 2)), make([]float64, c.n)
			for i := range values {
				values[i] = 100 * c.shape(i) * (1 + c.noise*random.NormFloat64())
			}
			assert.Equal(t, c.want, findLevelBounds(values, 0.03))
		})
	}
}

func TestACreepIsAFewSteps(t *testing.T) {
	values := make([]float64, 300)
	for i := range values {
		values[i] = 100 + 0.05*float64(i)
	}
	assert.InDelta(t, 3, len(findLevelBounds(values, 0.03))-2, 1)
}
