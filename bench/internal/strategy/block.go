package strategy

import (
	"context"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

func init() {
	Register(Axis{Name: results.VaryBlock, Sweep: sweepBlocks, CountsWorkAtEveryPoint: true})
}

// A size may be the one that is padded if it keeps this share of the most threads resident that any size does,
// and its empty kernel takes less than this share of its time.
const minResidentShare, maxDispatchShare = 0.9, 0.8

func sweepBlocks(ctx context.Context, e Engine, c AxisOptions) error {
	proposals := propose(MayBeFastest, c.Configurations()...)
	if suggested, ok := e.SuggestedBlock(); ok {
		proposals = append(proposals, Proposal{suggested, DriverSuggestion})
	}
	return e.Evaluate(ctx, proposals, paddingExperiments(ctx, e, c.Configurations()))
}

// SweepWithRivals is a sweep over block sizes that is timed in turns with some rivals, which it does not explain.
func SweepWithRivals(ctx context.Context, e Engine, sizes, rivals []results.Configuration) error {
	return e.Evaluate(ctx, append(propose(MayBeFastest, sizes...), propose(Rival, rivals...)...), paddingExperiments(ctx, e, sizes))
}

func paddingExperiments(ctx context.Context, e Engine, sizes []results.Configuration) PaddingPlanner {
	return ifSeveralPass(func(passed []*results.Point) ([]PaddingSeries, error) {
		all, err := e.Describe(ctx, sizes...)
		if err != nil {
			return nil, err
		}
		base, err := sizeToPad(ctx, e, passed, threadsVary(all))
		if err != nil {
			return nil, err
		}
		ends, err := padExtremeSizesToHalfOccupancy(ctx, e, base, passed)
		return append(occupancyCurvePadding(base), ends...), err
	})
}

func threadsVary(points []*results.Point) bool {
	launched := lists.Filter(points, func(p *results.Point) bool { return p.WorkingThreads != 0 })
	return slices.ContainsFunc(launched, func(p *results.Point) bool { return p.WorkingThreads != launched[0].WorkingThreads })
}

// sizeToPad prefers a size near 256 with whole warps for every scheduler. It passes over one that is bound by dispatch,
// whose time would not move with its occupancy.
func sizeToPad(ctx context.Context, e Engine, points []*results.Point, threadsVary bool) (*results.Point, error) {
	resident := func(p *results.Point) float64 {
		blocks := float64(p.Occupancy.BlocksPerSM)
		if threadsVary { // a spec's own grid may leave an SM room
			blocks = min(blocks, math.Ceil(float64(p.Grid)/float64(e.Device().SMs)))
		}
		return float64(p.Block) * blocks
	}
	most := slices.Max(lists.Map(points, resident))
	points = lists.Filter(points, func(p *results.Point) bool { return resident(p) >= minResidentShare*most })
	awkwardness := func(p *results.Point) float64 {
		distance := math.Abs(math.Log2(float64(p.Block) / 256))
		if p.Block%(occupancy.WarpSize*e.Device().Limits.SchedulersPerSM()) != 0 {
			distance += 0.75
		}
		if p.Shape != nil { // a row of one or two warps suits most memory layouts
			distance += math.Abs(math.Log2(float64(p.BlockDim().X)/48)) / 4
		}
		return distance
	}
	slices.SortStableFunc(points, lists.By(awkwardness))

	passedOver := 0
	for _, p := range points {
		if 2*p.Block < 3*passedOver {
			continue
		}
		p = fasterShapeOfSameSize(e, p, points)
		dispatch, err := e.DispatchUS(ctx, p)
		if err != nil {
			return nil, err
		}
		if dispatch < maxDispatchShare*e.LastTimeUS(p) {
			return p, nil
		}
		passedOver = p.Block
	}
	return points[0], nil
}

// fasterShapeOfSameSize swaps a shape for a much faster one of its size. A bad shape saturates the memory at any occupancy, and would hide the curve.
func fasterShapeOfSameSize(e Engine, p *results.Point, points []*results.Point) *results.Point {
	const muchFaster = 0.8 // than a single launch's noise could make it
	for _, other := range points {
		if other.Block == p.Block && e.LastTimeUS(other) < muchFaster*e.LastTimeUS(p) {
			p = other
		}
	}
	return p
}
