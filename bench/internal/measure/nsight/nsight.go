// Package nsight asks Nsight Compute for a kernel's hardware counters, and reads its answer.
package nsight

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// Find returns the path of ncu.
func Find() (string, error) {
	const toolkit = "/usr/local/cuda"
	for _, name := range []string{"ncu", filepath.Join(cmp.Or(os.Getenv("CUDA_HOME"), toolkit), "bin", "ncu"), toolkit + "/bin/ncu"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("Nsight Compute was not found; install it, or put ncu on the PATH") //nolint:staticcheck // a name
}

// Arguments go before the command to profile. ncu then writes into log what Read reads.
func Arguments(gpu results.Device, entries []string, cache results.Cache, log string) []string {
	flush := "all"
	if cache == results.Warm {
		flush = "none"
	}
	return []string{
		"--clock-control", "none", "--cache-control", flush, "--kernel-name-base", "mangled",
		"--kernel-name", "regex:^(" + strings.ReplaceAll(strings.Join(entries, "|"), "$", `\$`) + ")$",
		"--metrics", strings.Join(metricsFor(gpu), ","), "--csv", "--page", "raw", "--print-units", "base", "--log-file", log,
	}
}

// ErrorIn returns the reason in a log of why there are no counters, or "".
func ErrorIn(log string) string {
	if strings.Contains(log, "ERR_NVGPUCTRPERM") {
		return "the driver lets only administrators read them (ERR_NVGPUCTRPERM); run as one, or ask for NVreg_RestrictProfilingToAdminUsers=0"
	}
	for line := range strings.Lines(log) {
		if text, isError := strings.CutPrefix(line, "==ERROR=="); isError {
			return "Nsight Compute says: " + strings.TrimSpace(text)
		}
	}
	return ""
}

// ParseCounters returns the counters of the last launches in a log. Those before them made the inputs.
func ParseCounters(log string, launches int) ([]results.Counters, error) {
	_, table, _ := strings.Cut(log, `"ID",`)
	reader := csv.NewReader(strings.NewReader(`"ID",` + table))
	reader.Comment = '='
	rows, err := reader.ReadAll()
	const headings = 2 // names, and units
	if err != nil || len(rows) < headings+launches {
		return nil, fmt.Errorf("Nsight Compute reported %d of %d launches", max(0, len(rows)-headings), launches) //nolint:staticcheck // a name
	}
	var all []results.Counters
	for _, row := range rows[len(rows)-launches:] {
		values := metrics{}
		for i, text := range row {
			if value, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64); err == nil && !math.IsNaN(value) && !math.IsInf(value, 0) {
				values[rows[0][i]] = value
			}
		}
		if values[instructions] == 0 {
			return nil, errors.New("Nsight Compute gave no values for this GPU") //nolint:staticcheck // a name
		}
		all = append(all, values.counters())
	}
	return all, nil
}

// metrics lacks those that a GPU does not have.
type metrics map[string]float64

func (m metrics) sum(names ...string) int64 {
	return lists.Sum(names, func(name string) int64 { return int64(m[name]) })
}

func (m metrics) counters() results.Counters {
	c := results.Counters{
		BusyPct:  map[results.Unit]float64{results.UnitAtomics: m[atomicsPct]},
		StallPct: map[string]float64{}, L1HitPct: m[l1HitPct], L2HitPct: m[l2HitPct], AchievedOccupancyPct: m[achievedOccupancyPct], SchedulerActivePct: m[schedulerActivePct],
		Instructions: m.sum(instructions), LaneInstructions: m.sum(laneInstructions), GlobalSectors: m.sum(l1GlobalSectors...), L1AndSharedWavefronts: m.sum(l1AndSharedWavefronts),
		L2Sectors: m.sum(l2Sectors), DRAMSectors: m.sum(dramSectors...) + m.sum(newerDRAMSectors...),
	}
	// A GPU with no counter for its memory gets no figure, since zero would say that the memory is idle.
	for _, name := range append([]string{dramPct}, tegraDRAMMetrics...) {
		if pct, isRead := m[name]; isRead {
			c.BusyPct[results.UnitDRAM] += pct
		}
	}
	for name, pct := range m {
		switch part, ofL2 := strings.CutPrefix(name, "lts__"); {
		case !ofL2 || !strings.HasSuffix(name, pctOfPeakSuffix) || name == l2Pct || strings.Contains(part, "atomic"):
		case strings.Contains(part, "ltcfabric"):
			c.L2LinkBusyPct = max(c.L2LinkBusyPct, pct)
		default:
			c.BusyPct[results.UnitCache] = max(c.BusyPct[results.UnitCache], pct)
		}
	}
	// L1 and shared memory are one unit, which goes by the name of its larger part.
	unit := results.UnitCache
	if 2*m[sharedWavefronts] > m[l1AndSharedWavefronts] {
		unit = results.UnitSharedMemory
	}
	c.BusyPct[unit] = max(c.BusyPct[unit], m[l1Pct])
	for _, name := range arithmeticMetrics {
		c.BusyPct[results.UnitArithmetic] = max(c.BusyPct[results.UnitArithmetic], m[name])
	}
	for i, reason := range stallReasons {
		if pct := math.Round(1000*m[stallMetrics[i]]/float64(max(1, m.sum(stallMetrics...)))) / 10; pct >= 1 && reason != "selected" {
			c.StallPct[reason] = pct
		}
	}
	return c
}
