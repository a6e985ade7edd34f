package chart

import (
	"fmt"

	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// driverSuggestionMark is the mark for the driver's block size: a diamond, or a level line if the x axis does not reach it.
type driverSuggestionMark struct {
	*results.Row
	onAxis bool
}

var suggestedGlyph = glyph(diamond{}, 5.5, ink)

func (s driverSuggestionMark) addToLegend(l *legend, scale timeScale) {
	mark, text := suggestedGlyph, fmt.Sprintf("driver's choice, %d: %s", s.Block, words.MeanTime(s.Measured))
	if !s.onAxis {
		mark.Shape = dashes{}
	}
	if s.Measured.MeanUS > scale.ceiling {
		text += ", off the scale"
	}
	l.add(mark, text)
}

func (s driverSuggestionMark) draw(c draw.Canvas, at locator, scale timeScale) {
	place := at(s.Block, scale.plottedValue(s.Measured.MeanUS))
	if s.onAxis {
		c.DrawGlyph(suggestedGlyph, place)
	} else if s.Measured.MeanUS <= scale.ceiling {
		c.StrokeLine2(dashed(ink), c.Min.X, place.Y, c.Max.X, place.Y)
	}
}
