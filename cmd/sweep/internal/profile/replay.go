package profile

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

// hangTimeFactor is how many times the program's own time a launch may take before it counts as hung.
const hangTimeFactor = 100

func (p *profiler) sweep(ctx context.Context) error {
	captured := lists.Filter(p.pickedKernels, func(k *pickedKernel) bool { return k.capture != nil })
	if len(captured) > 0 {
		p.Note("sweep: replaying " + count.Of(len(captured), "kernel") + " at other block sizes")
	}
	err := p.replay(ctx, captured)
	others := prepareOtherProblemSizes(p.pickedKernels)
	if err == nil && ctx.Err() == nil && len(others) > 0 {
		p.Note("sweep: replaying them at " + count.Of(len(others), "other problem size"))
		err = p.replay(ctx, others)
	}
	for _, k := range p.pickedKernels {
		k.recordOtherProblemSizes()
		k.findCandidates(p.record, p.lines)
	}
	return err
}

func (p *profiler) replay(ctx context.Context, captured []*pickedKernel) error {
	var plans []bench.Plan
	for _, k := range captured {
		k.capture.OtherBlocks = p.lines.otherBlocksReplacedByEdit(k.group)
		timeout := time.Duration(hangTimeFactor*k.capture.LaunchInProgramUS) * time.Microsecond
		plans = append(plans, bench.Plan{Kernel: (*kernels.Spec)(k.capture.Kernel("", true)), Device: k.gpuUUID, Timeout: min(max(timeout, time.Second), time.Hour)})
	}
	var saving errgroup.Group
	for run, err := range p.runner.Sweeps(ctx, plans) {
		k := captured[0]
		captured = captured[1:]
		if ctx.Err() != nil {
			break
		}
		k.recordReplayResult(run, err)
		if k.Run == nil {
			capture.Remove(k.capture.Dir)
			continue
		}
		run.Warnings = append(run.Warnings, results.Warning{
			Code: results.WarnReplayOnly, Message: "this is a replay of one launch, and no advice; the profile's report says which block is right and faster in the program",
		})
		for i := range run.Warnings {
			run.Warnings[i].Message = p.hideScratchPath(run.Warnings[i].Message)
		}
		saving.Go(func() error { return p.saveReplay(k) })
	}
	return saving.Wait()
}

// saveReplay takes a run that it cannot save out of the record, which would otherwise not load.
func (p *profiler) saveReplay(k *pickedKernel) error {
	dir := filepath.Join(p.Out.Path, k.Folder)
	draw, err := store.SaveRunRecord(dir, k.Run, p.Formats)
	if err != nil {
		_ = os.Remove(dir) // if it is empty
		k.Run, k.Best, k.Folder, k.Status, k.Reason = nil, nil, "", results.NotReplayed, "its replay could not be saved; make room on the disk"
		return err
	}
	drawErr, saveErr := draw(), k.capture.SaveManifest() // the capture is of use without a chart
	return cmp.Or(drawErr, saveErr)
}

// recordReplayResult gives the kernel its status. It keeps the run if the program's own launch has a time.
func (k *pickedKernel) recordReplayResult(run *results.Run, err error) {
	if err != nil {
		k.Reason = err.Error()
		return
	}
	summary := run.Summarize()
	current := summary.Current()
	k.Replay = run.Replay.Result
	if current.Measured == nil {
		k.Reason = current.Point.Reason
		if !k.Replay.Reproduced() {
			k.Reason = run.Replay.Reason
		}
		return
	}
	found := &capture.Findings{
		Rule: workload.GeometryRule{Grid: workload.GridRule(run.Replay.GridRule), SharedGrowsWithBlock: run.Replay.SharedMemoryGrows}, WarmCache: run.Settings.Cache == results.Warm,
		Batched: run.TimingMode() == results.Batch,
	}
	found.CorrectBlocks = lists.Map(summary.Timed(), func(r results.Row) results.Dim { return r.Point.BlockDim() })
	k.Run, k.Folder, k.capture.FirstSweep, k.Status, k.Reason = run, k.folderName, found, results.Swept, ""
	k.Current, k.Best = current.Launch(), new(current.Launch())
	if len(found.CorrectBlocks) == 1 {
		k.Status, k.Reason = results.BlockIsFixed, cmp.Or(run.Replay.Reason, "no other size gives the program's result")
	}
}
