package chart

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/results/explain"
)

// A cause has one colour on every chart. Those that share one never meet.
var causeColours = map[explain.Cause]color.Color{
	model.Dispatch: purple, model.LaunchCost: black, model.PartialWarps: blue, model.Occupancy: green, model.Imbalance: orange,
	model.Drain: skyBlue, model.RegisterCap: purple, model.L1Cache: purple,
	model.MemoryAccess: vermilion, model.L2Cache: yellow, model.ExtraWork: brown, model.IdleThreads: darkGrey, model.Contention: darkGreen,
	model.Unexplained: color.Gray{0xc4},
}

// lossPanel stacks each point's loss by cause: upwards, or downwards where it does better than the best.
// It is empty if no point is slower.
func lossPanel(points []point) panel {
	points = timedPoints(points)
	if !slices.ContainsFunc(points, func(p point) bool { return !p.Tied }) {
		return panel{}
	}
	// Bars of sizes that are off the time's scale are cut short here too, and labelled.
	scale, low, high := newValueScale(meanTimes(points)), 0.0, 5.0
	for _, p := range points {
		up, down := 0.0, 0.0
		for _, part := range p.LossPct {
			up, down = up+max(part, 0), down+min(part, 0)
		}
		if p.Measured.MeanUS <= scale.offScaleAbove {
			low, high = min(low, down), max(high, up)
		} else {
			high = max(high, 100*(scale.high/scale.low-1))
		}
	}
	pad := 0.06 * (high - low)
	p := panel{heightWeight: 1, yLabel: "slower than\nthe best", yMin: low - pad, yMax: high + 4*pad, yTicks: percentTicks(low-pad, high+pad)}
	// A part too thin to see would only crowd the legend.
	causes := slices.DeleteFunc(model.Causes(), func(cause explain.Cause) bool {
		return !slices.ContainsFunc(points, func(p point) bool { return math.Abs(p.LossPct[cause]) > 0.01*(high-low) })
	})
	for _, cause := range causes {
		p.legend.add(squareGlyph(4.5, causeColours[cause]), string(cause))
	}
	net := p.legend.add(glyph(solidLine, 4, black), "in all")
	p.draw = func(c draw.Canvas, at dataToCanvas) {
		width, beyond, free := barWidth(xsOf(points), at), centred(textStyle(7, black), text.YBottom), vg.Length(0)
		for _, point := range points {
			forEachLossSegment(causes, point, high+pad, func(from, to float64, cause explain.Cause) {
				drawBar(c, at(point.x, from), at(point.x, to), width, causeColours[cause])
			})
			if loss := point.Measured.SlowerThanBestPct; loss <= high+pad {
				c.DrawGlyph(resized(net, width/2+1.5), at(point.x, loss))
			} else if label := fmt.Sprintf("%.0f%%", loss); at(point.x, 0).X-beyond.Width(label)/2 >= free {
				place := at(point.x, high+1.3*pad)
				c.FillText(beyond, place, label)
				free = place.X + beyond.Width(label)/2
			}
		}
		zero := at(points[0].x, 0).Y
		c.StrokeLine2(solid(darkGrey, 0.6), c.Min.X, zero, c.Max.X, zero)
	}
	return p
}

// forEachLossSegment squeezes a stack that is taller than top, so that each cause keeps its share of the bar.
func forEachLossSegment(causes []explain.Cause, p point, top float64, segment func(from, to float64, cause explain.Cause)) {
	total := lists.Sum(causes, func(cause explain.Cause) float64 { return max(p.LossPct[cause], 0) })
	up, down := 0.0, 0.0
	for _, cause := range causes {
		part, end := p.LossPct[cause]*top/max(total, top), &up
		if part < 0 {
			end = &down
		}
		segment(*end, *end+part, cause)
		*end += part
	}
}
