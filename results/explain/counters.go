package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/model"
)

// stallNames are for the reasons whose names in Nsight Compute say little.
var stallNames = map[string]string{
	"long_scoreboard": "global memory", "short_scoreboard": "shared memory or special functions", "barrier": "barriers", "wait": "the instruction before",
	"not_selected": "their turn", "math_pipe_throttle": "a busy pipe", "lg_throttle": "the queue to L1", "mio_throttle": "the queue to shared memory",
	"tex_throttle": "the queue to the texture unit", "no_instruction": "instructions to be fetched", "branch_resolving": "branches", "membar": "fences",
}

// counterFindings gives a paragraph to each point that has hardware counters, the best first.
func (c *curve) counterFindings() (findings []string) {
	for _, r := range slices.Concat([]*Row{c.best}, lists.Filter(c.rows, func(r *Row) bool { return r != c.best })) {
		read := r.Point.Counters
		if read == nil {
			continue
		}
		reasons := slices.Sorted(maps.Keys(read.StallPct))
		slices.SortStableFunc(reasons, func(a, b string) int { return cmp.Compare(read.StallPct[b], read.StallPct[a]) })
		var waits []string
		for _, reason := range lists.First(reasons, 2) {
			waits = append(waits, fmt.Sprintf("%.0f%% for %s", read.StallPct[reason], cmp.Or(stallNames[reason], reason)))
		}
		var busiest string
		if b := model.BoundOf(c.run, r.Point); b.FromCounters {
			busiest = fmt.Sprintf("the busiest unit is %s (%.0f%%), and ", unitName(b), b.BusyPct)
		}
		// Hits and accesses are read in different passes, so a rate can come out above 100%.
		text := fmt.Sprintf("Nsight Compute at %s: %s%.0f%% of the sectors hit in L1 and %.0f%% in L2.",
			c.run.Settings.Vary.PointName(r.Point), busiest, min(read.L1HitPct, 100), min(read.L2HitPct, 100))
		if waits != nil {
			text += fmt.Sprintf(" Of their time, warps wait %s.", strings.Join(waits, " and "))
		}
		findings = append(findings, text)
	}
	return findings
}
