package bench

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// curveLevels is how many points a sweep takes on the kernel's curve of time against occupancy.
	curveLevels = 8
	// A size may be the one that is padded if it keeps this share of the most threads resident that any size does,
	// and its empty kernel takes less than this share of its time.
	nearlyFull, mostDispatch = 0.9, 0.8
)

// planPadding lays out the occupancy experiment, once the checks have shown which points are right.
func (m *measurement) planPadding(ctx context.Context) error {
	run, points := m.run, withStatus(results.NotRun, m.run.Points)
	if m.plan.Vary == results.VaryOccupancy && len(points) == 1 {
		series, err := m.pad(ctx, points[0], everyLevel(*points[0]))
		run.Points = append(run.Points, series...)
		return err
	}
	if len(points) < 2 {
		return nil // there is no loss to explain
	}
	add := func(base *results.Point, levels []int) error {
		series, err := m.pad(ctx, base, levels)
		run.Padded = append(run.Padded, series...)
		return err
	}
	switch m.plan.Vary {
	case results.VaryBlock:
		base, err := m.sizeToPad(ctx, points)
		if err != nil {
			return err
		}
		return add(base, spreadLevels(*base))
	case results.VaryGrid:
		base := points[len(points)-1]
		return add(base, spreadLevels(*base))
	case results.VaryRegisters:
		// Each cap is padded back down to the lowest occupancy, where only the code differs.
		fewest := slices.MinFunc(points, func(a, b *results.Point) int { return a.Occupancy.BlocksPerSM - b.Occupancy.BlocksPerSM })
		for _, p := range points {
			if err := add(p, slices.Compact([]int{p.Occupancy.BlocksPerSM, fewest.Occupancy.BlocksPerSM})); err != nil {
				return err
			}
		}
	}
	return nil
}

// sizeToPad prefers a size near 256 with whole warps for every scheduler. It passes over one that is bound by dispatch,
// whose time would not move with its occupancy.
func (m *measurement) sizeToPad(ctx context.Context, points []*results.Point) (*results.Point, error) {
	fewestThreads, mostThreads := m.run.ThreadRange()
	resident := func(p *results.Point) float64 {
		blocks := float64(p.Occupancy.BlocksPerSM)
		if fewestThreads < mostThreads { // a spec's own grid may leave an SM room
			blocks = min(blocks, math.Ceil(float64(p.Grid)/float64(m.run.Device.SMs)))
		}
		return float64(p.Block) * blocks
	}
	most := resident(slices.MaxFunc(points, func(a, b *results.Point) int { return cmp.Compare(resident(a), resident(b)) }))
	points = slices.DeleteFunc(slices.Clone(points), func(p *results.Point) bool { return resident(p) < nearlyFull*most })
	awkwardness := func(p *results.Point) float64 {
		distance := math.Abs(math.Log2(float64(p.Block) / 256))
		if p.Block%(occupancy.WarpSize*m.run.Device.Limits.Schedulers()) != 0 {
			distance += 0.75
		}
		if m.plan.shaped() { // a row of one or two warps suits most memory layouts
			distance += math.Abs(math.Log2(float64(p.BlockDim().X)/48)) / 4
		}
		return distance
	}
	slices.SortStableFunc(points, func(a, b *results.Point) int { return cmp.Compare(awkwardness(a), awkwardness(b)) })

	passedOver := 0
	for _, p := range points {
		if 2*p.Block < 3*passedOver {
			continue
		}
		p = m.goodShape(p, points)
		l := gpu.LaunchOf(p)
		batch, err := m.client.Time(ctx, []gpu.Launch{gpu.Floor, l.Emptied()})
		if err != nil {
			return nil, err
		}
		if dispatch := batch.TimeUS[1] - batch.TimeUS[0]; dispatch < mostDispatch*float64(m.client.Estimate(l))/float64(time.Microsecond) {
			return p, nil
		}
		passedOver = p.Block
	}
	return points[0], nil
}

// goodShape swaps a shape for a much faster one of its size. A bad shape saturates the memory at any occupancy, and would hide the curve.
func (m *measurement) goodShape(p *results.Point, points []*results.Point) *results.Point {
	const muchFaster = 0.8 // than a single launch's noise could make it
	for _, other := range points {
		if other.Block == p.Block && float64(m.client.Estimate(gpu.LaunchOf(other))) < muchFaster*float64(m.client.Estimate(gpu.LaunchOf(p))) {
			p = other
		}
	}
	return p
}

// inTime leaves out the levels that could outlast the timeout.
func (m *measurement) inTime(base *results.Point, levels []int) []int {
	alone := m.client.Estimate(gpu.LaunchOf(base)) * time.Duration(base.Occupancy.BlocksPerSM)
	return slices.DeleteFunc(levels, func(blocks int) bool {
		return blocks < base.Occupancy.BlocksPerSM && alone/time.Duration(blocks) > m.plan.Timeout/2
	})
}

// everyLevel counts down from the base's resident blocks to one.
func everyLevel(base results.Point) (levels []int) {
	for blocks := base.Occupancy.BlocksPerSM; blocks > 0; blocks-- {
		levels = append(levels, blocks)
	}
	return levels
}

func spreadLevels(base results.Point) (levels []int) {
	for step := curveLevels; step > 0; step-- {
		levels = append(levels, max(1, (base.Occupancy.BlocksPerSM*step+curveLevels/2)/curveLevels))
	}
	return slices.Compact(levels)
}
