package chart

import (
	"fmt"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// suggestion is the mark for the driver's block size: a diamond, or a level line if the x axis does not reach it.
type suggestion struct {
	*results.Row
	onAxis bool
}

var (
	suggestedGlyph = glyph(diamond{}, 5.5, ink)
	suggestedLine  = draw.LineStyle{Color: ink, Width: 0.8, Dashes: []vg.Length{4, 3}}
)

func (s suggestion) describe(l *legend, scale timeScale) {
	mark, text := suggestedGlyph, fmt.Sprintf("the driver's suggestion, %d: %s", s.Block, words.Microseconds(s.Measured.MeanUS))
	if !s.onAxis {
		mark.Shape = level{}
	}
	if s.Measured.MeanUS > scale.ceiling {
		text += ", off the scale"
	}
	l.add(mark, text)
}

func (s suggestion) draw(c draw.Canvas, at locator, scale timeScale) {
	place := at(s.Block, scale.place(s.Measured.MeanUS))
	if s.onAxis {
		c.DrawGlyph(suggestedGlyph, place)
	} else if s.Measured.MeanUS <= scale.ceiling {
		c.StrokeLine2(suggestedLine, c.Min.X, place.Y, c.Max.X, place.Y)
	}
}

// level is the line's picture in the legend.
type level struct{}

func (level) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	c.StrokeLine2(suggestedLine, at.X-style.Radius, at.Y, at.X+style.Radius, at.Y)
}
