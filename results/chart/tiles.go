package chart

import (
	"fmt"
	"slices"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

const (
	tileGap, tileTitleHeight, tileLegendLineHeight = 14, 16, 12
	tileColumns                                    = 2
	// A PNG or a PDF is one picture, which must stay sharp and open in a viewer. An SVG has no such limits.
	maxTiles, maxTileLegendLines = 40, 16
)

// tile is a small plot with its own axis, under a title and a list that says what its marks are.
type tile struct {
	title string
	axis  xAxis // with no values if there is nothing to plot
	panel panel
}

// chooseTiles returns as many as the format has room for, the notable ones first, and words for the reader if that is not all.
func chooseTiles[T any](format Format, all []T, plural string, notable func(T) bool) (shown []T, leftOut string) {
	if format == SVG || len(all) <= maxTiles {
		return all, ""
	}
	shown = append(lists.Filter(all, notable), lists.Filter(all, func(one T) bool { return !notable(one) })...)[:maxTiles]
	return shown, fmt.Sprintf("Only %d of the %s %s are here, first any that changed or failed. The HTML page has them all", maxTiles, count.WithCommas(len(all)), plural)
}

func (t *tile) fitToFormat(format Format) {
	t.title = format.escapeMissingGlyphs(t.title)
	if l := t.panel.legend; format != SVG && len(l) > maxTileLegendLines {
		t.panel.legend = l[:maxTileLegendLines-1]
		t.panel.legend.add(glyph(nil, 0, black), "and "+count.Of(len(l)-maxTileLegendLines+1, "more line")+" in the HTML page")
	}
}

// tiledFigure lays tiles out in rows, each with this much room for its plots.
func tiledFigure(format Format, tiles []tile, plotHeight vg.Length) figure {
	for i := range tiles {
		tiles[i].fitToFormat(format)
	}
	rows := slices.Collect(slices.Chunk(tiles, tileColumns))
	heights := make([]vg.Length, len(rows))
	f := figure{height: headerHeight + cautionHeight + 1.5*margin}
	for i, row := range rows {
		for _, t := range row {
			heights[i] = max(heights[i], tileTitleHeight+tileLegendLineHeight*vg.Length(len(t.panel.legend))+plotHeight+tileGap)
		}
		f.height += heights[i]
	}
	columns := vg.Length(min(tileColumns, max(1, len(tiles))))
	f.drawBody = func(c draw.Canvas) (spots []hoverArea) {
		width, area := (c.Size().X-tileGap*(columns-1))/columns, c
		for i, row := range rows {
			area.Min.Y = area.Max.Y - heights[i] + tileGap
			for j, t := range row {
				area.Min.X = c.Min.X + vg.Length(j)*(width+tileGap)
				area.Max.X = area.Min.X + width
				spots = append(spots, t.draw(area, plotHeight)...)
			}
			area.Max.Y -= heights[i]
		}
		return spots
	}
	return f
}

func (t tile) draw(c draw.Canvas, plotHeight vg.Length) []hoverArea {
	drawTextToFit(c, bold(textStyle(11.5, black)), c.Min.X, c.Max.Y-11, t.title, c.Size().X)
	for i := range t.panel.legend {
		t.panel.legend[i:i+1].draw(c, c.Min.X, c.Max.X, c.Max.Y-tileTitleHeight-tileLegendLineHeight*(vg.Length(i)+0.5))
	}
	if len(t.axis.values) == 0 {
		return nil
	}
	c.Max.Y = c.Min.Y + plotHeight - 5
	t.axis.labelGapScale = max(t.axis.labelGapScale, 1) * float64(figureWidth/c.Size().X)
	if t.axis.title != "" { // on a log scale, gonum would narrow the plot to make room for it
		drawText(c, centred(labelStyle, text.YBottom), c.Center().X+margin, c.Min.Y, t.axis.titleWithScale())
		c.Min.Y += tileLegendLineHeight + 2
	}
	plt := plotOf(t.axis, t.panel, false)
	plt.Y.Label.TextStyle.Font = labelStyle.Font
	plt.Draw(c)
	return t.axis.hoverColumns(plt, c, c.Max.Y)
}
