// Package report writes runs, suites, comparisons and trends as text, Markdown, HTML, CSV and the formats of CI tools.
package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
)

type csvField struct {
	name  string
	value any // see csvText
}

// pointFields may gain columns at the end. Scripts rely on the rest.
func pointFields(run *results.Run, row explain.Row) []csvField {
	p, s, block := row.Point, cmp.Or(row.Measured, &results.Stats{}), row.Point.BlockDim()
	timed, energy, activity := row.Measured != nil, cmp.Or(p.Energy, &results.Energy{}), cmp.Or(p.Activity, &results.Activity{})
	loss := func(cause explain.Cause) csvField {
		const places = 1e6                                      // beyond them lies only the rounding of logarithms
		pct := math.Round(row.LossPct[cause]*places)/places + 0 // adding zero turns −0 into 0
		return csvField{"loss_" + strings.ReplaceAll(string(cause), "-", "_") + "_pct", onlyIf(timed && (row.LossPct != nil || p.Trial == nil), pct)}
	}
	return []csvField{
		{"kernel", run.Kernel.Name},
		{"block", p.Block},
		{"grid", onlyIf(p.Grid != 0, p.Grid)},
		{"threads", onlyIf(p.WorkingThreads != 0, p.WorkingThreads)},
		{"status", p.Status},
		{"reason", p.Reason},
		{"samples", onlyIf(timed, s.Samples)},
		{"mean_us", onlyIf(timed, s.MeanUS)},
		{"median_us", onlyIf(timed, s.MedianUS)},
		{"ci95_us", s.CI95US},
		{"tied_with_best", row.Tied},
		{"blocks_per_sm", p.Occupancy.BlocksPerSM},
		{"occupancy_pct", p.Occupancy.Percent},
		{"limiter", p.Occupancy.Limiter()},
		{"achieved_occupancy_pct", onlyIf(p.Activity != nil, activity.AchievedOccupancyPct)},
		{"sm_mhz", s.SMMHz},
		{"predicted_us", row.PredictedUS},
		{"anchor", row.GivenToModel},
		{"main_cause", row.MainCause},
		{"gb_per_s", s.GBPerS},
		{"gflop_per_s", s.GFLOPPerS},
		{"peak_bandwidth_pct", s.PeakBandwidthPct},
		{"outliers", onlyIf(timed, s.Outliers)},
		{"low_clock_samples", onlyIf(timed, s.LowClockSamples)},
		{"registers", onlyIf(p.Registers != 0, p.Registers)},
		{"register_cap", onlyIf(p.RegisterCap != 0, p.RegisterCap)},
		{"local_bytes", p.LocalBytes},
		{"dynamic_shared_bytes", p.DynamicSharedBytes},
		{"padding_bytes", p.PaddingBytes},
		{"empty_kernel_us", onlyIf(len(p.EmptyKernel.TimeUS) > 0, model.MeanUS(p.EmptyKernel))},
		{"loss_pct", onlyIf(timed, s.SlowerThanBestPct)},
		loss(model.Dispatch), loss(model.LaunchCost), loss(model.PartialWarps), loss(model.Occupancy), loss(model.Imbalance), loss(model.Drain),
		loss(model.RegisterCap), loss(model.L1Cache), loss(model.L2Cache), loss(model.MemoryAccess), loss(model.PerThreadWork), loss(model.Unexplained),
		{"block_x", block.X},
		{"block_y", block.Y},
		{"block_z", block.Z},
		{"current", run.TuningOrEmpty().Untuned == p.Tuned && run.Settings.CurrentBlock != nil && *run.Settings.CurrentBlock == block},
		{"timing", run.TimingMode()},
		{"joules", onlyIf(p.Energy != nil, energy.JoulesPerLaunch)},
		{"watts", onlyIf(p.Energy != nil, energy.Watts)},
		loss(model.ExtraWork), loss(model.IdleThreads), loss(model.Contention),
		{"bound_by", row.BoundBy},
	}
}

// extraColumn is one that only some runs bring. In a suite, the other runs' points get it too.
type extraColumn struct {
	name  string
	value func(*results.Point) any
}

func tunedColumns(run *results.Run) []extraColumn {
	columns := []extraColumn{{"screened", func(p *results.Point) any { return p.BrieflyTimed }}}
	for _, name := range run.Tuning.Names {
		columns = append(columns, extraColumn{"tune_" + name.Name, func(p *results.Point) any {
			value := p.Tuned.Map()[name.Name]
			if math.IsNaN(tuning.NumberOrNaN(value)) {
				return value
			}
			return csvNumber(value)
		}})
	}
	return columns
}

// CSV writes one row for each point of each run, in order. In a suite of several, a row starts with its sweep's ID and its GPU.
func CSV(w io.Writer, suite *results.Suite) error {
	sweeps := lists.Filter(suite.Sweeps, func(s results.Sweep) bool { return s.Run != nil })
	var extra []extraColumn
	for _, s := range sweeps {
		extra = append(extra, layoutByKind[s.Run.Kind()].csvColumns(s.Run)...)
	}
	alike := lists.GroupBy(extra, func(c extraColumn) string { return c.name })
	fieldsOf := func(s results.Sweep, row explain.Row) (fields []csvField) {
		if suite.SingleRun() == nil {
			fields = []csvField{{"sweep", s.ID}, {"gpu", s.Run.Device.Name}}
		}
		fields = append(fields, pointFields(s.Run, row)...)
		for _, column := range alike {
			fields = append(fields, csvField{column[0].name, column[0].value(row.Point)})
		}
		return fields
	}
	var rows [][]any
	for _, s := range sweeps {
		for _, row := range explain.Run(s.Run).Rows {
			rows = append(rows, lists.Map(fieldsOf(s, row), func(f csvField) any { return f.value }))
		}
	}
	return writeCSV(w, lists.Map(fieldsOf(results.Sweep{Run: &results.Run{}}, blankRow), func(f csvField) string { return f.name }), rows)
}

func writeCSV(w io.Writer, header []string, rows [][]any) error {
	records := [][]string{header}
	for _, row := range rows {
		records = append(records, lists.Map(row, csvText))
	}
	return csv.NewWriter(w).WriteAll(records)
}

// csvNumber is text that may start with a sign.
type csvNumber string

// csvText leaves a value that was not measured empty.
func csvText(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case *float64:
		if v == nil {
			return ""
		}
		return formatExactFloat(*v)
	case float64:
		return formatExactFloat(v)
	case int, int64, csvNumber:
		return fmt.Sprint(v)
	}
	return escapeSpreadsheetFormula(fmt.Sprint(value))
}

func onlyIf(known bool, value any) any {
	if !known {
		return nil
	}
	return value
}

func formatExactFloat(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// escapeSpreadsheetFormula keeps a spreadsheet from running text as a formula.
func escapeSpreadsheetFormula(text string) string {
	if trimmed := strings.TrimSpace(text); trimmed != "" && strings.ContainsRune("=+-@", rune(trimmed[0])) || strings.IndexAny(text, "\t\r") == 0 {
		return "'" + text
	}
	return text
}
