package nsight

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

// logOf lays out launches as ncu's raw page does. The first gives the columns.
func logOf(launches ...map[string]string) string {
	names := slices.Sorted(maps.Keys(launches[0]))
	line := func(first string, cell func(name string) string) string {
		cells := []string{first}
		for _, name := range names {
			cells = append(cells, cell(name))
		}
		return `"` + strings.Join(cells, `","`) + "\"\n"
	}
	log := "==PROF== Connected to process 1 (sweep)\n" + line("ID", func(name string) string { return name }) + line("", func(string) string { return "" })
	for _, values := range launches {
		log += line("0", func(name string) string { return values[name] })
	}
	return log + "==PROF== Disconnected from process 1\n"
}

func launch() map[string]string {
	return map[string]string{
		"Kernel Name": "k(int, float*)", instructions: "1,234,567", laneInstructions: "100", dramPct: "81.5", l1Pct: "30", l2Pct: "95", atomicsPct: "n/a",
		"lts__t_sectors" + pctOfPeakSuffix: "44", "lts__ltcfabric2lts_cycles_active" + pctOfPeakSuffix: "95", l1AndSharedWavefronts: "100", sharedWavefronts: "10",
		arithmeticMetrics[0]: "20", arithmeticMetrics[3]: "25", l1GlobalSectors[0]: "8", l1GlobalSectors[1]: "4", dramSectors[0]: "3", dramSectors[1]: "2", l1HitPct: "nan", l2HitPct: "50",
		"smsp__warps_issue_stalled_long_scoreboard.sum": "745", "smsp__warps_issue_stalled_selected.sum": "250", "smsp__warps_issue_stalled_misc.sum": "5",
	}
}

func TestReadTakesTheLastLaunches(t *testing.T) {
	maker, inShared := launch(), launch()
	maker[instructions], inShared[sharedWavefronts] = "1", "60"
	all, err := ParseCounters(logOf(maker, launch(), inShared), 2)
	require.NoError(t, err)
	assert.Equal(t, results.Counters{
		BusyPct:  map[results.Unit]float64{results.UnitDRAM: 81.5, results.UnitCache: 44, results.UnitArithmetic: 25, results.UnitAtomics: 0},
		StallPct: map[string]float64{"long_scoreboard": 74.5}, L2LinkBusyPct: 95, L2HitPct: 50,
		Instructions: 1234567, LaneInstructions: 100, GlobalSectors: 12, L1AndSharedWavefronts: 100, DRAMSectors: 5,
	}, all[0])
	assert.Equal(t, 30.0, all[1].BusyPct[results.UnitSharedMemory])
}

func TestALogWithTooLittleIsRefused(t *testing.T) {
	blank := launch()
	blank[instructions] = "n/a"
	for log, want := range map[string]string{
		"": "0 of 2", logOf(launch()): "1 of 2", logOf(launch(), blank): "no values", logOf(launch(), launch()) + `"1","cut`: "0 of 2",
	} {
		_, err := ParseCounters(log, 2)
		assert.ErrorContains(t, err, want)
	}
}

func TestErrorIns(t *testing.T) {
	assert.Empty(t, ErrorIn(logOf(launch())))
	assert.Contains(t, ErrorIn("==ERROR== ERR_NVGPUCTRPERM - no permission\n"), "NVreg_RestrictProfilingToAdminUsers=0")
	assert.Equal(t, "Nsight Compute says: too old", ErrorIn("==PROF== Connected\n==ERROR== too old\n==ERROR== exit 1\n"))
}

func TestArgumentsLeaveTheClocksAloneAndFollowTheCache(t *testing.T) {
	assert.Contains(t, strings.Join(Arguments(results.Device{}, []string{"a$1", "b"}, results.Cold, "log"), " "),
		`--clock-control none --cache-control all --kernel-name-base mangled --kernel-name regex:^(a\$1|b)$ `)
	assert.Contains(t, strings.Join(Arguments(results.Device{}, []string{"a"}, results.Warm, "log"), " "), "--clock-control none --cache-control none")
}
