package chart

import (
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// Lengths are in points.
const (
	figureWidth   = 720
	margin        = 16
	headerHeight  = 44
	cautionHeight = 12
	legendHeight  = 20
	xLabelHeight  = 16
)

// figure is a title over a body.
type figure struct {
	title    string
	details  []string // under the title
	caution  string   // a third line, if not empty
	height   vg.Length
	drawBody func(draw.Canvas) []hoverArea
}

// panel is one plot. Its legend is a row above it, where it can cover no data.
type panel struct {
	heightWeight vg.Length // of the figure's height
	yLabel       string
	yMin, yMax   float64
	yTicks       plot.Ticker
	legend       legend
	draw         func(c draw.Canvas, at dataToCanvas)
}

// dataToCanvas turns a place along the x axis and a value into a place on the canvas.
type dataToCanvas func(x int, y float64) vg.Point

// Plot makes a panel a plot.Plotter.
func (p panel) Plot(c draw.Canvas, plt *plot.Plot) {
	x, y := plt.Transforms(&c)
	p.draw(c, func(along int, value float64) vg.Point { return vg.Point{X: x(float64(along)), Y: y(value)} })
}

type legendEntry struct {
	glyph draw.GlyphStyle
	text  string
}

type legend []legendEntry

// add lists an entry once and returns its glyph.
func (l *legend) add(g draw.GlyphStyle, text string) draw.GlyphStyle {
	if !slices.ContainsFunc(*l, func(e legendEntry) bool { return e.text == text }) {
		*l = append(*l, legendEntry{g, text})
	}
	return g
}

func (l *legend) addIf(shown bool, g draw.GlyphStyle, text string) {
	if shown {
		l.add(g, text)
	}
}

func (l legend) draw(c draw.Canvas, left, right, y vg.Length) {
	const glyphWidth, gap = 15, 12
	all := strings.Join(lists.Map(l, func(e legendEntry) string { return e.text }), "")
	style := shrinkToFit(middleAligned(textStyle(9.5, darkGrey), text.XLeft), all, max(right-left-vg.Length(len(l))*(glyphWidth+gap), figureWidth/4))
	for _, e := range l {
		c.DrawGlyph(e.glyph, vg.Point{X: left + 6, Y: y})
		drawText(c, style, left+glyphWidth, y+1, e.text)
		left += glyphWidth + style.Width(e.text) + gap
	}
}

func plotOf(x xAxis, p panel, last bool) *plot.Plot {
	plt := plot.New()
	plt.BackgroundColor = nil
	for _, axis := range []*plot.Axis{&plt.X, &plt.Y} {
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = textStyle(10.5, black).Font, black
		axis.Tick.Label.Font, axis.Tick.Label.Color = labelStyle.Font, darkGrey
		axis.Color, axis.Tick.Color = curveGrey, curveGrey
		axis.Padding, axis.Label.Padding, axis.Tick.Length = 0, 4, 4
	}
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = gridlineGrey, gridlineGrey
	plt.Add(grid, p)
	plt.Y.Label.Text, plt.Y.Min, plt.Y.Max, plt.Y.Tick.Marker = p.yLabel, p.yMin, p.yMax, p.yTicks
	x.applyTo(&plt.X)
	if last {
		plt.X.Label.Text = x.titleWithScale()
	}
	return plt
}

func (f figure) draw(c draw.Canvas) []hoverArea {
	c = draw.Crop(c, margin, -margin, margin/2, -margin)
	drawTextToFit(c, bold(textStyle(17, black)), c.Min.X, c.Max.Y-14, f.title, c.Size().X)
	drawTextToFit(c, textStyle(10, darkGrey), c.Min.X, c.Max.Y-31, strings.Join(f.details, "  ·  "), c.Size().X)
	c.Max.Y -= headerHeight
	if f.caution != "" {
		drawTextToFit(c, textStyle(10, vermilion), c.Min.X, c.Max.Y-1, f.caution, c.Size().X)
		c.Max.Y -= cautionHeight
	}
	return f.drawBody(c)
}

// stackedFigure puts panels one above another on a shared x axis, and leaves out the empty ones.
func stackedFigure(title string, axis xAxis, panels ...panel) figure {
	panels = lists.Filter(panels, func(p panel) bool { return p.draw != nil })
	f, last := figure{title: title, height: 90}, len(panels)-1
	var plots [][]*plot.Plot
	var weights vg.Length
	for i, p := range panels {
		plots = append(plots, []*plot.Plot{plotOf(axis, p, i == last)})
		f.height, weights = f.height+135*p.heightWeight, weights+p.heightWeight
	}
	f.drawBody = func(c draw.Canvas) (spots []hoverArea) {
		// Align lines up the x axes but makes the rows equally tall, so only its horizontal extents are used.
		aligned := plot.Align(plots, draw.Tiles{Rows: len(plots), Cols: 1}, c)
		top, room := c.Max.Y, c.Size().Y-xLabelHeight
		for i, p := range panels {
			plt, area := plots[i][0], aligned[i][0]
			area.Max.Y, area.Min.Y = top-legendHeight, top-room*p.heightWeight/weights
			if i == last {
				area.Min.Y = c.Min.Y
				spots = axis.hoverColumns(plt, area, c.Max.Y-legendHeight)
			}
			plt.Draw(area)
			p.legend.draw(c, plt.DataCanvas(area).Min.X, c.Max.X, top-legendHeight/2)
			top = area.Min.Y - 6
		}
		return spots
	}
	return f
}
