package snapshot

import (
	"context"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// A block can give the program's result on the saved launch, and still be unsafe to put into the program.

// BlockEdit is a launch that has given the program's result, with what is known of its code.
type BlockEdit struct {
	Launch gpu.Launch
	Rule   workload.GridRule
	// BoundsChecked means that a copy of the code has checked the launch's addresses.
	BoundsChecked bool
	UsesShared    bool
	// SkipsSharing is ptx.Module.BoundsCheckSkipsSharing.
	SkipsSharing bool
}

// WhyUnsafe returns the verdict that such an edit gets without a trial in the program, or none.
func (r *Replayer) WhyUnsafe(ctx context.Context, e BlockEdit) (results.Verdict, error) {
	block, isLonger, hasSpares := e.Launch.Block, false, false
	for _, old := range append([]dim.Dim{r.job.Snapshot.Launch.Block}, r.job.Snapshot.OtherBlocksReplaced...) {
		isLonger = isLonger || block.X > old.X || block.Y > old.Y || block.Z > old.Z
		for _, side := range sidesWithSpareThreads(e.Rule, old, block) {
			hasSpares = true
			if harmless, err := r.areSpareBlocksSafe(ctx, side); err != nil || !harmless {
				return results.NeedsBoundsCheck, err
			}
		}
	}
	switch {
	// Spare blocks do not show what spare threads do to the rest of a block.
	case hasSpares && e.UsesShared && !e.BoundsChecked:
		return results.NeedsPTX, nil
	case hasSpares && e.SkipsSharing:
		return results.SurplusThreads, nil
	case e.BoundsChecked || !isLonger:
		return "", nil
	case e.UsesShared: // a GPU hands it out in units, so a small overrun does not fault
		return results.NeedsPTX, nil
	case e.Rule == workload.GridFixed:
		if right, err := r.isRightWithGuardPages(ctx, e.Launch, r.rules); err != nil || !right {
			return results.NeedsPTX, err
		}
	}
	return "", nil
}

// sidesWithSpareThreads returns those of the grid along which the new blocks can have more threads than the old, for some problem's size.
func sidesWithSpareThreads(rule workload.GridRule, own, block dim.Dim) (sides []int) {
	if rule == workload.TotalThreadsFixed && own.Count()%block.Count() != 0 {
		return []int{0}
	}
	for side, threads := range own.Sides() {
		if rule == workload.ThreadsPerSideFixed && threads%block.Sides()[side] != 0 {
			sides = append(sides, side)
		}
	}
	return sides
}

// areSpareBlocksSafe adds a row of blocks to the program's launch. They must change nothing, and read nothing out of bounds.
func (r *Replayer) areSpareBlocksSafe(ctx context.Context, side int) (harmless bool, err error) {
	if harmless, known := r.spareBlocksSafeBySide[side]; known {
		return harmless, nil
	}
	defer func() { r.spareBlocksSafeBySide[side] = harmless }()
	return r.isHarmless(ctx, r.ownLaunchWithBlocks(side, r.job.Snapshot.Launch.Grid.Sides()[side]+r.gridStep().Sides()[side]), r.Judge, r.rules)
}

// isHarmless is for a launch with surplus threads. It must stay in bounds, and judge must pass it.
func (r *Replayer) isHarmless(ctx context.Context, l gpu.Launch, judge JudgeFunc, rules replay.Rules) (bool, error) {
	bounded, err := worker.Call(ctx, r.worker, gpu.CheckBounds{Launch: l})
	if worker.KernelFailure(err) != nil || bounded.Overrun.Threads > 0 {
		return false, nil //nolint:nilerr // a fault is the answer
	} else if err != nil {
		return false, err
	}
	if v, err := judge(ctx, l); err != nil || !v.Right() || bounded.Checked {
		return v.Right(), err
	}
	return r.isRightWithGuardPages(ctx, l, rules)
}

func (r *Replayer) isRightWithGuardPages(ctx context.Context, l gpu.Launch, rules replay.Rules) (bool, error) {
	return falseOnKernelFailure(worker.Call(ctx, r.worker, gpu.TryWithGuardPages{Launch: l, Rules: rules}))
}
