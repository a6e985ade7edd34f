package report

import (
	"encoding/csv"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/results"
)

func smallRun() *results.Run {
	full := occupancy.Result{BlocksPerSM: 8, Percent: 100, Limiters: []occupancy.Resource{occupancy.Warps}}
	timed := func(block int, us ...float64) results.Point {
		return results.Point{Block: block, Grid: int64(4096 / block), WorkingThreads: 4096, Status: results.OK, Occupancy: full, Samples: results.Samples{TimeUS: us}}
	}
	small := timed(64, 150)
	small.EmptyKernel, small.Activity = results.Samples{TimeUS: []float64{147}}, &results.Activity{AchievedOccupancyPct: 27}
	return &results.Run{
		Device:   results.Device{Name: "Test GPU", SMs: 2, Limits: occupancy.Limits{Major: 9, WarpsPerSM: 64}, PeakGBPerS: new(1000.0)},
		Kernel:   results.Kernel{Name: "k", Threads: 4096, MinDRAMBytes: 6e7, FLOPs: 3e6},
		Settings: results.Settings{Vary: results.VaryBlock, Cache: results.Cold},
		Timing:   results.Timing{EmptyKernel: results.Samples{TimeUS: []float64{2}}},
		Points: []results.Point{
			small, timed(128, 120, 120), timed(256, 120, 120),
			{Block: 512, Grid: 8, WorkingThreads: 4096, Status: results.Wrong, Reason: "y[3] is 1, not 2", Occupancy: full},
		},
		DriverSuggested: new(timed(1024, 132)),
	}
}

func TestText(t *testing.T) {
	var text strings.Builder
	require.NoError(t, Text(&text, smallRun()))
	assert.Equal(t, `k on Test GPU, 4,096 threads
0 registers, 1 to 2 repeats a size, cold L2

Use block 256: 120.0 µs. Tied with it: 128.
Block 64, 25% slower (dispatch): block 64 takes 150.0 µs, and an empty kernel on its grid 147.0 µs.
The best reaches 50% of the memory's peak bandwidth (500 of 1000 GB/s). The other units' work was not counted, so the
  bound is not known. --counters adds what Nsight Compute sees.

      block  mean µs  ±95%  median  vs best  GB/s  of peak  GFLOP/s  occupancy  achieved  main cause  limiter
         64    150.0     -   150.0   +25.0%   400      40%       20       100%       27%  dispatch    warps
tied    128    120.0   0.0   120.0    +0.0%   500      50%       25       100%         -              warps
BEST    256    120.0   0.0   120.0            500      50%       25       100%         -              warps
        512  wrong: y[3] is 1, not 2

The driver suggests 1024: 132.0 µs, 10.0% slower.
`, text.String())
}

// rounded leaves out the last digits of the model's fit.
func rounded(table string) string {
	return regexp.MustCompile(`-?\d+\.\d+`).ReplaceAllStringFunc(table, func(text string) string {
		value, _ := strconv.ParseFloat(text, 64)
		return fmt.Sprint(float64(int(math.Round(1000*value))) / 1000)
	})
}

func TestCSV(t *testing.T) {
	var text strings.Builder
	require.NoError(t, CSV(&text, results.SuiteOf(smallRun())))
	assert.Equal(t, `kernel,block,grid,threads,status,reason,samples,mean_us,median_us,ci95_us,tied_with_best,`+
		`blocks_per_sm,occupancy_pct,limiter,achieved_occupancy_pct,sm_mhz,predicted_us,anchor,main_cause,`+
		`gb_per_s,gflop_per_s,peak_bandwidth_pct,outliers,low_clock_samples,registers,register_cap,local_bytes,dynamic_shared_bytes,padding_bytes,`+
		`empty_kernel_us,loss_pct,loss_dispatch_pct,loss_launch_cost_pct,loss_partial_warps_pct,loss_occupancy_pct,loss_imbalance_pct,loss_drain_pct,`+
		`loss_register_cap_pct,loss_l1_cache_pct,loss_l2_cache_pct,loss_memory_access_pct,loss_per_thread_work_pct,loss_unexplained_pct,block_x,block_y,block_z,current,timing,joules,watts,`+
		`loss_extra_work_pct,loss_idle_threads_pct,loss_contention_pct,bound_by
k,64,64,4096,ok,,1,150,150,,false,8,100,warps,27,,147.564,false,dispatch,400,20,40,0,0,,,0,0,0,147,25,22.5,0,0,0,0,0,0,0,0,0,0,2.5,64,1,1,false,single,,,0,0,0,dispatch
k,128,32,4096,ok,,2,120,120,0,true,8,100,warps,,,120,true,none,500,25,50,0,0,,,0,0,0,,0,0,0,0,0,0,0,0,0,0,0,0,0,128,1,1,false,single,,,0,0,0,
k,256,16,4096,ok,,2,120,120,0,true,8,100,warps,,,120,true,none,500,25,50,0,0,,,0,0,0,,0,0,0,0,0,0,0,0,0,0,0,0,0,256,1,1,false,single,,,0,0,0,
k,512,8,4096,wrong,"y[3] is 1, not 2",,,,,false,8,100,warps,,,,false,,,,,,,,,0,0,0,,,,,,,,,,,,,,,512,1,1,false,single,,,,,,
`, rounded(text.String()))
}

func TestTextFromARecordStaysText(t *testing.T) {
	run := smallRun()
	run.Kernel.Name, run.Warnings = "=cmd(),\"x\"\x1b[2J", []results.Warning{{Message: "\x1b[2J"}}
	var table, text strings.Builder
	require.NoError(t, CSV(&table, results.SuiteOf(run)))
	records, err := csv.NewReader(strings.NewReader(table.String())).ReadAll()
	require.NoError(t, err)
	assert.Equal(t, "'"+run.Kernel.Name, records[1][0])

	require.NoError(t, Text(&text, run))
	require.NoError(t, Warnings(&text, run))
	assert.NotContains(t, text.String(), "\x1b")
}

func TestTheBestOfARegisterSweepIsNoBlockSize(t *testing.T) {
	suite := suiteOf(t, "polynomial-registers")
	run := suite.Sweeps[0].Run
	run.Points, run.PaddedPoints = run.Points[:1], nil
	require.Zero(t, run.Points[0].RegisterCap)
	assert.Contains(t, written(t, Suite(suite).Text), "no register cap")
}

func TestABaselineThatDescribesNoOutputsIsNamed(t *testing.T) {
	c := regression(t)
	assert.NotContains(t, written(t, Comparison(c).Text), "did not describe")
	c.Sweeps[0].Old.Outputs, c.Sweeps[0].New.Outputs = nil, []results.Output{{Name: "y"}}
	assert.Contains(t, written(t, Comparison(c).Text), "did not describe")
}
