package bench

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/verify"
	"github.com/blocksweep/blocksweep/results"
)

// direction is how a size differs from the program's. Sizes of one direction tend to fault alike.
type direction struct {
	larger     [3]bool
	hasSpare   bool
	moreInside bool // threads in a block
}

func (s *sweep) directionOf(p *results.Point) direction {
	own := s.plan.workload.Snapshot.Launch.Block
	d := direction{hasSpare: s.bound.launches[p.Base()].Spare() > 0, moreInside: p.Block > own.Count()}
	for i, side := range p.BlockDim().Sides() {
		d.larger[i] = side > own.Sides()[i]
	}
	return d
}

// mostFaults bounds what the sizes that nobody chose can cost with one set of arguments, since each fault takes a new worker.
const mostFaults = 3

const onlyTheSavedLaunch = "the saved launch, but not another of the program's, whose arguments differ"

// checkReplays takes the safest sizes first. One that nobody chose is only skipped if it fails, and then so are its like.
func (s *sweep) checkReplays(ctx context.Context, points []*results.Point) error {
	r, snapshot := s.replayed, s.plan.workload.Snapshot
	risk := func(p *results.Point) float64 {
		risk := math.Abs(math.Log2(float64(p.Block) / float64(snapshot.Launch.Block.Count())))
		if d := s.directionOf(p); d.hasSpare {
			risk += 200
		} else if d.moreInside {
			risk += 100
		}
		return risk
	}
	slices.SortStableFunc(points, func(a, b *results.Point) int { return cmp.Compare(risk(a), risk(b)) })
	passed, err := s.judgeReplays(ctx, points, r.Judge, &r.faulted, "it does other work than the program's launch")
	passed = slices.DeleteFunc(passed, func(p *results.Point) bool { return p.Base() == s.bound.job.First || p.Padded() })
	if len(passed) == 0 {
		return err
	}
	r.CheckedArguments, r.UncheckedArguments = 0, 0
	for other := 1; other <= len(snapshot.OtherArguments) && len(passed) > 0 && err == nil; other++ {
		var judge verify.JudgeFunc
		if judge, err = r.WithOtherArguments(ctx, other); judge == nil {
			r.UncheckedArguments++
			continue
		}
		r.CheckedArguments++
		passed, err = s.judgeReplays(ctx, passed, judge, new([]direction), "it suits "+onlyTheSavedLaunch)
	}
	if len(passed) == 0 && err == nil && snapshot.Guessed && len(timed(s.points)) == 0 && !s.plan.tuned {
		r.Reason = "other sizes suit " + onlyTheSavedLaunch
	}
	return err
}

// judgeReplays gives a status to each point that fails, and returns the others. It adds to the directions that have faulted.
// wrong is the reason for a size that nobody chose, and that gives another result.
func (s *sweep) judgeReplays(ctx context.Context, points []*results.Point, judge verify.JudgeFunc, faulted *[]direction, wrong string) (passed []*results.Point, err error) {
	snapshot := s.plan.workload.Snapshot
	for i, p := range points {
		s.report("checking", float64(i)/float64(len(points)))
		d, guessed := s.directionOf(p), snapshot.Guessed && p.BlockDim() != snapshot.Launch.Block && !p.Padded()
		exact := d
		exact.hasSpare = false
		if guessed && (len(*faulted) == mostFaults || slices.Contains(*faulted, d) || slices.Contains(*faulted, exact)) {
			p.Status, p.Reason = results.Skipped, "not tried, since a size like it faults"
			continue
		}
		v, err := judge(ctx, gpu.LaunchOf(p))
		switch {
		case err != nil:
			return nil, err
		case v.Right():
			passed = append(passed, p)
		case !guessed:
			p.Status, p.Reason, p.ByMachine = v.Status, v.Reason, v.ByMachine
		case v.Costly:
			p.Status, p.Reason, *faulted = results.Skipped, "it faults, or does not end", append(*faulted, d)
		case v.OnlyOutOfBounds:
			p.Status, p.Reason, s.replayed.outOfBounds = results.Skipped, "it writes outside its allocations", append(s.replayed.outOfBounds, p)
		case v.Status == results.Wrong:
			p.Status, p.Reason = results.Skipped, wrong
		default:
			p.Status, p.Reason = results.Skipped, v.Reason
		}
	}
	return passed, nil
}
