package choose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// timingWarnings are the warnings that bear on a run's times.
var timingWarnings = []results.WarningCode{
	results.WarnSharedGPU, results.WarnLowClock, results.WarnNotQueuedAhead, results.WarnWritesNothing, results.WarnNotFinite, results.WarnDebugCode,
	results.WarnImpossibleRate, results.WarnUnattributedFailure,
}

func (k *Kernel) addWarnings(problems []*Problem) {
	about := func(text string, applies func(*Problem) bool) {
		if labels := lists.Map(lists.Filter(problems, applies), func(p *Problem) string { return p.Label }); labels != nil {
			k.Warnings = append(k.Warnings, text+": "+words.List(labels)+".")
		}
	}
	about("Nothing has a time on these problems, so the answer is neither chosen nor checked for them", func(p *Problem) bool { return p.Fastest == nil })
	about("Stopped early, so with few samples", func(p *Problem) bool { return p.Fastest != nil && p.NewestRun.Partial })
	about("Searched and not measured whole, so a faster configuration may exist", func(p *Problem) bool { return !p.NewestRun.TuningOrEmpty().TriedAll() })
	about("Too short for the timer to show small differences; measure with --timing batch", func(p *Problem) bool {
		return p.NewestRun.HasWarning(results.WarnTimerFloor) && p.Timing == results.Single
	})
	for _, code := range timingWarnings {
		about("Measured with the warning "+string(code), func(p *Problem) bool { return p.NewestRun.HasWarning(code) })
	}
}

// warnOfOutdated names the problems that only runs of other code have.
func (k *Kernel) warnOfOutdated(outdated, kept []*reducedRun) {
	if len(outdated) == 0 {
		return
	}
	measured := map[string]bool{}
	for _, s := range kept {
		measured[s.problemKey()] = true
	}
	var lost []*Problem
	for _, group := range lists.GroupBy(outdated, (*reducedRun).problemKey) {
		if !measured[group[0].problemKey()] {
			lost = append(lost, mergeIntoProblem(group[:1]))
		}
	}
	text := "Left out, since the newest run has other code or data: " + count.Of(len(outdated), "run") + "."
	if lost != nil {
		text += " Measure again: " + words.List(labelsOf(slices.Concat(lost, k.Problems))[:len(lost)]) + "."
	}
	k.Warnings = append(k.Warnings, text)
}

// noteUnmeasured names the sweeps that have no run, and the shards that none of the suites holds.
func (a *Answer) noteUnmeasured(suites []*results.Suite, options Options) {
	var sweeps []string
	for _, shards := range lists.GroupBy(suites, func(s *results.Suite) string { return fmt.Sprint(s.Name, "\n", s.ShardCount) }) {
		held := make([]int, shards[0].ShardCount)
		for _, suite := range shards {
			for _, shard := range suite.HeldShards {
				held[shard-1]++
			}
			for _, s := range suite.HeldSweeps() {
				if s.Digest == nil && options.includesKernel(s.Kernel) {
					sweeps = append(sweeps, fmt.Sprintf("%s (%s)", s.Label(), words.Truncate(strings.Join(strings.Fields(s.Reason), " "), 100)))
				}
			}
		}
		// With several nights, a shard is missing from one of them if it comes less often than another.
		var missing []int
		for i, most := 0, slices.Max(held); i < len(held); i++ {
			if held[i] < most {
				missing = append(missing, i+1)
			}
		}
		if missing != nil {
			a.LacksShard, a.LeftOutNotes = true, append(a.LeftOutNotes, fmt.Sprintf("%s lacks %s.", shards[0].Name, words.MissingShards(missing, len(held))))
		}
	}
	if sweeps != nil {
		a.LeftOutNotes = append(a.LeftOutNotes, "Not measured: "+words.List(sweeps)+".")
	}
}
