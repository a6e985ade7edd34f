package chart

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
)

// madeUpTuning has n configurations of up to 10 blocks, 20 tiles, 5 caps and 5 variants. A few are wrong.
func madeUpTuning(t *testing.T, n int) *results.Run {
	run, err := results.Load("../examples/saxpy")
	require.NoError(t, err)
	variants := []string{"plain", "<b>&", "vectorised_with_a_very_long_name<float, 4>", "卷", "shared"}
	names := []results.TunedName{{Name: "tile"}, {Name: "registers"}, {Name: "entry"}}
	model := run.Points[0]
	run.Points, run.PaddedPoints, run.DriverSuggested = nil, nil, nil
	for i := range n {
		block, places := 32+32*(i%5)+160*(i/2500), []int{i / 5 % 20, i / 100 % 5, i / 500 % 5}
		values := map[string]string{"tile": strconv.Itoa(places[0] + 1), "registers": strconv.Itoa(24 + 8*places[1]), "entry": variants[places[2]]}
		for j, place := range places {
			if place == len(names[j].Values) {
				names[j].Values = append(names[j].Values, values[names[j].Name])
			}
		}
		p := model
		p.Block, p.Tuned = block, tuning.ValuesOf(values)
		us := 100 * (1 + math.Abs(math.Log2(float64(block*(places[0]+1))/300))) * (1 + 0.3/float64(1+places[1])) * (1 + 0.1*float64(places[2]))
		if p.Samples = (results.Samples{Round: []int{1, 2}, TimeUS: []float64{us, us}}); i%997 == 7 {
			p.Status, p.Samples = results.Wrong, results.Samples{}
		}
		run.Points = append(run.Points, p)
	}
	first := run.Points[0]
	run.Tuning = &results.Tuning{Names: names, SpaceSize: int64(n), Tried: n, UntunedBlock: first.BlockDim(), Untuned: first.Tuned, CurveValues: first.Tuned, CurveKernel: run.Kernel}
	return run
}

func TestATuningsChartAtEverySize(t *testing.T) {
	for _, n := range []int{1, 10, 5000} {
		run := madeUpTuning(t, n)
		var svg, png bytes.Buffer
		require.NoError(t, Sweep(&svg, SVG, run))
		require.NoError(t, Sweep(&png, PNG, run))
		require.NoError(t, SweepAtBestValues(new(bytes.Buffer), PDF, run))
		assert.Contains(t, svg.String(), "Best: "+results.VaryBlock.PointName(run.Summarize().Best().Point))
		assert.Equal(t, n > 1, bytes.Contains(svg.Bytes(), []byte("block × tile")))
		assert.NotContains(t, svg.String(), "<b>")
		assert.Less(t, svg.Len(), 2<<20)
		if dir := os.Getenv("SWEEP_CHARTS"); dir != "" {
			require.NoError(t, os.WriteFile(filepath.Join(dir, "tuning-"+strconv.Itoa(n)+".png"), png.Bytes(), 0o600))
		}
	}
}
