package snapshot

import (
	"context"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

// CheckBounds also notes, for a profile, the blocks that are unsafe to put into the program.
func (v *verifier) CheckBounds(ctx context.Context, points []*results.Point) error {
	snapshot := v.job.Snapshot
	for _, p := range points {
		if p.BlockAndTunedOnly() == v.job.FirstConfig || p.Padded() {
			continue
		}
		bounded, err := v.sweep.RunBoundsCopy(ctx, p)
		if err != nil {
			return err
		}
		v.record.BoundsChecked = v.record.BoundsChecked || bounded.Checked
		if o := bounded.Overrun; o.Threads > 0 {
			p.Status, p.Reason = results.Wrong, "it "+o.Text+", unlike the program's launch"
			if snapshot.BlocksAreDefaults {
				p.Status = results.Skipped
			}
			if !o.OfDeclaredArray {
				v.outOfBounds = append(v.outOfBounds, p)
			}
			continue
		}
		if !snapshot.MatchProgramTiming {
			continue
		}
		usesShared := v.sweep.Facts.KernelFit.Usage.StaticSharedBytes+p.DynamicSharedBytes > 0
		edit := BlockEdit{Launch: gpu.LaunchOf(p), Rule: v.grids.rule.Grid, BoundsChecked: bounded.Checked, UsesShared: usesShared}
		verdict, err := v.WhyUnsafe(ctx, edit)
		if err != nil {
			return err
		}
		if verdict != "" {
			v.record.UnsafeBlocks = append(v.record.UnsafeBlocks, results.UnsafeBlock{Block: p.BlockDim(), Verdict: verdict})
		}
	}
	if !snapshot.MatchProgramTiming {
		return nil
	}
	return v.timeOutOfBoundsPoints(ctx)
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
