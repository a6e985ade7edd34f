package chart

import (
	"fmt"
	"image/color"
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

const (
	maxFactorTiles                   = 7 // with the ranking, four rows of tiles
	effectRowHeight, tunedPlotHeight = 15, 125
	// The values along an axis share labelCharsPerAxis, and each gets at least minLabelChars.
	labelCharsPerAxis, minLabelChars = 50, 10
)

var (
	winnerGlyph           = discGlyph(4, vermilion)
	untunedGlyph          = glyph(diamond, 5, black)
	fastestWithValueGlyph = discGlyph(2.4, blue)
)

// tunedChart is a run's configurations, with each time as the logarithm of its ratio to the best's.
type tunedChart struct {
	run                *results.Run
	summary            results.Summary
	rowsByTime         []int   // the places of the rows that have a time, the fastest first
	maxPlottedLogRatio float64 // of every panel
	untunedRow         *int    // nil unless it has a time
}

func (t tunedChart) logRatioToBest(row int) float64 {
	return math.Log(t.summary.Rows[row].Measured.MeanUS / t.summary.Best().Measured.MeanUS)
}

func (t tunedChart) plottedValue(row int) float64 {
	return min(t.logRatioToBest(row), t.maxPlottedLogRatio)
}

func drawTuned(w io.Writer, format Format, run *results.Run) error {
	t := tunedChart{run: run, summary: run.Summarize()}
	f := tiledFigure(format, nil, 0)
	if t.summary.Best() != nil {
		f = t.figure(format)
	}
	f.title, f.caution = run.Kernel.Name+": "+words.TunedFinding(run, t.summary), cautionLine(run)
	if failed := len(run.FailedPoints()); failed > 0 {
		f.title += "; " + count.WithCommas(failed) + " failed"
	}
	f.details = []string{run.Device.Name, words.SearchCoverage(run.Tuning), string(run.Settings.Cache) + " L2", "measured " + words.Date(run.Started)}
	if run.Partial {
		f.details = append(f.details, "stopped early")
	}
	return f.write(w, format)
}

func (t tunedChart) figure(format Format) figure {
	for i, row := range t.summary.Rows {
		if row.Measured != nil {
			t.rowsByTime = append(t.rowsByTime, i)
		}
	}
	slices.SortStableFunc(t.rowsByTime, lists.By(t.logRatioToBest))
	// The slowest few must not flatten the rest.
	n := len(t.rowsByTime)
	t.maxPlottedLogRatio = max(math.Log(1.1), min(t.logRatioToBest(t.rowsByTime[n-1]), max(math.Log(4), t.logRatioToBest(t.rowsByTime[n*3/4]))))
	if current := t.summary.Current(); current != nil && current.Measured != nil {
		t.untunedRow, t.maxPlottedLogRatio = t.summary.CurrentRowIndex, max(t.maxPlottedLogRatio, t.logRatioToBest(*t.summary.CurrentRowIndex))
	}
	alone, together := words.NotableEffects(t.run)
	tiles, factors := []tile{t.rankingTile()}, results.Factors(t.run)
	for _, e := range lists.First(alone, maxFactorTiles) {
		tiles = append(tiles, t.factorTile(format, factors[slices.IndexFunc(factors, func(f results.Factor) bool { return f.Name == e.Names[0] })]))
	}
	f := tiledFigure(format, tiles, tunedPlotHeight)
	drawTiles, answer := f.drawBody, format.escapeMissingGlyphs("Best: "+t.run.Settings.Vary.PointName(t.summary.Best().Point))
	above := 2*legendHeight + tileTitleHeight + effectRowHeight*vg.Length(max(len(alone), len(together), 1)) + tileGap
	f.height += above
	f.drawBody = func(c draw.Canvas) []hoverArea {
		drawTextToFit(c, bold(textStyle(12, vermilion)), c.Min.X, c.Max.Y-10, answer, c.Size().X)
		left := c
		left.Max.Y, left.Max.X = c.Max.Y-legendHeight, c.Center().X-tileGap/2
		right := left
		right.Min.X, right.Max.X = c.Center().X+tileGap/2, c.Max.X
		largest := slices.Max(append(lists.Map(slices.Concat(alone, together), func(e results.Effect) float64 { return e.TimeChangePct }), 1))
		drawEffects(left, "Changing only this moves the time by", alone, largest, blue)
		drawEffects(right, "Changing one moves the other's effect by", together, largest, orange)
		t.legend().draw(c, c.Min.X, c.Max.X, c.Max.Y-above+legendHeight*0.7)
		c.Max.Y -= above
		return drawTiles(c)
	}
	return f
}

func (t tunedChart) legend() (l legend) {
	l.add(winnerGlyph, "the best")
	l.addIf(t.untunedRow != nil, untunedGlyph, words.GainReferenceName(t.run))
	l.add(discGlyph(2, curveGrey), "a configuration")
	l.add(fastestWithValueGlyph, "the fastest with this value")
	l.addIf(t.logRatioToBest(t.rowsByTime[len(t.rowsByTime)-1]) > t.maxPlottedLogRatio, glyph(draw.PyramidGlyph{}, 3, curveGrey), "off the scale")
	l.addIf(len(t.run.FailedPoints()) > 0, failedGlyph, "wrong or failed")
	return l
}

func drawEffects(c draw.Canvas, title string, effects []results.Effect, largest float64, fill color.Color) {
	const nameWidth, valueWidth = 130, 40
	drawText(c, bold(textStyle(11.5, black)), c.Min.X, c.Max.Y-11, title)
	style := middleAligned(labelStyle, text.XLeft)
	y := c.Max.Y - tileTitleHeight - effectRowHeight/2
	if len(effects) == 0 {
		drawText(c, style, c.Min.X, y, "none was seen to reach 5%")
	}
	for _, e := range effects {
		value := words.Percent(e.TimeChangePct)
		if e.Comparisons == 0 {
			value = "not compared"
		}
		from := c.Min.X + nameWidth
		to := from + (c.Size().X-nameWidth-valueWidth)*vg.Length(e.TimeChangePct/largest)
		drawTextToFit(c, style, c.Min.X, y+1, words.EffectName(e), nameWidth-6)
		c.FillPolygon(fill, []vg.Point{{X: from, Y: y - 5}, {X: to, Y: y - 5}, {X: to, Y: y + 5}, {X: from, Y: y + 5}})
		drawText(c, style, to+4, y+1, value)
		y -= effectRowHeight
	}
}

// emptyRatioPanel has ticks at round ratios, on a log scale.
func (t tunedChart) emptyRatioPanel() panel {
	var ticks plot.ConstantTicks
	for _, ratio := range []float64{1, 1.02, 1.05, 1.1, 1.2, 1.5, 2, 3, 5, 10, 20, 50, 100, 1e3, 1e4} {
		if at := math.Log(ratio); at <= t.maxPlottedLogRatio*1.01 && (ratio == 1 || at-ticks[len(ticks)-1].Value > t.maxPlottedLogRatio/7) {
			ticks = append(ticks, plot.Tick{Value: at, Label: fmt.Sprintf("%g×", ratio)})
		}
	}
	return panel{yLabel: "time ÷ the best's", yMin: -0.08 * t.maxPlottedLogRatio, yMax: 1.12 * t.maxPlottedLogRatio, yTicks: ticks}
}

// thinnedScatter draws a mark only once for each small square, so that thousands of configurations make a small file.
func (t tunedChart) thinnedScatter(c draw.Canvas) func(at vg.Point, row int) {
	dot, drawn := discGlyph(max(0.8, min(2.2, 14/vg.Length(math.Sqrt(float64(len(t.rowsByTime)))))), curveGrey), map[[2]int]bool{}
	return func(at vg.Point, row int) {
		mark := dot
		if t.logRatioToBest(row) > t.maxPlottedLogRatio {
			mark = glyph(draw.PyramidGlyph{}, 2.5, curveGrey)
		}
		side := max(1.5*mark.Radius, 1.8)
		if square := [2]int{int(at.X / side), int(at.Y / side)}; !drawn[square] {
			drawn[square] = true
			c.DrawGlyph(mark, at)
		}
	}
}

// markBestAndUntuned passes over one whose place is 0.
func (t tunedChart) markBestAndUntuned(c draw.Canvas, at dataToCanvas, placeOf func(row int) int) {
	if row := t.untunedRow; row != nil && placeOf(*row) > 0 {
		c.DrawGlyph(untunedGlyph, at(placeOf(*row), t.logRatioToBest(*row)))
	}
	if row := *t.summary.BestRowIndex; placeOf(row) > 0 {
		c.DrawGlyph(winnerGlyph, at(placeOf(row), 0))
	}
}

func (t tunedChart) hoverText(row int) string {
	return versusBestText(t.run.Settings.Vary, t.summary.Rows[row])
}

func (t tunedChart) rankingTile() tile {
	n := len(t.rowsByTime)
	ranking := tile{title: count.Of(n, "configuration") + " with a time, the fastest first", panel: t.emptyRatioPanel()}
	ranking.axis = xAxis{forceLinear: true, alwaysLabelledValue: 1, tickAt: []int{1}, hoverText: func(rank int) string { return t.hoverText(t.rowsByTime[rank-1]) }}
	for rank := range n {
		ranking.axis.values = append(ranking.axis.values, rank+1)
	}
	for _, tick := range valueTicks(0, float64(max(n, 7))) {
		if rank := int(tick.Value); rank > 1 && rank <= n {
			ranking.axis.tickAt = append(ranking.axis.tickAt, rank)
		}
	}
	ranking.panel.draw = func(c draw.Canvas, at dataToCanvas) {
		mark := t.thinnedScatter(c)
		for rank, row := range t.rowsByTime {
			mark(at(rank+1, t.plottedValue(row)), row)
		}
		t.markBestAndUntuned(c, at, func(row int) int { return slices.Index(t.rowsByTime, row) + 1 })
	}
	return ranking
}

func (t tunedChart) factorTile(format Format, f results.Factor) tile {
	own, fastest := tile{title: f.Name, panel: t.emptyRatioPanel()}, map[int]int{}
	for _, row := range slices.Backward(t.rowsByTime) {
		fastest[f.ValueIndexes[row]+1] = row
	}
	label := func(place int) string {
		value := []rune(f.Values[place-1])
		if half := max(minLabelChars, labelCharsPerAxis/len(f.Values)) / 2; len(value) > 2*half { // variants tend to differ at either end
			value = slices.Concat(value[:half], []rune{'…'}, value[len(value)-half+1:])
		}
		return format.escapeMissingGlyphs(string(value))
	}
	own.axis = xAxis{forceLinear: true, alwaysLabelledValue: max(1, f.ValueIndexes[*t.summary.BestRowIndex]+1), tickLabel: label}
	for place := 1; place <= len(f.Values); place++ {
		own.axis.values = append(own.axis.values, place)
		own.axis.labelGapScale = max(own.axis.labelGapScale, float64(labelStyle.Width(label(place)+"  ")/labelStyle.Width("10240")))
	}
	own.axis.hoverText = func(place int) string {
		if row, timed := fastest[place]; timed {
			return "fastest at " + t.hoverText(row)
		}
		return f.Name + "=" + f.Values[place-1] + ": no time"
	}
	own.panel.draw = func(c draw.Canvas, at dataToCanvas) {
		mark, width := t.thinnedScatter(c), min(0.6*(at(2, 0).X-at(1, 0).X), 4*vg.Length(math.Sqrt(float64(len(t.rowsByTime)/len(f.Values)))))
		for row, place := range f.ValueIndexes {
			aside := vg.Point{X: width * vg.Length(math.Mod(float64(row)*math.Phi, 1)-0.5)}
			if r := t.summary.Rows[row]; place >= 0 && r.Measured != nil {
				mark(at(place+1, t.plottedValue(row)).Add(aside), row)
			}
		}
		failedAt := map[int]bool{-1: true}
		for row, place := range f.ValueIndexes {
			if t.run.Points[row].Status.Failed() && !failedAt[place] {
				failedAt[place] = true
				c.DrawGlyph(failedGlyph, at(place+1, 1.07*t.maxPlottedLogRatio))
			}
		}
		var line []vg.Point
		for _, place := range own.axis.values {
			if row, timed := fastest[place]; timed {
				line = append(line, at(place, t.plottedValue(row)))
				c.DrawGlyph(resized(fastestWithValueGlyph, min(fastestWithValueGlyph.Radius, dotRadius(2*len(f.Values)))), line[len(line)-1])
			}
		}
		c.StrokeLines(solid(blue, 0.8), line)
		t.markBestAndUntuned(c, at, func(row int) int { return f.ValueIndexes[row] + 1 })
	}
	return own
}
