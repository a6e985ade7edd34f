package capture

import (
	"math/bits"
	"slices"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// longKernelUS is where fewer sizes are tried, since each takes about ten launches.
const longKernelUS = 2000

// sizesToTry keeps each side that the code never reads, whose threads all do the same work.
func (c *Capture) sizesToTry() []dim.Dim {
	own := c.Launch.Block
	var free []int
	keptThreads := 1
	for side, threads := range own.Sides() {
		if side < own.Rank() && !c.IgnoresThreadIdx[side] {
			free = append(free, side)
		} else {
			keptThreads *= threads
		}
	}
	list := []string{"1", "32..1024:32", "8..1024x1..128", "8..128x1..32x1..8"}[len(free)]
	if len(free) == 1 && keptThreads > 1 {
		list = "1..1024"
	} else if len(free) == 1 && c.LaunchInProgramUS > longKernelUS {
		list = "32..1024,96..768"
	}
	shapes, _ := dim.ParseList(list) // the lists are well formed
	blocks := []dim.Dim{own}
	for _, shape := range shapes {
		sides := own.Sides()
		for i, side := range free {
			sides[side] = shape.Sides()[i]
		}
		if block := dim.Of(sides[:]...); block.Count() >= 32 && block.Count() <= dim.MaxBlockThreads {
			blocks = append(blocks, block)
		}
	}
	if sides := own.Sides(); own.Count() <= 32 && len(free) > 0 && sides[free[0]]%2 == 0 { // a smaller block is the safest way to find the rule
		sides[free[0]] /= 2
		blocks = append(blocks, dim.Of(sides[:]...))
	}
	slices.SortFunc(blocks, dim.Compare)
	return slices.Compact(blocks)
}

// likeliestSizes keeps as many as the effort affords: powers of two first, and of those the nearest to the program's own.
// The nearest shapes are all much alike, so half of the places go to a usual shape for each count of threads.
func likeliestSizes(blocks []dim.Dim, own dim.Dim, effort workload.Effort) []dim.Dim {
	const launchesPerSize, fewestSizes = 12, 4
	if effort.Affords(launchesPerSize * len(blocks)) {
		return blocks
	}
	remoteness := func(block dim.Dim) float64 {
		const notPowerOfTwo, underAWarpWide = 100, 1
		distance := dim.LogDistance(block, own)
		if threads := block.Count(); threads&(threads-1) != 0 && block != own {
			distance += notPowerOfTwo * float64(bits.OnesCount(uint(threads)))
		}
		if block.X < min(own.X, 32) {
			distance += underAWarpWide
		}
		return distance
	}
	slices.SortStableFunc(blocks, lists.By(remoteness))
	places := max(fewestSizes, effort.Launches()/launchesPerSize)
	var usual []dim.Dim
	if own.Rank() > 1 {
		usual = lists.First(usualShapes(blocks), places/2)
	}
	nearest := lists.Filter(blocks, func(block dim.Dim) bool { return !slices.Contains(usual, block) })
	return slices.SortedFunc(slices.Values(slices.Concat(lists.First(nearest, places-len(usual)), usual)), dim.Compare)
}

// usualShapes returns the first that is a warp wide for each count of threads, from the fewest.
func usualShapes(blocks []dim.Dim) (usual []dim.Dim) {
	for threads := 32; threads <= dim.MaxBlockThreads; threads *= 2 {
		if i := slices.IndexFunc(blocks, func(block dim.Dim) bool { return block.X == 32 && block.Count() == threads }); i >= 0 {
			usual = append(usual, blocks[i])
		}
	}
	return usual
}
