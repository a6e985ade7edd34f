package chart

import (
	"bytes"
	"fmt"
	"image/png"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/history"
)

func drawn(t *testing.T, draw func(io.Writer) error) *bytes.Buffer {
	var data bytes.Buffer
	require.NoError(t, draw(&data))
	return &data
}

func TestAThousandSweepsStayReadable(t *testing.T) {
	h, err := history.Load("../examples", 0)
	require.NoError(t, err)
	var trends []history.Trend
	var kernels, sizes results.Suite
	for i := range 1000 {
		trends = append(trends, h.Trends[0])
		kernels.Sweeps = append(kernels.Sweeps, results.Sweep{Kernel: fmt.Sprint("k", i), State: results.Pending})
		sizes.Sweeps = append(sizes.Sweeps, results.Sweep{Kernel: "k", ProblemSize: fmt.Sprint(i), State: results.Pending})
	}
	kernels.HeldShards, sizes.HeldShards = []int{0}, []int{0}
	for _, draw := range []func(io.Writer) error{
		func(w io.Writer) error { return History(w, PNG, trends) },
		func(w io.Writer) error { return Overview(w, PNG, &kernels) },
		func(w io.Writer) error { return Overview(w, PNG, &sizes) },
	} {
		size, err := png.DecodeConfig(drawn(t, draw))
		require.NoError(t, err)
		assert.Equal(t, 1600, size.Width)
		assert.Less(t, size.Height, 10_000)
		assert.Greater(t, size.Height, 800)
	}
	assert.Contains(t, drawn(t, func(w io.Writer) error { return Overview(w, SVG, &kernels) }).String(), "k999")
}

func TestWhatChangedIsShownFirst(t *testing.T) {
	all := make([]int, 100)
	all[99] = 7
	shown, leftOut := chooseTiles(PNG, all, "sweeps", func(v int) bool { return v > 0 })
	assert.Len(t, shown, maxTiles)
	assert.Equal(t, 7, shown[0])
	assert.Contains(t, leftOut, "40 of the 100 sweeps")
}

func TestANameThatTheFontLacksStillTitlesItsPanel(t *testing.T) {
	overview := func(name string, format Format) string {
		suite := example(t, "saxpy")
		suite.Sweeps[0].Kernel = name
		return drawn(t, func(w io.Writer) error { return Overview(w, format, suite) }).String()
	}
	assert.True(t, overview("卷积", PNG) != overview("转置", PNG), "the two pictures are the same")
	assert.Contains(t, overview("卷积", SVG), "卷积")
	assert.Equal(t, `é\u5377µЖ`, PNG.escapeMissingGlyphs("é卷µЖ"))
}

func TestAMapPromisesOnlyTheCausesThatItShows(t *testing.T) {
	for heights, shown := range map[int]bool{30: true, 200: false} {
		run := example(t, "stencil").SingleRun()
		recorded := run.Points
		for i := range heights {
			p := recorded[i%len(recorded)]
			p.Shape = &results.Dim{X: p.Shape.X, Y: p.Shape.Y, Z: 1 + i}
			run.Points = append(run.Points, p)
		}
		svg := drawn(t, func(w io.Writer) error { return Sweep(w, SVG, run) }).String()
		assert.Equal(t, shown, strings.Contains(svg, "and main cause"), heights)
		assert.Equal(t, shown, strings.Contains(svg, "dispatch</text>"), heights)
	}
}
