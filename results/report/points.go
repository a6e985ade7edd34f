package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// textColumn is a column of the terminal's table. Cells other than the keys' are asked for only where there is a time.
type textColumn struct {
	title string
	align rune
	cell  func(explain.Row) string
}

func pointColumn(title string, value func(*results.Point) int) textColumn {
	return textColumn{title, 'r', func(r explain.Row) string { return strconv.Itoa(value(r.Point)) }}
}

func statsColumn(title, format string, value func(*results.Stats) *float64) textColumn {
	return textColumn{title, 'r', func(r explain.Row) string { return optional(format, value(r.Measured)) }}
}

func rateColumn(title string, value func(*results.Stats) *float64) textColumn {
	return textColumn{title, 'r', func(r explain.Row) string {
		if rate := value(r.Measured); rate != nil {
			return words.Rate(*rate)
		}
		return "-"
	}}
}

// timeColumns has as many decimals as the best time needs.
func timeColumns(run *results.Run, summary results.Summary) []textColumn {
	best, time := summary.Best(), "%.1f"
	if best != nil {
		time = fmt.Sprintf("%%.%df", words.Decimals(best.Measured.MeanUS))
		if run.TimingMode() == results.Batch && best.Measured.MeanUS < 10 {
			time = "%.3f"
		}
	}
	return []textColumn{
		statsColumn("mean µs", time, func(s *results.Stats) *float64 { return &s.MeanUS }),
		statsColumn("±95%", time, func(s *results.Stats) *float64 { return s.CI95US }),
		statsColumn("median", time, func(s *results.Stats) *float64 { return &s.MedianUS }),
	}
}

// rateColumns leaves out what the run has no figures for.
func rateColumns(run *results.Run, summary results.Summary) []textColumn {
	best := summary.Best()
	rates := []textColumn{
		{"vs best", 'r', func(r explain.Row) string {
			if r.Point == best.Point {
				return ""
			}
			return fmt.Sprintf("%+.1f%%", r.Measured.VersusBestPct)
		}},
	}
	if run.Kernel.Bytes > 0 || best != nil && best.Measured.GBPerS != nil {
		rates = append(rates, rateColumn("GB/s", func(s *results.Stats) *float64 { return s.GBPerS }),
			statsColumn("of peak", "%.0f%%", func(s *results.Stats) *float64 { return s.PeakPct }))
	}
	if run.Kernel.FLOPs > 0 || best != nil && best.Measured.GFLOPPerS != nil {
		rates = append(rates, rateColumn("GFLOP/s", func(s *results.Stats) *float64 { return s.GFLOPPerS }))
	}
	if frugal := summary.Frugal(); frugal != nil {
		unit, perJoule := words.EnergyUnit(frugal.Point.Energy.Joules)
		rates = append(rates, textColumn{unit, 'r', func(r explain.Row) string {
			if r.Point.Energy == nil {
				return "-"
			}
			return fmt.Sprintf("%.*f", words.Decimals(perJoule*frugal.Point.Energy.Joules), perJoule*r.Point.Energy.Joules)
		}}, textColumn{"W", 'r', func(r explain.Row) string { return optional("%.0f", watts(r)) }})
	}
	return rates
}

// pointTable also returns a line for each group of sizes that it leaves out.
func pointTable(run *results.Run, x explain.Explanation) (*table, []string) {
	best := x.Summary.Best()
	keys, rest := axisForm(run).columns(run, timeColumns(run, x.Summary), rateColumns(run, x.Summary))
	t, titles := table{align: "l"}, []string{""}
	for _, column := range slices.Concat(keys, rest) {
		t.align, titles = t.align+string(column.align), append(titles, column.title)
	}
	t.add("", titles...)
	rows, folded := foldSkipped(run, x.Rows)
	for _, row := range rows {
		columns, cells, note := slices.Concat(keys, rest), []string{""}, ""
		switch {
		case row.Measured == nil:
			columns, note = keys, fmt.Sprintf("%s: %s", row.Point.Status, row.Point.Reason)
		case row.Point == best.Point:
			cells[0] = "BEST"
		case row.Tied:
			cells[0] = "tied"
		}
		if row.Measured != nil && row.Measured.LowClock > 0 {
			note = "low clock"
		}
		if current := x.Summary.Current(); current != nil && row.Point == current.Point {
			cells[0] = strings.TrimSpace(cells[0] + " in use")
		}
		for _, column := range columns {
			cells = append(cells, column.cell(row))
		}
		if t.add(note, cells...); row.Tied {
			t.last().tone = good
		} else if row.Point.Status.Failed() {
			t.last().tone = bad
		}
	}
	return &t, folded
}

// foldSkipped takes out the sizes that are skipped for a reason that many share, and gives each such reason a line.
func foldSkipped(run *results.Run, rows []explain.Row) (rest []explain.Row, lines []string) {
	const many = 5
	byReason := map[string][]*results.Point{}
	for _, row := range rows {
		if p := row.Point; p.Status == results.Skipped && !run.Axis().OneBlock {
			byReason[p.Reason] = append(byReason[p.Reason], p)
		}
	}
	for _, row := range rows {
		switch group := byReason[row.Point.Reason]; {
		case len(group) < many:
			rest = append(rest, row)
		case group[0] == row.Point:
			lines = append(lines, fmt.Sprintf("skipped %s: %s", words.List(words.Labels(group)), row.Point.Reason))
		}
	}
	return rest, lines
}

func optional(format string, v *float64) string {
	if v == nil {
		return "-"
	}
	return fmt.Sprintf(format, *v)
}
