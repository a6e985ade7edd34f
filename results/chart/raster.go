package chart

import (
	"image"
	"image/color"
	"math"

	"git.sr.ht/~sbinet/gg"
	xfont "golang.org/x/image/font"
	"golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
)

const dotsPerInch = 160

// pngCanvas is vgimg's canvas without its two slowest steps, since a sweep's last wait is for its chart:
// vgimg copies the empty image, and resamples every glyph in case it is rotated.
type pngCanvas struct {
	*vgimg.Canvas
	pixels  *image.RGBA
	context *gg.Context
	colour  color.Color // which a text's style sets just before it is drawn
}

func newPNGCanvas(width, height vg.Length) *pngCanvas {
	pixels := image.NewRGBA(image.Rect(0, 0, int(math.Round(width.Dots(dotsPerInch))), int(math.Round(height.Dots(dotsPerInch)))))
	context := gg.NewContextForRGBA(pixels)
	context.SetLineCapButt()
	context.InvertY()
	return &pngCanvas{vgimg.NewWith(vgimg.UseImageWithContext(pixels, context), vgimg.UseDPI(dotsPerInch)), pixels, context, color.Black}
}

func (r *pngCanvas) SetColor(c color.Color) {
	r.colour = c
	r.Canvas.SetColor(c)
}

func (r *pngCanvas) FillString(face font.Face, at vg.Point, text string) {
	x, y := r.context.TransformPoint(at.X.Dots(dotsPerInch), at.Y.Dots(dotsPerInch))
	if _, yToTheRight := r.context.TransformPoint(at.X.Dots(dotsPerInch)+1, at.Y.Dots(dotsPerInch)); yToTheRight != y {
		r.Canvas.FillString(face, at, text) // rotated
		return
	}
	pen := xfont.Drawer{Dst: r.pixels, Src: image.NewUniform(r.colour), Face: face.FontFace(dotsPerInch)}
	pen.Dot = fixed.Point26_6{X: fixed.Int26_6(64 * x), Y: fixed.Int26_6(64 * y)}
	pen.DrawString(text)
}
