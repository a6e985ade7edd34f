package chart

import (
	"fmt"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

var leastEnergyGlyph = glyph(draw.PyramidGlyph{}, 5.5, green)

// energyPanel is empty if no energy was measured.
func energyPanel(points []point, summary results.Summary) panel {
	frugal := summary.LeastEnergy()
	if frugal == nil {
		return panel{}
	}
	points = slices.DeleteFunc(timedPoints(points), func(p point) bool { return p.Point.Energy == nil })
	unit, perJoule := words.EnergyUnit(frugal.Point.Energy.JoulesPerLaunch)
	values := lists.Map(points, func(p point) float64 { return perJoule * p.Point.Energy.JoulesPerLaunch })
	watts := lists.Map(points, func(p point) float64 { return p.Point.Energy.Watts })
	scale := newValueScale(values)
	const below = -0.4 // room for the label
	p := panel{heightWeight: 1, yLabel: "energy per\nlaunch (" + unit + ")", yMin: scale.valueAtShare(below), yMax: scale.valueAtShare(axisTopWithOffScaleShare)}
	p.yTicks = valueTicks(max(0, p.yMin), scale.valueAtShare(axisTopShare))
	dot := discGlyph(dotRadius(len(points)), blue)
	p.legend.add(discGlyph(3, blue), fmt.Sprintf("the whole GPU, at %.0f to %.0f W", slices.Min(watts), slices.Max(watts)))
	p.legend.add(leastEnergyGlyph, "most frugal")
	p.legend.addIf(slices.Max(values) > scale.offScaleAbove, offScaleGlyph, "off the scale")
	p.draw = func(c draw.Canvas, at dataToCanvas) {
		var line []vg.Point
		for i, point := range points {
			place, mark := at(point.x, scale.plottedValue(values[i])), offScaleGlyph
			if values[i] <= scale.offScaleAbove {
				line, mark = append(line, place), dot
			}
			c.DrawGlyph(mark, place)
		}
		c.StrokeLines(solid(blue, 1.2), line)
		i := slices.IndexFunc(points, func(p point) bool { return p.Point == frugal.Point })
		c.DrawGlyph(leastEnergyGlyph, at(points[i].x, scale.plottedValue(values[i])))
		labelBelow(c, at(points[i].x, scale.low), bold(textStyle(9.5, green)), fmt.Sprintf("%s at %.0f W", words.Joules(frugal.Point.Energy.JoulesPerLaunch), watts[i]))
	}
	return p
}

// energyLayer is the heat map's.
func energyLayer(frugal *results.Point) heatMapLayer {
	unit, perJoule := words.EnergyUnit(frugal.Energy.JoulesPerLaunch)
	return heatMapLayer{
		legend: func(bool) legend {
			return lossLegend(fmt.Sprintf("energy per launch (%s); more than at %s, the most frugal, by", unit, frugal.BlockLabel()), "")
		},
		cell: func(r explain.Row) cell {
			e := r.Point.Energy
			if e == nil {
				return cell{fill: gridlineGrey, text: "–"}
			}
			return cell{lossColour(100 * (e.JoulesPerLaunch/frugal.Energy.JoulesPerLaunch - 1)), words.ThreeDigits(perJoule * e.JoulesPerLaunch), fmt.Sprintf("%.0f W", e.Watts)}
		},
	}
}
