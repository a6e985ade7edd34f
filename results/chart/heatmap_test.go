package chart

import (
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
)

func TestShapesAreAMapUnlessTheyMakeALine(t *testing.T) {
	only := func(keep func(results.Dim) bool) func(*results.Run) {
		return func(run *results.Run) {
			run.Points = slices.DeleteFunc(run.Points, func(p results.Point) bool { return !keep(p.BlockDim()) })
		}
	}
	for name, c := range map[string]struct {
		change func(*results.Run)
		isMap  bool
	}{
		"all shapes":   {func(*results.Run) {}, true},
		"one size":     {only(func(d results.Dim) bool { return d.Count() == 256 }), true},
		"one width":    {only(func(d results.Dim) bool { return d.X == 32 }), false},
		"only squares": {only(func(d results.Dim) bool { return d.X == d.Y }), false},
		"deep, and some failed": {func(run *results.Run) {
			for i, p := range run.Points {
				if p.Shape.Y >= 16 {
					p.Shape.Y, p.Shape.Z = p.Shape.Y/4, 4
				}
				if i%5 == 0 {
					run.Points[i].Status = results.Wrong
				}
			}
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			run, err := results.Load("../examples/stencil")
			require.NoError(t, err)
			c.change(run)
			assert.Equal(t, c.isMap, needsHeatMap(explain.Run(run).Rows))
			counts := colours(t, func(w io.Writer) error { return Sweep(w, PNG, run) })
			assert.Positive(t, counts[vermilion], "the best is marked")
			assert.Equal(t, c.isMap, counts[lossColour(0)] > 5000, "and has a cell only in a map")
		})
	}
}
