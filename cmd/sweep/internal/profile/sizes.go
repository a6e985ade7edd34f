package profile

import (
	"slices"

	"github.com/blocksweep/blocksweep/internal/grid"
	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/results"
)

// This file is for a kernel that is launched at several problem sizes, where one size's best block may slow another.

// pickOtherProblemSizes picks among the groups that a new block would also change: the smallest and the largest grid, and then those with the most time.
func (k *pickedKernel) pickOtherProblemSizes(groups []*program.LaunchGroup, most int) (others []*pickedKernel) {
	alike := lists.Filter(groups, func(g *program.LaunchGroup) bool {
		return g.Kernel == k.group.Kernel && g.Typical.Block == k.group.Typical.Block && g.TypicalUS != 0
	})
	byGrid := lists.By(func(g *program.LaunchGroup) int { return g.Typical.Grid.Count() })
	picked := []*program.LaunchGroup{k.group}
	for _, g := range slices.Concat([]*program.LaunchGroup{slices.MaxFunc(alike, byGrid), slices.MinFunc(alike, byGrid)}, alike) {
		if len(picked) < most && !slices.Contains(picked, g) {
			picked, others = append(picked, g), append(others, &pickedKernel{ProgramKernel: &results.ProgramKernel{Symbol: k.Symbol}, group: g, mainSize: k})
		}
	}
	return others
}

// prepareOtherProblemSizes returns the other sizes that are worth replaying. Each takes its kernel's rule and blocks, since one edit must serve them all.
func prepareOtherProblemSizes(chosen []*pickedKernel) (others []*pickedKernel) {
	for _, k := range chosen {
		for _, other := range k.otherProblemSizes {
			if other.capture != nil && k.Status == results.Swept {
				other.capture.FirstSweep, others = &capture.Findings{Rule: k.capture.FirstSweep.Rule, CorrectBlocks: k.capture.FirstSweep.CorrectBlocks}, append(others, other)
			}
		}
	}
	return others
}

// recordOtherProblemSizes puts those that were replayed into the record. The proof covers the rest.
func (k *pickedKernel) recordOtherProblemSizes() {
	for _, other := range k.otherProblemSizes {
		if other.Run != nil {
			k.OtherProblemSizes = append(k.OtherProblemSizes, results.ProblemSize{SimilarLaunchesUS: other.group.TotalUS, Current: other.Current, Best: other.Current, Folder: other.Folder, Run: other.Run})
		}
	}
}

// setBestLaunch takes one that has a time at every size.
func (k *pickedKernel) setBestLaunch(c grid.Choice) {
	sizes, _ := k.ProblemSizesWith(c)
	k.Best = &sizes[0].Best
	for i := range k.OtherProblemSizes {
		k.OtherProblemSizes[i].Best = sizes[i+1].Best
	}
}
