// Package report writes runs, suites, comparisons and trends as text, Markdown, HTML, CSV and the formats of CI tools.
package report

import (
	"encoding/csv"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
)

type csvColumn struct {
	name string
	cell func(run *results.Run, row explain.Row) string
}

// csvColumns may gain columns at the end. Scripts rely on the rest.
var csvColumns = []csvColumn{
	{"kernel", func(run *results.Run, _ explain.Row) string { return inert(run.Kernel.Name) }},
	{"block", whole(func(p *results.Point) int { return p.Block })},
	{"grid", present(func(row explain.Row) *float64 { return unlessZero(int(row.Point.Grid)) })},
	{"threads", present(func(row explain.Row) *float64 { return unlessZero(int(row.Point.Threads)) })},
	{"status", ofPoint(func(p *results.Point) string { return string(p.Status) })},
	{"reason", ofPoint(func(p *results.Point) string { return inert(p.Reason) })},
	{"samples", measured(func(s *results.Stats) *float64 { return new(float64(s.Samples)) })},
	{"mean_us", measured(func(s *results.Stats) *float64 { return &s.MeanUS })},
	{"median_us", measured(func(s *results.Stats) *float64 { return &s.MedianUS })},
	{"ci95_us", measured(func(s *results.Stats) *float64 { return s.CI95US })},
	{"tied_with_best", func(_ *results.Run, row explain.Row) string { return strconv.FormatBool(row.Tied) }},
	{"blocks_per_sm", whole(func(p *results.Point) int { return p.Occupancy.BlocksPerSM })},
	{"occupancy_pct", ofPoint(func(p *results.Point) string { return exact(p.Occupancy.Percent) })},
	{"limiter", ofPoint(func(p *results.Point) string { return inert(p.Occupancy.Limiter()) })},
	{"achieved_occupancy_pct", present(achieved)},
	{"sm_mhz", measured(func(s *results.Stats) *float64 { return s.SMMHz })},
	{"predicted_us", present(func(row explain.Row) *float64 { return row.PredictedUS })},
	{"anchor", func(_ *results.Run, row explain.Row) string { return strconv.FormatBool(row.Anchor) }},
	{"main_cause", func(_ *results.Run, row explain.Row) string { return string(row.MainCause) }},
	{"gb_per_s", measured(func(s *results.Stats) *float64 { return s.GBPerS })},
	{"gflop_per_s", measured(func(s *results.Stats) *float64 { return s.GFLOPPerS })},
	{"peak_bandwidth_pct", measured(func(s *results.Stats) *float64 { return s.PeakPct })},
	{"outliers", measured(func(s *results.Stats) *float64 { return new(float64(s.Outliers)) })},
	{"low_clock_samples", measured(func(s *results.Stats) *float64 { return new(float64(s.LowClock)) })},
	{"registers", present(func(row explain.Row) *float64 { return unlessZero(row.Point.Registers) })},
	{"register_cap", present(registerCap)},
	{"local_bytes", whole(func(p *results.Point) int { return p.LocalBytes })},
	{"dynamic_shared_bytes", whole(func(p *results.Point) int { return p.SharedBytes })},
	{"padding_bytes", whole(func(p *results.Point) int { return p.PaddingBytes })},
	{"empty_kernel_us", present(emptyKernel)},
	{"loss_pct", measured(func(s *results.Stats) *float64 { return &s.VersusBestPct })},
	lossColumn(model.Dispatch), lossColumn(model.LaunchCost), lossColumn(model.PartialWarps), lossColumn(model.Occupancy), lossColumn(model.Imbalance),
	lossColumn(model.Drain), lossColumn(model.RegisterCap), lossColumn(model.L1Cache), lossColumn(model.L2Cache),
	lossColumn(model.MemoryAccess), lossColumn(model.PerThreadWork), lossColumn(model.Unexplained),
	{"block_x", whole(func(p *results.Point) int { return p.BlockDim().X })},
	{"block_y", whole(func(p *results.Point) int { return p.BlockDim().Y })},
	{"block_z", whole(func(p *results.Point) int { return p.BlockDim().Z })},
	{"current", func(run *results.Run, row explain.Row) string {
		isUntuned := run.Space().Untuned == row.Point.Tuned
		return strconv.FormatBool(isUntuned && run.Settings.Current != nil && *run.Settings.Current == row.Point.BlockDim())
	}},
	{"timing", func(run *results.Run, _ explain.Row) string { return string(run.TimingMode()) }},
	{"joules", present(joules)},
	{"watts", present(watts)},
	lossColumn(model.ExtraWork), lossColumn(model.IdleThreads), lossColumn(model.Contention),
	{"bound_by", func(_ *results.Run, row explain.Row) string { return inert(string(row.BoundBy)) }},
}

// CSV writes one row for each point, in order. A value that was not measured is empty.
func CSV(w io.Writer, run *results.Run) error {
	columns := columnsFor(results.SuiteOf(run))
	return csv.NewWriter(w).WriteAll(append([][]string{csvHeader(columns)}, csvRows(columns, run)...))
}

// SuiteCSV writes the rows of every run, each after its sweep's ID and its GPU. For a single run it is CSV.
func SuiteCSV(w io.Writer, suite *results.Suite) error {
	if run := suite.Single(); run != nil {
		return CSV(w, run)
	}
	columns := columnsFor(suite)
	records := [][]string{append([]string{"sweep", "gpu"}, csvHeader(columns)...)}
	for _, s := range suite.Sweeps {
		if s.Run != nil {
			for _, row := range csvRows(columns, s.Run) {
				records = append(records, append([]string{inert(s.ID), inert(s.Run.Device.Name)}, row...))
			}
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

// columnsFor adds those that only some of the runs have.
func columnsFor(suite *results.Suite) []csvColumn {
	columns := slices.Clone(csvColumns)
	for _, s := range suite.Sweeps {
		if s.Run == nil {
			continue
		}
		for _, own := range kinds[s.Run.Kind()].csvColumns(s.Run) {
			if !slices.ContainsFunc(columns, func(other csvColumn) bool { return other.name == own.name }) {
				columns = append(columns, own)
			}
		}
	}
	return columns
}

func tunedColumns(run *results.Run) []csvColumn {
	columns := []csvColumn{{"screened", ofPoint(func(p *results.Point) string { return strconv.FormatBool(p.Screened) })}}
	for _, name := range run.Tuning.Names {
		columns = append(columns, csvColumn{"tune_" + name.Name, ofPoint(func(p *results.Point) string {
			value := p.Tuned.Map()[name.Name]
			if math.IsNaN(tuning.Number(value)) {
				return inert(value)
			}
			return value
		})})
	}
	return columns
}

func csvHeader(columns []csvColumn) (header []string) {
	for _, column := range columns {
		header = append(header, column.name)
	}
	return header
}

func csvRows(columns []csvColumn, run *results.Run) (records [][]string) {
	for _, row := range explain.Run(run).Rows {
		var record []string
		for _, column := range columns {
			record = append(record, column.cell(run, row))
		}
		records = append(records, record)
	}
	return records
}

func ofPoint(cell func(*results.Point) string) func(*results.Run, explain.Row) string {
	return func(_ *results.Run, row explain.Row) string { return cell(row.Point) }
}

func measured(value func(*results.Stats) *float64) func(*results.Run, explain.Row) string {
	return present(func(row explain.Row) *float64 {
		if row.Measured == nil {
			return nil
		}
		return value(row.Measured)
	})
}

func whole(value func(*results.Point) int) func(*results.Run, explain.Row) string {
	return ofPoint(func(p *results.Point) string { return strconv.Itoa(value(p)) })
}

// present leaves the cell empty where the value is nil.
func present(value func(explain.Row) *float64) func(*results.Run, explain.Row) string {
	return func(_ *results.Run, row explain.Row) string { return exactOrEmpty(value(row)) }
}

func exactOrEmpty(v *float64) string {
	if v == nil {
		return ""
	}
	return exact(*v)
}

func achieved(row explain.Row) *float64 {
	if row.Point.Activity == nil {
		return nil
	}
	return &row.Point.Activity.AchievedPct
}

func joules(row explain.Row) *float64 {
	if row.Point.Energy == nil {
		return nil
	}
	return &row.Point.Energy.Joules
}

func watts(row explain.Row) *float64 {
	if row.Point.Energy == nil {
		return nil
	}
	return &row.Point.Energy.Watts
}

func emptyKernel(row explain.Row) *float64 {
	if len(row.Point.Empty.TimeUS) == 0 {
		return nil
	}
	return new(model.MeanUS(row.Point.Empty))
}

func registerCap(row explain.Row) *float64 { return unlessZero(row.Point.RegisterCap) }

func unlessZero(n int) *float64 {
	if n == 0 {
		return nil
	}
	return new(float64(n))
}

func lossColumn(cause explain.Cause) csvColumn {
	return csvColumn{"loss_" + strings.ReplaceAll(string(cause), "-", "_") + "_pct", present(func(row explain.Row) *float64 {
		if row.Measured == nil || row.LossPct == nil && row.Point.Trial != nil {
			return nil
		}
		const places = 1e6                                           // beyond them lies only the rounding of logarithms
		return new(math.Round(row.LossPct[cause]*places)/places + 0) // adding zero turns −0 into 0
	})}
}

func exact(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// inert keeps a spreadsheet from running text as a formula.
func inert(text string) string {
	if trimmed := strings.TrimSpace(text); trimmed != "" && strings.ContainsRune("=+-@", rune(trimmed[0])) || strings.IndexAny(text, "\t\r") == 0 {
		return "'" + text
	}
	return text
}
