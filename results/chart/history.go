package chart

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results/compare"
	"github.com/blocksweep/blocksweep/results/history"
	"github.com/blocksweep/blocksweep/results/internal/headline"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

const (
	maxTrendDots    = 120 // more would merge into the line
	maxListedLevels = 3
	secondsPerDay   = 24 * 60 * 60
)

// History draws the trends of one model of GPU, and marks where a level changed.
func History(w io.Writer, format Format, trends []history.Trend) error {
	if len(trends) == 0 {
		return errors.New("there are no trends to draw")
	}
	first, last := headline.DateRange(trends)
	shown, leftOut := chooseTiles(format, trends, "sweeps", func(t history.Trend) bool {
		return len(t.Levels) > 1 || len(t.Nights) > 0 && !t.Nights[len(t.Nights)-1].HasTime()
	})
	f := tiledFigure(format, lists.Map(shown, func(t history.Trend) tile { return trendTile(t, first, last) }), 110)
	f.title, f.caution = headline.Trends(trends), leftOut
	f.details = []string{"Each run's fastest time", words.Date(first) + " to " + words.Date(last)}
	return f.write(w, format)
}

// trendTile has seconds since the first run along its axis.
func trendTile(trend history.Trend, first, last time.Time) tile {
	t := tile{title: trend.Label, axis: dateAxis(first, last), panel: panel{yLabel: "µs", yMax: 1, yTicks: noTicks}}
	xs, texts := make([]int, len(trend.Nights)), map[int]string{}
	var timed []xyValue
	for i, night := range trend.Nights {
		xs[i] = int(night.Started.Sub(first).Seconds())
		texts[xs[i]] = fmt.Sprintf("%s\n%s", night.Started.UTC().Format("2006-01-02 15:04 MST"), night.State)
		if night.HasTime() {
			timed = append(timed, xyValue{xs[i], *night.FastestUS})
			texts[xs[i]] += fmt.Sprintf(": %s, best at %s", words.Microseconds(*night.FastestUS), night.BestName)
		}
	}
	t.axis.values, t.axis.hoverText = slices.Compact(slices.Clone(xs)), func(x int) string { return texts[x] }
	t.panel.legend = trendLegend(trend, len(trend.Nights)-len(timed))
	if len(timed) > 0 {
		t.panel.yMin, t.panel.yMax = trendAxisRange(trend, timed)
		t.panel.yTicks = valueTicks(max(0, t.panel.yMin), t.panel.yMax)
	}
	bottom, top := t.panel.yMin, t.panel.yMax
	t.panel.draw = func(c draw.Canvas, at dataToCanvas) {
		line := lists.Map(timed, func(v xyValue) vg.Point { return at(v.x, min(v.y, top)) })
		if len(line) <= maxTrendDots {
			for _, place := range line {
				c.DrawGlyph(discGlyph(1.6, blue), place)
			}
		}
		c.StrokeLines(solid(blue, 0.6), line)
		for i, level := range trend.Levels {
			c.StrokeLines(solid(black, 1), []vg.Point{at(xs[level.FirstNightIndex], level.MedianUS), at(xs[level.LastNightIndex], level.MedianUS)})
			if i > 0 {
				style := dashed(changeGlyph(level).Color)
				style.Width = 1.2
				c.StrokeLines(style, []vg.Point{at(xs[level.FirstNightIndex], bottom), at(xs[level.FirstNightIndex], top)})
			}
		}
		for i, night := range trend.Nights {
			if !night.HasTime() {
				c.DrawGlyph(glyph(cross, 2, vermilion), at(xs[i], bottom+0.05*(top-bottom)))
			}
		}
	}
	return t
}

// trendAxisRange spans at least a tenth of the time, or noise would look like a shape, and cuts a wild night off at the top.
func trendAxisRange(trend history.Trend, timed []xyValue) (low, high float64) {
	ceiling := 0.0
	for _, level := range trend.Levels {
		ceiling = max(ceiling, 1.5*level.MedianUS)
	}
	low = ceiling
	for _, v := range timed {
		low, high = min(low, v.y), max(high, min(v.y, ceiling))
	}
	pad := max(0.12*(high-low), (0.1*low-(high-low))/2)
	return low - pad, high + pad
}

func changeGlyph(level history.Level) draw.GlyphStyle {
	if level.ChangePct < 0 {
		return verdictGlyphs[compare.Faster]
	}
	return verdictGlyphs[compare.Slower]
}

func trendLegend(trend history.Trend, untimed int) (l legend) {
	if n := len(trend.Levels); n > 0 {
		text := "level at " + words.Microseconds(trend.Levels[n-1].MedianUS)
		if n-1 > maxListedLevels {
			text += fmt.Sprintf(", after %d changes; the last %d:", n-1, maxListedLevels)
		}
		l.add(glyph(solidLine, 4, black), text)
		for _, level := range trend.Levels[max(1, n-maxListedLevels):] {
			text := words.Date(trend.Nights[level.FirstNightIndex].Started) + ": " + words.SignedPercent(level.ChangePct)
			if len(level.Changes) > 0 {
				text += "; " + headline.Changes(level.Changes)
			}
			l.add(changeGlyph(level), text)
		}
	}
	l.addIf(untimed > 0, failedGlyph, count.Of(untimed, "run")+" failed or stopped early")
	return l
}

// dateAxis is the same for every tile, with a few evenly spaced labels.
func dateAxis(first, last time.Time) xAxis {
	span, layout := int(last.Sub(first).Seconds()), time.DateOnly
	if span < 3*secondsPerDay {
		layout = "01-02 15:04:05"
	}
	const inset = 0.1 // keeps the outer labels inside the tile
	label := func(x int) string { return first.Add(time.Duration(x) * time.Second).UTC().Format(layout) }
	axis := xAxis{forceLinear: true, valuesKeptInRange: []int{0, span}, tickLabel: label}
	for _, share := range []float64{inset, 0.5, 1 - inset} {
		axis.tickAt = append(axis.tickAt, int(share*float64(span)))
	}
	return axis
}
