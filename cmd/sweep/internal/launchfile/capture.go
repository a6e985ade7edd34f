package launchfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/choose"
)

// specTextOfCapture writes a capture's launch rule as a spec. It follows workload.GeometryRule.Apply.
func (k *kernel) specTextOfCapture() string {
	own, rule := *cmp.Or(k.newestRun.Settings.CurrentBlock, &results.Dim{}), workload.GridRule(k.newestRun.Replay.GridRule)
	var parameters, grid []string
	parameter := func(name string, otherwise int) string {
		if !slices.Contains(k.Parameters, name) {
			return fmt.Sprint(otherwise)
		}
		parameters = append(parameters, name+": 1")
		return name
	}
	for i, side := range []string{"_x", "_y", "_z"} {
		name, from, to := "threads"+side, own.Sides()[i], "block"+side
		if rule == workload.TotalThreadsFixed && i == 0 {
			from, to = own.Count(), "block"
		} else if rule == workload.TotalThreadsFixed || rule == workload.GridFixed {
			name, from, to = "blocks"+side, 1, "1"
		}
		length := parameter(name, 1)
		for _, tile := range k.tileNamesAlong(i) {
			length = fmt.Sprintf("ceil(%s / %d * %s / %s) * %[2]d", length, from, k.newestRun.Tuning.Untuned.Map()[tile], tile)
		}
		grid = append(grid, fmt.Sprintf("%q", fmt.Sprintf("ceil(%s / %s)", length, to)))
	}
	shared := parameter("shared_bytes", 0)
	if k.newestRun.Replay.SharedMemoryGrows {
		shared = fmt.Sprintf("max(%[1]s >= %[2]d ? floor(%[1]s / %[2]d) * block + %[1]s %% %[2]d : 4 * ceil(%[1]s * block / (4 * %[2]d)), min(%[1]s, %[3]d))",
			shared, own.Count(), workload.MinShrunkSharedBytes)
	}
	return fmt.Sprintf("file: capture\nparameters: {%s}\ngrid: [%s]\ndynamic_shared: %q\n", strings.Join(parameters, ", "), strings.Join(grid, ", "), shared)
}

// tileNamesAlong finds the tuned names that shorten a side of the grid as they grow, from the launches that differ in one name alone.
func (k *kernel) tileNamesAlong(side int) (tiles []string) {
	for _, name := range k.newestRun.TuningOrEmpty().Names {
		if tuning.NumberOrNaN(k.newestRun.Tuning.Untuned.Map()[name.Name]) >= 1 && slices.ContainsFunc(k.Problems, func(p *choose.Problem) bool { return tunedNameChangesGrid(p, name.Name, side) }) {
			tiles = append(tiles, name.Name)
		}
	}
	return tiles
}

func tunedNameChangesGrid(p *choose.Problem, name string, side int) bool {
	seen := map[choose.Configuration]int{}
	for c := range p.Outcomes {
		o, others := p.TimedOutcome(c), c.Tuned.Map()
		if delete(others, name); o == nil {
			continue
		}
		c.Tuned = tuning.ValuesOf(others)
		if blocks, known := seen[c]; known && blocks != o.Grid.Sides()[side] {
			return true
		}
		seen[c] = o.Grid.Sides()[side]
	}
	return false
}
