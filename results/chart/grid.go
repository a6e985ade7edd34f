package chart

import (
	"cmp"
	"fmt"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// maxWaveBoundaries is where the marks for whole waves would merge.
const maxWaveBoundaries = 40

func gridFigure(run *results.Run, x explain.Explanation) figure {
	points, axis := pointsAndAxis(run, x)
	sms := run.Device.SMs
	wave := max(1, sms*points[0].Point.Occupancy.BlocksPerSM)
	var boundaries []int
	for grid := wave; grid <= points[len(points)-1].x && len(boundaries) < maxWaveBoundaries; grid += wave {
		boundaries = append(boundaries, grid)
	}
	axis.title += fmt.Sprintf(", on %d SMs", sms)

	best, title := bestPoint(points, x.Summary), ""
	if best != nil {
		title = fmt.Sprintf("%s: throughput is highest with %s, %.3g on each SM", run.Kernel.Name, count.Of(best.x, "block"), float64(best.x)/float64(sms))
	}
	timed := timedPoints(points)
	for i := 1; i < len(timed); i++ {
		if timed[i-1].x == wave && timed[i].x == wave+1 {
			title = fmt.Sprintf("%s: a wave is %s, and with one more it takes %s",
				run.Kernel.Name, count.Of(wave, "block"), words.LongerOrLessTime(timed[i].Measured.MeanUS/timed[i-1].Measured.MeanUS))
		}
	}
	throughput := zeroBasedPanel("threads per µs\nhigher is better", points, best, boundaries, func(p point) float64 { return words.ThreadsPerUS(p.Row.Row) })
	throughput.heightWeight = 1.8
	time := zeroBasedPanel("time per\nlaunch (µs)", points, best, boundaries, func(p point) float64 { return p.Measured.MeanUS })
	time.legend = nil
	return stackedFigure(title, axis, throughput, time, energyPanel(points, x.Summary))
}

// zeroBasedPanel draws a value of each timed point on an axis that starts at 0, with a line at each boundary.
func zeroBasedPanel(yLabel string, points []point, best *point, boundaries []int, value func(point) float64) panel {
	p, top := panel{heightWeight: 1, yLabel: yLabel}, 0.0
	dot := discGlyph(dotRadius(len(points)), blue)
	p.legend.add(discGlyph(3, blue), "mean")
	for _, point := range points {
		if point.Measured != nil {
			top = max(top, value(point))
		} else {
			p.legend.add(failedGlyph, "no time")
		}
	}
	p.legend.addIf(best != nil, bestGlyph, "best")
	top = cmp.Or(top, 1)
	p.legend.addIf(len(boundaries) > 0, glyph(dashedLine, 6, darkGrey), "a whole number of waves")
	p.yMax, p.yTicks = 1.08*top, valueTicks(0, 1.08*top)
	p.draw = func(c draw.Canvas, at dataToCanvas) {
		for _, x := range boundaries {
			c.StrokeLines(dashed(darkGrey), []vg.Point{at(x, 0), at(x, p.yMax)})
		}
		var line []vg.Point
		for _, point := range points {
			if point.Measured == nil {
				c.DrawGlyph(failedGlyph, at(point.x, 0.04*top))
				continue
			}
			line = append(line, at(point.x, value(point)))
			c.DrawGlyph(dot, line[len(line)-1])
		}
		c.StrokeLines(solid(blue, 1.2), line)
		if best != nil {
			c.DrawGlyph(bestGlyph, at(best.x, value(*best)))
		}
	}
	return p
}
