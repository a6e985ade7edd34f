package explain

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

func TestTheLowestOccupancyIsAnAnchorOnlyWhereItIsClearlyLower(t *testing.T) {
	// 832 fills 81% of the SM, and the largest size of each pair 84% or 88%.
	for largest, want := range map[int]bool{864: false, 896: true} {
		run := recording(t, "moveout")
		run.Points = slices.DeleteFunc(run.Points, func(p results.Point) bool {
			return !slices.Contains([]int{run.PaddedPoints[0].Block, 832, largest}, p.Block)
		})
		x := Run(run)
		require.True(t, rowAt(x, largest).GivenToModel)
		assert.Equal(t, want, rowAt(x, 832).GivenToModel, "beside %d", largest)
	}
}

func TestWithNoReadingOfTheClockPredictionsMoveByUnderATenth(t *testing.T) {
	for _, name := range recordings(t) {
		before, run := Run(recording(t, name)), recording(t, name)
		run.Timing.SteadySMMHz = nil
		for i, row := range Run(run).Rows {
			if row.PredictedUS != nil {
				assert.InEpsilon(t, *before.Rows[i].PredictedUS, *row.PredictedUS, 0.1, "%s at %s", name, row.Point.BlockLabel())
			}
		}
	}
}

func TestMeasurementsOfZeroGiveFiniteAnswers(t *testing.T) {
	for name, change := range map[string]func(*results.Run, *results.Point){
		"no time above the floor": func(run *results.Run, p *results.Point) { p.Samples = run.Timing.EmptyKernel },
		"always at a barrier":     func(_ *results.Run, p *results.Point) { p.Activity.BarrierWaitPct = 100 },
		"no warp seen running": func(_ *results.Run, p *results.Point) {
			p.Activity.AchievedOccupancyPct, p.Activity.SteadyOccupancyPct = 0, new(0.0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			run := recording(t, "saxpy-32-sizes")
			for _, p := range allPoints(run) {
				change(run, p)
			}
			x := Run(run)
			checkParts(t, run, x)
			assert.NotRegexp(t, `NaN|Inf\b`, prose(x))
		})
	}
}
