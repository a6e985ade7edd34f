package explain

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/results"
)

func TestANarrowShapeIsMemoryAccess(t *testing.T) {
	run := withoutCounts(recording(t, "stencil"))
	x := Run(run)
	assert.Equal(t, []Cause{model.MemoryAccess, model.Dispatch}, []Cause{rowNamed(x, "8x32").MainCause, rowNamed(x, "8x8").MainCause})
	assert.Regexp(t, `with as many threads, 8x64 takes 1\d% longer than 64x8.*Make the block wider`, prose(x))

	// With no other shape of the base's size there is no evidence.
	base := run.PaddedPoints[0].BlockDim()
	run.Points = slices.DeleteFunc(run.Points, func(p results.Point) bool { return p.Block == base.Count() && p.BlockDim() != base })
	for _, row := range Run(run).Rows {
		assert.Zero(t, row.LossPct[model.MemoryAccess])
	}
}

func TestThreadsBeyondTheEdgesAreNoWork(t *testing.T) {
	run := withoutCounts(recording(t, "stencil"))
	before := rowNamed(Run(run), "512x1")
	before.Point.GridShape.X++
	before.Point.Grid = int64(before.Point.GridShape.Count())
	assert.InEpsilon(t, *before.PredictedUS, *rowNamed(Run(run), "512x1").PredictedUS, 0.005)
}

func TestAGridOfTheSpecsOwnCanBeTooSmall(t *testing.T) {
	assert.Regexp(t, `\(occupancy\).*at block 32 the grid gives an SM only 8 blocks, which is 256 of its 2048 threads.*A larger grid`, prose(Run(recording(t, "total"))))
}

func TestWorkThatWasNotCountedIsNotBlamed(t *testing.T) {
	x := Run(withoutCounts(recording(t, "softmax-short-rows")))
	assert.Equal(t, model.Unexplained, rowAt(x, 1024).MainCause)
	assert.Contains(t, prose(x), "It takes every size to do the same work")
	for _, row := range slices.Concat(x.Rows, Run(withoutCounts(recording(t, "saxpy-32-sizes"))).Rows) {
		assert.Zero(t, row.LossPct[model.ExtraWork]+row.LossPct[model.PerThreadWork]+row.LossPct[model.L2Cache])
	}
}

func TestCodeForEachSizeIsOfferedAsAReason(t *testing.T) {
	run := withoutCounts(recording(t, "stencil"))
	assert.NotContains(t, prose(Run(run)), "its own code")
	run.Kernel.CompiledPerBlockSize = true
	assert.Regexp(t, `\(unexplained\).*its own code`, prose(Run(run)))
}

func TestUnevenWarpsAreSaidToBe(t *testing.T) {
	const uneven = "warps run for very different times"
	x := Run(recording(t, "uneven-warps"))
	assert.Contains(t, prose(x), uneven)
	assert.Equal(t, model.Drain, rowAt(x, 1024).MainCause)
	assert.NotContains(t, prose(Run(recording(t, "integrate-300000"))), uneven, "they only take turns at the scheduler")

	run := recording(t, "uneven-warps")
	for _, p := range allPoints(run) {
		p.Activity.WarpTimeSpreadPct = 70
	}
	assert.NotContains(t, prose(Run(run)), uneven)
}
