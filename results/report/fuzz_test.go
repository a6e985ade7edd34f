package report

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/testkit/mutants"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/compare"
	"github.com/blocksweep/blocksweep/results/history"
)

// Whatever loads must also be explained, drawn, compared and written again.
func FuzzRun(f *testing.F) {
	var samples [][]byte
	for _, name := range []string{"saxpy-2e18", "stencil", "integrate-grid", "polynomial-occupancy", "polynomial-registers", "total"} {
		run, err := results.Load("../examples/" + name)
		require.NoError(f, err)
		// With few samples and no summary, a mutation is likelier to hit what matters.
		run.Points, run.Telemetry, run.Timing.EmptyKernel = run.Points[:min(4, len(run.Points))], run.Telemetry[:1], firstTwo(run.Timing.EmptyKernel)
		for _, points := range [][]results.Point{run.Points, run.PaddedPoints} {
			for i, p := range points {
				points[i].Samples, points[i].EmptyKernel, points[i].DiscardedLowClockSamples = firstTwo(p.Samples), firstTwo(p.EmptyKernel), results.Samples{}
			}
		}
		run.DriverSuggested, run.PaddedPoints = nil, run.PaddedPoints[:min(3, len(run.PaddedPoints))]
		data, err := json.Marshal(run)
		require.NoError(f, err)
		samples = append(samples, data)
	}
	mutants.Add(f, 150, samples...)
	f.Fuzz(func(t *testing.T, data []byte) {
		path := filepath.Join(t.TempDir(), results.FileName)
		require.NoError(t, os.WriteFile(path, data, 0o600))
		suite, err := results.LoadSuite(path)
		if err != nil {
			assert.ErrorContains(t, err, path)
			return
		}
		c := compare.Suites(suite, suite, compare.Options{})
		assert.NotEqual(t, compare.Slower, c.Verdict)
		assert.NoError(t, errors.Join(Suite(suite).HTML(io.Discard), Comparison(c).HTML(io.Discard), CSV(io.Discard, suite), JUnit(io.Discard, suite),
			c.WriteJSON(io.Discard), suite.SingleRun().WriteJSON(io.Discard)))
	})
}

func firstTwo(s results.Samples) results.Samples {
	n := min(2, len(s.TimeUS))
	return results.Samples{Round: s.Round[:n], TimeUS: s.TimeUS[:n], SMMHz: s.SMMHz[:min(n, len(s.SMMHz))]}
}

func FuzzIndex(f *testing.F) {
	mutants.Add(f, 300, mutants.Files(f, "../../testdata/format-1/*/suite.json")...)
	f.Fuzz(func(t *testing.T, data []byte) {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, results.SuiteFileName), data, 0o600))
		if h, err := history.Load(dir, 0); err == nil {
			assert.NoError(t, errors.Join(History(h).HTML(io.Discard), HistoryCSV(io.Discard, h)))
		}
	})
}
