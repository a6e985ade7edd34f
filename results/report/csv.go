// Package report writes a run, or a bare occupancy calculation, as text and CSV.
package report

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/results"
)

type csvColumn struct {
	name string
	cell func(run *results.Run, row results.Row) string
}

// csvColumns may gain columns at the end. Scripts rely on the rest.
var csvColumns = []csvColumn{
	{"kernel", func(run *results.Run, _ results.Row) string { return inert(run.Kernel.Name) }},
	{"block", ofPoint(func(p *results.Point) string { return strconv.Itoa(p.Block) })},
	{"grid", ofPoint(func(p *results.Point) string { return strconv.FormatInt(p.Grid, 10) })},
	{"threads", func(run *results.Run, _ results.Row) string { return strconv.FormatInt(run.Kernel.Threads, 10) }},
	{"status", ofPoint(func(p *results.Point) string { return string(p.Status) })},
	{"reason", ofPoint(func(p *results.Point) string { return inert(p.Reason) })},
	{"samples", measured(func(s *results.Stats) *float64 { return new(float64(s.Samples)) })},
	{"mean_us", measured(func(s *results.Stats) *float64 { return &s.MeanUS })},
	{"median_us", measured(func(s *results.Stats) *float64 { return &s.MedianUS })},
	{"ci95_us", measured(func(s *results.Stats) *float64 { return s.CI95US })},
	{"tied_with_best", func(_ *results.Run, row results.Row) string { return strconv.FormatBool(row.Tied) }},
	{"blocks_per_sm", ofPoint(func(p *results.Point) string { return strconv.Itoa(p.Occupancy.BlocksPerSM) })},
	{"occupancy_pct", ofPoint(func(p *results.Point) string { return exact(p.Occupancy.Percent) })},
	{"limiter", ofPoint(func(p *results.Point) string { return inert(p.Occupancy.Limiter()) })},
	{"achieved_occupancy_pct", notMeasured},
	{"sm_mhz", measured(func(s *results.Stats) *float64 { return s.SMMHz })},
	{"predicted_us", notMeasured},
	{"anchor", func(*results.Run, results.Row) string { return "false" }}, // no model is given any time
	{"main_cause", mainCause},
	{"gb_per_s", measured(func(s *results.Stats) *float64 { return &s.GBPerS })},
	{"gflop_per_s", measured(func(s *results.Stats) *float64 { return &s.GFLOPPerS })},
	{"peak_bandwidth_pct", measured(func(s *results.Stats) *float64 { return s.PeakPct })},
	{"outliers", measured(func(s *results.Stats) *float64 { return new(float64(s.Outliers)) })},
	{"low_clock_samples", measured(func(s *results.Stats) *float64 { return new(float64(s.LowClock)) })},
}

// CSV writes one row for each requested size, in order. A value that was not measured is empty.
func CSV(w io.Writer, run *results.Run) error {
	var header []string
	for _, column := range csvColumns {
		header = append(header, column.name)
	}
	records := [][]string{header}
	for _, row := range run.Summarize().Rows {
		var record []string
		for _, column := range csvColumns {
			record = append(record, column.cell(run, row))
		}
		records = append(records, record)
	}
	return csv.NewWriter(w).WriteAll(records)
}

func ofPoint(cell func(*results.Point) string) func(*results.Run, results.Row) string {
	return func(_ *results.Run, row results.Row) string { return cell(row.Point) }
}

func measured(value func(*results.Stats) *float64) func(*results.Run, results.Row) string {
	return func(_ *results.Run, row results.Row) string {
		if row.Measured == nil || value(row.Measured) == nil {
			return ""
		}
		return exact(*value(row.Measured))
	}
}

func notMeasured(*results.Run, results.Row) string { return "" }

func mainCause(_ *results.Run, row results.Row) string {
	switch {
	case row.Measured == nil:
		return ""
	case row.Tied:
		return "none"
	}
	return "unexplained"
}

func exact(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// inert keeps a spreadsheet from running text as a formula.
func inert(text string) string {
	if text != "" && strings.ContainsRune("=+-@\t\r", rune(text[0])) {
		return "'" + text
	}
	return text
}
