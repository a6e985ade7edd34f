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

	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

// These recordings miss a target of docs/performance.md. Take a name out when the model gains.
var (
	missTheErrors = strings.Fields(`babelstream-dot blur cluster-knn ggml-rms-norm integrate-grid kaldi-add-mat-trans kaldi-add-rows kaldi-copy-cols llmc-softmax ngp-composite
		p3d-face-areas p3d-gather-scatter polybench-gemm rodinia-gaussian saxpy-2e18 softmax`)
	missTheUnexplainedShare = strings.Fields(`caffe-im2col cluster-knn flownet-channels-first ggml-rms-norm mmcv-focal mxnet-bilinear ngp-composite p3d-gather-scatter polybench-gemm
		rodinia-gaussian samples-black-scholes samples-optical-flow samples-transpose saxpy-2e18 saxpy_threads-2p24_usual trt-crop trt-softmax
		tuner-convolution xsbench`)
)

// errorsPct leaves out the anchors.
func errorsPct(x Explanation) (misses []float64) {
	for _, row := range x.Rows {
		if row.PredictedUS != nil && !row.GivenToModel {
			misses = append(misses, 100*math.Abs(*row.PredictedUS/row.Measured.MeanUS-1))
		}
	}
	return misses
}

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
			if row.Measured != nil && row.Measured.SlowerThanBestPct > 3 {
				unexplained, loss = unexplained+max(0, row.LossPct[model.Unexplained]), loss+row.Measured.SlowerThanBestPct
			}
		}
		if misses := errorsPct(x); misses != nil {
			recorded, medianPct, worstPct := strings.TrimSuffix(name, ", counted"), 3.0, 12.0
			if slices.Contains(missTheErrors, recorded) {
				medianPct, worstPct = 4*medianPct, 3*worstPct
			}
			assert.LessOrEqual(t, stats.Median(misses), medianPct, name)
			assert.LessOrEqual(t, slices.Max(misses), worstPct, name)
			if !slices.Contains(missTheUnexplainedShare, recorded) {
				assert.LessOrEqual(t, 100*unexplained/max(loss, 1), 15.0, name)
			}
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
			for _, cause := range model.Causes() {
				near("loss_"+strings.ReplaceAll(string(cause), "-", "_")+"_pct", row.LossPct[cause], 0.01)
			}
		}
	}
}
