package chart

import (
	"cmp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
)

// point is a row at its place along the x axis.
type point struct {
	x int
	explain.Row
}

func (p point) hasIndependentPrediction() bool { return p.PredictedUS != nil && !p.GivenToModel }

// pointsAndAxis puts the rows in ascending order along the run's axis, and returns that axis as it is drawn.
func pointsAndAxis(run *results.Run, x explain.Explanation) ([]point, xAxis) {
	var points []point
	texts := map[int][]string{}
	for _, row := range x.Rows {
		place := run.Axis().PositionOf(row.Point)
		points, texts[place] = append(points, point{place, row}), append(texts[place], describeRow(run.Settings.Vary, row))
	}
	slices.SortStableFunc(points, func(a, b point) int { return a.x - b.x })
	axis := xAxis{title: run.Axis().ChartLabel, forceLinear: run.Axis().FixedBlock, alwaysLabelledValue: cmp.Or(bestPoint(points, x.Summary), &points[0]).x}
	axis.hoverText = func(x int) string { return strings.Join(texts[x], "\n\n") }
	axis.values = slices.Compact(xsOf(points))
	return points, axis
}

func xsOf(points []point) []int { return lists.Map(points, func(p point) int { return p.x }) }

// bestPoint returns nil if no point has a time.
func bestPoint(points []point, summary results.Summary) *point {
	for i, p := range points {
		if best := summary.Best(); best != nil && p.Point == best.Point {
			return &points[i]
		}
	}
	return nil
}

func timedPoints(points []point) []point {
	return lists.Filter(points, func(p point) bool { return p.Measured != nil })
}

func meanTimes(points []point) []float64 {
	return lists.Map(timedPoints(points), func(p point) float64 { return p.Measured.MeanUS })
}
