package chart

import (
	"cmp"
	"image/color"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/lists"
)

var resourceColours = map[occupancy.Resource]color.Color{
	occupancy.Warps: green, occupancy.Blocks: purple, occupancy.Registers: black, occupancy.SharedMemory: orange, occupancy.Barriers: skyBlue,
}

// limiterMark is the same on every chart: the colour of the last resource, and a shape for how many limit together.
func limiterMark(limiters []occupancy.Resource) draw.GlyphStyle {
	if len(limiters) == 0 {
		return discGlyph(3, curveGrey)
	}
	shapes := []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}}
	return glyph(shapes[min(len(limiters), len(shapes))-1], 3, cmp.Or(resourceColours[limiters[len(limiters)-1]], color.Color(curveGrey)))
}

// occupancyPanel draws the curve with a mark for each size that shows what limits it.
func occupancyPanel(curve []point) panel {
	p := panel{heightWeight: 1, yLabel: "occupancy", yMin: -6, yMax: 108, yTicks: occupancyTicks}
	marks, firstLimit := make([]draw.GlyphStyle, len(curve)), -1
	for i, point := range curve {
		theoretical := point.Point.Occupancy
		if theoretical.BlocksPerSM == 0 {
			marks[i] = p.legend.add(glyph(cross, 2.5, darkGrey), "cannot launch")
			continue
		}
		if firstLimit < 0 {
			firstLimit = len(p.legend)
		}
		label := "by " + theoretical.Limiter()
		if len(theoretical.Limiters) == 0 {
			label = "by the driver"
		}
		marks[i] = resized(p.legend.add(limiterMark(theoretical.Limiters), label), dotRadius(len(curve)))
	}
	if firstLimit >= 0 {
		p.legend[firstLimit].text = "theoretical, limited " + p.legend[firstLimit].text
	}
	achievedGlyph := glyph(draw.RingGlyph{}, dotRadius(len(curve)), blue)
	measured := lists.Filter(curve, func(p point) bool { return p.Point.Activity != nil })
	p.legend.addIf(measured != nil, resized(achievedGlyph, 3), "achieved")
	p.draw = func(c draw.Canvas, at dataToCanvas) {
		achieved := lists.Map(measured, func(p point) vg.Point { return at(p.x, p.Point.Activity.AchievedOccupancyPct) })
		for _, place := range achieved {
			c.DrawGlyph(achievedGlyph, place)
		}
		c.StrokeLines(solid(blue, 0.7), achieved)
		places := lists.Map(curve, func(p point) vg.Point { return at(p.x, p.Point.Occupancy.Percent) })
		c.StrokeLines(solid(curveGrey, 1.2), places)
		for i, place := range places {
			c.DrawGlyph(marks[i], place)
		}
	}
	return p
}
