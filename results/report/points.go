package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// titledCell is an entry of the table of points, with its column's title.
type titledCell struct {
	title, text string
	align       string // as in table
}

func numberCell(title, format string, values ...any) titledCell {
	return titledCell{title, fmt.Sprintf(format, values...), "r"}
}

// blankRow is for reading the columns' titles.
var blankRow = explain.Row{Row: results.Row{Point: &results.Point{}}}

// pointRow has the cells that the tables of all axes share. Its Measured is never nil.
type pointRow struct {
	explain.Row
	run     *results.Run
	summary results.Summary
}

// timeCells has as many decimals as the best time needs.
func (r pointRow) timeCells() []titledCell {
	format, s := "%.1f", r.Measured
	if best := r.summary.Best(); best != nil {
		format = fmt.Sprintf("%%.%df", words.DecimalsForFourDigits(best.Measured.MeanUS))
		if r.run.TimingMode() == results.Batch && best.Measured.MeanUS < 10 {
			format = "%.3f"
		}
	}
	return []titledCell{numberCell("mean µs", format, s.MeanUS), {"±95%", formatOrDash(format, s.CI95US), "r"}, numberCell("median", format, s.MedianUS)}
}

// lossRateAndEnergyCells leaves out what the run has no figures for.
func (r pointRow) lossRateAndEnergyCells() []titledCell {
	s, best := r.Measured, cmp.Or(r.summary.Best(), &results.Row{Measured: &results.Stats{}})
	cells := []titledCell{numberCell("vs best", "%+.1f%%", s.SlowerThanBestPct)}
	if r.Point == best.Point {
		cells[0].text = ""
	}
	if r.run.Kernel.MinDRAMBytes > 0 || best.Measured.GBPerS != nil {
		cells = append(cells, titledCell{"GB/s", orDash(words.Rate, s.GBPerS), "r"}, titledCell{"of peak", formatOrDash("%.0f%%", s.PeakBandwidthPct), "r"})
	}
	if r.run.Kernel.FLOPs > 0 || best.Measured.GFLOPPerS != nil {
		cells = append(cells, titledCell{"GFLOP/s", orDash(words.Rate, s.GFLOPPerS), "r"})
	}
	frugal, own := r.summary.LeastEnergy(), r.Point.Energy
	if frugal == nil {
		return cells
	}
	unit, perJoule := words.EnergyUnit(frugal.Point.Energy.JoulesPerLaunch)
	if own == nil {
		return append(cells, numberCell(unit, "-"), numberCell("W", "-"))
	}
	return append(cells, numberCell(unit, "%.*f", words.DecimalsForFourDigits(perJoule*frugal.Point.Energy.JoulesPerLaunch), perJoule*own.JoulesPerLaunch), numberCell("W", "%.0f", own.Watts))
}

// occupancyCells is the theoretical one, and then the achieved.
func (r pointRow) occupancyCells() []titledCell {
	cells := []titledCell{numberCell("occupancy", "%.0f%%", r.Point.Occupancy.Percent), numberCell("achieved", "-")}
	if a := r.Point.Activity; a != nil {
		cells[1] = numberCell("achieved", "%.0f%%", a.AchievedOccupancyPct)
	}
	return cells
}

func (r pointRow) causeCells() []titledCell {
	if r.MainCause == explain.NoCause {
		r.MainCause = ""
	}
	return []titledCell{{"main cause", string(r.MainCause), "l"}}
}

// rowMark is how a row fares, for a table's first column.
func rowMark(row results.Row, summary results.Summary, current string) (mark string) {
	if best := summary.Best(); best != nil && row.Point == best.Point {
		mark = "BEST"
	} else if row.Tied {
		mark = "tied"
	}
	if c := summary.Current(); c != nil && row.Point == c.Point {
		return strings.TrimSpace(mark + " " + current)
	}
	return mark
}

// pointTable also returns a line for each group of sizes that it leaves out.
func pointTable(run *results.Run, x explain.Explanation) (*table, []string) {
	cellsOf := func(row explain.Row) (keys, rest []titledCell) {
		row.Measured = cmp.Or(row.Measured, &results.Stats{})
		return axisLayoutOf(run).cells(pointRow{row, run, x.Summary})
	}
	align, titles := "l", []string{""}
	for _, c := range slices.Concat(cellsOf(blankRow)) {
		align, titles = align+c.align, append(titles, c.title)
	}
	t := newTable(align, titles...)
	rows, folded := groupSkippedSizes(run, x.Rows)
	for _, row := range rows {
		keys, rest := cellsOf(row)
		note := ""
		if row.Measured == nil {
			rest, note = nil, fmt.Sprintf("%s: %s", row.Point.Status, row.Point.Reason)
		} else if row.Measured.LowClockSamples > 0 {
			note = "low clock"
		}
		texts := lists.Map(append(keys, rest...), func(c titledCell) string { return c.text })
		added := t.addRow(note, append([]string{rowMark(row.Row, x.Summary, "in use")}, texts...)...)
		if row.Tied {
			added.cssClass = goodClass
		} else if row.Point.Status.Failed() {
			added.cssClass = badClass
		}
	}
	return t, folded
}

// groupSkippedSizes takes out the sizes that are skipped for a reason that many share, and gives each such reason a line.
func groupSkippedSizes(run *results.Run, rows []explain.Row) (rest []explain.Row, lines []string) {
	const many = 5
	byReason := map[string][]*results.Point{}
	for _, row := range rows {
		if p := row.Point; p.Status == results.Skipped && !run.Axis().FixedBlock {
			byReason[p.Reason] = append(byReason[p.Reason], p)
		}
	}
	for _, row := range rows {
		switch group := byReason[row.Point.Reason]; {
		case len(group) < many:
			rest = append(rest, row)
		case group[0] == row.Point:
			lines = append(lines, fmt.Sprintf("skipped %s: %s", words.List(words.BlockLabels(group)), row.Point.Reason))
		}
	}
	return rest, lines
}

// orDash is for a value that may not have been measured.
func orDash(text func(float64) string, v *float64) string {
	if v == nil {
		return "-"
	}
	return text(*v)
}

func formatOrDash(format string, v *float64) string {
	return orDash(func(v float64) string { return fmt.Sprintf(format, v) }, v)
}
