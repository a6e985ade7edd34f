package strategy

import (
	"context"
	"slices"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// occupancyLevels is how many points a sweep takes on the kernel's curve of time against occupancy.
const occupancyLevels = 8

// occupancyCurvePadding pads a point to levels that are spread from its own occupancy down.
func occupancyCurvePadding(base *results.Point) []PaddingSeries {
	var levels []int
	for step := occupancyLevels; step > 0; step-- {
		levels = append(levels, max(1, (base.Occupancy.BlocksPerSM*step+occupancyLevels/2)/occupancyLevels))
	}
	return []PaddingSeries{{Base: base, BlocksPerSM: slices.Compact(levels)}}
}

// padExtremeSizesToHalfOccupancy pads the largest size and the smallest to half their resident blocks. With less to contend with,
// their times show how long such blocks take by themselves, which the base's padding cannot.
func padExtremeSizesToHalfOccupancy(ctx context.Context, e Engine, base *results.Point, points []*results.Point) ([]PaddingSeries, error) {
	baseDispatchUS, err := e.DispatchUS(ctx, base)
	if err != nil {
		return nil, err
	}
	resident := func(p *results.Point) int {
		sms := int64(e.Device().SMs)
		return int(min(int64(p.Occupancy.BlocksPerSM), (p.Grid+sms-1)/sms))
	}
	points = slices.DeleteFunc(slices.Clone(points), func(p *results.Point) bool {
		dispatchUS := baseDispatchUS * float64(p.Grid) / float64(base.Grid)
		return resident(p) < 2 || p.Block <= occupancy.WarpSize || dispatchUS > maxDispatchShare*e.LastTimeUS(p)
	})
	if len(points) == 0 {
		return nil, nil
	}
	slices.SortStableFunc(points, lists.By(func(p *results.Point) float64 { return dim.ShapeDistance(p.BlockDim(), base.BlockDim()) }))
	byBlock := func(a, b *results.Point) int { return a.Block - b.Block }
	var ends []PaddingSeries
	for _, p := range []*results.Point{slices.MaxFunc(points, byBlock), slices.MinFunc(points, byBlock)} {
		if p.Block >= 2*base.Block || 2*p.Block <= base.Block {
			ends = append(ends, PaddingSeries{Base: p, BlocksPerSM: []int{p.Occupancy.BlocksPerSM, resident(p) / 2}})
		}
	}
	return slices.CompactFunc(ends, func(a, b PaddingSeries) bool { return a.Base == b.Base }), nil
}

// ifSeveralPass leaves out experiments where fewer than two points are right, since there is no loss then.
func ifSeveralPass(experiments PaddingPlanner) PaddingPlanner {
	return func(passed []*results.Point) ([]PaddingSeries, error) {
		if len(passed) < 2 {
			return nil, nil
		}
		return experiments(passed)
	}
}
