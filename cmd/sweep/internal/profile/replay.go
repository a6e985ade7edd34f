package profile

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/grid"
	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

// hangTimeFactor is how many times the program's own time a launch may take before it counts as hung.
const hangTimeFactor = 100

// replayQueue is the saved launches on their way through the replays.
type replayQueue struct {
	*profiler
	all, done []*pickedKernel
	regions   []workload.Region // of them all
	// keepTimeForProof is called once there is something to prove. Until then the replays may take the whole budget.
	keepTimeForProof func()
}

func (p *profiler) sweep(ctx context.Context) error {
	defer p.warnOfUnreachedKernels()
	captured := lists.Filter(p.pickedKernels, (*pickedKernel).isCaptured)
	if len(captured) == 0 {
		return nil
	}
	q := p.newReplayQueue(captured)
	p.Note("sweep: replaying " + count.Of(len(captured), "kernel") + " at other block sizes" + q.timeLeftPhrase())
	q.replayAll(ctx, captured)
	p.runner.Close() // the program may need all of the GPU's memory
	if ctx.Err() == nil {
		q.dropWhatWasNotReplayed()
	}
	for _, k := range p.pickedKernels {
		k.recordOtherProblemSizes()
		k.findCandidates(p.record, p.lines)
	}
	p.findJointCandidates()
	return nil
}

func (k *pickedKernel) isCaptured() bool { return k.capture != nil }

func (p *profiler) newReplayQueue(captured []*pickedKernel) *replayQueue {
	q := &replayQueue{profiler: p}
	for _, k := range captured {
		q.all = append(append(q.all, k), lists.Filter(k.otherProblemSizes, (*pickedKernel).isCaptured)...)
	}
	for _, k := range q.all {
		for _, r := range k.capture.Regions {
			q.regions = append(q.regions, workload.Region{Address: r.Address, Bytes: r.Bytes, Symbol: r.Symbol})
		}
	}
	p.budget.replayEfforts(q.all, p.record)
	if show := p.runner.Progress; show != nil {
		p.runner.Progress = func(string, float64) {
			show(fmt.Sprintf("launch %d of %d%s", min(len(q.done)+1, len(q.all)), len(q.all), q.timeLeftPhrase()), float64(len(q.done))/float64(len(q.all)))
		}
	}
	return q
}

// replayAll takes the kernels by their time, then those that an edit of a line would also change, and then the other problem sizes.
func (q *replayQueue) replayAll(ctx context.Context, captured []*pickedKernel) {
	ctx, cancel := context.WithDeadline(ctx, q.budget.deadline)
	defer cancel()
	proofStart := time.Now().Add(q.budget.timeBeforeProof(0))
	q.keepTimeForProof = sync.OnceFunc(func() { time.AfterFunc(time.Until(proofStart), cancel) })

	q.replay(ctx, lists.Filter(captured, func(k *pickedKernel) bool { return !k.pickedOnlyForSharedLine }))
	if forTheirLines := lists.Filter(captured, func(k *pickedKernel) bool { return k.pickedOnlyForSharedLine && q.isWorthReplayingForItsLine(k) }); forTheirLines != nil {
		q.keepTimeForProof()
		q.replay(ctx, forTheirLines)
	}
	q.replay(ctx, prepareOtherProblemSizes(q.pickedKernels))
}

func (q *replayQueue) dropWhatWasNotReplayed() {
	for _, k := range q.pickedKernels {
		if k.pickedOnlyForSharedLine && !slices.Contains(q.done, k) {
			k.Status, k.Reason = results.MinorKernel, tooLittleTimeReason
		} else if k.isCaptured() && !slices.Contains(q.done, k) {
			k.Reason = budgetSpentReason
		}
	}
	for _, k := range q.all {
		if k.Run == nil {
			capture.Remove(k.capture.Dir)
		}
	}
}

func (q *replayQueue) timeLeftPhrase() string {
	const longestShortReplay, launches = time.Second, 20
	expected := program.FewestProofRuns * q.budget.runTime
	for _, k := range q.all {
		if !slices.Contains(q.done, k) {
			expected += max(min(k.effort.Time, longestShortReplay), launches*k.effort.LaunchTime)
		}
	}
	return q.budget.timeLeftPhrase(expected)
}

func (q *replayQueue) planFor(k *pickedKernel) bench.Plan {
	asked := workload.ProfileSweep{
		OtherBlocksReplaced: q.lines.otherBlocksReplacedByEdit(k.group), RegionsOfOthers: q.regions,
		Registers: k.registers, Effort: k.effort, SearchGrids: k.mainSize == nil, GridsToTry: k.gridsOfSameEdit,
	}
	timeout := min(max(hangTimeFactor*k.effort.LaunchTime, time.Second), time.Hour)
	return bench.Plan{Kernel: (*kernels.Spec)(k.capture.KernelForProfile(asked)), Device: k.gpuUUID, Timeout: timeout}
}

// gridsOfSameEdit are those that the first launch of the same edit has found.
func (k *pickedKernel) gridsOfSameEdit() []grid.Choice {
	if k.mainSize != nil {
		return timedGrids(k.mainSize.Run)
	} else if k.kernelsOnSameLine != nil { // another kernel's argument may count something else
		return lists.Filter(timedGrids(k.kernelsOnSameLine[0].Run), func(c grid.Choice) bool { return c.Formula.BlocksPerSM > 0 })
	}
	return nil
}

func timedGrids(run *results.Run) []grid.Choice {
	if run == nil {
		return nil
	}
	return lists.Map(run.TimedGridRows(), func(row results.Row) grid.Choice { return row.Point.Choice() })
}

func (q *replayQueue) replay(ctx context.Context, launches []*pickedKernel) {
	if ctx.Err() != nil || launches == nil {
		return
	}
	for run, err := range q.runner.Sweeps(ctx, lists.Map(launches, q.planFor)) {
		k := launches[0]
		launches = launches[1:]
		if ctx.Err() != nil {
			break
		}
		q.done = append(q.done, k)
		if k.recordReplayResult(run, err); k.Run == nil {
			continue
		}
		run.Warnings = append(run.Warnings, results.Warning{
			Code: results.WarnReplayOnly, Message: "this is a replay of one launch, and no advice; the profile's report says which block is right and faster in the program",
		})
		for i := range run.Warnings {
			run.Warnings[i].Message = q.hideScratchPath(run.Warnings[i].Message)
		}
		isWorthProving := func(c results.Candidate) bool {
			return c.Verdict == results.NotTried && run.Replay.UnsafeVerdict(c.Launch.Choice()) == "" && q.record.PctOfKernelTime(c.ReplaySavedUS) >= results.MinGainPct
		}
		if slices.ContainsFunc(k.fasterInReplays(), isWorthProving) {
			q.keepTimeForProof()
		}
		q.saveReplay(k)
	}
}

// saveReplay draws in the background. It takes a run that it cannot save out of the record, which would otherwise not load.
func (q *replayQueue) saveReplay(k *pickedKernel) {
	dir := filepath.Join(q.Out.Path, k.Folder)
	draw, err := store.SaveRunRecord(dir, k.Run, q.Formats)
	if err != nil {
		_ = os.Remove(dir) // if it is empty
		k.Run, k.Best, k.Folder, k.Status, k.Reason = nil, nil, "", results.NotReplayed, "its replay could not be saved; make room on the disk"
	}
	q.saving.Go(func() error {
		if err != nil {
			return err
		}
		drawErr, saveErr := draw(), k.capture.SaveManifest() // the capture is of use without a chart
		return cmp.Or(drawErr, saveErr)
	})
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
	if len(found.CorrectBlocks) == 1 && !run.Replay.Strides {
		k.Status, k.Reason = results.BlockIsFixed, cmp.Or(run.Replay.Reason, "no other size gives the program's result")
	}
}
