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
	"babelstream-dot":                   {3.64, 3.80, 0.38},
	"blur":                              {3.58, 6.54, 11.52},
	"caffe-col2im":                      {0.82, 2.75, 2.30},
	"caffe-im2col":                      {1.51, 5.27, 17.05},
	"caffe-lrn":                         {0.58, 6.12, 7.05},
	"caffe-maxpool":                     {0.95, 2.38, 8.19},
	"cluster-grid":                      {0.65, 3.16, 0.75},
	"cluster-knn":                       {4.46, 33.37, 56.43},
	"darknet-normalize":                 {0.65, 2.30, 3.05},
	"darknet-reorg":                     {0.39, 1.44, 0.63},
	"darknet-upsample":                  {0.71, 2.75, 0.61},
	"flownet-channelnorm":               {0.36, 1.58, 13.89},
	"flownet-channels-first":            {0.81, 1.83, 87.86},
	"flownet-resample":                  {2.03, 8.90, 4.76},
	"ggml-rms-norm":                     {3.03, 25.04, 32.84},
	"hoard-after":                       {0.82, 3.25, 0.27},
	"hoard-before":                      {0.77, 2.07, 0.47},
	"integrate-300000":                  {0.33, 2.70, 0.63},
	"integrate-grid":                    {0.89, 22.11, 0.13},
	"integrate-small-blocks":            {0.04, 0.28, 0.01},
	"kaldi-add-mat-trans":               {1.73, 19.17, 4.38},
	"kaldi-add-rows":                    {0.65, 18.19, 2.90},
	"kaldi-copy-cols":                   {0.61, 17.19, 1.80},
	"kaldi-diff-sigmoid":                {0.36, 1.66, 1.84},
	"kaldi-row-max":                     {2.82, 3.47, 4.32},
	"kaldi-splice":                      {1.24, 2.23, 1.31},
	"latency-grid":                      {1.92, 7.21, 3.13},
	"latency_grid":                      {0.85, 0.85, 0.00},
	"llmc-layernorm":                    {0.54, 1.77, 0.43},
	"llmc-softmax":                      {4.51, 11.18, 10.22},
	"mmcv-carafe":                       {1.35, 3.55, 2.55},
	"mmcv-focal":                        {0.53, 3.82, 17.66},
	"mmcv-roi-align":                    {0.65, 2.81, 1.37},
	"mmcv-tin-shift":                    {1.12, 3.45, 6.05},
	"moveout":                           {0.73, 3.22, 0.09},
	"mumax-exchange":                    {2.09, 9.42, 3.16},
	"mxnet-bilinear":                    {1.11, 4.87, 40.18},
	"mxnet-rearrange":                   {0.21, 0.57, 3.12},
	"mxnet-roi-pool":                    {0.40, 2.38, 9.23},
	"ngp-composite":                     {8.42, 22.91, 3.56},
	"ngp-freq":                          {0.61, 1.74, 0.84},
	"ngp-near-far":                      {0.51, 2.23, 1.17},
	"p3d-face-areas":                    {3.31, 8.48, 4.00},
	"p3d-gather-scatter":                {3.34, 20.76, 26.45},
	"p3d-interp":                        {0.66, 1.73, 9.35},
	"polybench-2dconv":                  {1.72, 5.82, 1.38},
	"polybench-gemm":                    {1.78, 14.18, 29.64},
	"rodinia-gaussian":                  {11.21, 34.02, 44.28},
	"rodinia-hotspot":                   {2.09, 5.20, 13.49},
	"samples-black-scholes":             {0.96, 2.81, 19.78},
	"samples-lstm":                      {0.90, 1.79, 6.45},
	"samples-optical-flow":              {1.14, 3.40, 14.57},
	"samples-transpose":                 {2.65, 55.69, 24.84},
	"samples-walsh":                     {0.49, 0.98, 1.55},
	"saxpy":                             {0.39, 2.10, 3.48},
	"saxpy, counted":                    {0.44, 2.13, 3.72},
	"saxpy-2e18":                        {8.20, 12.54, 28.49},
	"saxpy-2e18, counted":               {9.72, 12.51, 30.77},
	"saxpy-32-sizes":                    {0.55, 1.75, 2.81},
	"saxpy-32-sizes, counted":           {0.54, 1.91, 3.14},
	"saxpy_threads-2p24_usual":          {0.31, 0.31, 17.49},
	"saxpy_threads-2p24_usual, counted": {0.04, 0.04, 17.49},
	"softmax":                           {1.51, 15.76, 7.15},
	"softmax-short-rows":                {1.52, 5.49, 0.51},
	"stencil":                           {0.95, 4.50, 2.59},
	"tealeaf-cg-ur":                     {0.75, 1.26, 0.00},
	"tealeaf-cheby-p":                   {0.55, 2.94, 1.20},
	"tealeaf-jacobi":                    {0.75, 1.03, 0.00},
	"total":                             {1.71, 2.43, 4.59},
	"trt-crop":                          {0.39, 4.73, 27.58},
	"trt-permute":                       {0.22, 0.35, 0.00},
	"trt-softmax":                       {1.49, 2.44, 100.00},
	"tuner-convolution":                 {1.07, 3.98, 55.25},
	"uneven-warps":                      {1.92, 5.52, 0.00},
	"xsbench":                           {0.84, 6.13, 20.40},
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
