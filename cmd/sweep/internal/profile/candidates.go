package profile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/choose"
)

// mostCandidates bounds what each checked launch costs.
const mostCandidates = 3

// findCandidates lists the blocks that the replays speak for, and gives a verdict to those that need no trial.
func (k *pickedKernel) findCandidates(profile *results.Profile, l kernelsByLine) {
	if k.Run == nil {
		return
	}
	edited, isAlone := l.launchesChangedByEdit(k.group)
	var open, ruledOut []results.Candidate
	for _, c := range k.fasterInReplays() {
		if c.Verdict == results.NotTried {
			c.Verdict, c.Detail = k.whyNotTried(c.Launch.Block, edited, isAlone)
		}
		switch {
		case c.Verdict != results.NotTried:
			ruledOut = append(ruledOut, c)
		case profile.PctOfKernelTime(c.ReplaySavedUS) < results.MinGainPct:
			c.Verdict = results.GainTooSmall
			ruledOut = append(ruledOut, c)
		default:
			open = append(open, c)
		}
	}
	k.Candidates = fastestAndNearest(open, k.Current.Block)
	// Of the rest, the fastest of each kind is worth a word, unless an open one is about as fast.
	for _, c := range ruledOut {
		isSaid := slices.ContainsFunc(k.Candidates, func(other results.Candidate) bool { return other.Verdict == c.Verdict })
		if !isSaid && (len(open) == 0 || profile.PctOfKernelTime(c.ReplaySavedUS-open[0].ReplaySavedUS) >= results.MinGainPct) {
			k.Candidates = append(k.Candidates, c)
		}
	}
}

// fastestAndNearest picks the fastest, and then those nearest to the block in use, which are the likeliest to be right where the fastest is not.
func fastestAndNearest(open []results.Candidate, own dim.Dim) []results.Candidate {
	if len(open) <= mostCandidates {
		return open
	}
	distance := func(c results.Candidate) float64 {
		a, b := c.Launch.Block, own
		if dim.Divides(a, b) || dim.Divides(b, a) {
			return float64(max(a.Count(), b.Count())) / float64(min(a.Count(), b.Count()))
		}
		return dim.MaxBlockThreads
	}
	nearest := slices.MinFunc(open[mostCandidates-1:], lists.By(distance))
	return append(open[:mostCandidates-1:mostCandidates-1], nearest)
}

// whyNotTried is NotTried if there is none.
func (k *pickedKernel) whyNotTried(block dim.Dim, edited []launchPath, isAlone bool) (_ results.Verdict, detail string) {
	for _, size := range k.ProblemSizes() {
		if verdict := size.Run.Replay.UnsafeVerdict(block); verdict != "" {
			return verdict, ""
		}
	}
	for _, o := range edited {
		longest := o.group.Typical
		longest.Grid = o.caller.MaxGridSides
		for side, blocks := range k.capture.FirstSweep.Rule.Apply(longest, block).Grid.Sides() {
			if blocks > []int{limit.GridX, limit.GridYZ, limit.GridYZ}[side] {
				return results.GridTooLarge, fmt.Sprintf("one of its launches would need %s along %c", count.Of(blocks, "block"), "xyz"[side])
			}
		}
	}
	if !isAlone {
		return results.LineLaunchesOtherKernels, ""
	}
	return results.NotTried, ""
}

// fasterInReplays returns them by what they save. One that saves nearly as much loses to the one that the kernel's own sweep recommends,
// which noise does not move.
func (k *pickedKernel) fasterInReplays() (candidates []results.Candidate) {
	answer, recommended := choose.FromProfileKernels(choose.Options{}, k.ProgramKernel).Kernels[0], k.Run.Summarize().Best().Point.BlockDim()
	for _, configuration := range answer.Configurations {
		if sizes, isTimed := k.ProblemSizesAtBlock(configuration.Shape); isTimed && helpsWithoutHarm(answer, configuration) {
			c := results.Candidate{Launch: sizes[0].Best, Verdict: results.NotTried}
			c.ReplaySavedUS += lists.Sum(sizes, results.ProblemSize.SavedUS)
			candidates = append(candidates, c)
		}
	}
	candidates = append(candidates, k.fasterButOutOfBounds()...)
	weight := func(c results.Candidate) float64 {
		if c.Launch.Block == recommended {
			return c.ReplaySavedUS + stats.TieMargin(k.SimilarLaunchesUS, 0)
		}
		return c.ReplaySavedUS
	}
	slices.SortStableFunc(candidates, func(a, b results.Candidate) int { return cmp.Compare(weight(b), weight(a)) })
	return candidates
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

// helpsWithoutHarm reports whether a configuration is right at every size, slower than the current one at none, and faster at some, beyond the noise.
func helpsWithoutHarm(answer *choose.Kernel, c choose.Configuration) (helps bool) {
	for _, p := range answer.Problems {
		o, margin := p.TimedOutcome(c), stats.TieMargin(p.Current.MeanUS, p.ResolutionUS)
		if o == nil || o.MeanUS > p.Current.MeanUS+margin && !o.TiedWithFastest {
			return false
		}
		helps = helps || o.MeanUS < p.Current.MeanUS-margin && !p.Current.TiedWithFastest
	}
	return helps
}
