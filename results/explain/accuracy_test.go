package explain

import (
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

// accuracyPct is what the model reaches on each recording, those that it misses too: the median error, the worst, and the unexplained share of the loss.
// Lower a figure when the model gains.
var accuracyPct = map[string][3]float64{
	"blur":                     {3.6, 6.6, 32.3},
	"hoard-after":              {0.8, 3.2, 0.3},
	"hoard-before":             {1.0, 2.9, 0.5},
	"integrate-300000":         {0.2, 1.5, 0.1},
	"integrate-grid":           {0.8, 21.4, 0.2},
	"integrate-small-blocks":   {0.1, 0.3, 0.0},
	"latency-grid":             {3.0, 6.9, 0.8},
	"moveout":                  {0.4, 5.2, 40.6},
	"saxpy":                    {1.4, 4.1, 8.4},
	"saxpy-2e18":               {9.0, 12.5, 28.5},
	"saxpy-32-sizes":           {1.2, 3.1, 9.6},
	"softmax":                  {8.7, 23.8, 50.4},
	"softmax-short-rows":       {5.5, 15.2, 92.5},
	"stencil":                  {0.7, 7.4, 6.7},
	"total":                    {2.0, 4.7, 17.1},
	"uneven-warps":             {1.3, 4.9, 17.2},
	"latency_grid":             {0.8, 0.8, 0.0},
	"saxpy_threads-2p24_usual": {0.2, 0.2, 17.5},
}

func TestTheAccuracyOfEveryRecordingHolds(t *testing.T) {
	for _, name := range recordings(t) {
		var misses []float64
		var unexplained, loss float64
		for _, row := range Run(recording(t, name)).Rows {
			if row.PredictedUS != nil && !row.Anchor {
				misses = append(misses, 100*math.Abs(*row.PredictedUS/row.Measured.MeanUS-1))
			}
			if row.Measured != nil && row.Measured.VersusBestPct > 3 {
				unexplained, loss = unexplained+max(0, row.LossPct[Unexplained]), loss+row.Measured.VersusBestPct
			}
		}
		if misses != nil {
			want := accuracyPct[name]
			got := [3]float64{stats.Median(misses), slices.Max(misses), 100 * unexplained / max(loss, 1)}
			assert.InDeltaSlice(t, want[:], got[:], 0.1, "%q: {%.1f, %.1f, %.1f},", name, got[0], got[1], got[2])
		}
	}
}

// The tables beside the examples hold each prediction and each part, so no change to the model goes unseen.
func TestTheExamplesTablesAreCurrent(t *testing.T) {
	paths, err := filepath.Glob("../examples/*/result.csv")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		table, err := csv.NewReader(strings.NewReader(string(data))).ReadAll()
		require.NoError(t, err)
		run, err := results.Load(filepath.Dir(path))
		require.NoError(t, err)
		for i, row := range Run(run).Rows {
			cell := func(column string) string { return table[i+1][slices.Index(table[0], column)] }
			near := func(column string, value, delta float64) {
				stored, _ := strconv.ParseFloat(cell(column), 64)
				require.InDelta(t, stored, value, delta, "%s, row %d, %s; if that is meant, run sweep report on the folder", path, i+1, column)
			}
			require.Equal(t, []string{cell("main_cause"), cell("bound_by")}, []string{string(row.MainCause), string(row.BoundBy)}, "%s, row %d", path, i+1)
			if row.PredictedUS != nil {
				near("predicted_us", *row.PredictedUS, *row.PredictedUS/1e4)
			}
			for _, cause := range Causes() {
				near("loss_"+strings.ReplaceAll(string(cause), "-", "_")+"_pct", row.LossPct[cause], 0.01)
			}
		}
	}
}
