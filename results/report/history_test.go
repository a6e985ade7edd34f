package report

import (
	"encoding/csv"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/history"
)

// madeUpNights writes indexes whose times are noise about 100 µs, after an edit.
func madeUpNights(t testing.TB, nights, sweeps int, edit func(night int, s *results.Sweep)) string {
	dir, template, random := t.TempDir(), suiteOf(t, "saxpy"), rand.New(rand.NewPCG(1, 2))
	for night := range nights {
		suite := *template
		suite.Sweeps = nil
		for i := range sweeps {
			s, d := template.Sweeps[0], *template.Sweeps[0].Digest
			s.ID, s.Kernel, s.ProblemSize, s.Digest = "k"+strconv.Itoa(i), "k"+strconv.Itoa(i), "", &d
			d.Started, d.FastestUS = time.Date(2024, 1, 1+night, 2, 0, i, 0, time.UTC), new(100+0.3*random.NormFloat64())
			edit(night, &s)
			suite.Sweeps = append(suite.Sweeps, s)
		}
		folder := filepath.Join(dir, strconv.Itoa(night))
		require.NoError(t, os.Mkdir(folder, 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, results.SuiteFileName), []byte(written(t, suite.WriteJSON)), 0o600))
	}
	return dir
}

func eventfulHistory(t *testing.T) *history.History {
	dir := madeUpNights(t, 40, 3, func(night int, s *results.Sweep) {
		switch d := s.Digest; {
		case night%4 == 3:
			d.GPU, d.FastestUS = "NVIDIA L4", new(*d.FastestUS*5)
		case s.ID == "k0" && night >= 20:
			d.Registers, d.FastestUS = 40, new(*d.FastestUS*1.1)
		case s.ID == "k1" && night == 38:
			s.State, d.FastestUS = results.Stopped, new(1.0)
		case s.ID == "k2" && night >= 30:
			d.ProblemKey, d.FastestUS = "n=5", new(*d.FastestUS*2)
		}
	})
	require.NoError(t, os.CopyFS(filepath.Join(dir, "copies", "5"), os.DirFS(filepath.Join(dir, "5"))))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "copies", results.FileName), []byte("{"), 0o600))
	h, err := history.Load(dir, 0)
	require.NoError(t, err)
	return h
}

func TestHistoryMarksOnlyRealSteps(t *testing.T) {
	h := eventfulHistory(t)
	assert.Len(t, h.Unreadable, 1)
	text := written(t, History(h).Text)
	assert.Contains(t, text, "NVIDIA H200: 1 of 4 sweeps changed level in 30 runs")
	assert.Contains(t, text, "NVIDIA L4: no level changed in 10 runs")
	assert.Regexp(t, `2024-01-21, k0: \+(9\.9|10\.\d)% to 1\d\d\.\d µs; registers: \d+ → 40\n`, text)
	assert.Regexp(t, `(?m)^k1 +30 .* the last run: partial$`, text)
	assert.Contains(t, text, "k2 (n=5)")

	records, err := csv.NewReader(strings.NewReader(written(t, func(w io.Writer) error { return HistoryCSV(w, h) }))).ReadAll()
	require.NoError(t, err)
	assert.Len(t, records, 1+40*3)
	assert.Equal(t, "2024-01-21T02:00:00Z", records[16][3])
	assert.NotEmpty(t, records[16][8])
	assert.Empty(t, records[17][8])
}

// BenchmarkHistory does what `sweep history` does for 1,000 nights of 20 sweeps.
func BenchmarkHistory(b *testing.B) {
	dir := madeUpNights(b, 1000, 20, func(int, *results.Sweep) {})
	for b.Loop() {
		h, err := history.Load(dir, 0)
		require.NoError(b, err)
		require.NoError(b, chart.History(io.Discard, chart.PNG, h.Trends))
		require.NoError(b, History(h).HTML(io.Discard))
		require.NoError(b, HistoryCSV(io.Discard, h))
	}
}
