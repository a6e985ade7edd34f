package results

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func timed(block int, us ...float64) Point {
	return Point{Block: block, Status: OK, Samples: Samples{TimeUS: us}}
}

func TestRecommendation(t *testing.T) {
	for name, c := range map[string]struct {
		points []Point
		best   int
		tied   []int
	}{
		"a clear winner":              {[]Point{timed(256, 110, 110), timed(96, 100, 100)}, 96, []int{96}},
		"a power of two that is near": {[]Point{timed(192, 100, 100), timed(512, 100.4, 100.4)}, 512, []int{192, 512}},
		"but not one barely tied":     {[]Point{timed(192, 100, 100), timed(256, 100.9, 100.9)}, 192, []int{192, 256}},
		"the smaller of two alike":    {[]Point{timed(512, 100, 100), timed(128, 100, 100)}, 128, []int{128, 512}},
		"too noisy to separate":       {[]Point{timed(96, 90, 110, 100), timed(256, 95, 115, 105)}, 96, []int{96, 256}},
		"a wrong size":                {[]Point{{Block: 256, Status: Wrong, Samples: Samples{TimeUS: []float64{1}}}, timed(96, 100)}, 96, []int{96}},
	} {
		summary := (&Run{Points: c.points}).Summarize()
		assert.Equal(t, c.best, summary.Best().Block, name)
		assert.Equal(t, c.tied, summary.TiedBlocks, name)
	}
	assert.Nil(t, (&Run{Points: []Point{{Block: 32, Status: Skipped}}}).Summarize().Best())
}

func TestNoiseDoesNotMoveTheRecommendation(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var run Run
		for block := 96; block <= 320; block += 32 {
			us := make([]float64, 20)
			for i := range us {
				us[i] = 100 + 0.3*random.NormFloat64()
			}
			run.Points = append(run.Points, timed(block, us...))
		}
		require.Equal(t, 256, *run.Summarize().BestBlock)
	}
}

func TestRatesComeFromTheMeanWithoutOutliers(t *testing.T) {
	run := Run{
		Device: Device{PeakGBPerS: new(4000.0)}, Kernel: Kernel{MinDRAMBytes: 2e8, FLOPs: 5e7},
		Points: []Point{timed(32, 99, 100, 101, 100, 100, 900)},
	}
	s := run.Summarize().Rows[0].Measured
	assert.Equal(t, []int{6, 1}, []int{s.Samples, s.Outliers})
	assert.Equal(t, []float64{100, 2000, 500, 50}, []float64{s.MeanUS, *s.GBPerS, *s.GFLOPPerS, *s.PeakBandwidthPct})
}

func TestFailed(t *testing.T) {
	ok, skipped := timed(32, 1), Point{Status: Skipped}
	assert.False(t, (&Run{Points: []Point{ok, skipped}}).Failed())
	assert.True(t, (&Run{Points: []Point{skipped}}).Failed())
	assert.True(t, (&Run{Points: []Point{ok, {Status: Timeout}}}).Failed())
	assert.True(t, (&Run{Points: []Point{ok}, Warnings: []Warning{{Code: WarnUnattributedFailure}}}).Failed())
}
