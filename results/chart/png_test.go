package chart

import (
	"bytes"
	"image"
	"image/png"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

func BenchmarkPNG(b *testing.B) {
	run, err := results.Load("../examples/saxpy-32-sizes")
	require.NoError(b, err)
	for b.Loop() {
		require.NoError(b, Sweep(io.Discard, PNG, run))
	}
}

func TestAPNGHoldsEveryPixel(t *testing.T) {
	want := image.NewRGBA(image.Rect(0, 0, 37, 11))
	for i := range want.Pix {
		if want.Pix[i] = byte(i * 31); i%4 == 3 {
			want.Pix[i] = 0xff
		}
	}
	var file bytes.Buffer
	require.NoError(t, writePNG(&file, want))
	got, err := png.Decode(&file)
	require.NoError(t, err)
	require.Equal(t, want, got)
}
