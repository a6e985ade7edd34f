package nsight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

const (
	pctOfPeakSuffix = ".avg.pct_of_peak_sustained_elapsed"

	dramPct, l2Pct, l1Pct                   = "dram__throughput" + pctOfPeakSuffix, "lts__throughput" + pctOfPeakSuffix, "l1tex__throughput" + pctOfPeakSuffix
	atomicsPct                              = "lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed"
	l1AndSharedWavefronts, sharedWavefronts = "l1tex__data_pipe_lsu_wavefronts.sum", "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"
	l1HitPct, l2HitPct                      = "l1tex__t_sector_hit_rate.pct", "lts__t_sector_hit_rate.pct"
	achievedOccupancyPct                    = "sm__warps_active.avg.pct_of_peak_sustained_active"
	schedulerActivePct                      = "smsp__cycles_active" + pctOfPeakSuffix
	instructions, laneInstructions          = "smsp__inst_executed.sum", "smsp__thread_inst_executed.sum"
	l2Sectors                               = "lts__t_sectors_srcunit_tex.sum"
)

func metricNames(format string, names ...string) []string {
	return lists.Map(names, func(name string) string { return fmt.Sprintf(format, name) })
}

var (
	arithmeticMetrics = metricNames("sm__%s"+pctOfPeakSuffix,
		"issue_active", "pipe_alu_cycles_active", "pipe_fma_cycles_active", "pipe_fp64_cycles_active", "inst_executed_pipe_xu", "pipe_tensor_cycles_active")
	l1GlobalSectors = metricNames("l1tex__t_sectors_pipe_lsu_mem_global_op_%s.sum", "ld", "st", "atom", "red")
	dramSectors     = metricNames("dram__sectors_%s.sum", "read", "write")
	// From compute capability 12.0 on they have these names.
	newerDRAMSectors = metricNames("dram__sectors_op_%s.sum", "read", "write")
	// Orin and Thor count in the memory controller that the GPU shares with the CPU.
	tegraDRAMMetrics = metricNames("mcc__dram_throughput_op_%s"+pctOfPeakSuffix, "read", "write")
	// With "selected", which is no stall, these make up a warp's time.
	stallReasons = []string{
		"barrier", "branch_resolving", "dispatch_stall", "drain", "gmma", "imc_miss", "lg_throttle", "long_scoreboard", "math_pipe_throttle",
		"membar", "mio_throttle", "misc", "no_instruction", "not_selected", "selected", "short_scoreboard", "sleeping", "tex_throttle", "wait",
	}
	stallMetrics = metricNames("smsp__warps_issue_stalled_%s.sum", stallReasons...)
)

// metricsFor returns those that a GPU has, as `ncu --query-metrics --chips` lists them. Asking for another can fail the whole run.
func metricsFor(gpu results.Device) []string {
	arch := compile.Arch(gpu.Limits)
	var memory []string
	switch {
	case arch == 87, arch == 101, arch == 110:
		memory = tegraDRAMMetrics
	case gpu.Integrated: // Xavier and GB10 count nothing beyond L2
	case arch >= 120:
		memory = append([]string{dramPct}, newerDRAMSectors...)
	default:
		memory = append([]string{dramPct}, dramSectors...)
	}
	ownStalls := slices.DeleteFunc(slices.Clone(stallMetrics), func(name string) bool {
		return strings.Contains(name, "imc_miss") && arch >= 100 || strings.Contains(name, "gmma") && arch != 90
	})
	others := []string{l2Pct, "breakdown:" + l2Pct, l1Pct, atomicsPct, l1AndSharedWavefronts, sharedWavefronts, l1HitPct, l2HitPct, achievedOccupancyPct, schedulerActivePct, instructions, laneInstructions, l2Sectors}
	return slices.Concat(others, arithmeticMetrics, l1GlobalSectors, memory, ownStalls)
}
