package explain

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/results"
)

func rowNamed(x Explanation, label string) Row {
	return x.Rows[slices.IndexFunc(x.Rows, func(r Row) bool { return r.Point.Label() == label })]
}

func TestANarrowShapeIsMemoryAccess(t *testing.T) {
	run := recording(t, "stencil")
	x := Run(run)
	assert.Equal(t, []Cause{MemoryAccess, Dispatch}, []Cause{rowNamed(x, "8x32").MainCause, rowNamed(x, "8x8").MainCause})
	assert.Regexp(t, `with the same threads and occupancy, 8x32 takes 1\d% longer than .*Make the block wider`, prose(x))

	// With no other shape of the base's size there is no evidence.
	base := run.Padded[0].BlockDim()
	run.Points = slices.DeleteFunc(run.Points, func(p results.Point) bool { return p.Block == base.Count() && p.BlockDim() != base })
	for _, row := range Run(run).Rows {
		assert.Zero(t, row.LossPct[MemoryAccess])
	}
}

func TestThreadsBeyondTheEdgesAreNoWork(t *testing.T) {
	run := recording(t, "stencil")
	before := rowNamed(Run(run), "512x1")
	before.Point.GridShape.X++
	before.Point.Grid = int64(before.Point.GridShape.Count())
	assert.InEpsilon(t, *before.PredictedUS, *rowNamed(Run(run), "512x1").PredictedUS, 0.005)
}

func TestAGridOfTheSpecsOwnHasCausesOfItsOwn(t *testing.T) {
	assert.Equal(t, PerThreadWork, rowAt(Run(recording(t, "softmax-short-rows")), 1024).MainCause)
	assert.Regexp(t, `\(occupancy\).*the grid gives an SM only 8 blocks, so at block 32 it has 256 of 2048 threads`, prose(Run(recording(t, "total"))))

	run := recording(t, "softmax")
	assert.Equal(t, L2Cache, rowAt(Run(run), 64).MainCause)
	run.Device.L2Bytes *= 4
	assert.Equal(t, Unexplained, rowAt(Run(run), 64).MainCause, "the data would fit")

	for _, row := range Run(recording(t, "saxpy-32-sizes")).Rows {
		assert.Zero(t, row.LossPct[PerThreadWork]+row.LossPct[L2Cache])
	}
}

func TestCodeForEachSizeIsOfferedAsAReason(t *testing.T) {
	run := recording(t, "stencil")
	assert.NotContains(t, prose(Run(run)), "its own code")
	run.Kernel.CodePerSize = true
	assert.Regexp(t, `\(unexplained\).*its own code`, prose(Run(run)))
}

func TestUnevenWarpsAreSaidToBe(t *testing.T) {
	const uneven = "warps run for very different times"
	x := Run(recording(t, "uneven-warps"))
	assert.Contains(t, prose(x), uneven)
	assert.Equal(t, Drain, rowAt(x, 1024).MainCause)
	assert.NotContains(t, prose(Run(recording(t, "integrate-300000"))), uneven, "they only take turns at the scheduler")
}
