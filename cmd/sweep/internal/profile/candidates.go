package profile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/grid"
	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// mostCandidates bounds what each checked launch costs.
const mostCandidates = 3

// findCandidates lists the launches that the replays speak for, and gives a verdict to those that need no trial.
func (k *pickedKernel) findCandidates(profile *results.Profile, l kernelsByLine) {
	if k.Run == nil {
		return
	}
	edited, isAlone := l.launchesChangedByEdit(k.group)
	var open, ruledOut []results.Candidate
	for _, c := range k.fasterInReplays() {
		if c.Verdict == results.NotTried {
			c.Verdict, c.Detail = k.whyNotTried(c.Launch.Choice(), edited)
		}
		switch {
		case c.Verdict != results.NotTried:
			ruledOut = append(ruledOut, c)
		case profile.PctOfKernelTime(c.ReplaySavedUS) < results.MinGainPct:
			c.Verdict = results.GainTooSmall
			ruledOut = append(ruledOut, c)
		case !isAlone:
			c.Verdict = results.LineLaunchesOtherKernels
			ruledOut = append(ruledOut, c)
		default:
			open = append(open, c)
		}
	}
	k.Candidates = k.fastestAndNearest(open)
	// Of the rest, the fastest of each kind is worth a word, unless an open one is about as fast.
	for _, c := range ruledOut {
		isSaid := slices.ContainsFunc(k.Candidates, func(other results.Candidate) bool { return other.Verdict == c.Verdict })
		if !isSaid && (len(open) == 0 || profile.PctOfKernelTime(c.ReplaySavedUS-open[0].ReplaySavedUS) >= results.MinGainPct) {
			k.Candidates = append(k.Candidates, c)
		}
	}
}

// fastestAndNearest picks the fastest, and then the one nearest to the block in use, which is the likeliest to be right where the fastest is not.
// A launch that is long for the budget gets only the fastest.
func (k *pickedKernel) fastestAndNearest(open []results.Candidate) []results.Candidate {
	const launchesToCheckAll = 20
	if !k.effort.Affords(launchesToCheckAll) {
		return lists.First(open, 1)
	}
	if len(open) <= mostCandidates {
		return open
	}
	distance := func(c results.Candidate) float64 {
		a, b := c.Launch.Block, k.Current.Block
		if dim.Divides(a, b) || dim.Divides(b, a) {
			return float64(max(a.Count(), b.Count())) / float64(min(a.Count(), b.Count()))
		}
		return dim.MaxBlockThreads
	}
	nearest := slices.MinFunc(open[mostCandidates-1:], lists.By(distance))
	return append(open[:mostCandidates-1:mostCandidates-1], nearest)
}

// whyNotTried returns NotTried if nothing rules the launch out.
func (k *pickedKernel) whyNotTried(c grid.Choice, edited []launchPath) (_ results.Verdict, detail string) {
	for _, size := range k.ProblemSizes() {
		if verdict := size.Run.Replay.UnsafeVerdict(c); verdict == results.CannotBeChecked {
			return verdict, "a rough timing made it look slower, so its addresses were not checked; profile again"
		} else if verdict != "" {
			return verdict, ""
		}
	}
	if needed := k.capture.FirstSweep.Rule.Apply(k.capture.Launch, c.Block).SharedBytes; needed > max(k.sharedLimitBytes, k.capture.Launch.SharedBytes) {
		return results.SharedTooLarge, fmt.Sprintf("it needs %s of shared memory, and the kernel's limit is %s",
			count.Bytes(int64(needed)), count.Bytes(int64(k.sharedLimitBytes)))
	}
	read := k.capture.WithUnreadWordsZeroed(k.capture.Arguments)
	if slices.ContainsFunc(k.capture.Regions, func(r workload.Region) bool { return r.OnHost && r.ArgumentPointingInto(read) < 0 }) {
		return results.CannotBeChecked, "it may use " + capture.PinnedMemoryBehindPointer + "; pass that pointer in an argument"
	}
	for _, o := range edited {
		longest := o.group.Typical
		longest.Grid = o.caller.MaxGridSides
		for side, blocks := range k.capture.FirstSweep.Rule.Apply(longest, c.Block).Grid.Sides() {
			if blocks > []int{limit.GridX, limit.GridYZ, limit.GridYZ}[side] {
				return results.GridTooLarge, fmt.Sprintf("one of its launches would need %s along %c", count.Of(blocks, "block"), "xyz"[side])
			}
		}
	}
	return results.NotTried, ""
}

// timedChoices are the launches that have a time at the main problem size.
func (k *pickedKernel) timedChoices() []grid.Choice {
	return append(lists.Map(k.Run.Summarize().Timed(), func(row results.Row) grid.Choice { return row.Point.Choice() }), timedGrids(k.Run)...)
}

// fasterInReplays returns them by what they save.
func (k *pickedKernel) fasterInReplays() (candidates []results.Candidate) {
	for _, choice := range k.timedChoices() {
		if sizes, isTimed := k.ProblemSizesWith(choice); isTimed && helpsWithoutHarm(sizes) {
			candidates = append(candidates, results.Candidate{Launch: sizes[0].Best, Verdict: results.NotTried, ReplaySavedUS: lists.Sum(sizes, results.ProblemSize.SavedUS)})
		}
	}
	candidates = append(candidates, k.fasterButOutOfBounds()...)
	k.sortBySavingAndSimplicity(candidates)
	return candidates
}

// sortBySavingAndSimplicity lets a simpler edit go before one that saves a little more, so that noise does not choose between them.
func (k *pickedKernel) sortBySavingAndSimplicity(candidates []results.Candidate) {
	recommended := k.Run.Summarize().Best().Point.Choice()
	weight := func(c results.Candidate) float64 {
		simplicity := 0.0
		switch l := c.Launch; {
		case l.Choice() == recommended:
			simplicity = 1
		case l.GridFormula.BlocksPerSM > 0 && l.Block == k.Current.Block:
			simplicity = 0.75
		case l.GridFormula.BlocksPerSM > 0, l.GridFormula.SizeArgument > 0 && l.Block == k.Current.Block:
			simplicity = 0.5
		}
		return c.ReplaySavedUS + simplicity*stats.TieMargin(k.SimilarLaunchesUS, 0)
	}
	slices.SortStableFunc(candidates, func(a, b results.Candidate) int { return cmp.Compare(weight(b), weight(a)) })
}

// fasterButOutOfBounds are those that the sweep did not time, since they leave their bounds on the saved launch itself.
func (k *pickedKernel) fasterButOutOfBounds() (candidates []results.Candidate) {
	const clearly = 0.97 // for so few samples
	for _, u := range k.Run.Replay.UnsafeBlocks {
		if u.TimeRatio > 0 && u.TimeRatio < clearly {
			g := k.capture.FirstSweep.Rule.Apply(k.capture.Launch, u.Block)
			candidates = append(candidates, results.Candidate{
				Launch:  results.TimedLaunch{Grid: g.Grid, Block: g.Block, DynamicSharedBytes: g.SharedBytes, US: new(u.TimeRatio * *k.Current.US)},
				Verdict: u.Verdict, ReplaySavedUS: (1 - u.TimeRatio) * k.SimilarLaunchesUS,
			})
		}
	}
	return candidates
}

// helpsWithoutHarm reports whether each size's best is slower than the current launch at none, and faster at some, beyond the noise.
func helpsWithoutHarm(sizes []results.ProblemSize) (helps bool) {
	for _, size := range sizes {
		tried, current := size.Run.TimedRow(size.Best.Choice()), size.Run.TimedRow(size.Current.Choice())
		if size.Run.IsClearlyFaster(current, tried) {
			return false
		}
		helps = helps || size.Run.IsClearlyFaster(tried, current)
	}
	return helps
}
