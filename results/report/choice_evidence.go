package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/choose"
	"github.com/blocksweep/blocksweep/results/internal/headline"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// This file has what a choice rests on: the loss on each problem, the cache states, and what was ruled out.

func lossPerProblemParts(k *choose.Kernel) []part {
	titles := []string{"problem", "fastest", "µs"}
	var columns []func(*choose.Problem) *choose.Outcome
	if k.Overall != nil {
		titles = append(titles, k.Overall.String())
		columns = append(columns, func(p *choose.Problem) *choose.Outcome { return p.TimedOutcome(k.Overall.Configuration) })
	}
	if headline.NeedsLaunchTable(k) {
		titles, columns = append(titles, "the table"), append(columns, func(p *choose.Problem) *choose.Outcome { return p.Chosen })
	}
	if slices.ContainsFunc(k.Problems, func(p *choose.Problem) bool { return p.Current != nil }) {
		titles, columns = append(titles, "in use"), append(columns, func(p *choose.Problem) *choose.Outcome { return p.Current })
	}
	t, screened := newTable("llr"+strings.Repeat("r", len(columns)), titles...), ""
	for _, p := range lists.First(k.Problems, maxListedRows) {
		cells := []string{p.Label, p.Fastest.String(), microsecondsOrDash(&p.Fastest.MeanUS)}
		for _, outcomeOf := range columns {
			switch o := outcomeOf(p); {
			case o == nil:
				cells = append(cells, "-")
			case o.Status != results.OK:
				cells = append(cells, string(o.Status))
			case o.BrieflyTimed:
				cells, screened = append(cells, "~"+words.SignedPercent(o.LossPct)), "~ marks a time that a tuning took from a few samples."
			default:
				cells = append(cells, words.SignedPercent(o.LossPct))
			}
		}
		t.addRow("", cells...)
	}
	addOmittedCountRow(t, len(k.Problems))
	return []part{{Table: t}, {Paragraph: screened}}
}

func otherCacheStateLossLines(k *choose.Kernel) (lines []string) {
	for _, c := range lists.First(k.CacheStateLosses, maxListedRows) {
		wins, loses := k.Problems[c.WinsOnProblem], k.Problems[c.LosesOnProblem]
		lines = append(lines, fmt.Sprintf("The %s winner, %s, loses %s with a %s cache, where %s is the fastest (%s).",
			wins.Cache, headline.Configuration(c.Configuration), words.Percent(c.LossPct), loses.Cache, headline.Configuration(loses.Fastest.Configuration), loses.Label))
	}
	return lines
}

var statusPhrases = map[results.Status]string{
	results.Wrong: "it was wrong", results.Fault: "it faulted", results.Timeout: "it timed out", results.Skipped: "it was skipped", results.NotRun: "it was not measured",
}

// exclusionLines gives a line to each problem and status that rules configurations out, with its first example.
func exclusionLines(k *choose.Kernel) (lines []string) {
	const most = 6
	// One that runs nowhere is missed nowhere.
	missed := lists.Filter(k.ExcludedFromOverall, func(e choose.Exclusion) bool {
		return e.UntimedProblemCount < len(k.Problems) || e.Status.Failed() || len(k.Table) == 0
	})
	kinds := lists.GroupBy(missed, func(e choose.Exclusion) [2]string { return [2]string{e.ProblemLabel, string(e.Status)} })
	rank := func(e choose.Exclusion) int { return slices.Index([]bool{e.Failed, e.MayBeBetter, true}, true) }
	for _, kind := range kinds {
		slices.SortStableFunc(kind, lists.By(rank))
	}
	slices.SortStableFunc(kinds, func(a, b []choose.Exclusion) int { return rank(a[0]) - rank(b[0]) })
	for _, kind := range lists.First(kinds, most) {
		e, others := kind[0], ""
		if len(kind) > 1 {
			others = " and " + count.WithCommas(len(kind)-1) + " more"
		}
		line := fmt.Sprintf("Ruled out as the one configuration, since %s on %s: %s%s", statusPhrases[e.Status], e.ProblemLabel, headline.Configuration(e.Configuration), others)
		switch {
		case e.Status != results.NotRun:
			line += " (" + words.Truncate(e.Reason, 160) + ")"
		case e.MayBeBetter:
			line += ". It loses less where it was measured, so measure it there too"
		}
		lines = append(lines, line+".")
	}
	if len(kinds) > most {
		lines = append(lines, "and others; --format json has each with its reason")
	}
	return lines
}
