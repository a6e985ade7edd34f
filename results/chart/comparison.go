package chart

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/compare"
	"github.com/blocksweep/blocksweep/results/internal/headline"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

var (
	oldGlyph = glyph(draw.RingGlyph{}, 4, darkGrey)
	newGlyph = discGlyph(3, blue)

	verdictGlyphs = map[compare.Verdict]draw.GlyphStyle{
		compare.Failed: failedGlyph, compare.Slower: glyph(draw.PyramidGlyph{}, 4, vermilion),
		compare.Faster: squareGlyph(3.4, green), compare.Inconclusive: glyph(diamond, 3.6, orange),
		compare.Same: newGlyph, compare.NotJudged: glyph(draw.RingGlyph{}, 3, darkGrey),
	}
)

// pairedSize is a size at its place along the x axis.
type pairedSize struct {
	x int
	compare.Size
}

func (s pairedSize) point() *results.Point { return cmp.Or(s.New, s.Old) }

// Comparison draws a sweep's curve and its baseline's, the change at each size, and both occupancies.
func Comparison(w io.Writer, format Format, s compare.Sweep) error {
	if !s.HasComparableCurves() {
		return errors.New("there are no two curves to draw")
	}
	sizes, axis := sizesAndAxis(s)
	occupancies := panel{heightWeight: 0.8, yLabel: "occupancy", yMin: -6, yMax: 108, yTicks: occupancyTicks}
	occupancies.draw = curvePairOf(sizes, func(s compare.Size) (before, now *float64) { return occupancyPct(s.Old), occupancyPct(s.New) }).draw
	occupancies.legend.add(oldGlyph, "theoretical: baseline")
	occupancies.legend.add(newGlyph, "theoretical: new")

	f := stackedFigure(s.Label+": "+headline.SweepVerdict(s), axis, comparisonTimePanel(s, sizes), changePanel(sizes), occupancies)
	f.details = []string{s.New.Device.Name, words.Workload(s.New), fmt.Sprintf("threshold %g%%", s.ThresholdPct)}
	if len(s.Changes) > 0 {
		f.caution = "Changed: " + headline.Changes(s.Changes)
	}
	return f.write(w, format)
}

func occupancyPct(p *results.Point) *float64 {
	if p == nil || p.Occupancy.BlocksPerSM == 0 {
		return nil
	}
	return &p.Occupancy.Percent
}

// plainComparisonAxis counts the sizes off where several share a place, as shapes do.
func plainComparisonAxis(along results.AxisInfo, sizes []pairedSize) xAxis {
	for i := range sizes {
		sizes[i].x = along.PositionOf(sizes[i].point())
	}
	slices.SortStableFunc(sizes, func(a, b pairedSize) int {
		return cmp.Or(a.x-b.x, dim.Compare(a.point().BlockDim(), b.point().BlockDim()))
	})
	if !along.FixedBlock && slices.ContainsFunc(sizes, func(s pairedSize) bool { return s.point().Shape != nil }) {
		return placeOnOrdinalAxis(sizes, "block shape, by threads per block")
	}
	return xAxis{title: along.ChartLabel, forceLinear: along.FixedBlock}
}

// tunedComparisonAxis keeps the pair of winners first, and orders the rest by their times in the baseline.
func tunedComparisonAxis(_ results.AxisInfo, sizes []pairedSize) xAxis {
	slices.SortStableFunc(sizes[1:], func(a, b pairedSize) int { return cmp.Compare(*cmp.Or(a.OldUS, new(0.0)), *cmp.Or(b.OldUS, new(0.0))) })
	axis := placeOnOrdinalAxis(sizes, "the two winners, and then the blocks of the configurations that both runs timed at the end")
	axis.forceLinear, axis.tickLabel = true, func(x int) string {
		if x == 1 {
			return "winner"
		}
		return sizes[x-1].point().BlockLabel()
	}
	return axis
}

func placeOnOrdinalAxis(sizes []pairedSize, title string) xAxis {
	for i := range sizes {
		sizes[i].x = i + 1
	}
	return xAxis{title: title, labelGapScale: 1.2, tickLabel: func(x int) string { return sizes[x-1].point().BlockLabel() }}
}

func sizesAndAxis(s compare.Sweep) ([]pairedSize, xAxis) {
	sizes := lists.Map(s.Sizes, func(size compare.Size) pairedSize { return pairedSize{Size: size} })
	axis := chartsByKind[s.New.Kind()].placePairs(s.New.Axis(), sizes)
	texts := map[int][]string{}
	for _, size := range sizes {
		axis.values, texts[size.x] = append(axis.values, size.x), append(texts[size.x], size.Name+": "+string(size.Verdict), headline.SizeChange(size.Size))
	}
	axis.values, axis.alwaysLabelledValue = slices.Compact(axis.values), sizes[0].x
	axis.hoverText = func(x int) string { return strings.Join(texts[x], "\n") }
	return sizes, axis
}

// curvePair is the baseline's curve and the new one.
type curvePair [2][]xyValue

func curvePairOf(sizes []pairedSize, values func(compare.Size) (before, now *float64)) (p curvePair) {
	for _, size := range sizes {
		before, now := values(size.Size)
		for i, value := range []*float64{before, now} {
			if value != nil {
				p[i] = append(p[i], xyValue{size.x, *value})
			}
		}
	}
	return p
}

// draw marks the baseline's values with rings and the new ones with dots.
func (p curvePair) draw(c draw.Canvas, at dataToCanvas) {
	for i, mark := range []draw.GlyphStyle{oldGlyph, newGlyph} {
		var line []vg.Point
		mark.Radius *= dotRadius(max(len(p[0]), len(p[1]))) / 3
		for _, v := range p[i] {
			place := at(v.x, v.y)
			line = append(line, place)
			if c.ContainsY(place.Y) {
				c.DrawGlyph(mark, place)
			} else {
				c.DrawGlyph(glyph(draw.PyramidGlyph{}, mark.Radius+1, mark.Color), vg.Point{X: place.X, Y: c.Max.Y - 5})
			}
		}
		c.StrokeLines(solid(mark.Color, 0.7+0.5*vg.Length(i)), c.ClipLinesY(line)...)
	}
}

func comparisonTimePanel(s compare.Sweep, sizes []pairedSize) panel {
	times := curvePairOf(sizes, func(s compare.Size) (before, now *float64) { return s.OldUS, s.NewUS })
	p := panel{heightWeight: 1.6, yLabel: timeAxisLabel, draw: times.draw}
	p.yMin, p.yMax = timeAxisRange(times[:])
	p.yTicks = valueTicks(max(0, p.yMin), p.yMax)
	p.legend.add(oldGlyph, "baseline, "+words.Date(s.Old.Started))
	p.legend.add(newGlyph, "new, "+words.Date(s.New.Started))
	if slices.ContainsFunc(slices.Concat(times[:]...), func(v xyValue) bool { return v.y > p.yMax }) {
		p.legend.add(glyph(draw.PyramidGlyph{}, 4, blue), "off the scale")
	}
	return p
}

type xyValue struct {
	x int
	y float64
}

// timeAxisRange holds the scale that each curve would have alone.
func timeAxisRange(curves [][]xyValue) (low, high float64) {
	for _, curve := range curves {
		if len(curve) > 0 {
			scale := newValueScale(lists.Map(curve, func(v xyValue) float64 { return v.y }))
			low, high = min(cmp.Or(low, scale.low), scale.low), max(high, scale.high)
		}
	}
	if high == 0 {
		return 0, 1
	}
	return low - 0.08*(high-low), high + 0.08*(high-low)
}

// changePanel puts each size's change on a bar that spans what would pass as no change.
func changePanel(sizes []pairedSize) panel {
	p, low, high := panel{heightWeight: 1.1, yLabel: "change in time"}, -1.0, 1.0
	for _, verdict := range compare.Verdicts() {
		if mark, drawn := verdictGlyphs[verdict]; drawn && slices.ContainsFunc(sizes, func(s pairedSize) bool { return s.Verdict == verdict }) {
			p.legend.add(mark, strings.Replace(string(verdict), "failed", "failed: no time", 1))
		}
	}
	for _, s := range sizes {
		if s.ChangePct != nil {
			low, high = min(low, *s.ChangePct), max(high, *s.ChangePct)
		}
		if s.SlowerAbovePct != nil {
			const widest = 20 // one noisy size must not flatten the rest
			low, high = min(low, max(*s.FasterBelowPct, -widest)), max(high, min(*s.SlowerAbovePct, widest))
			p.legend.add(squareGlyph(4.5, bandGrey), "within the threshold, the noise or the conditions")
		}
	}
	pad := 0.1 * (high - low)
	p.yMin, p.yMax, p.yTicks = low-pad, high+pad, percentTicks(low-pad, high+pad)
	p.draw = func(c draw.Canvas, at dataToCanvas) {
		width := barWidth(lists.Map(sizes, func(s pairedSize) int { return s.x }), at)
		for _, s := range sizes {
			if s.SlowerAbovePct != nil {
				drawBar(c, at(s.x, *s.FasterBelowPct), at(s.x, *s.SlowerAbovePct), width, bandGrey)
			}
		}
		c.StrokeLine2(solid(darkGrey, 0.6), c.Min.X, at(sizes[0].x, 0).Y, c.Max.X, at(sizes[0].x, 0).Y)
		for _, s := range sizes {
			if mark, drawn := verdictGlyphs[s.Verdict]; drawn && (s.ChangePct != nil || s.Verdict == compare.Failed) {
				mark.Radius *= dotRadius(len(sizes)) / 3
				c.DrawGlyph(mark, at(s.x, *cmp.Or(s.ChangePct, new(high+0.6*pad))))
			}
		}
	}
	return p
}
