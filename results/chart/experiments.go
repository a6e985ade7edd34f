package chart

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// paddingFigure draws the padded launches as a curve, and the kernel as it is as a diamond on the control.
func paddingFigure(run *results.Run, x explain.Explanation) figure {
	all, axis := pointsAndAxis(run, x)
	axis.title = "theoretical occupancy, lowered with unused shared memory"
	plain := x.Rows[0]
	axis.tickLabel = func(blocks int) string { return fmt.Sprintf("%.0f%%", run.Device.Limits.Percent(blocks, plain.Block)) }
	levels := lists.Filter(all, func(p point) bool { return p.Point.Padded() })
	if len(levels) == 0 {
		levels = all
	}
	time := zeroBasedPanel(timeAxisLabel, levels, nil, nil, func(p point) float64 { return p.Measured.MeanUS })
	time.heightWeight = 1.8
	if curve := time.draw; plain.Measured != nil {
		time.legend.add(referenceGlyph, "with no padding: "+words.MeanTime(plain.Measured))
		time.draw = func(c draw.Canvas, at dataToCanvas) {
			curve(c, at)
			c.DrawGlyph(referenceGlyph, at(plain.Point.Occupancy.BlocksPerSM, min(plain.Measured.MeanUS, time.yMax)))
		}
	}

	title := run.Kernel.Name + ": its occupancy could not be lowered"
	if timed := timedPoints(levels); len(timed) > 1 {
		control := timed[len(timed)-1]
		distance := func(p point) float64 { return math.Abs(float64(2*p.x - control.x)) }
		half := slices.MinFunc(timed[:len(timed)-1], lists.By(distance))
		title = fmt.Sprintf("%s, padded, takes %s at %s occupancy than at %s",
			run.Kernel.Name, words.LongerOrLessTime(half.Measured.MeanUS/control.Measured.MeanUS), axis.tickLabel(half.x), axis.tickLabel(control.x))
	}
	return stackedFigure(title, axis, time, energyPanel(all, x.Summary), occupancyPanel(levels))
}

func registersFigure(run *results.Run, x explain.Explanation) figure {
	points, axis := pointsAndAxis(run, x)
	axis.title += ": each cap, and the kernel's own count"
	name := func(p point) string {
		if p.Point.RegisterCap == 0 {
			return "no cap"
		}
		return fmt.Sprintf("cap %d", p.Point.RegisterCap)
	}
	title := ""
	if best := bestPoint(points, x.Summary); best != nil {
		title = fmt.Sprintf("%s is fastest with %s (%s): %s",
			run.Kernel.Name, count.Of(best.Point.Registers, "register"), name(*best), words.MeanTime(best.Measured))
	}
	return stackedFigure(title, axis, timePanel(points, x.Summary, axis, name), energyPanel(points, x.Summary), lossPanel(points),
		occupancyPanel(points), spillsPanel(points, run.Kernel.LocalBytes))
}

// spillsPanel shows the local memory that each cap adds to the kernel's own.
func spillsPanel(points []point, ownBytes int) panel {
	spilled := lists.Map(points, func(p point) int { return max(0, p.Point.LocalBytes-ownBytes) })
	p := panel{heightWeight: 0.7, yLabel: "spills", yMax: 1.35 * float64(max(8, slices.Max(spilled))), yTicks: noTicks}
	p.legend.add(squareGlyph(4.5, purple), "bytes spilled a thread")
	p.draw = func(c draw.Canvas, at dataToCanvas) {
		width := barWidth(xsOf(points), at)
		for i, point := range points {
			top := at(point.x, float64(spilled[i]))
			drawBar(c, at(point.x, 0), top, width, purple)
			drawText(c, centred(labelStyle, text.YBottom), top.X, top.Y+2, count.WithCommas(spilled[i]))
		}
	}
	return p
}
