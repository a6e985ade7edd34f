package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/explain"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// Suite reports on a suite, or in full on a single run.
func Suite(suite *results.Suite) *Document {
	if run := suite.SingleRun(); run != nil {
		details, parts := runParts(run)
		return &Document{title: run.Kernel.Name + " on " + run.Device.Name, details: details, parts: parts}
	}
	d := &Document{title: words.SuiteFinding(suite), details: words.SuiteDetails(suite)}
	t := newTable("lllrrrl", "sweep", "status", "best", "mean µs", "ties", "occupancy", "GPU")
	var sections []part
	var remarks []string
	var runs []*results.Run // one for each section
	for i, s := range suite.HeldSweeps() {
		row := addSweepRow(t, s)
		if s.Reason != "" {
			remarks = append(remarks, s.Label()+": "+s.Reason)
		}
		if s.Run != nil {
			row.sectionID = sectionID(i)
			sections, runs = append(sections, part{Section: &section{ID: row.sectionID, Title: s.Label()}}), append(runs, s.Run)
		}
	}
	_ = lists.InParallel(runs, func(i int, run *results.Run) error { // none fails
		details, parts := runParts(run)
		sections[i].Section.Parts = append(paragraphParts(run.Device.Name+" · "+strings.Join(details, " · ")), parts...)
		return nil
	})
	d.parts = slices.Concat([]part{{Paragraph: missingShardsSentence(suite)}, {Table: t}, {Items: remarks}, chartPart(chart.Overview, suite)},
		sections, suiteChoiceParts(suite))
	return d
}

func sectionID(i int) string { return "sweep-" + strconv.Itoa(i+1) }

// missingShardsSentence names the shards that are not held, and their sweeps.
func missingShardsSentence(suite *results.Suite) string {
	missing := suite.MissingShards()
	if missing == nil {
		return ""
	}
	labels := lists.Map(lists.Filter(suite.Sweeps, func(s results.Sweep) bool { return slices.Contains(missing, s.Shard) }), results.Sweep.Label)
	return fmt.Sprintf("Not here: %s, with %s.", words.MissingShards(missing, suite.ShardCount), cmp.Or(words.List(labels), "no sweeps"))
}

func addSweepRow(t *table, s results.Sweep) *tableRow {
	row := t.addRow("", s.Label(), string(s.State))
	if s.State != results.Finished {
		row.cssClass = badClass
	}
	if s.Run != nil {
		summary := s.Run.Summarize()
		if best := summary.Best(); best != nil {
			row.cells = append(row.cells, s.Run.Settings.Vary.BestPointName(best.Point), microsecondsOrDash(&best.Measured.MeanUS), strconv.Itoa(len(words.TiedBlockLabels(summary))),
				fmt.Sprintf("%.0f%%", best.Point.Occupancy.Percent), fmt.Sprintf("%d: %s", s.Run.Device.Index, s.Run.Device.Name))
		}
		row.note = strings.Join(lists.Map(s.Run.Warnings, func(w results.Warning) string { return "warning: " + string(w.Code) }), ", ")
	}
	return row
}

func microsecondsOrDash(us *float64) string { return orDash(words.FourDigits, us) }

func runParts(run *results.Run) (details []string, parts []part) {
	warnings := lists.Map(run.Warnings, func(w results.Warning) string { return "Warning: " + w.Message })
	digest := run.Digest()
	origin := fmt.Sprintf("Code %s, card %s, driver %s, sweep %s.", words.ShortHash(digest.CodeSHA256), digest.UUID, digest.Driver, digest.ToolVersion)
	details, parts = layoutByKind[run.Kind()].page(run, part{Items: warnings}, origin)
	return append(details, "measured "+words.Date(run.Started)), append(paragraphParts(run.FailureReason()), parts...)
}

func curvePage(run *results.Run, warnings part, origin string) (details []string, parts []part) {
	x := explain.Run(run)
	lines := findingLines(run, x.Summary)
	t, folded := pointTable(run, x)
	return append([]string{words.Workload(run), registerCountText(run)}, words.SamplingAndTimingConditions(run, x.Summary)...), slices.Concat(
		[]part{{Paragraph: lines[0]}, warnings, chartPart(chart.Sweep, run)},
		explanationParts(x), []part{{Table: t}, {Items: slices.Concat(folded, lines[1:], samplingNotes(run, x.Summary), []string{origin})}})
}
