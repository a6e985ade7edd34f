package counting

import (
	"math/big"
	"slices"
)

const (
	// About this many blocks count at first, or more if they have too few warps.
	minCountedBlocks, minCountedWarps = 200, 2048
	// targetRelativeError is the standard error of the counts, as a share of them. maxCountedWarps keeps the tallies to 10 MB.
	targetRelativeError, maxCountedWarps = 0.01, 1 << 17
)

// strideFor spreads about this many blocks over the grid.
func strideFor(grid, blocks int64) int64 {
	stride := max(1, grid/blocks)
	// A prime stride that does not divide the grid meets every column, and falls in step with no power of two.
	for stride > 1 && (grid%stride == 0 || !big.NewInt(stride).ProbablyPrime(0)) {
		stride++
	}
	return stride
}

func (p Plan) firstCountedBlock() int64 { return p.countedBlockStride / 2 }

func (p Plan) countedBlocks() int64 {
	return (p.gridBlocks - p.firstCountedBlock() + p.countedBlockStride - 1) / p.countedBlockStride
}

// WithMoreBlocksIfNeeded returns a plan in which more blocks count, and true, if those that gave these tallies differ too much to stand for the grid.
func (p Plan) WithMoreBlocksIfNeeded(data []byte) (Plan, bool) {
	blocks := max(p.blocksNeeded(data, instructions), p.blocksNeeded(data, sectors))
	if blocks <= p.countedBlocks() {
		return p, false
	}
	denser := p
	denser.countedBlockStride = strideFor(p.gridBlocks, min(blocks, int64(maxCountedWarps/p.warpsPerBlock)))
	return denser, denser.countedBlockStride < p.countedBlockStride
}

// blocksNeeded is how many must count to know one tally within targetRelativeError.
// It judges by the steps between neighbours, since evenly spread blocks already follow a trend along the grid.
func (p Plan) blocksNeeded(data []byte, tally int) int64 {
	var n, sum, squaredSteps, previous float64
	for block := range slices.Chunk(data[:p.atomicsOffset()], 4*talliesPerWarp*p.warpsPerBlock) {
		var own float64
		for warp := range p.warpsPerBlock {
			own += float64(word(block, warp*talliesPerWarp+tally))
		}
		if n > 0 {
			squaredSteps += (own - previous) * (own - previous)
		}
		n, sum, previous = n+1, sum+own, own
	}
	if squaredSteps == 0 {
		return 0
	}
	variance, allowed := squaredSteps/(2*(n-1)), targetRelativeError*sum/n
	return int64(variance / (allowed*allowed + variance/float64(p.gridBlocks)))
}
