package model

import (
	"cmp"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// NegligibleLossPct is a loss too small to explain: about what two cards of one model differ by.
const NegligibleLossPct = 3

// PointsForCounters returns the points whose hardware counters would tell most: the best, the two worst explained,
// and for each main cause the size that loses most to it.
func PointsForCounters(run *results.Run) []*results.Point {
	summary := run.Summarize()
	if summary.Best() == nil {
		return nil
	}
	best := summary.Best().Point
	if run.Axis().FixedBlock {
		return []*results.Point{best}
	}
	m, parts := New(run), map[*results.Point]map[Cause]float64{}
	var slower []*results.Point
	for _, row := range summary.Rows {
		if row.Measured != nil && !row.Tied && row.Measured.SlowerThanBestPct > NegligibleLossPct {
			slower, parts[row.Point] = append(slower, row.Point), m.CompareWithBest(row.Point, best).Factors.SplitLossPct(row.Measured.SlowerThanBestPct)
		}
	}
	points := []*results.Point{best}
	for _, cause := range Causes() {
		group, most := lists.Filter(slower, func(p *results.Point) bool { return MainCause(parts[p]) == cause }), 1
		if cause == Unexplained {
			group, most = lists.Filter(slower, func(p *results.Point) bool { return parts[p][cause] > NegligibleLossPct }), 2
		}
		slices.SortStableFunc(group, func(a, b *results.Point) int { return cmp.Compare(parts[b][cause], parts[a][cause]) })
		for _, p := range lists.First(group, most) {
			if !slices.Contains(points, p) {
				points = append(points, p)
			}
		}
	}
	return points
}
