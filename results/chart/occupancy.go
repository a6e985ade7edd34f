package chart

import (
	"cmp"
	"image/color"
	"maps"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/bench/occupancy"
)

type occupancyAt struct {
	block int
	occupancy.Result
}

// limitersByCount puts the commonest first, so that it gets the plainest mark and the exceptions stand out.
func limitersByCount(curve []occupancyAt) []string {
	counts := map[string]int{}
	for _, point := range curve {
		if point.BlocksPerSM > 0 {
			counts[point.Limiter()]++
		}
	}
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}

// occupancyPanel draws the curve with a mark for each size that shows what limits it.
func occupancyPanel(curve []occupancyAt) panel {
	colours := []color.Color{green, purple, ink, sky, orange}
	shapes := []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}}
	p := panel{
		weight: 1, yLabel: "theoretical\noccupancy", min: -6, max: 108,
		ticks: plot.ConstantTicks{{Value: 0, Label: "0%"}, {Value: 25, Label: "25%"}, {Value: 50, Label: "50%"}, {Value: 75, Label: "75%"}, {Value: 100, Label: "100%"}},
	}
	limiters := limitersByCount(curve)
	marks := make([]draw.GlyphStyle, len(curve))
	for i, point := range curve {
		if point.BlocksPerSM == 0 {
			marks[i] = p.legend.add(glyph(cross{}, 2.5, mutedInk), "cannot launch")
			continue
		}
		label := "limited by " + point.Limiter()
		if len(point.Limiters) == 0 {
			label = "as the driver reports"
		}
		n := slices.Index(limiters, point.Limiter())
		marks[i] = p.legend.add(glyph(shapes[n%len(shapes)], 3, colours[n%len(colours)]), label)
		marks[i].Radius = dotRadius(len(curve))
	}
	p.draw = func(c draw.Canvas, at locator) {
		places := make([]vg.Point, len(curve))
		for i, point := range curve {
			places[i] = at(point.block, point.Percent)
		}
		c.StrokeLines(draw.LineStyle{Color: curveGrey, Width: 1.2}, places)
		for i, place := range places {
			c.DrawGlyph(marks[i], place)
		}
	}
	return p
}
