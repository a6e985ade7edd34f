package snapshot

import (
	"context"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/results"
)

// A fault costs a new worker, which takes longer than hundreds of short launches. The copy that checks addresses finds most faults without one.

// earlyChecks are the launches that the copy has made before the kernel itself.
type earlyChecks struct {
	byLaunch   map[gpu.Launch]gpu.BoundsResult
	copyFailed bool
}

// checkAddressesFirst is for a profile's short launches. Its result is empty for any other, and where the copy itself fails.
func (v *verifier) checkAddressesFirst(ctx context.Context, l gpu.Launch) (gpu.BoundsResult, error) {
	snapshot := v.job.Snapshot
	known, isKnown := v.early.byLaunch[l]
	if isKnown || v.early.copyFailed || !snapshot.MatchProgramTiming || snapshot.LaunchInProgramUS > longLaunchUS || !v.hints().HasPTX {
		return known, nil
	}
	bounded, err := v.sweep.CheckAddresses(ctx, l, snapshot.Registers)
	if v.early.copyFailed = worker.KernelFailure(err) != nil; v.early.copyFailed {
		return gpu.BoundsResult{}, nil
	}
	v.early.byLaunch[l] = bounded
	return bounded, err
}

func (v *verifier) overruns(ctx context.Context, l gpu.Launch) (bool, error) {
	bounded, err := v.checkAddressesFirst(ctx, l)
	return bounded.Overrun.Threads > 0, err
}

// judgeUnlessItOverruns still makes a launch that overruns only global memory, to see what a bounds check would gain.
func (v *verifier) judgeUnlessItOverruns(ctx context.Context, l gpu.Launch) (Verdict, error) {
	if l.Block != v.job.Snapshot.Launch.Block {
		if bounded, err := v.checkAddressesFirst(ctx, l); err != nil || bounded.Overrun.OfDeclaredArray {
			return Verdict{Status: results.Skipped, Reason: overrunReason(bounded)}, err
		}
	}
	return v.Judge(ctx, l)
}

func overrunReason(bounded gpu.BoundsResult) string {
	return "it " + bounded.Overrun.Text + ", unlike the program's launch"
}
