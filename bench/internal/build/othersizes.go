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
	b.Job.SharedBytesByBlockSize = make([]int, dim.MaxBlockThreads+1)
	b.Job.ElementPerBlock = slices.Repeat([]bool{true}, len(b.Job.Buffers))
	b.Job.MinCapacities = make([]int64, len(b.Job.Buffers))
	note := func(l workload.Launch) {
		if b.noteBufferLengths(l); l.Block.Rank() == 1 && l.Block.X <= dim.MaxBlockThreads {
			b.Job.SharedBytesByBlockSize[l.Block.X] = l.SharedBytes
		}
	}
	for _, setup := range b.Job.Setups {
		note(setup.Launch)
	}
	if b.Plan.MultiDimBlocks || b.Plan.Axis.OneBlockSize || b.Job.NoSuggestedBlock {
		return
	}
	for size := occupancy.WarpSize; size <= dim.MaxBlockThreads; size += occupancy.WarpSize {
		c := results.Configuration{Block: dim.Of(size), Tuned: b.Job.FirstConfig.Tuned}
		if _, requested := b.Launches[c]; requested {
			continue
		}
		l, err := b.Plan.Workload.LaunchAt(c.Block)
		if err == nil {
			l, err = withAttributesAndClusterGrid(b, c, l, b.CodeOf(b.Job.FirstConfig))
		}
		if err == nil && isCheapToAdd(b, l) {
			b.SuggestableSizes = append(b.SuggestableSizes, c)
			note(l)
		}
	}
}

func (b *Build) noteBufferLengths(l workload.Launch) {
	for i, length := range l.BufferLengths {
		b.Job.MinCapacities[i] = max(b.Job.MinCapacities[i], length)
		b.Job.ElementPerBlock[i] = b.Job.ElementPerBlock[i] && length == int64(l.Grid.Count())
	}
}

// isCheapToAdd reports whether a launch can be checked with the first one's code, and with not much more memory.
func isCheapToAdd(b *Build, l workload.Launch) bool {
	const slack = 64 << 20
	bytes := func(l workload.Launch) (total int64) {
		for i, length := range l.BufferLengths {
			total += length * int64(b.Job.Buffers[i].Type.Bytes())
		}
		return total
	}
	first := b.Launches[b.Job.FirstConfig]
	return l.RefusedReason == "" && l.Grid.X <= limit.GridX && CodeKey(l) == CodeKey(first) && bytes(l) <= bytes(first)+slack && b.outputLongerThanReference(l) == ""
}
