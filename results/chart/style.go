package chart

import (
	"image/color"
	"slices"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// The hues are from the Okabe-Ito palette, which colour-blind readers can tell apart. Shapes differ too.
var (
	blue         = color.RGBA{0x00, 0x72, 0xb2, 0xff}
	vermilion    = color.RGBA{0xd5, 0x5e, 0x00, 0xff}
	orange       = color.RGBA{0xe6, 0x9f, 0x00, 0xff}
	green        = color.RGBA{0x00, 0x9e, 0x73, 0xff}
	purple       = color.RGBA{0xcc, 0x79, 0xa7, 0xff}
	skyBlue      = color.RGBA{0x56, 0xb4, 0xe9, 0xff}
	yellow       = color.RGBA{0xf0, 0xe4, 0x42, 0xff}
	brown        = color.RGBA{0x8c, 0x6d, 0x4f, 0xff} // the palette has no ninth
	darkGreen    = color.RGBA{0x00, 0x44, 0x33, 0xff} // nor a tenth
	black        = color.Gray{0x22}
	darkGrey     = color.Gray{0x5c}
	curveGrey    = color.Gray{0xa8}
	bandGrey     = color.Gray{0xdc}
	gridlineGrey = color.Gray{0xe8}
	labelStyle   = textStyle(9.5, black)
)

// textStyle names the font itself, so that gonum's package-wide defaults are left to the program that imports this.
func textStyle(size vg.Length, c color.Color) text.Style {
	return text.Style{Color: c, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

func bold(style text.Style) text.Style {
	style.Font.Weight = xfont.WeightBold
	return style
}

func centred(style text.Style, y text.YAlignment) text.Style {
	style.XAlign, style.YAlign = text.XCenter, y
	return style
}

// middleAligned centres a text vertically.
func middleAligned(style text.Style, x text.XAlignment) text.Style {
	style.XAlign, style.YAlign = x, text.YCenter
	return style
}

func drawText(c draw.Canvas, style text.Style, x, y vg.Length, s string) {
	c.FillText(style, vg.Point{X: x, Y: y}, s)
}

func drawTextToFit(c draw.Canvas, style text.Style, x, y vg.Length, s string, width vg.Length) {
	drawText(c, shrinkToFit(style, s, width), x, y, s)
}

// shrinkToFit shrinks a style until the text fits the width.
func shrinkToFit(style text.Style, s string, width vg.Length) text.Style {
	if w := style.Width(s); w > width {
		style.Font.Size *= width / w
	}
	return style
}

func glyph(shape draw.GlyphDrawer, radius vg.Length, c color.Color) draw.GlyphStyle {
	return draw.GlyphStyle{Shape: shape, Radius: radius, Color: c}
}

func discGlyph(radius vg.Length, c color.Color) draw.GlyphStyle {
	return glyph(draw.CircleGlyph{}, radius, c)
}

func squareGlyph(radius vg.Length, c color.Color) draw.GlyphStyle {
	return glyph(draw.BoxGlyph{}, radius, c)
}

func resized(g draw.GlyphStyle, radius vg.Length) draw.GlyphStyle {
	return glyph(g.Shape, radius, g.Color)
}

// strokedGlyph is a shape made of lines, whose points are in radii from its centre.
type strokedGlyph struct {
	line  draw.LineStyle
	paths [][]vg.Point
}

var (
	// diamond is hollow, so that a point beneath it still shows.
	diamond = strokedGlyph{solid(nil, 1.2), [][]vg.Point{{{X: -1}, {Y: 1}, {X: 1}, {Y: -1}, {X: -1}}}}
	// cross is heavier than gonum's, which is too faint for a failure.
	cross      = strokedGlyph{solid(nil, 1.5), [][]vg.Point{{{X: -1, Y: -1}, {X: 1, Y: 1}}, {{X: -1, Y: 1}, {X: 1, Y: -1}}}}
	solidLine  = strokedGlyph{solid(nil, 1), [][]vg.Point{{{X: -1}, {X: 1}}}}
	dashedLine = strokedGlyph{dashed(nil), solidLine.paths}
)

func (g strokedGlyph) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	g.line.Color = style.Color
	for _, path := range g.paths {
		c.StrokeLines(g.line, lists.Map(path, func(p vg.Point) vg.Point { return at.Add(p.Scale(style.Radius)) }))
	}
}

func solid(c color.Color, width vg.Length) draw.LineStyle {
	return draw.LineStyle{Color: c, Width: width}
}

func dashed(c color.Color) draw.LineStyle {
	return draw.LineStyle{Color: c, Width: 0.8, Dashes: []vg.Length{4, 3}}
}

// drawBar fills the rectangle between two values, centred on their place.
func drawBar(c draw.Canvas, from, to vg.Point, width vg.Length, fill color.Color) {
	left, right := from.X-width/2, from.X+width/2
	c.FillPolygon(fill, c.ClipPolygonY([]vg.Point{{X: left, Y: from.Y}, {X: right, Y: from.Y}, {X: right, Y: to.Y}, {X: left, Y: to.Y}}))
}

// barWidth leaves a gap between all but the closest places.
func barWidth(xs []int, at dataToCanvas) vg.Length {
	const widest = 16
	gaps := []vg.Length{widest / 0.7}
	for i := 1; i < len(xs); i++ {
		gaps = append(gaps, at(xs[i], 0).X-at(xs[i-1], 0).X)
	}
	slices.Sort(gaps)
	return min(max(0.7*gaps[len(gaps)/6], 0.5), widest)
}

// dotRadius keeps neighbouring marks apart when there are many sizes.
func dotRadius(points int) vg.Length { return min(3, max(0.9, 200/vg.Length(points))) }

// labelBelow keeps a label inside the panel's sides.
func labelBelow(c draw.Canvas, place vg.Point, style text.Style, label string) {
	half := style.Width(label)/2 + 3
	drawText(c, centred(style, text.YTop), min(max(place.X, c.Min.X+half), c.Max.X-half), place.Y-8, label)
}
