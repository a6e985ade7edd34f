package strategy

import (
	"context"
	"slices"

	"github.com/blocksweep/blocksweep/results"
)

// curveLevels is how many points a sweep takes on the kernel's curve of time against occupancy.
const curveLevels = 8

// occupancyCurve pads a point to levels that are spread from its own occupancy down.
func occupancyCurve(base *results.Point) []Padding {
	var levels []int
	for step := curveLevels; step > 0; step-- {
		levels = append(levels, max(1, (base.Occupancy.BlocksPerSM*step+curveLevels/2)/curveLevels))
	}
	return []Padding{{Base: base, BlocksPerSM: slices.Compact(levels)}}
}

// ifSeveralPass leaves out experiments where fewer than two points are right, since there is no loss then.
func ifSeveralPass(experiments Experiments) Experiments {
	return func(ctx context.Context, e Engine, passed []*results.Point) ([]Padding, error) {
		if len(passed) < 2 {
			return nil, nil
		}
		return experiments(ctx, e, passed)
	}
}
