package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/model"
)

// stallNames are for the reasons whose names in Nsight Compute say little.
var stallNames = map[string]string{
	"long_scoreboard": "global memory", "short_scoreboard": "shared memory or special functions", "barrier": "barriers", "wait": "the instruction before",
	"not_selected": "their turn", "math_pipe_throttle": "a busy pipe", "lg_throttle": "the queue to L1", "mio_throttle": "the queue to shared memory",
	"tex_throttle": "the queue to the texture unit", "no_instruction": "instructions to be fetched", "branch_resolving": "branches", "membar": "fences",
}

// counters gives a paragraph to each point that has hardware counters, the best first.
func (n *narrator) counters() (findings []string) {
	for _, r := range slices.Concat([]*Row{n.best}, filter(n.rows, func(r *Row) bool { return r != n.best })) {
		c := r.Point.Counters
		if c == nil {
			continue
		}
		reasons := slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(c.StallPct))), func(a, b string) int { return cmp.Compare(c.StallPct[b], c.StallPct[a]) })
		var waits []string
		for _, reason := range reasons[:min(len(reasons), 2)] {
			waits = append(waits, fmt.Sprintf("%.0f%% for %s", c.StallPct[reason], cmp.Or(stallNames[reason], reason)))
		}
		var busiest string
		if b := model.BoundOf(n.run, r.Point); b.FromCounters {
			busiest = fmt.Sprintf("the busiest unit is %s (%.0f%%), and ", unitName(b), b.Pct)
		}
		// Hits and accesses are read in different passes, so a rate can come out above 100%.
		text := fmt.Sprintf("Nsight Compute at %s: %s%.0f%% of the sectors hit in L1 and %.0f%% in L2.",
			n.run.Settings.Vary.Name(r.Point), busiest, min(c.L1HitPct, 100), min(c.L2HitPct, 100))
		if waits != nil {
			text += fmt.Sprintf(" Of their time, warps wait %s.", strings.Join(waits, " and "))
		}
		findings = append(findings, text)
	}
	return findings
}
