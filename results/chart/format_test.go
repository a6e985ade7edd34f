package chart

import (
	"bytes"
	"encoding/xml"
	"image/color"
	"io"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/compare"
	"github.com/blocksweep/blocksweep/results/history"
)

func example(t *testing.T, name string) *results.Suite {
	suite, err := results.LoadSuite("../examples/" + name)
	require.NoError(t, err)
	return suite
}

func TestAnSVGIsXMLWithValuesToPointAt(t *testing.T) {
	run := recording(t)
	run.Kernel.Name, run.Points[1].Status, run.Points[1].Reason = "<script>&\"\x1b", results.Wrong, "</title><b>"
	var data bytes.Buffer
	require.NoError(t, Sweep(&data, SVG, run))
	var svg struct {
		Label string   `xml:"aria-label,attr"`
		Spots []string `xml:"rect>title"`
	}
	require.NoError(t, xml.Unmarshal(data.Bytes(), &svg))
	assert.Contains(t, svg.Label, "<script>&\"\ufffd is fastest")
	require.Len(t, svg.Spots, len(run.Points))
	assert.Equal(t, "block 96\nwrong: </title><b>", svg.Spots[1])
}

func TestAPDFRendersWithItsText(t *testing.T) {
	if _, err := exec.LookPath("pdftoppm"); err != nil {
		t.Skip("pdftoppm is not on PATH; .ci/run installs it")
	}
	counts := colours(t, func(w io.Writer) error {
		var pdf bytes.Buffer
		require.NoError(t, Sweep(&pdf, PDF, recording(t)))
		cmd := exec.Command("pdftoppm", "-png", "-r", "160", "-H", "80") // only the title
		cmd.Stdin, cmd.Stdout = &pdf, w
		return cmd.Run()
	})
	assert.Greater(t, counts[color.RGBAModel.Convert(black)], 3000)
}

func TestAComparisonMarksTheSlowerSizes(t *testing.T) {
	drawn := func(old, now string) map[color.Color]int {
		s := compare.Suites(example(t, old), example(t, now), compare.Options{}).Sweeps[0]
		return colours(t, func(w io.Writer) error { return Comparison(w, PNG, s) })
	}
	assert.Zero(t, drawn("hoard-before", "hoard-before")[vermilion])
	assert.Greater(t, drawn("hoard-after", "hoard-before")[green], 3000)
	assert.Greater(t, drawn("hoard-before", "hoard-after")[vermilion], 3000)
}

func TestAnyTwoRecordingsCanBeDrawnTogether(t *testing.T) {
	names := []string{"saxpy", "stencil", "latency-grid", "polynomial-occupancy", "polynomial-registers"}
	for _, old := range names {
		for _, now := range names {
			suite := example(t, now)
			suite.SingleRun().Points[0].Status = results.Fault
			s := compare.Suites(example(t, old), suite, compare.Options{JudgeAcrossGPUsAndProblems: true}).Sweeps[0]
			var svg bytes.Buffer
			require.NoError(t, Comparison(&svg, SVG, s))
			assert.NotContains(t, svg.String(), "NaN", "%s, %s", old, now)
		}
	}
}

func TestTheOverviewAndTheHistoryTakeEveryRecording(t *testing.T) {
	paths, err := filepath.Glob("../examples/*/" + results.FileName)
	require.NoError(t, err)
	suite := &results.Suite{Name: "all", ShardCount: 2, HeldShards: []int{1}, Sweeps: []results.Sweep{{Kernel: "broken", Shard: 1, State: results.SetupFailed}}}
	for _, path := range paths {
		s := example(t, filepath.Base(filepath.Dir(path))).Sweeps[0]
		if s.Run.Settings.Vary != results.VaryBlock {
			s.BlockRangeName = string(s.Run.Settings.Vary)
		}
		suite.Sweeps = append(suite.Sweeps, s)
	}
	counts := colours(t, func(w io.Writer) error { return Overview(w, PNG, suite) })
	for _, colour := range []color.Color{blue, orange, green} {
		assert.Greater(t, counts[colour], 1000)
	}
	t.Run("history", func(t *testing.T) {
		h, err := history.Load("../examples", 0)
		require.NoError(t, err)
		assert.Positive(t, colours(t, func(w io.Writer) error { return History(w, PNG, h.ByGPU()[0]) })[blue])
	})
}
