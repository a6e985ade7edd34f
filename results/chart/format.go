package chart

import (
	"bytes"
	"fmt"
	"html"
	"image/color"
	"io"
	"strconv"
	"strings"

	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/printable"
)

// Format is a kind of picture, and its file's extension.
type Format string

// The formats.
const (
	PNG Format = "png"
	SVG Format = "svg" // with values on hover
	PDF Format = "pdf"
)

// Formats lists every Format.
func Formats() []Format { return []Format{PNG, SVG, PDF} }

// escapeMissingGlyphs writes what the embedded font lacks, such as Chinese, as escapes. An SVG's reader has fonts of its own.
func (f Format) escapeMissingGlyphs(text string) string {
	if f == SVG {
		return text
	}
	face := labelStyle.Handler.Cache().Lookup(labelStyle.Font, labelStyle.Font.Size)
	var out strings.Builder
	for _, r := range text {
		if index, _ := face.Face.GlyphIndex(nil, r); index == 0 {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func (f figure) write(w io.Writer, format Format) error {
	f.title, f.details = format.escapeMissingGlyphs(f.title), lists.Map(f.details, format.escapeMissingGlyphs)
	switch format {
	case PNG:
		canvas := newPNGCanvas(figureWidth, f.height)
		f.draw(draw.New(canvas))
		return writePNG(w, canvas.pixels)
	case SVG:
		return f.writeSVG(w)
	case PDF:
		canvas := vgpdf.New(figureWidth, f.height)
		f.draw(draw.New(textOutlineCanvas{canvas}))
		_, err := canvas.WriteTo(w)
		return err
	}
	return fmt.Errorf("%q is no format of a chart; choose png, svg or pdf", format)
}

// svgEdits names fonts with the same widths, for readers who lack Liberation Sans, and drops defaults that would double the size.
var svgEdits = strings.NewReplacer(
	`style="font-family:Liberation Sans;font-variant:normal;`, `style="`, "font-weight:normal;", "", "font-style:normal;", "",
	"<svg ", `<svg role="img" font-family="Liberation Sans, Arial, Helvetica, sans-serif" `,
)

func (f figure) writeSVG(w io.Writer) error {
	canvas := vgsvg.New(figureWidth, f.height)
	canvas.SetColor(color.White)
	canvas.Fill(vg.Rectangle{Max: vg.Point{X: figureWidth, Y: f.height}}.Path())
	spots := f.draw(draw.New(canvas))
	var drawn, out bytes.Buffer
	if _, err := canvas.WriteTo(&drawn); err != nil {
		return err
	}
	_, body, _ := strings.Cut(strings.TrimSuffix(drawn.String(), "</svg>\n"), "-->\n") // without the prolog, it can stand inside HTML
	out.WriteString(strings.Replace(svgEdits.Replace(body), "<svg ", fmt.Sprintf(`<svg aria-label="%s" `, html.EscapeString(f.title)), 1))
	for _, s := range spots {
		fmt.Fprintf(&out, `<rect class="spot" x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill-opacity="0"><title>%s</title></rect>`+"\n",
			s.Min.X, f.height-s.Max.Y, s.Size().X, s.Size().Y, html.EscapeString(s.text))
	}
	_, err := io.WriteString(w, printable.Text(strings.ReplaceAll(out.String(), "\t", " "))+"</svg>\n")
	return err
}

// textOutlineCanvas draws text as shapes, because vgpdf fails on a bold face and garbles all but ASCII.
type textOutlineCanvas struct{ *vgpdf.Canvas }

func (c textOutlineCanvas) FillString(face font.Face, at vg.Point, text string) {
	const unitsPerEm = 1024
	var buffer sfnt.Buffer
	var path vg.Path
	for i, r := range text {
		// A rune that the font lacks is drawn as its box.
		index, _ := face.Face.GlyphIndex(&buffer, r)
		segments, _ := face.Face.LoadGlyph(&buffer, index, fixed.I(unitsPerEm), nil)
		left := at.X + face.Width(text[:i])
		place := func(p fixed.Point26_6) vg.Point {
			scale := face.Font.Size / vg.Length(fixed.I(unitsPerEm))
			return vg.Point{X: left + scale*vg.Length(p.X), Y: at.Y - scale*vg.Length(p.Y)}
		}
		var pen vg.Point
		for _, s := range segments {
			switch a, b := place(s.Args[0]), place(s.Args[1]); s.Op {
			case sfnt.SegmentOpMoveTo:
				path.Move(a)
			case sfnt.SegmentOpQuadTo: // as a cubic, which is PDF's only curve
				path.CubeTo(pen.Add(a.Sub(pen).Scale(2.0/3)), b.Add(a.Sub(b).Scale(2.0/3)), b)
			default: // TrueType has no cubics
				path.Line(a)
			}
			pen = path[len(path)-1].Pos
		}
	}
	if len(path) > 0 {
		c.Fill(path)
	}
}
