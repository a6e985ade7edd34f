package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/compare"
	"github.com/blocksweep/blocksweep/results/internal/headline"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

var verdictCSSClasses = map[compare.Verdict]string{compare.Failed: badClass, compare.Slower: badClass, compare.Faster: goodClass, compare.Inconclusive: doubtfulClass}

// Comparison reports the verdicts, what changed and the likely causes.
func Comparison(c *compare.Comparison) *Document {
	d := &Document{title: headline.Comparison(c), details: words.SuiteDetails(c.New)}
	if missing := words.MissingShards(c.MissingShards, c.New.ShardCount); missing != "" {
		d.parts = paragraphParts("Missing: " + missing + ".")
	}
	if len(c.Sweeps) == 1 {
		d.parts = slices.Concat(d.parts, sweepParts(c.Sweeps[0]), comparisonAdviceParts(c))
		return d
	}
	t := newTable("llrrl", "sweep", "verdict", "sizes", "largest change", "what changed")
	var sections []part
	for i, s := range c.Sweeps {
		cells, note := []string{s.Label, string(s.Verdict)}, s.Reason
		most := headline.MostChangedSize(s)
		if most != nil && s.Verdict != compare.NotJudged && s.Verdict != compare.Failed && !s.VerdictCarriedOver {
			share := fmt.Sprintf("%d of %d", len(s.With(s.Verdict)), len(s.Sizes))
			cells = append(cells, share, words.SignedPercent(*most.ChangePct), headline.Changes(s.Changes))
			if s.Verdict == compare.Slower {
				note = "" // its section has room for it
			} else if n := len(s.With(compare.New)); n > 0 {
				note = strings.TrimSuffix("no baseline yet at "+count.Of(n, "size")+"; "+note, "; ")
			}
		}
		notable := verdictCSSClasses[s.Verdict] == badClass && most != nil || s.OutputChanged()
		own := &section{ID: sectionID(i), Title: s.Label + ": " + headline.SweepVerdict(s), Notable: notable, Parts: sweepParts(s)}
		row := t.addRow(note, cells...)
		sections, row.sectionID, row.cssClass = append(sections, part{Section: own}), own.ID, verdictCSSClasses[s.Verdict]
	}
	if !c.HasBaseline && c.Verdict == compare.New {
		d.parts = append(d.parts, comparisonAdviceParts(c)...)
		return d
	}
	d.parts = slices.Concat(d.parts, []part{{Table: t}}, comparisonAdviceParts(c), sections)
	return d
}

func comparisonAdviceParts(c *compare.Comparison) []part {
	const accept = "with sweep accept, or with the nightly workflow's input accept"
	var texts []string
	if s := c.Sweeps; len(s) == 1 && s[0].Old != nil && s[0].New != nil && (s[0].Old.Kernel.Name != s[0].New.Kernel.Name || s[0].Old.Kernel.Entry != s[0].New.Kernel.Entry) {
		texts = append(texts, "These are two kernels, held against each other size by size. To compare them best against best, give the same two folders to sweep choose.")
	}
	switch {
	case slices.ContainsFunc(c.Sweeps, func(s compare.Sweep) bool { return s.Verdict == compare.New && s.Reason != "" }):
		texts = append(texts, "Until there is a baseline, no slowdown can show. Remove the cause, or pin these results as they are "+accept+".")
	case !c.HasBaseline:
		texts = append(texts, "A first night has nothing to be compared with. sweep accept pins these results as the baseline.")
	case slices.ContainsFunc(c.Sweeps, func(s compare.Sweep) bool { return curableByAccepting(c.New, s) }):
		texts = append(texts, "If a slowdown or a removal is intended, pin these results "+accept+".")
	}
	if slices.ContainsFunc(c.Sweeps, func(s compare.Sweep) bool { return s.Verdict == compare.NotJudged }) {
		texts = append(texts, "Other models of GPU and other problem sizes are judged only with --judge-all, and another kind of timing never. "+
			"If one is still not judged on its second night, pin it with sweep accept.")
	}
	if faster := lists.Filter(c.Sweeps, func(s compare.Sweep) bool { return s.Verdict == compare.Faster }); faster != nil {
		texts = append(texts, "The baseline has not moved, so losing this gain again would pass as the same. To keep it, pin these results "+
			accept+", for: "+words.List(lists.Map(faster, func(s compare.Sweep) string { return s.ID }))+".")
	}
	if slices.ContainsFunc(c.Sweeps, func(s compare.Sweep) bool {
		return s.HasComparableCurves() && s.Old.Outputs == nil && s.New.Outputs != nil
	}) {
		texts = append(texts, "The baseline comes from an earlier release that did not describe the outputs, so a kernel that writes fewer or other values would not show. "+
			"Pin a run that you trust with sweep accept.")
	}
	if c.Strict && c.JobVerdict() != "" && c.JobVerdict() != c.Verdict {
		texts = append(texts, "With --strict, a sweep that is not shown to be no worse fails the job.")
	}
	return paragraphParts(texts...)
}

// curableByAccepting reports whether a sweep is red for a reason that accepting would cure.
func curableByAccepting(suite *results.Suite, s compare.Sweep) bool {
	broken := func(own results.Sweep) bool { return own.ID == s.ID && own.State != results.Finished }
	return verdictCSSClasses[s.Verdict] == badClass && !slices.ContainsFunc(suite.Sweeps, broken)
}

func sweepParts(s compare.Sweep) (parts []part) {
	label := map[compare.Verdict]string{compare.Failed: "Failed", compare.Slower: "Likely cause", compare.Inconclusive: "Inconclusive"}[s.Verdict]
	if s.VerdictCarriedOver {
		label = "Still red"
	}
	if s.Reason != "" {
		parts = paragraphParts(cmp.Or(label, "Not judged") + ": " + s.Reason + ".")
	}
	if !s.HasComparableCurves() {
		return parts
	}
	baseline := fmt.Sprintf("baseline of %s, threshold %g%%", words.Date(s.Old.Started), s.ThresholdPct)
	changes := append([]string{baseline}, lists.Map(s.Changes, compare.NonTimingChange.String)...)
	t := newTable("lrrrrrl", "size", "baseline µs", "new µs", "change", "slower above", "occupancy", "verdict")
	for _, size := range s.Sizes {
		note, occupancy := size.Reason, "-"
		if size.Cause != "" {
			note = strings.TrimSuffix("cause: "+string(size.Cause)+"; "+note, "; ")
		} else if note == s.Reason {
			note = "" // it is above the table
		}
		if size.Old != nil && size.New != nil {
			occupancy = fmt.Sprintf("%.0f%%", size.New.Occupancy.Percent)
			if size.Old.Occupancy.Percent != size.New.Occupancy.Percent {
				occupancy = fmt.Sprintf("%.0f%% → %s", size.Old.Occupancy.Percent, occupancy)
			}
		}
		row := t.addRow(note, size.Name, microsecondsOrDash(size.OldUS), microsecondsOrDash(size.NewUS),
			orDash(words.SignedPercent, size.ChangePct), orDash(words.SignedPercent, size.SlowerAbovePct), occupancy, string(size.Verdict))
		row.cssClass = verdictCSSClasses[size.Verdict]
	}
	return append(parts, part{Items: changes}, chartPart(chart.Comparison, s), part{Table: t})
}

// ComparisonCSV writes a row for each size, and one for a sweep that has none.
func ComparisonCSV(w io.Writer, c *compare.Comparison) error {
	var rows [][]any
	for _, s := range c.Sweeps {
		for _, size := range sizesPlusWholeSweep(s) {
			rows = append(rows, []any{
				s.ID, size.Name, size.Verdict, size.OldUS, size.NewUS, size.ChangePct, size.SlowerAbovePct, size.FasterBelowPct, size.Cause, size.Reason,
			})
		}
	}
	return writeCSV(w, strings.Fields("sweep size verdict old_us new_us change_pct slower_above_pct faster_below_pct cause reason"), rows)
}

// sizesPlusWholeSweep adds a nameless size for a verdict that none of the sweep's own sizes has.
func sizesPlusWholeSweep(s compare.Sweep) []compare.Size {
	if len(s.With(s.Verdict)) > 0 {
		return s.Sizes
	}
	return append(slices.Clone(s.Sizes), compare.Size{Verdict: s.Verdict, Reason: s.Reason})
}
