package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/explain"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

func writeTunedText(w io.Writer, run *results.Run) error {
	const rows = 8
	details, parts := tunedParts(run, rows)
	return (&Document{title: run.Kernel.Name + " on " + run.Device.Name, details: details, parts: parts}).Text(w)
}

func tunedPage(run *results.Run, warnings part, origin string) (details []string, parts []part) {
	const rows = 20
	details, parts = tunedParts(run, rows)
	return details, slices.Concat([]part{warnings}, parts, paragraphParts(origin))
}

// tunedParts report on a tuned run, the answer first. The table has up to this many of the fastest configurations.
func tunedParts(run *results.Run, rows int) (details []string, parts []part) {
	summary := run.Summarize()
	details = append([]string{words.Workload(run)}, words.TimingConditions(run)...)
	parts = []part{
		{Paragraph: tunedAnswer(run, summary)}, {Items: compileAndLaunchLines(run, summary)},
		{Paragraph: coverageSentence(run, summary)}, {Items: failuresAndSkips(run)}, chartPart(chart.Sweep, run),
	}
	if summary.Best() == nil {
		return details, parts
	}
	return details, slices.Concat(parts, []part{{Table: configurationTable(run, summary, rows)}}, effectParts(run), tunedCurveParts(run, summary))
}

func tunedAnswer(run *results.Run, summary results.Summary) string {
	best, current, name := summary.Best(), summary.Current(), run.Settings.Vary.PointName
	if best == nil {
		return "No configuration has a time, so none is recommended."
	}
	time := words.MeanTime(best.Measured)
	text := fmt.Sprintf("Use %s: %s", name(best.Point), time)
	switch {
	case best.Point.BrieflyTimed:
		return fmt.Sprintf("The fastest so far is %s: %s. It has few samples, and was not timed beside the others.", name(best.Point), time)
	case current == best:
		text = fmt.Sprintf("Keep %s, %s: %s. Nothing that was tried is faster.", words.GainReferenceName(run), name(best.Point), time)
	case summary.GainPct != nil:
		text += fmt.Sprintf(". That saves %s against %s (%s: %s).",
			words.Percent(*summary.GainPct), words.GainReferenceName(run), name(current.Point), words.MeanTime(current.Measured))
	case current != nil:
		text += fmt.Sprintf(". There is no gain to state, since %s has no time (%s: %s).", words.GainReferenceName(run), name(current.Point), current.Point.Status)
	}
	if tied := len(words.TiedBlockLabels(summary)); tied > 0 {
		text += " " + count.Of(tied, "other") + map[bool]string{true: " is", false: " are"}[tied == 1] + " tied with it."
	}
	if assumed := run.Tuning.NamesWithAssumedValue; len(assumed) > 0 {
		text += " Nothing says which value of " + strings.Join(assumed, ", ") + " is in use, so one was assumed."
	}
	return text
}

// compileAndLaunchLines has what to paste.
func compileAndLaunchLines(run *results.Run, summary results.Summary) (lines []string) {
	best := summary.Best()
	if best == nil || best.Point.BrieflyTimed {
		return nil
	}
	p, build := best.Point, cmp.Or(best.Point.Build, &results.Build{})
	flags := strings.Fields(build.ArchFlag)
	for _, define := range build.Defines {
		flags = append(flags, shellescape.Quote("-D"+define))
	}
	if len(flags) > 0 {
		lines = append(lines, "compile with  "+strings.Join(flags, " "))
	}
	for _, constant := range build.Constexprs {
		lines = append(lines, "declare       constexpr int "+strings.Replace(constant, "=", " = ", 1)+";")
	}
	if build.RegisterCap > 0 {
		lines = append(lines, fmt.Sprintf("declare with  __maxnreg__(%d), in the place of any __launch_bounds__; or with none, compile with -maxrregcount=%[1]d", build.RegisterCap))
	}
	lines = append(lines, "launch as     "+cmp.Or(build.Entry, run.Kernel.Entry)+launchSyntax(best.Launch()))
	return append(lines, launchRequirementNotes(run, p)...)
}

func coverageSentence(run *results.Run, summary results.Summary) string {
	t := run.Tuning
	text := fmt.Sprintf("Tried %s in %.1f s", words.SearchCoverage(t), t.SpentSeconds)
	if t.ResumedPoints > 0 {
		text += fmt.Sprintf(", %s of them before it was resumed", count.WithCommas(t.ResumedPoints))
	}
	switch {
	case run.Partial:
		return text + ". It stopped early; go on with --resume."
	case t.TriedAll() || summary.Best() == nil:
		return text + "."
	}
	return fmt.Sprintf("%s, under a budget of %s. This was a search, so a faster one may exist; to go on, give --resume and a larger --budget.", text, words.Budget(t))
}

// failuresAndSkips gives a line to each kind of failure and each kind of reason to skip, with its first example.
func failuresAndSkips(run *results.Run) (lines []string) {
	const most = 6
	skipped := lists.Filter(run.Points, func(p results.Point) bool { return p.Status != results.OK && !p.Status.Failed() })
	groups := lists.GroupBy(append(run.FailedPoints(), skipped...), func(p results.Point) string { return p.ReasonKind() })
	for _, group := range lists.First(groups, most) {
		first, others := &group[0], ""
		if n := len(group) - 1; n > 0 {
			others = ", and " + count.WithCommas(n) + " more like it"
		}
		lines = append(lines, fmt.Sprintf("%s: %s%s: %s", first.Status, run.Settings.Vary.PointName(first), others, first.Reason))
	}
	if len(groups) > most {
		lines = append(lines, "and others; result.csv has each with its reason")
	}
	return lines
}

// configurationTable has those that were timed together first, and always the ties and the untuned kernel.
func configurationTable(run *results.Run, summary results.Summary, most int) *table {
	rows := summary.Timed()
	slices.SortStableFunc(rows, lists.By(func(r results.Row) float64 { return r.Measured.MeanUS }))
	best, current := summary.Best(), cmp.Or(summary.Current(), &results.Row{})
	names := run.Tuning.NameList()
	titles := slices.Concat([]string{"", results.BlockFactorName}, names, []string{"mean µs", "±95%", "vs best", "registers used", "occupancy"})
	t := newTable("l"+strings.Repeat("r", len(titles)-1), titles...)
	format := fmt.Sprintf("%%.%df", words.DecimalsForFourDigits(best.Measured.MeanUS))
	for i, row := range rows {
		if shown := i < most || row.Tied && i < 4*most || row.Point == current.Point || row.Point == best.Point; !shown {
			continue
		}
		versus, note := words.SignedPercent(row.Measured.SlowerThanBestPct), ""
		if row.Point == best.Point {
			versus = ""
		}
		if row.Point.BrieflyTimed {
			note = "screened, " + count.Of(row.Measured.Samples, "sample")
		}
		cells, values := []string{rowMark(row, summary, "untuned"), row.Point.BlockLabel()}, row.Point.Tuned.Map()
		for _, name := range names {
			cells = append(cells, cmp.Or(values[name], "-"))
		}
		added := t.addRow(note, append(cells, formatOrDash(format, &row.Measured.MeanUS), formatOrDash(format, row.Measured.CI95US), versus,
			strconv.Itoa(row.Point.Registers), fmt.Sprintf("%.0f%%", row.Point.Occupancy.Percent))...)
		if row.Tied {
			added.cssClass = goodClass
		}
	}
	return t
}

func effectParts(run *results.Run) []part {
	alone, together := words.NotableEffects(run)
	if len(alone) < 2 {
		return nil
	}
	t := newTable("lrr", "changing only", "moves the time by", "comparisons")
	for _, e := range alone {
		if e.Comparisons == 0 {
			t.addRow("no two configurations differ in it alone", e.Names[0], "-", "0")
		} else {
			t.addRow("", e.Names[0], words.Percent(e.TimeChangePct), count.WithCommas(e.Comparisons))
		}
	}
	pairs := lists.Map(together, func(e results.Effect) string {
		return words.EffectName(e) + " (" + words.Percent(e.TimeChangePct) + ")"
	})
	text := "Pairs that interact, and how much one changes the other's effect: " + strings.Join(pairs, ", ") + "."
	if pairs == nil {
		text = "No two of them were seen to interact by 5% or more."
	}
	if !run.Tuning.TriedAll() {
		text += " These figures hold where the search looked, which is mostly among the fast."
	}
	return []part{{Table: t}, {Paragraph: text}}
}

func tunedCurveParts(run *results.Run, summary results.Summary) []part {
	curve := run.Curve()
	x := explain.Run(curve)
	if summary.Best().Point.BrieflyTimed || x.Summary.Best() == nil {
		return nil
	}
	title := "The block sizes"
	if values := run.Tuning.CurveValues; !values.IsZero() {
		title += " with " + values.String()
		if values != summary.Best().Point.Tuned {
			title += ", which is no faster than the untuned kernel"
		}
	}
	t, folded := pointTable(curve, x)
	return []part{{Section: &section{Title: title, Notable: true, Parts: slices.Concat(
		[]part{chartPart(chart.SweepAtBestValues, run), {Table: t}},
		explanationParts(x), []part{{Items: append(folded, findingLines(curve, x.Summary)[1:]...)}},
	)}}}
}
