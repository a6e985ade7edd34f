package profile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/choose"
)

// This file is for a kernel that is launched at several problem sizes, where one size's best block may slow another.

// otherSizes picks among the groups that a new block would also change: the smallest and the largest grid, and then those with the most time.
func (p *profiler) otherSizes(k *kernel, groups []*program.Group) (others []*kernel) {
	alike := slices.DeleteFunc(slices.Clone(groups), func(g *program.Group) bool {
		return g.Symbol != k.Symbol || g.Typical.Block != k.group.Typical.Block || g.TypicalUS == 0
	})
	byGrid := func(a, b *program.Group) int { return cmp.Compare(a.Typical.Grid.Count(), b.Typical.Grid.Count()) }
	picked := []*program.Group{k.group}
	for _, g := range slices.Concat([]*program.Group{slices.MaxFunc(alike, byGrid), slices.MinFunc(alike, byGrid)}, alike) {
		if len(picked) < p.Sizes && !slices.Contains(picked, g) {
			picked, others = append(picked, g), append(others, &kernel{ProgramKernel: &results.ProgramKernel{Symbol: k.Symbol, Reason: stoppedFirst}, group: g, main: k})
		}
	}
	return others
}

// followingSwept returns the other sizes that are worth replaying. Each takes its kernel's rule and blocks, since one edit must serve them all.
func (p *profiler) followingSwept() (others []*kernel) {
	for _, k := range p.chosen {
		for _, other := range k.others {
			switch {
			case other.capture == nil:
			case k.Status == results.Swept:
				other.capture.Found, others = &capture.Findings{Rule: k.capture.Found.Rule, Blocks: k.capture.Found.Blocks}, append(others, other)
			default:
				capture.Remove(other.capture.Dir)
			}
		}
	}
	return others
}

// dropUnreplayed warns of the sizes that the advice does not cover after all.
func (p *profiler) dropUnreplayed(k *kernel) {
	for _, other := range k.others {
		if other.Run == nil && k.Status == results.Swept {
			p.record.Warnings = append(p.record.Warnings, fmt.Sprintf("%s was not replayed on its grid of %s, so a new block may slow it or be wrong there: %s",
				k.Name, other.group.Typical.Grid, other.Reason))
		}
	}
	k.others = slices.DeleteFunc(k.others, func(other *kernel) bool { return other.Run == nil })
}

// chooseOverSizes replaces the kernel's best launch by one for all its sizes.
func (k *kernel) chooseOverSizes() {
	if len(k.others) == 0 {
		return
	}
	for _, other := range k.others {
		k.OtherSizes = append(k.OtherSizes, results.ProblemSize{AlikeUS: other.group.TotalUS, Current: other.Current, Best: other.Current, Folder: other.Folder, Run: other.Run})
	}
	answer, ownBest := choose.Profile(choose.Options{}, k.ProgramKernel).Kernels[0], k.Best.Block
	best, mostUS := k.Current.Block, 0.0
	for _, c := range answer.Configurations {
		if !helpsWithoutHarm(answer, c) {
			continue
		}
		// A block that saves nearly as much loses to the one that the kernel's own sweep recommends, which noise does not move.
		k.useBlock(c.Shape)
		savedUS := k.SavedUS()
		if c.Shape == ownBest && savedUS > 0 {
			savedUS += stats.Margin(k.AlikeUS, 0)
		}
		if savedUS > mostUS {
			best, mostUS = c.Shape, savedUS
		}
	}
	k.useBlock(best)
}

// helpsWithoutHarm reports whether a configuration is right at every size, slower than the current one at none, and faster at some, beyond the noise.
func helpsWithoutHarm(answer *choose.Kernel, c choose.Configuration) (helps bool) {
	for _, p := range answer.Problems {
		o, margin := p.Timed(c), stats.Margin(p.Current.US, p.ResolutionUS)
		if o == nil || o.US > p.Current.US+margin && !o.Tied {
			return false
		}
		helps = helps || o.US < p.Current.US-margin && !p.Current.Tied
	}
	return helps
}

// useBlock takes one that has a time at every size.
func (k *kernel) useBlock(block results.Dim) {
	at := func(run *results.Run) results.TimedLaunch {
		rows := run.Summarize().Rows
		return launchOf(&rows[slices.IndexFunc(rows, func(row results.Row) bool { return row.Point.BlockDim() == block })])
	}
	k.Best = new(at(k.Run))
	for i := range k.OtherSizes {
		k.OtherSizes[i].Best = at(k.OtherSizes[i].Run)
	}
}
