package snapshot

import (
	"context"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// sizeChange is how a size differs from the program's. Sizes of one direction tend to fault alike.
type sizeChange struct {
	longerSides     [3]bool
	hasSpareThreads bool
	moreThreads     bool // threads in a block
}

func (v *verifier) sizeChangeOf(p *results.Point) sizeChange {
	own := v.job.Snapshot.Launch.Block
	d := sizeChange{hasSpareThreads: v.sweep.Build.Launches[p.BlockAndTunedOnly()].SpareThreads() > 0, moreThreads: p.Block > own.Count()}
	for i, side := range p.BlockDim().Sides() {
		d.longerSides[i] = side > own.Sides()[i]
	}
	return d
}

// maxFaults bounds what the sizes that nobody chose can cost with one set of arguments, since each fault takes a new worker.
const maxFaults = 3

const onlySavedLaunchText = "the saved launch, but not another of the program's, whose arguments differ"

// Check takes the safest sizes first. One that nobody chose is only skipped if it fails, and then so are its like.
func (v *verifier) Check(ctx context.Context, points []*results.Point) error {
	snapshot := v.job.Snapshot
	risk := func(p *results.Point) float64 {
		risk := math.Abs(math.Log2(float64(p.Block) / float64(snapshot.Launch.Block.Count())))
		if d := v.sizeChangeOf(p); d.hasSpareThreads {
			risk += 200
		} else if d.moreThreads {
			risk += 100
		}
		return risk
	}
	slices.SortStableFunc(points, lists.By(risk))
	passed, err := v.judgeAll(ctx, points, v.checkArraysThenJudge, &v.faultedSizeChanges, "it does other work than the program's launch")
	passed = slices.DeleteFunc(passed, v.isOwnOrPadded)
	if len(passed) == 0 {
		return err
	}
	areBlocks := passed[0].GridFormula.IsZero()
	v.record.CheckedArgumentSets, v.record.UncheckedArgumentSets = 0, 0
	for other := 1; other <= len(snapshot.OtherArguments) && len(passed) > 0 && err == nil; other++ {
		var judge JudgeFunc
		if judge, err = v.NewJudgeForArgumentSet(ctx, other); judge == nil {
			v.record.UncheckedArgumentSets++
			continue
		}
		v.record.CheckedArgumentSets++
		passed, err = v.judgeAll(ctx, passed, judge, new([]sizeChange), "it suits "+onlySavedLaunchText)
	}
	isFirstRound := len(v.sweep.Points) > 0 && len(engine.TimedPoints(v.sweep.Points)) == 0 // screening is no round, and adds no Points
	if len(passed) == 0 && err == nil && snapshot.BlocksAreDefaults && isFirstRound && areBlocks {
		v.record.Reason, v.sweep.NothingToExplain = "other sizes suit "+onlySavedLaunchText, true
	}
	return err
}

// judgeAll gives a status to each point that fails, and returns the others. It adds to the directions that have faulted.
// wrong is the reason for a size that nobody chose, and that gives another result.
func (v *verifier) judgeAll(ctx context.Context, points []*results.Point, judge JudgeFunc, faulted *[]sizeChange, wrong string) (passed []*results.Point, err error) {
	snapshot := v.job.Snapshot
	for i, p := range points {
		v.sweep.ReportProgress("checking", float64(i)/float64(len(points)))
		d, guessed := v.sizeChangeOf(p), snapshot.BlocksAreDefaults && p.BlockDim() != snapshot.Launch.Block && !p.Padded() || !p.GridFormula.IsZero()
		exact := d
		exact.hasSpareThreads = false
		if guessed && (len(*faulted) == maxFaults || slices.Contains(*faulted, d) || slices.Contains(*faulted, exact)) {
			p.Status, p.Reason = results.Skipped, "not tried, since a size like it faults"
			continue
		}
		verdict, err := judge(ctx, gpu.LaunchOf(p))
		switch {
		case err != nil:
			return nil, err
		case verdict.Right():
			passed = append(passed, p)
		case !guessed:
			p.Status, p.Reason, p.MachineAtFault = verdict.Status, verdict.Reason, verdict.WorkerKilledFromOutside
		case verdict.EndedWorker:
			p.Status, p.Reason, *faulted = results.Skipped, "it faults, or does not end", append(*faulted, d)
		case verdict.OnlyOutOfBounds && p.GridFormula.IsZero():
			p.Status, p.Reason, v.outOfBounds = results.Skipped, "it writes outside its allocations", append(v.outOfBounds, p)
		case verdict.Status == results.Wrong:
			p.Status, p.Reason = results.Skipped, wrong
		default:
			p.Status, p.Reason = results.Skipped, verdict.Reason
		}
	}
	return passed, nil
}
