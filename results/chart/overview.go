package chart

import (
	"cmp"
	"fmt"
	"image/color"
	"io"
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// maxPlottedLossPct is where the overview's scale ends, so that one very slow size does not flatten the rest.
const maxPlottedLossPct = 100

var (
	seriesColours = []color.Color{blue, orange, green, purple, skyBlue, brown, black}
	seriesShapes  = []draw.GlyphDrawer{draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}}
)

// Overview draws each kernel of a suite across its problem sizes. Each curve is shown against its own best, so that they share a scale.
func Overview(w io.Writer, format Format, suite *results.Suite) error {
	groups, leftOut := chooseTiles(format, lists.GroupBy(suite.HeldSweeps(), overviewTileTitle), "kernels", func(sweeps []results.Sweep) bool {
		return slices.ContainsFunc(sweeps, func(s results.Sweep) bool { return s.State != results.Finished })
	})
	f := tiledFigure(format, lists.Map(groups, overviewTile), 140)
	f.title, f.details, f.caution = words.SuiteFinding(suite), words.SuiteDetails(suite), leftOut
	if missing := words.MissingShards(suite.MissingShards(), suite.ShardCount); missing != "" {
		f.caution = strings.TrimSuffix("Not here: "+missing+". "+leftOut, ". ")
	}
	return f.write(w, format)
}

// lossCurve is the fastest row at each place along the axis: of shapes, the fastest of each size.
type lossCurve struct {
	name          string
	axis          results.Axis
	mark          draw.GlyphStyle
	fastestRowAtX map[int]results.Row
	bestX         int
}

func overviewTileTitle(s results.Sweep) string {
	return strings.TrimSuffix(s.Kernel+", "+s.BlockRangeName, ", ")
}

func overviewTile(sweeps []results.Sweep) tile {
	t := tile{title: overviewTileTitle(sweeps[0]), panel: panel{yLabel: "slower than its best"}}
	var curves []lossCurve
	high := 10.0
	for i, s := range sweeps {
		name := cmp.Or(s.ProblemSize, "default size")
		if s.Run == nil || s.Digest.FastestUS == nil {
			t.panel.legend.add(failedGlyph, fmt.Sprintf("%s: no time (%s)", name, s.State))
			continue
		}
		axis, best, summary := s.Run.Settings.Vary, s.Run.Summarize().Best(), s.Run.Curve().Summarize()
		if summary.Best() == nil { // all of a tuned run's curve failed at the end
			summary = s.Run.Summarize()
		}
		mark, place := glyph(seriesShapes[i%len(seriesShapes)], 3, seriesColours[i%len(seriesColours)]), axis.Info().PositionOf
		curve := lossCurve{name, axis, mark, map[int]results.Row{}, place(summary.Best().Point)}
		for _, row := range summary.Rows {
			if x := place(row.Point); row.Measured != nil && (curve.fastestRowAtX[x].Measured == nil || row.Measured.MeanUS < curve.fastestRowAtX[x].Measured.MeanUS) {
				curve.fastestRowAtX[x], t.axis.values = row, append(t.axis.values, x)
			}
		}
		for _, row := range curve.fastestRowAtX {
			high = max(high, min(row.Measured.SlowerThanBestPct, maxPlottedLossPct))
		}
		text := fmt.Sprintf("%s: %s, %s", name, axis.BestPointName(best.Point), words.MeanTime(best.Measured))
		if s.State != results.Finished {
			text += " (" + string(s.State) + ")"
		}
		t.panel.legend = append(t.panel.legend, legendEntry{curve.mark, text})
		t.axis.title, t.axis.alwaysLabelledValue = axis.Info().ChartLabel, slices.Max(t.axis.values)
		if summary.BestShape != nil {
			t.axis.title = "threads per block, in the fastest shape"
		}
		curves = append(curves, curve)
	}
	t.axis.values = lists.SortedDistinct(t.axis.values)
	t.axis.hoverText = func(x int) string { return describeCurves(curves, x) }
	t.panel.yMin, t.panel.yMax, t.panel.yTicks = -0.07*high, 1.05*high, percentTicks(0, 1.05*high)
	t.panel.draw = func(c draw.Canvas, at dataToCanvas) {
		for _, curve := range curves {
			curve.draw(c, at)
		}
	}
	return t
}

func (l lossCurve) draw(c draw.Canvas, at dataToCanvas) {
	line := lists.Map(slices.Sorted(maps.Keys(l.fastestRowAtX)), func(x int) vg.Point { return at(x, l.fastestRowAtX[x].Measured.SlowerThanBestPct) })
	for _, place := range line {
		c.DrawGlyph(resized(l.mark, 0.55*dotRadius(len(line))), place) // gonum skips one that is off the scale
	}
	c.StrokeLines(solid(l.mark.Color, 1), c.ClipLinesY(line)...)
	c.DrawGlyph(resized(l.mark, 3.5), at(l.bestX, 0))
}

func describeCurves(curves []lossCurve, x int) string {
	var lines []string
	for _, l := range curves {
		if row, timed := l.fastestRowAtX[x]; timed {
			lines = append(lines, l.name+", "+versusBestText(l.axis, row))
		}
	}
	return strings.Join(lines, "\n")
}
