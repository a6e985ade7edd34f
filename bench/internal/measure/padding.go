package measure

import (
	"context"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/results"
)

// addPaddedPoints makes the strategy's experiments, and has them checked.
func addPaddedPoints(ctx context.Context, s *engine.Sweep, r *engine.Round) error {
	if r.Experiments == nil || !isThorough(s) {
		return nil
	}
	wanted, err := r.Experiments(engine.PendingPoints(r.PointsToExplain()))
	if err != nil {
		return err
	}
	var added []*results.Point
	for _, padding := range wanted {
		series, err := paddedSeries(ctx, s, padding.Base, padding.BlocksPerSM)
		added = append(added, series...)
		if padding.AsResultPoints {
			s.Points, r.Requested = append(s.Points, series...), append(r.Requested, series...)
		} else {
			s.Padded, r.Padded = append(s.Padded, series...), append(r.Padded, series...)
		}
		if err != nil {
			return err
		}
	}
	return s.Verifier.Check(ctx, engine.PendingPoints(added))
}

// paddedSeries repeats a point with unused shared memory that leaves each of these counts of blocks resident.
// The first count is the point's own: that is the control, padded as far as it can be without losing a block.
//
// Shared memory comes out of L1, and a kernel that needs its L1 would slow down for that reason too.
// So the series first asks for a small carve-out. The driver may grant more than it reports, and then more blocks fit:
// unless the instrumented copy sees that they do not, the series takes the largest, which leaves no such room.
func paddedSeries(ctx context.Context, s *engine.Sweep, base *results.Point, levels []int) ([]*results.Point, error) {
	levels = blockCountsWithinTimeout(s, base, levels)
	if len(levels) < 2 {
		return nil, nil
	}
	limits := s.GPU.Limits
	const allocationUnit = 256 // the larger of any GPU's
	perBlock := s.Fits[base].Usage.StaticSharedBytes + base.DynamicSharedBytes + limits.ReservedSharedBytes + (len(levels)+1)*allocationUnit
	if percent := 100*levels[0]*perBlock/limits.SharedBytesPerSM + 1; percent < 100 {
		percent, err := smallestEquivalentCarveout(ctx, s, gpu.LaunchOf(base), percent, levels[1])
		if err != nil {
			return nil, err
		}
		series, err := paddedSeriesAtCarveOut(ctx, s, *base, levels, percent)
		if err != nil {
			return nil, err
		}
		if kept, err := paddingLimitsBlocks(ctx, s, series); kept || err != nil {
			return series, err
		}
	}
	return paddedSeriesAtCarveOut(ctx, s, *base, levels, 100)
}

// smallestEquivalentCarveout lowers a request for a carve-out while the driver still rounds it up to the same size.
// Launches keep to that size more often when they ask for less.
func smallestEquivalentCarveout(ctx context.Context, s *engine.Sweep, l gpu.Launch, percent, blocksPerSM int) (int, error) {
	var first []int
	for l.CarveOutPct = percent; l.CarveOutPct > 0; l.CarveOutPct-- {
		padding, err := worker.Call(ctx, s.Worker, gpu.FindPadding{Launch: l, BlocksPerSM: []int{blocksPerSM}})
		if err != nil {
			return 0, err
		}
		if first == nil {
			first = padding
		} else if padding[0] != first[0] {
			break
		}
	}
	return l.CarveOutPct + 1, nil
}

// paddingLimitsBlocks reports whether the instrumented copy sees no more resident blocks than each point is padded to.
func paddingLimitsBlocks(ctx context.Context, s *engine.Sweep, series []*results.Point) (bool, error) {
	points := engine.PendingPoints(series)
	all, err := measureActivity(ctx, s, points, func(float64) {})
	for i, p := range points {
		if i >= len(all) || all[i].ObservedMaxBlocksPerSM == 0 || all[i].ObservedMaxBlocksPerSM > p.Occupancy.BlocksPerSM {
			return false, err
		}
	}
	return true, nil
}

func paddedSeriesAtCarveOut(ctx context.Context, s *engine.Sweep, base results.Point, levels []int, carveOutPct int) ([]*results.Point, error) {
	base.CarveOutPct = carveOutPct
	levels = slices.Concat([]int{levels[0] - 1}, levels[1:])
	paddings, err := worker.Call(ctx, s.Worker, gpu.FindPadding{Launch: gpu.LaunchOf(&base), BlocksPerSM: levels})
	if err != nil {
		return nil, err
	}
	paddings[0] = max(0, paddings[0]-1)
	var points []*results.Point
	for _, bytes := range slices.Compact(paddings) {
		p := base
		p.PaddingBytes, p.DynamicSharedBytes = bytes, p.DynamicSharedBytes+bytes
		points = append(points, &p)
	}
	err = s.FitOrSkipPoints(ctx, points)
	// Before Volta a block may take only 48 KB, so the lowest levels cannot be reached.
	return slices.CompactFunc(points, func(a, b *results.Point) bool { return a.Occupancy.BlocksPerSM == b.Occupancy.BlocksPerSM }), err
}

// blockCountsWithinTimeout leaves out the levels that could outlast the timeout.
func blockCountsWithinTimeout(s *engine.Sweep, base *results.Point, levels []int) []int {
	alone := s.Worker.EstimateLaunchTime(gpu.LaunchOf(base)) * time.Duration(base.Occupancy.BlocksPerSM)
	return slices.DeleteFunc(levels, func(blocks int) bool {
		return blocks < base.Occupancy.BlocksPerSM && alone/time.Duration(blocks) > s.Timeout/2
	})
}
