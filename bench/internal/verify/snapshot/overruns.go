package snapshot

import (
	"context"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/results"
)

// A fault costs a new worker, which takes longer than hundreds of short launches. The copy that checks addresses finds an overrun without one.

// earlyChecks are the launches that the copy has made before the kernel itself.
type earlyChecks struct {
	byLaunch map[gpu.Launch]gpu.BoundsResult
	// copyFailed may be the fault of a wrong launch, so the copy still checks the right ones later.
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

// checkArraysThenJudge rules out a block that overruns a declared array. One that leaves only an allocation runs, to show what a bounds check would gain.
func (v *verifier) checkArraysThenJudge(ctx context.Context, l gpu.Launch) (Verdict, error) {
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
