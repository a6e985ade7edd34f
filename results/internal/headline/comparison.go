// Package headline words comparisons, trends and choices, for both the charts and the reports.
package headline

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results/compare"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// MostChangedSize returns the size whose time changed most, among those that decided the verdict. It is nil if none has two times.
func MostChangedSize(s compare.Sweep) *compare.Size {
	sizes := s.Sizes
	if !s.VerdictCarriedOver && (s.Verdict == compare.Slower || s.Verdict == compare.Faster) {
		sizes = s.With(s.Verdict)
	}
	var most *compare.Size
	for i, size := range sizes {
		if size.ChangePct != nil && (most == nil || math.Abs(*size.ChangePct) > math.Abs(*most.ChangePct)) {
			most = &sizes[i]
		}
	}
	return most
}

// SweepVerdict is the verdict in a few words.
func SweepVerdict(s compare.Sweep) string {
	share := fmt.Sprintf("%d of %s", len(s.With(s.Verdict)), count.Of(len(s.Sizes), "size"))
	if s.VerdictCarriedOver {
		return "still " + string(s.Verdict) + ", until that is accepted"
	}
	switch s.Verdict {
	case compare.Slower, compare.Faster:
		most := MostChangedSize(s)
		return fmt.Sprintf("%s at %s, most at %s (%s)", s.Verdict, share, most.Name, words.SignedPercent(*most.ChangePct))
	case compare.Inconclusive:
		return "inconclusive at " + share
	case compare.Same:
		return "the same at " + share
	case compare.NotJudged:
		return "not judged"
	case compare.New:
		return "no baseline yet"
	}
	if len(s.With(compare.Failed)) == 0 {
		return "failed"
	}
	return "failed at " + share
}

// SizeChange gives its times and what is known of their difference.
func SizeChange(s compare.Size) string {
	var parts []string
	if s.ChangePct != nil {
		parts = append(parts, fmt.Sprintf("%s → %s (%s)", words.Microseconds(*s.OldUS), words.Microseconds(*s.NewUS), words.SignedPercent(*s.ChangePct)))
	} else if s.NewUS != nil {
		parts = append(parts, words.Microseconds(*s.NewUS))
	}
	if s.Cause != "" {
		parts = append(parts, "likely cause: "+string(s.Cause))
	}
	return strings.TrimSuffix(strings.Join(append(parts, s.Reason), "; "), "; ")
}

// Comparison is the outcome in one line.
func Comparison(c *compare.Comparison) string {
	tally := map[compare.Verdict]int{}
	for _, s := range c.Sweeps {
		tally[s.Verdict]++
		// A sweep that fails at one size may be slower at the others.
		if s.Verdict == compare.Failed && len(s.With(compare.Slower)) > 0 {
			tally[compare.Slower]++
		}
	}
	var parts []string
	for _, verdict := range compare.Verdicts() {
		if tally[verdict] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", tally[verdict], strings.ReplaceAll(string(verdict), "-", " ")))
		}
	}
	counted := fmt.Sprintf("%s of %s", strings.Join(parts, ", "), count.Of(len(c.Sweeps), "sweep"))
	if len(c.Sweeps) == 1 {
		counted = c.Sweeps[0].Label + ", " + SweepVerdict(c.Sweeps[0])
	}
	counted += notJudgedSentence(c) + changedOutputSentence(c)
	unpinned := func(s compare.Sweep) bool { return s.Verdict == compare.New && s.Reason != "" }
	switch {
	case len(c.Sweeps) == 0:
		return "There are no sweeps here, so nothing was compared"
	case c.Verdict == compare.Failed:
		return "Failure: " + counted
	case c.Verdict == compare.Slower:
		return "Regression: " + counted
	case c.Verdict == compare.New && slices.ContainsFunc(c.Sweeps, unpinned):
		return "Nothing is being judged: " + counted
	case !c.HasBaseline:
		return "No baseline yet, so nothing was compared" + notJudgedSentence(c)
	case c.Verdict == compare.NotJudged || c.Verdict == compare.New:
		return "Nothing was judged: " + counted
	case slices.ContainsFunc(c.Sweeps, compare.Sweep.MayBeSlower), !slices.ContainsFunc(c.Sweeps, func(s compare.Sweep) bool { return len(s.With(compare.Same))+len(s.With(compare.Faster)) > 0 }):
		return "Inconclusive: " + counted
	}
	return "No regression: " + counted
}

// notJudgedSentence counts the sweeps that were not, by their reasons. It gives the most common ones.
func notJudgedSentence(c *compare.Comparison) string {
	const mostReasons = 3
	sweeps := lists.Filter(c.Sweeps, func(s compare.Sweep) bool { return s.NotJudgedBecause != "" })
	groups := lists.GroupBy(sweeps, func(s compare.Sweep) string { return s.NotJudgedBecause })
	if groups == nil {
		return ""
	}
	slices.SortStableFunc(groups, func(a, b []compare.Sweep) int { return len(b) - len(a) })
	reasons := []string{sweeps[0].NotJudgedBecause}
	if len(groups) > 1 {
		reasons = lists.Map(groups, func(g []compare.Sweep) string { return fmt.Sprintf("%d: %s", len(g), g[0].NotJudgedBecause) })
	}
	if len(reasons) > mostReasons {
		reasons = append(reasons[:mostReasons], "and others")
	}
	if !slices.ContainsFunc(sweeps, func(s compare.Sweep) bool { return s.Verdict != compare.NotJudged }) {
		return ". Not judged: " + strings.Join(reasons, "; ") // the verdicts have counted them
	}
	return fmt.Sprintf(". %s not judged (%s)", count.Of(len(sweeps), "sweep"), strings.Join(reasons, "; "))
}

func changedOutputSentence(c *compare.Comparison) string {
	changed := lists.Count(c.Sweeps, func(s compare.Sweep) bool { return s.Verdict != compare.Failed && s.OutputChanged() })
	if changed == 0 {
		return ""
	}
	return ". The output's values changed in " + count.Of(changed, "sweep")
}

// Changes lists what changed in one short line: those with short values in full, and the rest by name.
func Changes(changes []compare.NonTimingChange) string {
	var parts []string
	for _, c := range changes {
		if slices.Contains([]compare.Aspect{compare.Registers, compare.Occupancy, compare.Driver, compare.SMClock}, c.Aspect) {
			parts = append(parts, string(c.Aspect)+" "+c.Old+" → "+c.New)
		} else if !slices.Contains(parts, string(c.Aspect)) {
			parts = append(parts, string(c.Aspect))
		}
	}
	return strings.Join(parts, ", ")
}
