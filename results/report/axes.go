package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// axisLayout is how the runs along one axis are reported.
type axisLayout struct {
	answer func(results.Summary) string             // for a run that has a best
	cells  func(pointRow) (keys, rest []titledCell) // the keys name a point, and are all that one with no time gets
}

var axisLayouts = map[results.Axis]axisLayout{
	results.VaryBlock:     {blockAnswer, blockCells},
	results.VaryGrid:      {gridAnswer, gridCells},
	results.VaryOccupancy: {paddingAnswer, paddingCells},
	results.VaryRegisters: {registerCapAnswer, registerCapCells},
}

// axisLayoutOf gives an axis that has no form of its own a plain one.
func axisLayoutOf(run *results.Run) axisLayout {
	axis := run.Settings.Vary
	if own, ok := axisLayouts[axis]; ok {
		return own
	}
	return axisLayout{
		func(s results.Summary) string {
			return "Fastest at " + axis.BestPointName(s.Best().Point) + ": " + words.MeanTime(s.Best().Measured) + "."
		},
		func(r pointRow) (keys, rest []titledCell) {
			return []titledCell{numberCell(string(axis), "%d", axis.Info().PositionOf(r.Point))}, append(r.timeCells(), r.lossRateAndEnergyCells()...)
		},
	}
}

func blockAnswer(summary results.Summary) string {
	best := summary.Best()
	line := fmt.Sprintf("Use block %s: %s.", best.Point.BlockLabel(), words.MeanTime(best.Measured))
	if gain := words.GainSentence(summary); gain != "" {
		line = strings.ToUpper(gain[:1]) + gain[1:] + "."
	} else if current := summary.Current(); current != nil {
		line += fmt.Sprintf(" Block %s, which is in use, has no time.", current.Point.BlockLabel())
	}
	if others := words.TiedBlockLabels(summary); len(others) > 0 {
		line += " Tied with it: " + words.List(others) + "."
	}
	return line
}

func blockCells(r pointRow) (keys, rest []titledCell) {
	limiter := []titledCell{{"limiter", r.Point.Occupancy.Limiter(), "l"}}
	return []titledCell{{"block", r.Point.BlockLabel(), "r"}}, slices.Concat(r.timeCells(), r.lossRateAndEnergyCells(), r.occupancyCells(), r.causeCells(), limiter)
}

func gridAnswer(s results.Summary) string {
	best := s.Best()
	return fmt.Sprintf("Throughput is highest from %s: %s threads a µs.", results.VaryGrid.PointName(best.Point), words.Rate(words.ThreadsPerUS(*best)))
}

func gridCells(r pointRow) (keys, rest []titledCell) {
	perSM := float64(r.Point.Grid) / float64(r.run.Device.SMs)
	waves := []titledCell{numberCell("waves", "%.3f", perSM/float64(r.Point.Occupancy.BlocksPerSM))}
	throughput := []titledCell{{"threads/µs", words.Rate(words.ThreadsPerUS(r.Row.Row)), "r"}}
	keys = []titledCell{numberCell("grid", "%d", r.Point.Grid), numberCell("blocks/SM", "%.2f", perSM)}
	return keys, slices.Concat(waves, r.timeCells(), throughput, r.lossRateAndEnergyCells(), r.occupancyCells()[1:], r.causeCells())
}

func paddingAnswer(s results.Summary) string {
	return fmt.Sprintf("Fastest at %.0f%% occupancy: %s.", s.Best().Point.Occupancy.Percent, words.MeanTime(s.Best().Measured))
}

func paddingCells(r pointRow) (keys, rest []titledCell) {
	keys = []titledCell{numberCell("padding", "%d", r.Point.PaddingBytes), numberCell("blocks/SM", "%d", r.Point.Occupancy.BlocksPerSM)}
	return keys, slices.Concat(r.occupancyCells(), r.timeCells(), r.lossRateAndEnergyCells(), r.causeCells())
}

func registerCapAnswer(s results.Summary) string {
	return fmt.Sprintf("Fastest with %s: %s.", count.Of(s.Best().Point.Registers, "register"), words.MeanTime(s.Best().Measured))
}

func registerCapCells(r pointRow) (keys, rest []titledCell) {
	keys = []titledCell{numberCell("cap", "%d", r.Point.RegisterCap)}
	if r.Point.RegisterCap == 0 {
		keys[0].text = "-"
	}
	used := []titledCell{numberCell("registers", "%d", r.Point.Registers), numberCell("local bytes", "%d", r.Point.LocalBytes)}
	return keys, slices.Concat(used, r.occupancyCells(), r.timeCells(), r.lossRateAndEnergyCells(), r.causeCells())
}
