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
	"blur":                              {3.60, 6.61, 32.28},
	"hoard-after":                       {0.83, 3.19, 0.27},
	"hoard-before":                      {1.01, 2.92, 0.53},
	"integrate-300000":                  {0.15, 1.50, 0.09},
	"integrate-grid":                    {0.84, 21.36, 0.16},
	"integrate-small-blocks":            {0.11, 0.25, 0.00},
	"latency-grid":                      {3.02, 6.93, 0.77},
	"latency_grid":                      {0.85, 0.85, 0.00},
	"moveout":                           {0.37, 5.16, 40.58},
	"saxpy":                             {1.35, 4.06, 8.38},
	"saxpy, counted":                    {0.64, 2.88, 6.80},
	"saxpy-2e18":                        {9.04, 12.54, 28.50},
	"saxpy-2e18, counted":               {8.98, 12.49, 30.68},
	"saxpy-32-sizes":                    {1.19, 3.07, 9.61},
	"saxpy-32-sizes, counted":           {0.79, 2.22, 7.92},
	"saxpy_threads-2p24_usual":          {0.24, 0.24, 17.49},
	"saxpy_threads-2p24_usual, counted": {0.01, 0.01, 17.49},
	"softmax":                           {8.74, 23.76, 50.41},
	"softmax-short-rows":                {5.50, 15.16, 92.46},
	"stencil":                           {0.70, 7.43, 6.66},
	"total":                             {2.02, 4.73, 17.12},
	"uneven-warps":                      {1.31, 4.90, 17.19},
}

// errorsPct leaves out the anchors.
func errorsPct(x Explanation) (misses []float64) {
	for _, row := range x.Rows {
		if row.PredictedUS != nil && !row.Anchor {
			misses = append(misses, 100*math.Abs(*row.PredictedUS/row.Measured.MeanUS-1))
		}
	}
	return misses
}

// The table above follows the model. These bounds do not.
func TestPredictionsMeetTheirTarget(t *testing.T) {
	for _, name := range []string{"saxpy", "saxpy-32-sizes", "moveout", "integrate-300000", "uneven-warps"} {
		x := Run(recording(t, name))
		misses := errorsPct(x)
		assert.GreaterOrEqual(t, len(misses), len(x.Rows)-4, name)
		assert.Less(t, stats.Median(misses), 3.0, name)
		assert.Less(t, slices.Max(misses), 10.0, name)
	}
}

func TestTheAccuracyOfEveryRecordingHolds(t *testing.T) {
	runs := map[string]*results.Run{}
	for _, name := range recordings(t) {
		if runs[name] = recording(t, name); runs[name].Kernel.Name == "saxpy" {
			runs[name+", counted"] = asSAXPY(recording(t, name))
		}
	}
	for name, run := range runs {
		x := Run(run)
		var unexplained, loss float64
		for _, row := range x.Rows {
			if row.Measured != nil && row.Measured.VersusBestPct > 3 {
				unexplained, loss = unexplained+max(0, row.LossPct[Unexplained]), loss+row.Measured.VersusBestPct
			}
		}
		if misses := errorsPct(x); misses != nil {
			want := accuracyPct[name]
			got := [3]float64{stats.Median(misses), slices.Max(misses), 100 * unexplained / max(loss, 1)}
			assert.InDeltaSlice(t, want[:], got[:], 0.01, "%q: {%.2f, %.2f, %.2f},", name, got[0], got[1], got[2])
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
