package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDescribeMatchesTheTextbookInterval(t *testing.T) {
	s := Describe([]float64{100, 102, 98, 101, 99}, 0)
	assert.InDelta(t, 100, s.Mean, 1e-9)
	assert.InDelta(t, 100, s.Median, 1e-9)
	assert.InDelta(t, 2.7764*math.Sqrt(2.5/5), s.CI95HalfWidth, 1e-3)
	assert.Zero(t, s.OutlierCount)
}

func TestOneSampleHasNoInterval(t *testing.T) {
	assert.False(t, Describe([]float64{5}, 0).HasInterval())
	assert.Zero(t, Describe(nil, 0).SampleCount)
}

func TestOutliersAreCountedAndLeftOutOfTheMean(t *testing.T) {
	s := Describe([]float64{100, 101, 99, 100, 900, 100}, 0)
	assert.Equal(t, 6, s.SampleCount)
	assert.Equal(t, 1, s.OutlierCount)
	assert.InDelta(t, 100, s.Mean, 1e-9)

	assert.Zero(t, Describe([]float64{5, 5, 5, 5, 5.032}, 0).OutlierCount, "one timer tick is no outlier")
	assert.Zero(t, Describe([]float64{5, 5, 50}, 0).OutlierCount, "three samples cannot tell")
}

func TestIntervalCoversTheTrueMeanOfCorrelatedRounds(t *testing.T) {
	for _, correlation := range []float64{0, 0.8} {
		random := rand.New(rand.NewPCG(1, 2))
		covered := 0
		for range 1000 {
			samples, noise := make([]float64, 600), 0.0
			for i := range samples {
				noise = correlation*noise + random.NormFloat64()
				samples[i] = 500 + noise
			}
			if s := Describe(samples, 0); math.Abs(s.Mean-500) <= s.CI95HalfWidth {
				covered++
			}
		}
		// Treating the correlated samples as independent would cover about half.
		assert.InDelta(t, 945, covered, 30, "correlation %v", correlation)
	}
}

func TestTied(t *testing.T) {
	fastest := Describe([]float64{100, 100.1, 99.9, 100}, 0)
	margin := TieMargin(fastest.Mean, ResolutionFromFloor(3, false))
	assert.True(t, Tied(Describe([]float64{100.8, 100.8, 100.8}, 0), fastest, margin), "too small to matter")
	assert.True(t, Tied(Describe([]float64{98, 108, 100, 106}, 0), fastest, margin), "not significant")
	assert.False(t, Tied(Describe([]float64{103, 103.1, 102.9}, 0), fastest, margin))
	assert.False(t, Tied(Describe([]float64{103}, 0), fastest, margin))
	assert.InDelta(t, 0.3, TieMargin(5, ResolutionFromFloor(3, false)), 1e-9, "the floor rules short kernels")
}

func TestASecondModeIsNotAnOutlier(t *testing.T) {
	s := Describe([]float64{100, 200, 100, 100, 200, 100, 200, 100, 200, 100}, 0)
	assert.Equal(t, 140.0, s.Mean)
	assert.Zero(t, s.OutlierCount)
}

func TestACoarseTickIsNoOutlierAndNoCertainty(t *testing.T) {
	const tick = 1.024
	equal := slices.Repeat([]float64{10 * tick}, 10)
	assert.Zero(t, Describe(append(equal, 11*tick), tick).OutlierCount)
	assert.Equal(t, 1, Describe(append(equal, 12*tick), tick).OutlierCount)
	assert.Greater(t, Describe(equal, tick).CI95HalfWidth, tick/4)
	mostlyHigher := append(slices.Repeat([]float64{11 * tick}, 8), equal[:2]...)
	assert.True(t, Tied(Describe(mostlyHigher, tick), Describe(equal, tick), 0.2))
	assert.False(t, Tied(Describe(slices.Repeat(mostlyHigher, 10), tick), Describe(slices.Repeat(equal, 10), tick), 0.2), "more samples see through it")
}
