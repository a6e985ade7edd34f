// Package chart draws runs, suites, comparisons, trends and bare occupancy curves, as PNG, SVG or PDF.
package chart

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

var errNoPoints = errors.New("the run has no points to draw")

var chartsByKind = map[results.Kind]struct {
	draw       func(io.Writer, Format, *results.Run) error
	placePairs func(results.AxisInfo, []pairedSize) xAxis // of a comparison
}{
	results.Plain: {SweepAtBestValues, plainComparisonAxis},
	results.Tuned: {drawTuned, tunedComparisonAxis},
}

// Sweep draws a run along its axis. For block sizes that is the time, the loss by cause, and the occupancy.
// For a tuned run it is how much each name matters, and the times at each of its values.
func Sweep(w io.Writer, format Format, run *results.Run) error {
	if len(run.Points) == 0 {
		return errNoPoints
	}
	return chartsByKind[run.Kind()].draw(w, format, run)
}

// SweepAtBestValues is Sweep, but of a tuned run it draws the block sizes at the winning values.
func SweepAtBestValues(w io.Writer, format Format, run *results.Run) error {
	var details []string
	if values := run.TuningOrEmpty().CurveValues; !values.IsZero() {
		details = append(details, values.String())
	}
	run = run.Curve()
	if len(run.Points) == 0 {
		return errNoPoints
	}
	x := explain.Run(run)
	draw, ok := axisFigures[run.Settings.Vary]
	if !ok {
		draw = defaultFigure
	}
	f := draw(run, x)
	if x.Summary.Best() == nil && run.Axis().FixedBlock {
		f.title = run.Kernel.Name + ": no point has a time"
	}
	measured := []string{"measured " + words.Date(run.Started)}
	f.details = slices.Concat(details, []string{run.Device.Name, words.Workload(run)}, words.SamplingAndTimingConditions(run, x.Summary), measured)
	if failed := len(run.FailedPoints()); failed > 0 { // a nightly chart may be all that anyone looks at
		f.title += "; " + count.Of(failed, "size") + " failed"
	}
	f.caution = cautionLine(run)
	return f.write(w, format)
}

var axisFigures = map[results.Axis]func(*results.Run, explain.Explanation) figure{
	results.VaryBlock: blockFigure, results.VaryGrid: gridFigure, results.VaryOccupancy: paddingFigure, results.VaryRegisters: registersFigure,
}

// defaultFigure is for an axis that has no figure of its own.
func defaultFigure(run *results.Run, x explain.Explanation) figure {
	points, axis := pointsAndAxis(run, x)
	name := func(p point) string { return run.Settings.Vary.BestPointName(p.Point) }
	return stackedFigure(run.Kernel.Name, axis, timePanel(points, x.Summary, axis, name), occupancyPanel(points))
}

func blockFigure(run *results.Run, x explain.Explanation) figure {
	// The sizes that a spec rules out would only crowd the rest.
	x.Rows = slices.DeleteFunc(x.Rows, func(r explain.Row) bool { return r.Point.Grid == 0 && r.Measured == nil && x.Summary.Best() != nil })
	title := blockFigureTitle(run.Kernel.Name, x.Summary)
	if needsHeatMap(x.Rows) {
		return heatMapFigure(title, x)
	}
	points, axis := pointsAndAxis(run, x)
	if s := x.Summary.DriverSuggested; s != nil && s.Measured != nil {
		axis.includeIfNear(s.Block)
	}
	name := func(p point) string { return p.Point.BlockLabel() }
	if points[0].Point.Shape != nil {
		axis.title, axis.tickLabel = "block shape, by threads per block", func(block int) string {
			return name(points[slices.IndexFunc(points, func(p point) bool { return p.x == block })])
		}
	}
	return stackedFigure(title, axis,
		timePanel(points, x.Summary, axis, name), energyPanel(points, x.Summary), lossPanel(points), occupancyPanel(points))
}

func blockFigureTitle(kernel string, summary results.Summary) string {
	best := summary.Best()
	if best == nil {
		return kernel + ": no block size has a time"
	}
	if gain := words.GainSentence(summary); gain != "" {
		return kernel + ": " + gain
	}
	if len(summary.Timed()) == 1 {
		return fmt.Sprintf("%s takes %s at block %s", kernel, words.MeanTime(best.Measured), best.Point.BlockLabel())
	}
	text, others := fmt.Sprintf("%s is fastest at block %s: %s", kernel, best.Point.BlockLabel(), words.MeanTime(best.Measured)), words.TiedBlockLabels(summary)
	switch {
	case len(others) == 0:
		return text
	case len(others) <= 3:
		return text + ", tied with " + words.List(others)
	}
	return text + ", tied with " + count.Of(len(others), "other size")
}

// cautionTexts are the warnings that bear on the times, in a few words.
var cautionTexts = map[results.WarningCode]string{
	results.WarnLowClock:            "some samples ran at a low clock",
	results.WarnSharedGPU:           words.SharedGPUNote,
	results.WarnNotQueuedAhead:      "the times include host latency",
	results.WarnTimerFloor:          "the timer's floor hides small differences",
	results.WarnUnattributedFailure: "a launch failed at an unknown size",
	results.WarnDebugCode:           "this is debug code",
	results.WarnImpossibleRate:      "a rate is beyond what the GPU can reach",
	results.WarnSlowLaunches:        "slow launches were left out",
}

func cautionLine(run *results.Run) string {
	var parts []string
	for _, warning := range run.Warnings {
		if text, ok := cautionTexts[warning.Code]; ok {
			parts = append(parts, text)
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return "Caution: " + strings.Join(parts, "; ")
}

// Occupancy draws the calculated occupancy at each block size.
func Occupancy(w io.Writer, format Format, limits occupancy.Limits, usage occupancy.Usage, blocks []int) error {
	if len(blocks) == 0 {
		return errors.New("there are no block sizes to draw")
	}
	blocks = slices.Sorted(slices.Values(blocks))
	curve, peak := make([]point, len(blocks)), 0.0
	for i, block := range blocks {
		curve[i].x, curve[i].Point = block, &results.Point{Occupancy: limits.At(usage, block)}
		peak = max(peak, curve[i].Point.Occupancy.Percent)
	}
	atPeak := xsOf(lists.Filter(curve, func(p point) bool { return p.Point.Occupancy.Percent == peak }))
	title := fmt.Sprintf("Occupancy on %s peaks at %.0f%%, at block %s", limits.Arch(), peak, words.IntList(atPeak))
	if peak == 0 {
		title = "No block size can launch on " + limits.Arch()
	}
	f := stackedFigure(title, xAxis{title: results.VaryBlock.Info().ChartLabel, values: blocks, alwaysLabelledValue: atPeak[0]}, occupancyPanel(curve))
	f.details, f.height = []string{"Calculated, not measured", words.ResourceUsage(usage)}, 330
	return f.write(w, format)
}
