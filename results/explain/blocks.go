package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// alongBlocks gives a paragraph to each main cause, with its costliest size as the example.
func (n *narrator) alongBlocks() []string {
	if len(n.rows) == 1 {
		return nil
	}
	slices.SortFunc(n.rows, func(a, b *Row) int { return dim.Compare(a.Point.BlockDim(), b.Point.BlockDim()) })
	if !slices.ContainsFunc(n.rows, matters) {
		return []string{n.noDifference()}
	}
	var findings []string
	if spreadPct, uneven := n.model.UnevenWarps(); uneven {
		findings = append(findings, fmt.Sprintf("Measured: this kernel's warps run for very different times (their standard deviation is %.0f%% of the mean), "+
			"so the model goes by achieved occupancy instead of waves.", spreadPct))
	}
	for _, say := range []struct {
		cause Cause
		about func(example *Row) string
	}{
		{Dispatch, n.dispatch}, {PartialWarps, n.partialWarps}, {Occupancy, n.occupancy},
		{Imbalance, n.imbalance}, {Drain, n.drain},
		{L2Cache, n.l2Cache}, {MemoryAccess, n.memoryAccess}, {PerThreadWork, n.perThreadWork}, {Unexplained, n.unexplained},
	} {
		// Blocks too small for full occupancy need other advice than those that fit badly.
		for _, small := range []bool{true, false} {
			inGroup := func(r *Row) bool {
				return r.MainCause == say.cause && matters(r) && small == (say.cause == Occupancy && (tooSmall(r.Point.Occupancy.Limiters) || n.gridTooSmall(r)))
			}
			if group := filter(n.rows, inGroup); len(group) > 0 {
				findings = append(findings, fmt.Sprintf("%s (%s): %s", n.ranges(inGroup), say.cause, say.about(example(group, say.cause))))
			}
		}
	}
	if small := func(r *Row) bool { return !r.Tied && !matters(r) }; slices.ContainsFunc(n.rows, small) {
		findings = append(findings, fmt.Sprintf("%s: within %d%% of the best.", n.ranges(small), negligiblePct))
	}
	return findings
}

// example prefers, for dispatch and drain, a size whose occupancy alone would promise speed.
func example(group []*Row, cause Cause) *Row {
	return slices.MaxFunc(group, func(a, b *Row) int {
		costlier := cmp.Compare(a.LossPct[cause], b.LossPct[cause])
		if cause == Dispatch || cause == Drain {
			return cmp.Or(cmp.Compare(a.Point.Occupancy.Percent, b.Point.Occupancy.Percent), costlier)
		}
		return costlier
	})
}

// ranges lists the chosen sizes, three or more neighbours as "32–160".
func (n *narrator) ranges(chosen func(*Row) bool) string {
	var parts []string
	for first := 0; first < len(n.rows); first++ {
		if !chosen(n.rows[first]) {
			continue
		}
		last := first
		for last+1 < len(n.rows) && chosen(n.rows[last+1]) {
			last++
		}
		part := n.rows[first].Point.Label()
		if last-first >= 2 && n.best.Point.Shape == nil {
			part, first = part+"–"+n.rows[last].Point.Label(), last
		}
		parts = append(parts, part)
	}
	return words.List(parts)
}

// noDifference is for a run in which no size is known to lose much.
func (n *narrator) noDifference() string {
	most := max(0, slices.MaxFunc(n.rows, byLoss).Measured.VersusBestPct)
	switch {
	case most > negligiblePct:
		return fmt.Sprintf("The sizes differ by up to %s, but noise or the timer's floor could account for that. Use more threads or more --repeats.", words.Percent(most))
	case n.run.Partial || n.run.Failed():
		return fmt.Sprintf("Of the %d sizes that have a time, none is more than %s slower than the best.", len(n.rows), words.Percent(most))
	}
	return fmt.Sprintf("None of the %d sizes is more than %s slower than the best: the block size does not matter here.", len(n.rows), words.Percent(most))
}
