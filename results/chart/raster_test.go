package chart

import (
	"image"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// inkOf returns how much of each colour the drawing takes from the paper, and where the middle of that lies.
func inkOf(pixels *image.RGBA) (amounts, middle []float64) {
	amounts, middle = make([]float64, 3), make([]float64, 2)
	total := 0.0
	for i, value := range pixels.Pix {
		if black := float64(0xff - value); i%4 < 3 {
			amounts[i%4], total = amounts[i%4]+black, total+black
			middle[0], middle[1] = middle[0]+black*float64(i%pixels.Stride/4), middle[1]+black*float64(i/pixels.Stride)
		}
	}
	return amounts, []float64{middle[0] / total, middle[1] / total}
}

func TestARasterPutsTextWhereGonumDoes(t *testing.T) {
	for _, rotation := range []float64{0, math.Pi / 2} {
		ours, theirs := newPNGCanvas(200, 150), vgimg.NewWith(vgimg.UseWH(200, 150), vgimg.UseDPI(dotsPerInch))
		style := textStyle(10, vermilion)
		style.Rotation = rotation
		for _, canvas := range []vg.CanvasSizer{ours, theirs} {
			c := draw.New(canvas)
			c.FillText(style, vg.Point{X: 60.3, Y: 20.7}, "256: 232.4 µs\nlower is better")
		}
		require.Equal(t, theirs.Image().Bounds(), ours.pixels.Bounds())
		wantAmounts, wantMiddle := inkOf(theirs.Image().(*image.RGBA))
		amounts, middle := inkOf(ours.pixels)
		assert.InEpsilonSlice(t, wantAmounts, amounts, 0.1, "rotation %v", rotation)
		assert.InDeltaSlice(t, wantMiddle, middle, 1, "rotation %v", rotation)
	}
}
