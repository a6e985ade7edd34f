package chart

import (
	"fmt"
	"slices"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

const timeAxisLabel = "time per launch (µs)\nlower is better"

// valueScale is the part of the y axis that holds data.
type valueScale struct {
	low, high     float64
	offScaleAbove float64 // a time above it is drawn off the scale, so that it does not flatten the rest
}

func newValueScale(means []float64) valueScale {
	low := slices.Min(means)
	s := valueScale{low: low, offScaleAbove: max(1.5*low, low+5*(stats.Median(means)-low))}
	// At least a tenth of the best time, or noise would look like a shape.
	s.high = 1.1 * low
	for _, mean := range means {
		if mean <= s.offScaleAbove {
			s.high = max(s.high, mean)
		}
	}
	return s
}

// valueAtShare returns the value that lies this share of the way from low to high. Labels go outside 0 to 1.
func (s valueScale) valueAtShare(share float64) float64 { return s.low + share*(s.high-s.low) }

const (
	axisBottomShare          = -0.24
	failedMarkShare          = -0.19
	axisTopShare             = 1.1
	offScaleMarkShare        = 1.14
	axisTopWithOffScaleShare = 1.34
)

// plottedValue returns where a time is drawn.
func (s valueScale) plottedValue(us float64) float64 {
	if us > s.offScaleAbove {
		return s.valueAtShare(offScaleMarkShare)
	}
	return us
}

// timeCurve is the upper panel's content.
type timeCurve struct {
	points    []point // ascending
	marks     []draw.GlyphStyle
	best      *point
	current   *results.Row // nil if none was named
	bestLabel string
	scale     valueScale
	dotRadius vg.Length
	// The driver's choice is a diamond, or a level line if the x axis does not reach it.
	driverChoice       *results.Row
	driverChoiceOnAxis bool
}

var (
	failedGlyph    = glyph(cross, 3, vermilion)
	bestGlyph      = discGlyph(4.8, vermilion)
	tiedGlyph      = squareGlyph(3.6, orange)
	offScaleGlyph  = glyph(draw.PyramidGlyph{}, 4, blue)
	currentGlyph   = glyph(draw.SquareGlyph{}, 8, green)
	referenceGlyph = glyph(diamond, 5.5, black)
	// A ring round a dot shows at a glance that the prediction is right.
	predictedGlyph = glyph(draw.RingGlyph{}, 5, darkGrey)
)

// timePanel labels the best point with its name.
func timePanel(rows []point, summary results.Summary, axis xAxis, name func(point) string) panel {
	t := timeCurve{points: rows, best: bestPoint(rows, summary), current: summary.Current(), scale: valueScale{high: 1, offScaleAbove: 1}}
	t.dotRadius = dotRadius(len(rows))
	if t.best != nil {
		t.bestLabel = name(*t.best) + ": " + words.MeanTime(t.best.Measured)
	}
	means := meanTimes(rows)
	if s := summary.DriverSuggested; s != nil && s.Measured != nil && t.best != nil {
		t.driverChoice, t.driverChoiceOnAxis, means = s, slices.Contains(axis.valuesKeptInRange, s.Block), append(means, s.Measured.MeanUS)
	}
	p := panel{heightWeight: 1.8, yLabel: timeAxisLabel, yTicks: noTicks}
	if len(means) > 0 {
		t.scale = newValueScale(means)
		p.yTicks = valueTicks(max(0, t.scale.valueAtShare(axisBottomShare)), t.scale.valueAtShare(axisTopShare))
		p.legend.add(discGlyph(3, blue), "mean and 95% interval")
		p.legend.add(bestGlyph, "best")
		if slices.ContainsFunc(rows, func(p point) bool { return p.Tied && p.Point != t.best.Point }) {
			p.legend.add(tiedGlyph, "tied")
		}
		p.legend.addIf(slices.ContainsFunc(rows, point.hasIndependentPrediction), predictedGlyph, "predicted")
	}
	p.yMin, p.yMax = t.scale.valueAtShare(axisBottomShare), t.scale.valueAtShare(axisTopShare)
	if len(means) > 0 && slices.Max(means) > t.scale.offScaleAbove {
		p.yMax = t.scale.valueAtShare(axisTopWithOffScaleShare)
	}
	for _, row := range rows {
		t.marks = append(t.marks, t.glyphFor(&p.legend, row))
	}
	p.legend.addIf(t.current != nil, currentGlyph, "in use")
	if s := t.driverChoice; s != nil {
		mark, text := referenceGlyph, fmt.Sprintf("driver's choice, %d: %s", s.Block, words.MeanTime(s.Measured))
		if !t.driverChoiceOnAxis {
			mark.Shape = dashedLine
		}
		if s.Measured.MeanUS > t.scale.offScaleAbove {
			text += ", off the scale"
		}
		p.legend.add(mark, text)
	}
	p.draw = t.draw
	return p
}

func (t timeCurve) glyphFor(l *legend, row point) draw.GlyphStyle {
	switch status := row.Point.Status; {
	case status.Failed():
		return l.add(failedGlyph, "failed: no time")
	case status != results.OK:
		return l.add(glyph(cross, 2.5, darkGrey), "skipped or not run")
	case row.Point == t.best.Point:
		return bestGlyph
	case row.Tied:
		return resized(tiedGlyph, 1.2*t.dotRadius)
	case row.Measured.MeanUS > t.scale.offScaleAbove:
		return l.add(offScaleGlyph, "off the scale")
	}
	return discGlyph(t.dotRadius, blue)
}

func (t timeCurve) draw(c draw.Canvas, at dataToCanvas) {
	places := make([]vg.Point, len(t.points))
	for i, row := range t.points {
		if places[i] = at(row.x, t.scale.valueAtShare(failedMarkShare)); row.Measured != nil {
			places[i] = at(row.x, t.scale.plottedValue(row.Measured.MeanUS))
		}
	}
	t.drawLine(c, places)
	t.drawIntervals(c, at)
	t.drawPredictions(c, at)
	for i, place := range places {
		if c.DrawGlyph(t.marks[i], place); t.current != nil && t.points[i].Point == t.current.Point {
			c.DrawGlyph(currentGlyph, place)
		}
	}
	t.labelOffScale(c, at)
	if s := t.driverChoice; t.driverChoiceOnAxis {
		c.DrawGlyph(referenceGlyph, at(s.Block, t.scale.plottedValue(s.Measured.MeanUS)))
	} else if s != nil && s.Measured.MeanUS <= t.scale.offScaleAbove {
		y := at(s.Block, s.Measured.MeanUS).Y
		c.StrokeLine2(dashed(black), c.Min.X, y, c.Max.X, y)
	}
	if t.best != nil {
		// Under the best time, where no other point can be.
		labelBelow(c, at(t.best.x, t.scale.low), bold(textStyle(10.5, vermilion)), t.bestLabel)
	}
}

// drawPredictions leaves out the anchors, whose times the model was given, and what lies off the scale.
func (t timeCurve) drawPredictions(c draw.Canvas, at dataToCanvas) {
	ring := resized(predictedGlyph, predictedGlyph.Radius*t.dotRadius/3)
	for _, row := range t.points {
		if row.hasIndependentPrediction() && row.Measured.MeanUS <= t.scale.offScaleAbove {
			c.DrawGlyph(ring, at(row.x, min(max(*row.PredictedUS, t.scale.valueAtShare(failedMarkShare)), t.scale.valueAtShare(axisTopShare))))
		}
	}
}

// drawLine joins the timed sizes. A stretch is dashed where its slope is not to scale or it passes an untimed size.
func (t timeCurve) drawLine(c draw.Canvas, places []vg.Point) {
	previous := -1
	for i, row := range t.points {
		if row.Measured == nil {
			continue
		}
		// A level line between two sizes off the scale would say that they are alike.
		if previous >= 0 && min(row.Measured.MeanUS, t.points[previous].Measured.MeanUS) <= t.scale.offScaleAbove {
			line := solid(blue, min(1.4, t.dotRadius/2))
			if previous < i-1 || max(row.Measured.MeanUS, t.points[previous].Measured.MeanUS) > t.scale.offScaleAbove {
				line.Dashes = []vg.Length{2, 3}
			}
			c.StrokeLines(line, []vg.Point{places[previous], places[i]})
		}
		previous = i
	}
}

func (t timeCurve) drawIntervals(c draw.Canvas, at dataToCanvas) {
	line, half := solid(black, 0.6), 1.7*t.dotRadius
	for _, row := range t.points {
		s := row.Measured
		if s == nil || s.CI95US == nil || s.MeanUS > t.scale.offScaleAbove {
			continue
		}
		ends := []vg.Point{at(row.x, s.MeanUS-*s.CI95US), at(row.x, s.MeanUS+*s.CI95US)}
		c.StrokeLines(line, c.ClipLinesY(ends)...)
		for _, end := range ends {
			if c.ContainsY(end.Y) {
				c.StrokeLine2(line, end.X-half, end.Y, end.X+half, end.Y)
			}
		}
	}
}

// labelOffScale writes the time above each off-scale mark that has room for it.
func (t timeCurve) labelOffScale(c draw.Canvas, at dataToCanvas) {
	style := centred(textStyle(8.5, blue), text.YBottom)
	var free vg.Length
	rows := slices.Clone(t.points)
	if s := t.driverChoice; t.driverChoiceOnAxis {
		rows = append(rows, point{s.Block, explain.Row{Row: *s}})
	}
	for _, row := range rows {
		if row.Measured == nil || row.Measured.MeanUS <= t.scale.offScaleAbove {
			continue
		}
		place := at(row.x, t.scale.plottedValue(row.Measured.MeanUS))
		label := words.ThreeDigits(row.Measured.MeanUS)
		if half := style.Width(label) / 2; place.X-half >= free {
			drawText(c, style, place.X, place.Y+7, label)
			free = place.X + half + 2
		}
	}
}
