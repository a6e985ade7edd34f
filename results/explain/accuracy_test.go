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
	"caffe-col2im":                      {1.04, 3.75, 1.72},
	"caffe-im2col":                      {1.38, 5.12, 21.20},
	"caffe-lrn":                         {0.70, 5.68, 7.73},
	"caffe-maxpool":                     {0.94, 2.42, 13.13},
	"cluster-grid":                      {0.56, 2.48, 1.01},
	"cluster-knn":                       {3.96, 33.84, 38.91},
	"darknet-normalize":                 {0.86, 2.11, 2.77},
	"darknet-reorg":                     {0.33, 1.35, 0.62},
	"darknet-upsample":                  {0.45, 2.64, 0.56},
	"flownet-channelnorm":               {0.39, 1.62, 8.09},
	"flownet-channels-first":            {1.30, 2.29, 87.67},
	"flownet-resample":                  {2.35, 11.29, 8.46},
	"ggml-rms-norm":                     {2.42, 24.75, 32.53},
	"hoard-after":                       {0.82, 3.25, 0.27},
	"hoard-before":                      {0.77, 2.07, 0.47},
	"integrate-300000":                  {0.33, 2.70, 0.63},
	"integrate-grid":                    {0.89, 22.11, 0.13},
	"integrate-small-blocks":            {0.04, 0.28, 0.01},
	"kaldi-add-mat-trans":               {2.12, 18.60, 3.05},
	"kaldi-add-rows":                    {0.56, 16.19, 3.12},
	"kaldi-copy-cols":                   {0.68, 16.42, 2.12},
	"kaldi-diff-sigmoid":                {0.50, 1.51, 2.27},
	"kaldi-row-max":                     {1.97, 3.13, 6.38},
	"kaldi-splice":                      {1.15, 2.70, 1.15},
	"latency-grid":                      {1.92, 7.21, 3.13},
	"latency_grid":                      {0.85, 0.85, 0.00},
	"llmc-layernorm":                    {1.09, 2.62, 0.00},
	"llmc-softmax":                      {4.84, 11.69, 8.95},
	"mmcv-carafe":                       {1.35, 3.55, 2.55},
	"mmcv-focal":                        {0.53, 3.82, 17.66},
	"mmcv-roi-align":                    {0.65, 2.81, 1.37},
	"mmcv-tin-shift":                    {1.12, 3.45, 6.05},
	"moveout":                           {0.73, 3.22, 0.09},
	"mumax-exchange":                    {1.93, 9.67, 3.03},
	"mxnet-bilinear":                    {1.11, 4.87, 40.18},
	"mxnet-rearrange":                   {0.21, 0.57, 3.12},
	"mxnet-roi-pool":                    {0.40, 2.38, 9.23},
	"ngp-composite":                     {8.45, 32.16, 27.63},
	"ngp-freq":                          {1.03, 2.54, 2.27},
	"ngp-near-far":                      {0.45, 2.54, 1.24},
	"p3d-face-areas":                    {3.31, 8.48, 4.00},
	"p3d-gather-scatter":                {3.34, 20.76, 26.45},
	"p3d-interp":                        {0.66, 1.73, 9.35},
	"polybench-2dconv":                  {1.94, 6.59, 1.36},
	"polybench-gemm":                    {1.88, 9.17, 17.77},
	"rodinia-gaussian":                  {11.61, 34.08, 34.50},
	"rodinia-hotspot":                   {1.88, 4.38, 13.51},
	"samples-black-scholes":             {0.96, 2.81, 19.78},
	"samples-lstm":                      {0.41, 1.89, 6.00},
	"samples-optical-flow":              {1.14, 3.40, 14.57},
	"samples-transpose":                 {1.22, 2.62, 24.09},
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
	"tealeaf-cg-ur":                     {0.71, 1.01, 0.00},
	"tealeaf-cheby-p":                   {0.38, 3.01, 0.97},
	"tealeaf-jacobi":                    {0.67, 1.05, 0.00},
	"total":                             {1.71, 2.43, 4.59},
	"trt-crop":                          {0.39, 4.73, 27.58},
	"trt-permute":                       {0.22, 0.35, 0.00},
	"trt-softmax":                       {1.49, 2.44, 100.00},
	"tuner-convolution":                 {1.11, 3.98, 55.55},
	"uneven-warps":                      {1.92, 5.52, 0.00},
	"xsbench":                           {0.86, 4.10, 14.04},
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
