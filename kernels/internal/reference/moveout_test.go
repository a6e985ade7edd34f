package reference

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

func TestShiftsStayInsideTheRow(t *testing.T) {
	assert.EqualValues(t, 414, moveoutSamples(0, 5000, 63, 64), "slowest velocity, furthest receiver")
	rapid.Check(t, func(t *rapid.T) {
		jobs, fold := rapid.Int64Range(1, 2000000).Draw(t, "jobs"), rapid.Int64Range(1, 1024).Draw(t, "fold")
		j, k := rapid.Int64Range(0, jobs-1).Draw(t, "j"), rapid.Int64Range(0, fold-1).Draw(t, "k")
		got := moveoutSamples(j, jobs, k, fold)
		assert.True(t, got >= 0 && got <= 414, got)
		assert.LessOrEqual(t, got, moveoutSamples(j, jobs, fold-1, fold), "grows with distance")
		assert.LessOrEqual(t, got, moveoutSamples(0, jobs, k, fold), "shrinks with velocity")
	})
}
