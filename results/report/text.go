package report

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// Text writes the table and the recommendation for a terminal.
func Text(w io.Writer, run *results.Run) error {
	summary := run.Summarize()
	heading := fmt.Sprintf("%s on %s, %s\n%s", run.Kernel.Name, run.Device.Name, words.Workload(run.Kernel),
		strings.Join(append([]string{count.Of(run.Kernel.Usage.Registers, "register")}, words.Conditions(run, summary)...), ", "))
	_, err := io.WriteString(w, printable(heading+"\n\n"+sizeTable(summary)+"\n"+strings.Join(findings(summary), "\n")+"\n"))
	return err
}

// Warnings writes a line for each of the run's caveats.
func Warnings(w io.Writer, run *results.Run) error {
	for _, warning := range run.Warnings {
		if _, err := fmt.Fprintln(w, "warning:", printable(warning.Message)); err != nil {
			return err
		}
	}
	return nil
}

func sizeTable(summary results.Summary) string {
	t := table{align: "lrrrrrrrrrl"}
	t.add("", "", "block", "mean µs", "±95%", "median", "vs best", "GB/s", "of peak", "GFLOP/s", "occupancy", "limiter")
	best := summary.Best()
	for _, row := range summary.Rows {
		block, s := strconv.Itoa(row.Block), row.Measured
		if s == nil {
			t.add(fmt.Sprintf("%s: %s", row.Point.Status, row.Point.Reason), "", block)
			continue
		}
		time := fmt.Sprintf("%%.%df", words.Decimals(best.Measured.MeanUS))
		versus, mark, flag := fmt.Sprintf("%+.1f%%", percentSlower(s, best.Measured)), "", ""
		if row.Block == best.Block {
			versus, mark = "", "BEST"
		} else if row.Tied {
			mark = "tied"
		}
		if s.LowClock > 0 {
			flag = "low clock"
		}
		t.add(flag, mark, block, fmt.Sprintf(time, s.MeanUS), optional(time, s.CI95US), fmt.Sprintf(time, s.MedianUS), versus,
			rate(s.GBPerS), optional("%.0f%%", s.PeakPct), rate(s.GFLOPPerS),
			fmt.Sprintf("%.0f%%", row.Point.Occupancy.Percent), row.Point.Occupancy.Limiter())
	}
	return t.String()
}

func findings(summary results.Summary) []string {
	best := summary.Best()
	if best == nil {
		return []string{"No block size has a time, so none is recommended."}
	}
	line := fmt.Sprintf("Use block %d: %s.", best.Block, words.Microseconds(best.Measured.MeanUS))
	if others := words.TiedWithBest(summary); len(others) > 0 {
		line += " Tied with it: " + words.Blocks(others) + "."
	}
	lines := []string{line}

	floorUS := *cmp.Or(summary.FloorUS, new(0.0))
	if s := summary.Suggested; s != nil && s.Measured != nil {
		verdict := "tied with the best"
		// A size outside the sweep can beat every size in it.
		margin := stats.Margin(s.Measured.MeanUS, floorUS)
		if slower := percentSlower(s.Measured, best.Measured); best.Measured.MeanUS-s.Measured.MeanUS > margin {
			verdict = fmt.Sprintf("%.0f%% faster; add it to the sweep", -slower)
		} else if !s.Tied {
			verdict = fmt.Sprintf("%.1f%% slower", slower)
		}
		lines = append(lines, fmt.Sprintf("The driver suggests %d: %s, %s.", s.Block, words.Microseconds(s.Measured.MeanUS), verdict))
	}
	if summary.FloorUS != nil {
		lines = append(lines, fmt.Sprintf("The timer's floor is %s (an empty kernel); it is not subtracted.", words.Microseconds(*summary.FloorUS)))
	}
	var samples, outliers, retaken int
	for _, row := range summary.Rows {
		if row.Measured != nil {
			samples, outliers = samples+row.Measured.Samples, outliers+row.Measured.Outliers
			retaken += len(row.Point.Retaken.TimeUS)
		}
	}
	return append(lines, fmt.Sprintf("%s: %s left out of the means, %s retaken for a low clock.",
		count.Of(samples, "sample"), count.Of(outliers, "outlier"), count.Format(int64(retaken))))
}

func percentSlower(s, best *results.Stats) float64 { return 100 * (s.MeanUS/best.MeanUS - 1) }

func rate(v float64) string {
	if v < 10 {
		return fmt.Sprintf("%.2f", v)
	}
	return fmt.Sprintf("%.0f", v)
}

func optional(format string, v *float64) string {
	if v == nil {
		return "-"
	}
	return fmt.Sprintf(format, *v)
}
