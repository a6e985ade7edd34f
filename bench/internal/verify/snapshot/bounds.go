package snapshot

import (
	"cmp"
	"context"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

// CheckBounds also notes, for a profile, the launches that are unsafe to put into the program.
func (v *verifier) CheckBounds(ctx context.Context, points []*results.Point) error {
	for _, p := range points {
		if v.isOwnOrPadded(p) {
			continue
		}
		verdict, err := v.checkBoundsOf(ctx, p)
		if err != nil {
			return err
		}
		if verdict != "" {
			v.record.UnsafeBlocks = append(v.record.UnsafeBlocks, results.UnsafeBlock{Block: p.BlockDim(), GridFormula: p.GridFormula, Verdict: verdict})
		}
	}
	if !v.job.Snapshot.MatchProgramTiming {
		return nil
	}
	return v.timeOutOfBoundsPoints(ctx)
}

// checkBoundsOf rules out a point that goes out of bounds. It returns the verdict on one that does not, and still cannot be advised.
func (v *verifier) checkBoundsOf(ctx context.Context, p *results.Point) (results.Verdict, error) {
	const clearlySlower = 1.05
	snapshot, ownUS := v.job.Snapshot, v.verdicts[v.job.CapturedLaunch()].TimeUS
	if snapshot.MatchProgramTiming && ownUS > longLaunchUS && v.verdicts[gpu.LaunchOf(p)].TimeUS > clearlySlower*ownUS {
		return results.CannotBeChecked, nil // the copy takes several launches' time, for a size that is of no use
	}
	bounded, isKnown := v.early.byLaunch[gpu.LaunchOf(p)]
	var err error
	if !isKnown {
		bounded, err = v.sweep.RunBoundsCopy(ctx, p)
	}
	v.record.BoundsChecked = v.record.BoundsChecked || bounded.Checked
	if o := bounded.Overrun; o.Threads > 0 {
		p.Status, p.Reason = results.Wrong, overrunReason(bounded)
		if snapshot.BlocksAreDefaults || !p.GridFormula.IsZero() {
			p.Status = results.Skipped
		}
		if !o.OfDeclaredArray && p.GridFormula.IsZero() {
			v.outOfBounds = append(v.outOfBounds, p)
		}
		return "", err
	}
	if err != nil || !snapshot.MatchProgramTiming {
		return "", err
	}
	// With no rule, the library keeps the count of threads where this block replaces another.
	edit := BlockEdit{Launch: gpu.LaunchOf(p), Rule: cmp.Or(v.grids.rule.Grid, workload.ThreadsPerSideFixed), BoundsChecked: bounded.Checked}
	edit.UsesShared = v.sweep.Facts.KernelFit.Usage.StaticSharedBytes+p.DynamicSharedBytes > 0
	if edit.UsesShared && edit.BoundsChecked {
		if edit.SkipsSharing, err = v.skipsSharing(); err != nil {
			return "", err
		}
	}
	verdict, err := v.WhyUnsafe(ctx, edit)
	if verdict == "" && err == nil && !p.GridFormula.IsZero() && snapshot.SearchGrids { // otherwise the sweep that found the grid has shown that
		return v.whyAnyGridIsUnsafe(ctx)
	}
	return verdict, err
}

// timeOutOfBoundsPoints finds roughly what a bounds check would gain. These launches have run before without a fault.
func (v *verifier) timeOutOfBoundsPoints(ctx context.Context) error {
	const pairs = 3
	own := v.job.CapturedLaunch()
	for ; len(v.outOfBounds) > 0; v.outOfBounds = v.outOfBounds[1:] {
		p := v.outOfBounds[0]
		group, err := v.sweep.Worker.Time(ctx, slices.Repeat([]gpu.Launch{own, gpu.LaunchOf(p)}, pairs))
		if err == nil { // a checked launch lets the worker see what it must put back
			_, err = v.RoughTimeUS(ctx, gpu.LaunchOf(p))
		}
		if worker.KernelFailure(err) != nil {
			v.outOfBounds = nil
			return nil //nolint:nilerr // the sizes that are right stand without it
		} else if err != nil {
			return err
		}
		var ratios []float64
		for pair := range slices.Chunk(group.TimeUS, 2) {
			ratios = append(ratios, pair[1]/pair[0])
		}
		v.record.UnsafeBlocks = append(v.record.UnsafeBlocks, results.UnsafeBlock{Block: p.BlockDim(), Verdict: results.NeedsBoundsCheck, TimeRatio: stats.Median(ratios)})
	}
	return nil
}
