package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// briefCauses is how many causes the short text gives, and briefSizes how many sizes or ranges it lists for each.
const briefCauses, briefSizes = 3, 4

// group is sizes that one account covers.
type group struct {
	cause Cause
	rows  []*Row
	about func(example *Row) account
}

// groups sorts the sizes that lose by their main cause.
func (n *narrator) groups() (groups []group) {
	add := func(cause Cause, about func(*Row) account, also func(*Row) bool) {
		if rows := filter(n.rows, func(r *Row) bool { return r.MainCause == cause && matters(r) && also(r) }); len(rows) > 0 {
			groups = append(groups, group{cause, rows, about})
		}
	}
	all := func(*Row) bool { return true }
	// Blocks too small for full occupancy need other advice than those that fit badly.
	small := func(r *Row) bool { return tooSmall(r.Point.Occupancy.Limiters) || n.gridTooSmall(r) }
	add(Dispatch, n.dispatch, all)
	add(PartialWarps, n.partialWarps, all)
	add(IdleThreads, n.idleThreads, all)
	add(ExtraWork, n.extraWork, all)
	add(MemoryAccess, n.memoryAccess, all)
	add(L2Cache, n.l2Cache, all)
	add(Occupancy, n.occupancy, small)
	add(Occupancy, n.occupancy, func(r *Row) bool { return !small(r) })
	add(Contention, n.contention, all)
	add(Imbalance, n.imbalance, all)
	add(Drain, n.drain, all)
	add(Unexplained, n.missed, func(r *Row) bool { return n.verdicts[r].Missed })
	add(Unexplained, n.cancels, func(r *Row) bool { return n.verdicts[r].Cancels })
	add(Unexplained, n.unexplained, func(r *Row) bool { return !n.verdicts[r].Missed && !n.verdicts[r].Cancels })
	return groups
}

// alongBlocks gives a paragraph to each main cause, and a line to the few that matter most.
func (n *narrator) alongBlocks() (findings, brief []string) {
	if len(n.rows) == 1 {
		return nil, nil
	}
	slices.SortFunc(n.rows, func(a, b *Row) int { return dim.Compare(a.Point.BlockDim(), b.Point.BlockDim()) })
	if !slices.ContainsFunc(n.rows, matters) {
		return []string{n.noDifference()}, []string{n.noDifference()}
	}
	if spreadPct, uneven := n.model.UnevenWarps(); uneven {
		findings = append(findings, fmt.Sprintf("Measured: this kernel's warps run for very different times (their standard deviation is %.0f%% of the mean), "+
			"so single launches vary, and the model is less sure.", spreadPct))
	}
	groups := n.groups()
	for _, g := range groups {
		a := g.about(n.example(g))
		findings = append(findings, sentences(fmt.Sprintf("%s (%s): %s.", words.List(n.ranges(g.rows)), g.cause, a.what), a.evidence, a.more, a.advice))
	}
	if small := filter(n.rows, func(r *Row) bool { return !r.Tied && !matters(r) }); len(small) > 0 {
		findings = append(findings, fmt.Sprintf("%s: within %d%% of the best.", words.List(n.ranges(small)), negligiblePct))
	}

	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(n.weight(b), n.weight(a)) })
	for _, g := range groups[:min(len(groups), briefCauses)] {
		a, sizes := g.about(n.example(g)), n.ranges(g.rows)
		list := words.List(sizes)
		if len(sizes) > briefSizes {
			list = words.List(sizes[:briefSizes-1]) + " and others"
		}
		_, evidence, _ := strings.Cut(a.evidence, ": ") // without its label
		form := "Blocks %s, up to %s slower (%s): %s"
		if len(g.rows) == 1 {
			form = "Block %s, %s slower (%s): %s"
		}
		brief = append(brief, fmt.Sprintf(form, list, words.Percent(slices.MaxFunc(g.rows, byLoss).Measured.VersusBestPct), g.cause, evidence))
	}
	return findings, brief
}

// weight puts the cause of the size in use first, and then those that lose most.
func (n *narrator) weight(g group) (total float64) {
	const first = 1e12
	if slices.Contains(g.rows, n.current) {
		return first
	}
	for _, r := range g.rows {
		total += r.Measured.VersusBestPct
	}
	return total
}

// example is the size in use, or else the one that loses most to the cause.
func (n *narrator) example(g group) *Row {
	if slices.Contains(g.rows, n.current) {
		return n.current
	}
	return slices.MaxFunc(g.rows, func(a, b *Row) int { return cmp.Compare(a.LossPct[g.cause], b.LossPct[g.cause]) })
}

// ranges lists some sizes, three or more neighbours as "32–160".
func (n *narrator) ranges(chosen []*Row) (parts []string) {
	for first := 0; first < len(n.rows); first++ {
		if !slices.Contains(chosen, n.rows[first]) {
			continue
		}
		last := first
		for last+1 < len(n.rows) && slices.Contains(chosen, n.rows[last+1]) {
			last++
		}
		part := n.rows[first].Point.Label()
		if last-first >= 2 && n.best.Point.Shape == nil {
			part, first = part+"–"+n.rows[last].Point.Label(), last
		}
		parts = append(parts, part)
	}
	return parts
}

// noDifference is for a run in which no size is known to lose much.
func (n *narrator) noDifference() string {
	const tellingSizes = 4 // fewer say little of the others
	most := max(0, slices.MaxFunc(n.rows, byLoss).Measured.VersusBestPct)
	switch {
	case most > negligiblePct:
		return fmt.Sprintf("The sizes differ by up to %s, but noise or the timer's floor could account for that. Use more threads or more --repeats.", words.Percent(most))
	case n.run.Partial || n.run.Failed() || len(n.rows) < tellingSizes:
		return fmt.Sprintf("Of the %d sizes that have a time, none is more than %s slower than the best.", len(n.rows), words.Percent(most))
	}
	return fmt.Sprintf("None of the %d sizes is more than %s slower than the best: the block size does not matter here.", len(n.rows), words.Percent(most))
}
