package chart

import (
	"bytes"
	"image/color"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
)

func recording(t testing.TB) *results.Run {
	run, err := results.Load("../examples/saxpy")
	require.NoError(t, err)
	return run
}

// colours draws a chart and counts its pixels by colour. With SWEEP_CHARTS set, it keeps the chart in that folder.
func colours(t *testing.T, draw func(io.Writer) error) map[color.Color]int {
	var data bytes.Buffer
	require.NoError(t, draw(&data))
	if dir := os.Getenv("SWEEP_CHARTS"); dir != "" {
		require.NoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(t.Name())+".png"), data.Bytes(), 0o600))
	}
	picture, err := png.Decode(&data)
	require.NoError(t, err)
	counts := map[color.Color]int{}
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			counts[picture.At(x, y)]++
		}
	}
	return counts
}

func withSizes(run *results.Run, us func(block int) float64, blocks ...int) {
	run.Points = nil
	for _, block := range blocks {
		run.Points = append(run.Points, results.Point{
			Block: block, Grid: run.Kernel.Threads / int64(block), WorkingThreads: run.Kernel.Threads, Status: results.OK, Occupancy: run.Device.Limits.At(run.Kernel.Usage, block),
			Samples: results.Samples{TimeUS: []float64{0.99 * us(block), us(block), 1.01 * us(block)}},
		})
	}
}

func TestAwkwardRunsAreDrawn(t *testing.T) {
	falling := func(block int) float64 { return 200 + 40000/float64(block) }
	var every []int
	for block := range 1024 {
		every = append(every, block+1)
	}
	for name, change := range map[string]func(*results.Run){
		"recorded":      func(*results.Run) {},
		"one size":      func(run *results.Run) { run.Points, run.DriverSuggested = run.Points[3:4], nil },
		"all equal":     func(run *results.Run) { withSizes(run, func(int) float64 { return 5 }, 64, 128, 192) },
		"powers of two": func(run *results.Run) { withSizes(run, falling, 1024, 1, 4, 16, 64, 256) },
		"every size":    func(run *results.Run) { withSizes(run, falling, every...) },
		"narrow, with a caution": func(run *results.Run) {
			run.Points, run.Warnings = run.Points[2:6], []results.Warning{{Code: results.WarnSharedGPU}, {Code: results.WarnLowClock}}
		},
		"slow suggestion": func(run *results.Run) { run.DriverSuggested.Samples.TimeUS = []float64{5000} },
		"failures": func(run *results.Run) {
			run.Points[3].Status, run.Points[7].Status, run.Points[15].Status = results.Wrong, results.Timeout, results.Skipped
		},
	} {
		t.Run(name, func(t *testing.T) {
			run := recording(t)
			change(run)
			counts := colours(t, func(w io.Writer) error { return Sweep(w, PNG, run) })
			const legendMark = 400 // pixels
			assert.Greater(t, counts[vermilion], 3*legendMark/2, "the best size is marked on the curve")
			assert.Positive(t, counts[green], "the occupancy curve")
		})
	}
}

func TestEveryRecordingIsDrawnWithItsCauses(t *testing.T) {
	for name, want := range map[string][]color.Color{
		"saxpy-32-sizes":         {causeColours[model.Dispatch], causeColours[model.Occupancy], causeColours[model.Drain]},
		"integrate-300000":       {causeColours[model.Imbalance]},
		"integrate-small-blocks": {causeColours[model.PartialWarps]},
		"polynomial-registers":   {causeColours[model.RegisterCap], causeColours[model.Occupancy]},
		"polynomial-occupancy":   {blue},
		"latency-grid":           {blue},
	} {
		t.Run(name, func(t *testing.T) {
			run, err := results.Load("../examples/" + name)
			require.NoError(t, err)
			draw := func(w io.Writer) error { return Sweep(w, PNG, run) }
			for i := range run.Points {
				if i%3 == 2 {
					run.Points[i].Status = results.Fault
				}
			}
			counts := colours(t, draw)
			for _, colour := range want {
				assert.Greater(t, counts[color.RGBAModel.Convert(colour)], 1000, "more than the legend's mark")
			}
			for i := range run.Points {
				run.Points[i].Status = results.NotRun
			}
			assert.NoError(t, draw(io.Discard))
		})
	}
}

func TestATallStackKeepsEachCausesShare(t *testing.T) {
	p := point{Row: explain.Row{LossPct: map[explain.Cause]float64{model.Dispatch: 300, model.Occupancy: -40, model.Drain: 100}}}
	var ends [][2]float64
	forEachLossSegment([]explain.Cause{model.Dispatch, model.Occupancy, model.Drain}, p, 100, func(from, to float64, _ explain.Cause) {
		ends = append(ends, [2]float64{from, to})
	})
	assert.Equal(t, [][2]float64{{0, 75}, {0, -10}, {75, 100}}, ends)
}

func TestARunWithNoTimeMarksNoWinner(t *testing.T) {
	run := recording(t)
	for i := range run.Points {
		run.Points[i].Status = results.NotRun
	}
	assert.Zero(t, colours(t, func(w io.Writer) error { return Sweep(w, PNG, run) })[vermilion])
	assert.Equal(t, "saxpy: no block size has a time", blockFigureTitle("saxpy", run.Summarize()))
}

func TestTheTitleIsTheFinding(t *testing.T) {
	run := recording(t)
	withSizes(run, func(block int) float64 { return 100 + float64(block/512*50) }, 128, 256, 512)
	assert.Equal(t, "k is fastest at block 256: 100.0 µs, tied with 128", blockFigureTitle("k", run.Summarize()))
	drawn := func() string {
		var svg strings.Builder
		require.NoError(t, Sweep(&svg, SVG, run))
		return svg.String()
	}
	assert.NotContains(t, drawn(), "size failed")
	run.Points[0].Status, run.Points[1].Status = results.Wrong, results.Skipped
	assert.Contains(t, drawn(), "; 1 size failed")
}

func TestWarningsAboutTheTimesAreOnTheChart(t *testing.T) {
	run := recording(t)
	draw := func(w io.Writer) error { return Sweep(w, PNG, run) }
	run.Warnings = []results.Warning{{Code: results.WarnNoTelemetry}}
	reddish := func() (pixels int) {
		for colour, n := range colours(t, draw) {
			if r, g, b, _ := colour.RGBA(); r > 3*g/2 && r > 2*b {
				pixels += n
			}
		}
		return pixels
	}
	plain := reddish()
	assert.Empty(t, cautionLine(run))
	run.Warnings = append(run.Warnings, results.Warning{Code: results.WarnSharedGPU})
	assert.Equal(t, "Caution: another process was using the GPU", cautionLine(run))
	assert.Greater(t, reddish(), plain+500, "one more line of text")
}

func TestAFarSuggestionDoesNotSqueezeTheSweep(t *testing.T) {
	for last, want := range map[int]int{992: 1024, 256: 256} {
		axis := xAxis{values: []int{32, last}}
		axis.includeIfNear(1024)
		_, high := axis.extent()
		assert.Equal(t, want, high)
	}
}

func TestOneSlowSizeDoesNotFlattenTheRest(t *testing.T) {
	scale := newValueScale([]float64{1268, 237, 238, 282, 341, 277})
	assert.Greater(t, (scale.plottedValue(341)-scale.plottedValue(237))/(scale.valueAtShare(axisTopShare)-scale.valueAtShare(axisBottomShare)), 0.5)
}

func TestTicksAreAtSweptSizesAndTheBestIsLabelled(t *testing.T) {
	axis := xAxis{values: []int{32, 64, 96, 128, 160}, alwaysLabelledValue: 64}
	var labels []string
	for _, tick := range axis.ticks(func(block int) float64 { return float64(block) / 1024 }) {
		assert.True(t, slices.Contains(axis.values, int(tick.Value)))
		labels = append(labels, tick.Label)
	}
	assert.Equal(t, []string{"", "64", "", "128", ""}, labels)
}

func TestOccupancyMarksEachLimiter(t *testing.T) {
	limits, err := occupancy.Lookup("sm_52")
	require.NoError(t, err)
	counts := colours(t, func(w io.Writer) error {
		return Occupancy(w, PNG, limits, occupancy.Usage{Registers: 40, StaticSharedBytes: 8192}, []int{32, 64, 128, 256, 384, 512, 576, 768, 1024, 1056})
	})
	assert.Positive(t, counts[resourceColours[occupancy.SharedMemory]])
	assert.Zero(t, counts[resourceColours[occupancy.Blocks]])
}

func BenchmarkSweep(b *testing.B) {
	run := recording(b)
	for b.Loop() {
		require.NoError(b, Sweep(io.Discard, PNG, run))
	}
}
