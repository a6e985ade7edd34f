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
	"babelstream-dot":                   {3.45, 4.41, 0.37},
	"blur":                              {3.58, 6.54, 11.52},
	"caffe-col2im":                      {1.08, 3.77, 2.90},
	"caffe-im2col":                      {1.36, 5.46, 32.01},
	"caffe-lrn":                         {0.52, 5.87, 11.48},
	"caffe-maxpool":                     {0.94, 2.37, 9.96},
	"cluster-grid":                      {0.68, 2.36, 0.83},
	"cluster-knn":                       {3.76, 35.65, 40.33},
	"darknet-normalize":                 {0.94, 2.15, 3.13},
	"darknet-reorg":                     {0.32, 1.21, 0.51},
	"darknet-upsample":                  {0.56, 2.53, 0.47},
	"flownet-channelnorm":               {0.27, 1.61, 7.08},
	"flownet-channels-first":            {0.74, 1.98, 89.06},
	"flownet-resample":                  {2.69, 11.97, 7.25},
	"ggml-rms-norm":                     {4.00, 24.44, 34.21},
	"hoard-after":                       {0.82, 3.25, 0.27},
	"hoard-before":                      {0.77, 2.07, 0.47},
	"integrate-300000":                  {0.33, 2.70, 0.63},
	"integrate-grid":                    {0.89, 22.11, 0.13},
	"integrate-small-blocks":            {0.04, 0.28, 0.01},
	"kaldi-add-mat-trans":               {2.02, 19.11, 4.13},
	"kaldi-add-rows":                    {0.89, 17.85, 2.94},
	"kaldi-copy-cols":                   {0.61, 16.41, 2.32},
	"kaldi-diff-sigmoid":                {0.44, 1.57, 1.67},
	"kaldi-row-max":                     {2.14, 3.71, 5.26},
	"kaldi-splice":                      {1.25, 2.24, 1.09},
	"latency-grid":                      {1.92, 7.21, 3.13},
	"latency_grid":                      {0.85, 0.85, 0.00},
	"llmc-layernorm":                    {0.55, 1.58, 0.66},
	"llmc-softmax":                      {5.05, 10.90, 10.53},
	"mmcv-carafe":                       {1.28, 3.62, 3.45},
	"mmcv-focal":                        {0.49, 3.94, 17.85},
	"mmcv-roi-align":                    {1.57, 4.29, 2.50},
	"mmcv-tin-shift":                    {1.69, 3.88, 4.84},
	"moveout":                           {0.73, 3.22, 0.09},
	"mumax-exchange":                    {1.87, 10.69, 3.57},
	"mxnet-bilinear":                    {1.27, 5.36, 28.71},
	"mxnet-rearrange":                   {0.22, 0.43, 2.62},
	"mxnet-roi-pool":                    {0.74, 3.79, 10.64},
	"ngp-composite":                     {10.87, 34.98, 30.81},
	"ngp-freq":                          {0.51, 2.40, 0.84},
	"ngp-near-far":                      {0.46, 2.40, 1.10},
	"p3d-face-areas":                    {4.58, 10.51, 4.03},
	"p3d-gather-scatter":                {3.32, 21.76, 26.32},
	"p3d-interp":                        {0.41, 1.86, 9.75},
	"polybench-2dconv":                  {1.86, 6.02, 1.62},
	"polybench-gemm":                    {1.69, 13.68, 30.82},
	"rodinia-gaussian":                  {11.54, 33.94, 43.43},
	"rodinia-hotspot":                   {2.25, 5.41, 13.30},
	"samples-black-scholes":             {0.78, 2.83, 18.56},
	"samples-lstm":                      {0.45, 1.96, 3.50},
	"samples-optical-flow":              {0.93, 2.73, 15.58},
	"samples-transpose":                 {0.79, 2.63, 23.10},
	"samples-walsh":                     {0.74, 1.05, 1.70},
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
	"tealeaf-cg-ur":                     {0.55, 0.97, 0.00},
	"tealeaf-cheby-p":                   {0.41, 2.51, 1.17},
	"tealeaf-jacobi":                    {0.78, 1.04, 0.00},
	"total":                             {1.71, 2.43, 4.59},
	"trt-crop":                          {0.40, 4.61, 27.84},
	"trt-permute":                       {0.18, 0.52, 0.00},
	"trt-softmax":                       {1.96, 3.06, 100.00},
	"tuner-convolution":                 {1.13, 3.97, 55.12},
	"uneven-warps":                      {1.92, 5.52, 0.00},
	"xsbench":                           {0.69, 4.94, 24.17},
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
