package nsight

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/results"
)

func device(arch int) results.Device {
	return results.Device{Limits: occupancy.Limits{Major: arch / 10, Minor: arch % 10}, Integrated: slices.Contains([]int{87, 110, 121}, arch)}
}

func TestEachGPUIsAskedForItsOwnMetrics(t *testing.T) {
	for arch, want := range map[int]string{
		86: "dram__throughput dram__sectors_read imc_miss", 90: "dram__throughput dram__sectors_read imc_miss gmma",
		100: "dram__throughput dram__sectors_read", 120: "dram__throughput dram__sectors_op_read", 87: "mcc__ imc_miss", 110: "mcc__", 121: "",
	} {
		asked := strings.Join(Arguments(device(arch), []string{"k"}, results.Cold, "log"), " ")
		parts := strings.Fields("dram__throughput dram__sectors_read dram__sectors_op_read mcc__ imc_miss gmma")
		assert.Equal(t, want, strings.Join(slices.DeleteFunc(parts, func(part string) bool { return !strings.Contains(asked, part) }), " "), arch)
	}
}

func TestNsightComputeKnowsEachMetric(t *testing.T) {
	ncu, err := Find()
	if err != nil {
		t.Skip(err)
	}
	for chip, arch := range map[string]int{
		"tu102": 75, "ga100": 80, "ga102": 86, "ga10b": 87, "ad102": 89, "gh100": 90,
		"gb100": 100, "gb110": 103, "gb10b": 110, "gb202": 120, "gb20b": 121,
	} {
		t.Run(chip, func(t *testing.T) {
			listed, err := exec.CommandContext(t.Context(), ncu, "--query-metrics", "--chips", chip).Output()
			if err != nil {
				t.Skip("this Nsight Compute is older than the chip")
			}
			known := strings.Fields(string(listed))
			for _, metric := range metricsFor(device(arch)) {
				base, _, _ := strings.Cut(strings.TrimPrefix(metric, "breakdown:"), ".")
				assert.True(t, slices.Contains(known, base), base)
			}
		})
	}
}

func TestMemoryIsReadUnderEachOfItsNames(t *testing.T) {
	read := func(values map[string]string) results.Counters {
		values[instructions] = "1"
		all, err := ParseCounters(logOf(values), 1)
		require.NoError(t, err)
		return all[0]
	}
	assert.Equal(t, int64(7), read(map[string]string{"dram__sectors_op_read.sum": "3", "dram__sectors_op_write.sum": "4"}).DRAMSectors)
	tegra := read(map[string]string{"mcc__dram_throughput_op_read" + pctOfPeakSuffix: "60", "mcc__dram_throughput_op_write" + pctOfPeakSuffix: "25"})
	assert.Equal(t, 85.0, tegra.BusyPct[results.UnitDRAM])
	assert.NotContains(t, read(map[string]string{dramPct: "n/a"}).BusyPct, results.UnitDRAM)
}
