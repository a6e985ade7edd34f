package bench

import (
	"slices"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// surveyOtherSizes looks at the 1D sizes that were not asked for, without binding them. The driver may suggest one,
// and they show whether a buffer's length follows the grid or only happens to equal it.
func (b *binding) surveyOtherSizes() {
	b.job.SharedBytesByBlock = make([]int, dim.LargestBlock+1)
	b.job.ElementPerBlock = slices.Repeat([]bool{true}, len(b.job.Buffers))
	b.job.RoomFor = make([]int64, len(b.job.Buffers))
	note := func(l workload.Launch) {
		if b.noteLengths(l); l.Block.Rank() == 1 && l.Block.X <= dim.LargestBlock {
			b.job.SharedBytesByBlock[l.Block.X] = l.SharedBytes
		}
	}
	for _, setup := range b.job.Setups {
		note(setup.Launch)
	}
	if b.plan.shaped() || b.plan.axis.OneBlock || b.job.Snapshot != nil {
		return
	}
	for size := occupancy.WarpSize; size <= dim.LargestBlock; size += occupancy.WarpSize {
		c := results.Configuration{Block: dim.Of(size), Tuned: b.job.First.Tuned}
		if _, requested := b.launches[c]; requested {
			continue
		}
		l, err := b.plan.workload.At(c.Block)
		if err == nil {
			l, err = b.completed(c, l, b.codeOf(b.job.First))
		}
		if err == nil && b.costsLittleMore(l) {
			b.suggestable = append(b.suggestable, c)
			note(l)
		}
	}
}

func (b *binding) noteLengths(l workload.Launch) {
	for i, length := range l.Lengths {
		b.job.RoomFor[i] = max(b.job.RoomFor[i], length)
		b.job.ElementPerBlock[i] = b.job.ElementPerBlock[i] && length == int64(l.Grid.Count())
	}
}

// costsLittleMore reports whether a launch can be checked with the first one's code, and with not much more memory.
func (b *binding) costsLittleMore(l workload.Launch) bool {
	const slack = 64 << 20
	bytes := func(l workload.Launch) (total int64) {
		for i, length := range l.Lengths {
			total += length * int64(b.job.Buffers[i].Type.Bytes())
		}
		return total
	}
	first := b.launches[b.job.First]
	return l.Refused == "" && l.Grid.X <= maxGrid && keyOf(l) == keyOf(first) && bytes(l) <= bytes(first)+slack && b.beyondReference(l) == ""
}
