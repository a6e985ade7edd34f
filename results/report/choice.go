package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/choose"
	"github.com/blocksweep/blocksweep/results/internal/headline"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// A list has at most maxListedRows lines, and the JSON the rest.
const maxListedRows, maxChoiceCharts = 40, 40

// Choice reports what to launch for each kernel, and which of its variants is faster.
func Choice(a *choose.Answer) *Document {
	d := &Document{title: "What to launch for " + count.Of(len(a.Kernels), "kernel"), details: headline.ChoiceDetails(a.Kernels...), parts: paragraphParts(a.LeftOutNotes...)}
	if len(a.Kernels) == 1 {
		d.title, d.parts = headline.Choice(a.Kernels[0]), append(d.parts, choiceParts(a.Kernels[0], a.MaxLossPct, true, true)...)
		return d
	}
	if len(a.Kernels) == 2 && len(a.Variants) > 0 && !slices.ContainsFunc(a.Variants, outputsDiffer) {
		d.title = variantsFinding(a.Variants)
	}
	d.parts = slices.Concat(d.parts, variantParts(a), choiceSections(a.Kernels, a.MaxLossPct, true))
	return d
}

// suiteChoiceParts leaves out the kernels that have one problem, whose best the suite's table has already.
func suiteChoiceParts(suite *results.Suite) []part {
	a := choose.FromSuites(choose.Options{}, suite)
	several := lists.Filter(a.Kernels, func(k *choose.Kernel) bool { return len(k.Problems) > 1 })
	return append(variantParts(a), choiceSections(several, a.MaxLossPct, false)...)
}

func choiceSections(kernels []*choose.Kernel, withinPct float64, withProblems bool) (sections []part) {
	for i, k := range kernels {
		parts := choiceParts(k, withinPct, withProblems, i < maxChoiceCharts)
		sections = append(sections, part{Section: &section{ID: fmt.Sprint("choice-", i+1), Title: headline.Choice(k), Notable: true, Parts: parts}})
	}
	return sections
}

func choiceParts(k *choose.Kernel, withinPct float64, withProblems, withChart bool) []part {
	if len(k.Table) == 0 {
		return append(paragraphParts(k.Warnings...), part{Items: exclusionLines(k)})
	}
	parts := append(paragraphParts(overallAnswer(k, withinPct)), choiceTableParts(k, withinPct)...)
	if headline.NeedsLaunchTable(k) { // which is then the answer
		parts = append(parts[1:], parts[0])
	}
	parts = append(parts, part{Items: otherCacheStateLossLines(k)})
	if withChart {
		parts = append(parts, chartPart(chart.Choice, k))
	}
	if withProblems {
		parts = append(parts, lossPerProblemParts(k)...)
	}
	return slices.Concat(parts, []part{{Items: exclusionLines(k)}}, paragraphParts(k.Warnings...), paragraphParts(strings.Join(k.Assumptions, " ")))
}

func overallAnswer(k *choose.Kernel, withinPct float64) string {
	o := k.Overall
	if o == nil {
		return "No configuration is right and has a time on every problem, so none is chosen for all of them."
	}
	name, worst := headline.Configuration(o.Configuration), k.Problems[*o.WorstProblemIndex]
	text := "Use " + name + "."
	if headline.NeedsLaunchTable(k) {
		text = "If one configuration must do, use " + name + "."
	} else if current := worst.Current; currentIsTied(k) && current.Configuration != o.Configuration {
		text = fmt.Sprintf("Keep %s, which is tied with the fastest on every problem. The header has %s.", headline.Configuration(current.Configuration), name)
	}
	if len(k.Problems) > 1 && o.WorstLossPct == 0 {
		text += " It is the fastest on all " + count.Of(len(k.Problems), "problem") + " that have a time."
	} else if o.WorstLossPct > 0 {
		text += fmt.Sprintf(" Against each problem's fastest it loses %s on average, and %s at worst, on %s.", words.Percent(o.MeanLossPct), words.Percent(o.WorstLossPct), worst.Label)
	}
	if o.WorstLossPct > withinPct && worst.TimedOutcome(o.Configuration).TiedWithFastest {
		text += " That is within the noise there."
	}
	return text + gainOverCurrentSentence(k, *o) + equallyGoodSentence(k)
}

// currentIsTied reports whether one configuration is in use on all the problems, and is tied with the fastest on each.
func currentIsTied(k *choose.Kernel) bool {
	return !slices.ContainsFunc(k.Problems, func(p *choose.Problem) bool {
		return p.Current == nil || !p.Current.TiedWithFastest || p.Current.Configuration != k.Problems[0].Current.Configuration
	})
}

// gainOverCurrentSentence is a sentence to append, or empty with no configuration in use.
func gainOverCurrentSentence(k *choose.Kernel, c choose.Choice) string {
	var names []string
	differs := false
	for _, p := range k.Problems {
		if o := p.TimedOutcome(c.Configuration); o != nil && p.Current != nil && p.Current.Status == results.OK {
			names, differs = append(names, headline.Configuration(p.Current.Configuration)), differs || p.Current != o
		}
	}
	timed, names := len(names), lists.SortedDistinct(names)
	if timed == 0 {
		return ""
	} else if !differs {
		return " It is in use already."
	}
	text := fmt.Sprintf(" Against %s, which is in use, it takes %s", strings.Join(lists.First(names, 3), " or "), words.LongerOrLessTime(1-*c.MeanGainPct/100))
	if best, worst := words.LongerOrLessTime(1-*c.MostGainPct/100), words.LongerOrLessTime(1-*c.LeastGainPct/100); best != worst {
		text += fmt.Sprintf(" on average: %s at best, and %s at worst", best, worst)
	}
	if timed < len(k.Problems) {
		text += ", on the " + count.Of(timed, "problem") + " where that has a time"
	}
	return text + "."
}

// equallyGoodSentence names the others whose worst loss only noise tells from the chosen one's.
func equallyGoodSentence(k *choose.Kernel) string {
	const most = 4
	var names []string
	for _, c := range k.TiedWithOverall {
		if slices.ContainsFunc(k.Problems, func(p *choose.Problem) bool { return p.Current != nil && p.Current.Configuration == c }) {
			return fmt.Sprintf(" The worst loss of %s is the same, within the noise.", headline.Configuration(c))
		}
		names = append(names, c.String())
	}
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	if names == nil {
		return ""
	}
	return " These have the same worst loss, within the noise: " + strings.Join(names, ", ") + "."
}

func choiceTableParts(k *choose.Kernel, withinPct float64) []part {
	var beyond []string
	noisy := false
	for _, p := range k.Problems {
		switch {
		case p.Chosen == nil: // a warning has it
		case !p.Chosen.LossWithinOrTied(withinPct):
			beyond = append(beyond, p.Label)
		case p.Chosen.LossPct > withinPct:
			noisy = true
		}
	}
	var after []string
	if beyond != nil {
		after = append(after, fmt.Sprintf("No table stays within %g%% on %s, since it cannot tell such a problem from one with another cache state or timing.", withinPct, words.List(beyond)))
	}
	if !headline.NeedsLaunchTable(k) {
		return paragraphParts(after...)
	}
	text := fmt.Sprintf("Use this table, the smallest that stays within %g%%", withinPct)
	if !k.TableIsSmallest {
		text = fmt.Sprintf("Use this table, the smallest found before the search was cut short. It stays within %g%%", withinPct)
	}
	if noisy {
		text += " or within the noise"
	}
	if beyond != nil {
		text += " wherever a table can"
	}
	if slices.ContainsFunc(k.Table, choose.Row.IsForOneProblem) {
		after = append(after, "A row with = has a configuration that failed on another problem, so it is used only where it was checked.")
	}
	return append([]part{{Paragraph: text + ". The first row that applies counts."}, {Table: choiceTable(k)}}, paragraphParts(after...)...)
}

func choiceTable(k *choose.Kernel) *table {
	t := newTable("lllrrr", "GPU", "problem", "use", "measured", "worst loss", "gain")
	for _, row := range lists.First(k.Table, maxListedRows) {
		worst, gain := "-", orDash(words.Percent, row.MeanGainPct)
		if row.ProblemCount > 0 {
			worst = words.Percent(row.WorstLossPct)
		}
		t.addRow("", cmp.Or(strings.Join(row.GPUs, ", "), "any"), cmp.Or(rowConditionText(row), "any"), row.String(), count.WithCommas(row.ProblemCount), worst, gain)
	}
	addOmittedCountRow(t, len(k.Table))
	return t
}

func addOmittedCountRow(t *table, rows int) {
	if rows > maxListedRows {
		t.addRow("and "+count.WithCommas(rows-maxListedRows)+" more; --format json has them all", "")
	}
}

func rowConditionText(row choose.Row) string {
	number := func(v float64) string {
		if v == math.Trunc(v) && math.Abs(v) < 1e15 {
			return count.WithCommas(int64(v))
		}
		return words.ParameterValue(v)
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(row.When)) {
		switch b := row.When[name]; {
		case b.OnlyAt != nil:
			parts = append(parts, name+" = "+number(*b.OnlyAt))
		case b.Above == nil:
			parts = append(parts, name+" <= "+number(*b.AtMost))
		case b.AtMost == nil:
			parts = append(parts, name+" > "+number(*b.Above))
		default:
			parts = append(parts, number(*b.Above)+" < "+name+" <= "+number(*b.AtMost))
		}
	}
	return strings.Join(parts, " and ")
}
