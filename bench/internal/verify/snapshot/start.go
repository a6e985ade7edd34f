package snapshot

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/build"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

// Start replays the program's launch, and finds the launch rule and the cache state.
func (v *verifier) Start(ctx context.Context) error {
	snapshot := v.job.Snapshot
	v.sweep.ReportProgress("replaying", 0)
	result, own, err := v.Calibrate(ctx)
	v.record.Result, v.record.Reason = result, own.Reason
	if err != nil {
		return err
	}
	rule := snapshot.Rule
	switch {
	case !own.Right() && result != results.ReplayVaries && snapshot.NotCaptured != "":
		v.record.Reason = fmt.Sprintf("it may use %s, which a capture cannot hold; do without, or write a spec with `sweep init` (%s)", snapshot.NotCaptured, own.Reason)
	case !own.Right() && result != results.ReplayVaries && !workload.IsCUDASource(v.sweep.Build.Plan.Workload.Source.Path):
		v.record.Reason = "it may use memory that sweep cannot find, such as a kernel's malloc, or depend on the time or on uninitialised data; " +
			"write a spec with `sweep init` (" + own.Reason + ")"
	case own.Right() && rule.Grid == "" && (len(v.job.Setups) > 1 || snapshot.MatchProgramTiming):
		rule, v.record.Reason, err = v.findRule(ctx)
	}
	v.record.GridRule, v.record.SharedMemoryGrows = string(rule.Grid), rule.SharedGrowsWithBlock
	v.grids.rule, v.grids.whyBlockIsFixed, v.sweep.NothingToExplain = rule, v.record.Reason, v.record.Reason != ""
	v.grids.apply()
	if err == nil && own.Right() && snapshot.MatchProgramTiming {
		err = v.findOtherGrids(ctx)
	}
	if err == nil && own.Right() && snapshot.MatchProgramTiming && snapshot.LaunchInProgramUS < longLaunchUS {
		err = v.chooseCacheState(ctx)
	}
	if err == nil && own.Right() {
		err = v.findTileNames(ctx)
	}
	return err
}

// longLaunchUS is where one rough time is steady, and the state of the cache is lost in it.
const longLaunchUS = 5000

func (v *verifier) hints() PTXHints {
	code := v.sweep.Build.CodeOf(v.job.FirstConfig)
	return PTXHints{HasPTX: code.PTX != "", ReadsGridDim: code.EntryProperties.ReadsGridDim, ReadsBlockIdx: code.EntryProperties.ReadsBlockIdx}
}

func (v *verifier) findRule(ctx context.Context) (rule workload.GeometryRule, reason string, err error) {
	snapshot, code := v.job.Snapshot, v.sweep.Build.CodeOf(v.job.FirstConfig)
	switch {
	case v.sweep.Build.CodePerSize(v.job.FirstConfig):
	case code.RequiredBlock.X > 0:
		return rule, "its code requires a block of " + code.RequiredBlock.String(), nil
	case snapshot.MatchProgramTiming && code.EntryProperties.IgnoresThreadIdx == [3]bool{true, true, true}:
		return rule, "its code never reads threadIdx, so more threads would only repeat its work", nil
	case code.PTX != "" && !code.EntryProperties.ReadsBlockDim:
		return rule, "its code never reads blockDim, so the size is compiled in", nil
	}
	var launches []gpu.Launch
	for _, c := range build.ConfigurationsAtBlocks(v.job.FirstConfig.Tuned, v.sweep.Build.Plan.Blocks) {
		if _, isBuilt := v.job.Setups[c]; isBuilt && c != v.job.FirstConfig {
			launches = append(launches, gpu.Launch{SetupKey: c, Block: c.Block, SharedBytes: snapshot.Launch.SharedBytes})
		}
	}
	fits, err := worker.Call(ctx, v.worker, gpu.FitLaunches{Launches: launches})
	var blocks []dim.Dim
	for i, fit := range fits {
		if fit.BlocksPerSM > 0 {
			blocks = append(blocks, launches[i].Block)
		}
	}
	if err != nil || blocks == nil {
		return rule, "no other size can launch", err
	}
	rule, reason, err = v.FindRule(ctx, blocks, v.hints(), v.checkAddressesFirst)
	if !snapshot.BlocksAreDefaults && reason != "" && !v.noInputRevealsMissingWork() { // sizes that the user chose get their own verdicts
		return workload.GeometryRule{Grid: workload.ThreadsPerSideFixed}, "", err
	}
	v.record.LeavesResultPerBlock = v.leavesResultPerBlock
	return rule, reason, err
}

// chooseCacheState keeps the cold cache unless the warm one comes clearly nearer to the launch's time in the program.
func (v *verifier) chooseCacheState(ctx context.Context) error {
	const samples, clearly = 5, 0.01
	found, own := &v.record, v.job.CapturedLaunch()
	median := func(cache results.Cache) (*float64, error) {
		if _, err := worker.Call(ctx, v.worker, gpu.SetCacheState{Cache: cache}); err != nil {
			return nil, err
		}
		group, err := v.sweep.Worker.Time(ctx, slices.Repeat([]gpu.Launch{own}, samples))
		if err != nil {
			return nil, err
		}
		return new(stats.Median(group.TimeUS)), nil
	}
	var err error
	if found.ColdUS, err = median(results.Cold); err != nil {
		return err
	}
	if found.WarmUS, err = median(results.Warm); err != nil {
		return err
	}
	if math.Abs(*found.WarmUS-found.InProgramUS)+clearly*found.InProgramUS < math.Abs(*found.ColdUS-found.InProgramUS) {
		v.job.Cache = results.Warm
	}
	_, err = worker.Call(ctx, v.worker, gpu.SetCacheState{Cache: v.job.Cache})
	return err
}
