package build

import (
	"slices"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/results"
)

// surveyOtherSizes looks at the 1D sizes that were not asked for, without building them. The driver may suggest one,
// and they show whether a buffer's length follows the grid or only happens to equal it.
func surveyOtherSizes(b *Build) {
	b.Job.SharedBytesByBlock = make([]int, dim.LargestBlock+1)
	b.Job.ElementPerBlock = slices.Repeat([]bool{true}, len(b.Job.Buffers))
	b.Job.RoomFor = make([]int64, len(b.Job.Buffers))
	note := func(l workload.Launch) {
		if b.noteLengths(l); l.Block.Rank() == 1 && l.Block.X <= dim.LargestBlock {
			b.Job.SharedBytesByBlock[l.Block.X] = l.SharedBytes
		}
	}
	for _, setup := range b.Job.Setups {
		note(setup.Launch)
	}
	if b.Plan.Shaped || b.Plan.Axis.OneBlock || b.Job.NoSuggestion {
		return
	}
	for size := occupancy.WarpSize; size <= dim.LargestBlock; size += occupancy.WarpSize {
		c := results.Configuration{Block: dim.Of(size), Tuned: b.Job.First.Tuned}
		if _, requested := b.Launches[c]; requested {
			continue
		}
		l, err := b.Plan.Workload.At(c.Block)
		if err == nil {
			l, err = withClustersOf(b, c, l, b.CodeOf(b.Job.First))
		}
		if err == nil && isCheapToAdd(b, l) {
			b.Suggestable = append(b.Suggestable, c)
			note(l)
		}
	}
}

func (b *Build) noteLengths(l workload.Launch) {
	for i, length := range l.Lengths {
		b.Job.RoomFor[i] = max(b.Job.RoomFor[i], length)
		b.Job.ElementPerBlock[i] = b.Job.ElementPerBlock[i] && length == int64(l.Grid.Count())
	}
}

// isCheapToAdd reports whether a launch can be checked with the first one's code, and with not much more memory.
func isCheapToAdd(b *Build, l workload.Launch) bool {
	const slack = 64 << 20
	bytes := func(l workload.Launch) (total int64) {
		for i, length := range l.Lengths {
			total += length * int64(b.Job.Buffers[i].Type.Bytes())
		}
		return total
	}
	first := b.Launches[b.Job.First]
	return l.Refused == "" && l.Grid.X <= limit.GridX && CodeKey(l) == CodeKey(first) && bytes(l) <= bytes(first)+slack && b.outputLongerThanReference(l) == ""
}
