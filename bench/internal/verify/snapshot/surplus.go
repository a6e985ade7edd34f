package snapshot

import (
	"context"
	"maps"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/internal/grid"
	"github.com/blocksweep/blocksweep/results"
)

// A new grid does not shrink with the problem as the old one may, so on a smaller problem it has surplus threads.

// whyAnyGridIsUnsafe launches more threads than there are elements, as a new grid would on a smaller problem.
func (v *verifier) whyAnyGridIsUnsafe(ctx context.Context) (results.Verdict, error) {
	if v.surplusGridIsHarmless == nil {
		harmless, err := v.isSurplusGridHarmless(ctx)
		if err != nil {
			return "", err
		}
		v.surplusGridIsHarmless = &harmless
	}
	switch {
	case *v.surplusGridIsHarmless:
		return "", nil
	case v.hints().HasPTX:
		return results.NeedsBoundsCheck, nil
	}
	return results.NeedsPTX, nil
}

// surplusGrid has twice as many threads along x as there are elements, and a block for each of whatever an integer argument may count.
// It is false if that is too large to launch.
func (v *verifier) surplusGrid() (gpu.Launch, bool) {
	const mostRows, mostThreadsAlongX, mostThreads = 1 << 21, 1 << 30, 1 << 33
	grids, own := v.sweep.OtherGrids, v.job.CapturedLaunch()
	elements, blocks := grids.MostElements, int64(own.Grid.X)
	if 2*elements > mostThreadsAlongX && grids.SizeArgument > 0 { // the bound is in bytes where the type is not known
		elements = max(mostThreadsAlongX/2, grid.IntegerIn(grids.Arguments[grids.SizeArgument-1]))
	}
	for _, argument := range grids.Arguments {
		if rows := grid.IntegerIn(argument); rows <= min(mostRows, elements, mostThreadsAlongX/2/int64(own.Block.X)) {
			blocks = max(blocks, rows)
		}
	}
	l := v.ownLaunchWithBlocks(0, int(2*max(blocks, elements/int64(own.Block.X), 1)))
	return l, int64(l.Grid.X)*int64(l.Block.X) <= mostThreadsAlongX && int64(l.Grid.Count())*int64(l.Block.Count()) <= mostThreads
}

// isSurplusGridHarmless allows for a kernel that adds floats in any order. On so many blocks it rounds as on no advised grid,
// so it is held only loosely to the program's result, and closely to its own on half of those blocks, which still have a thread for each element.
func (v *verifier) isSurplusGridHarmless(ctx context.Context) (bool, error) {
	const looseTolerance = 0.1
	l, fits := v.surplusGrid()
	if !fits {
		return false, nil
	} else if v.record.Result == results.ReplayIdentical {
		return v.isHarmless(ctx, l, v.Judge, v.rules)
	}
	if err := v.findSecondInput(ctx); err != nil {
		return false, err
	}
	// The tight tolerance catches a surplus block that adds even one element.
	loose, tight := v.rulesWithTolerance(looseTolerance), v.rulesWithTolerance(0.25/float64(l.Block.Count()))
	tight.ReferenceBlocks = l.Grid.X / 2
	return v.isHarmless(ctx, l, func(ctx context.Context, l gpu.Launch) (Verdict, error) {
		if verdict, err := v.replayOnce(ctx, l, loose, false); err != nil || !verdict.Right() {
			return verdict, err
		}
		return v.replayOnce(ctx, l, tight, true)
	}, loose)
}

// rulesWithTolerance gives it to all the floats that the launch changes.
func (v *verifier) rulesWithTolerance(tolerance float64) replay.Rules {
	rules := replay.Rules{Slack: maps.Clone(v.rules.Slack), SecondInput: v.rules.SecondInput}
	for i, r := range v.job.Snapshot.Regions {
		if r.GuessedFloatType != 0 && r.Changes != nil {
			slack := rules.Slack[i]
			slack.ToleranceFactor = tolerance / r.GuessedFloatType.DefaultTolerance()
			rules.Slack[i] = slack
		}
	}
	return rules
}
