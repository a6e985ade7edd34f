package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// form is how the runs along one axis are reported.
type form struct {
	answer func(results.Summary) string // for a run that has a best
	// columns returns those that name a point, and those that describe it.
	columns func(run *results.Run, times, rates []textColumn) (keys, rest []textColumn)
}

var axisForms = map[results.Axis]form{
	results.VaryBlock:     {blockAnswer, blockColumns},
	results.VaryGrid:      {gridAnswer, gridColumns},
	results.VaryOccupancy: {paddingAnswer, paddingColumns},
	results.VaryRegisters: {capAnswer, capColumns},
}

// axisForm gives an axis that has no form of its own a plain one.
func axisForm(run *results.Run) form {
	axis := run.Settings.Vary
	if own, ok := axisForms[axis]; ok {
		return own
	}
	return form{
		func(s results.Summary) string {
			return "Fastest at " + axis.BestName(s.Best().Point) + ": " + meanTime(s.Best()) + "."
		},
		func(_ *results.Run, times, rates []textColumn) (keys, rest []textColumn) {
			return []textColumn{pointColumn(string(axis), axis.Info().Value)}, slices.Concat(times, rates)
		},
	}
}

func meanTime(row *results.Row) string { return words.Microseconds(row.Measured.MeanUS) }

var (
	occupancyColumn = textColumn{"occupancy", 'r', func(r explain.Row) string { return fmt.Sprintf("%.0f%%", r.Point.Occupancy.Percent) }}
	achievedColumn  = textColumn{"achieved", 'r', func(r explain.Row) string { return optional("%.0f%%", achieved(r)) }}
	causeColumn     = textColumn{"main cause", 'l', mainCause}
)

func mainCause(r explain.Row) string {
	if r.MainCause == explain.None {
		return ""
	}
	return string(r.MainCause)
}

func blockAnswer(summary results.Summary) string {
	best := summary.Best()
	line := fmt.Sprintf("Use block %s: %s.", best.Point.Label(), meanTime(best))
	if gain := words.Gain(summary); gain != "" {
		line = strings.ToUpper(gain[:1]) + gain[1:] + "."
	} else if current := summary.Current(); current != nil {
		line += fmt.Sprintf(" Block %s, which is in use, has no time.", current.Point.Label())
	}
	if others := words.TiedWithBest(summary); len(others) > 0 {
		line += " Tied with it: " + words.List(others) + "."
	}
	return line
}

func blockColumns(_ *results.Run, times, rates []textColumn) (keys, rest []textColumn) {
	block := textColumn{"block", 'r', func(r explain.Row) string { return r.Point.Label() }}
	limiter := textColumn{"limiter", 'l', func(r explain.Row) string { return r.Point.Occupancy.Limiter() }}
	return []textColumn{block}, slices.Concat(times, rates, []textColumn{occupancyColumn, achievedColumn, causeColumn, limiter})
}

func gridAnswer(s results.Summary) string {
	best := s.Best()
	return fmt.Sprintf("Throughput is highest from %s: %s threads a µs.", results.VaryGrid.Name(best.Point), words.Rate(words.ThreadsPerUS(*best)))
}

func gridColumns(run *results.Run, times, rates []textColumn) (keys, rest []textColumn) {
	perSM := func(r explain.Row) float64 { return float64(r.Point.Grid) / float64(run.Device.SMs) }
	blocks := textColumn{"blocks/SM", 'r', func(r explain.Row) string { return fmt.Sprintf("%.2f", perSM(r)) }}
	waves := textColumn{"waves", 'r', func(r explain.Row) string {
		return fmt.Sprintf("%.3f", perSM(r)/float64(r.Point.Occupancy.BlocksPerSM))
	}}
	throughput := textColumn{"threads/µs", 'r', func(r explain.Row) string { return words.Rate(words.ThreadsPerUS(r.Row)) }}
	return []textColumn{pointColumn("grid", run.Axis().Value), blocks},
		slices.Concat([]textColumn{waves}, times, []textColumn{throughput}, rates, []textColumn{achievedColumn, causeColumn})
}

func paddingAnswer(s results.Summary) string {
	return fmt.Sprintf("Fastest at %.0f%% occupancy: %s.", s.Best().Point.Occupancy.Percent, meanTime(s.Best()))
}

func paddingColumns(run *results.Run, times, rates []textColumn) (keys, rest []textColumn) {
	keys = []textColumn{pointColumn("padding", func(p *results.Point) int { return p.PaddingBytes }), pointColumn("blocks/SM", run.Axis().Value)}
	return keys, slices.Concat([]textColumn{occupancyColumn, achievedColumn}, times, rates, []textColumn{causeColumn})
}

func capAnswer(s results.Summary) string {
	return fmt.Sprintf("Fastest with %s: %s.", count.Of(s.Best().Point.Registers, "register"), meanTime(s.Best()))
}

func capColumns(_ *results.Run, times, rates []textColumn) (keys, rest []textColumn) {
	registers := pointColumn("registers", func(p *results.Point) int { return p.Registers })
	local := pointColumn("local bytes", func(p *results.Point) int { return p.LocalBytes })
	return []textColumn{{"cap", 'r', func(r explain.Row) string { return optional("%.0f", registerCap(r)) }}},
		slices.Concat([]textColumn{registers, local, occupancyColumn, achievedColumn}, times, rates, []textColumn{causeColumn})
}
