package workload

import "github.com/blocksweep/blocksweep/internal/dim"

// Geometry is what stands between <<< and >>>.
type Geometry struct {
	Grid        dim.Dim `json:"grid"`
	Block       dim.Dim `json:"block"`
	SharedBytes int     `json:"dynamic_shared_bytes"`
}

// GridRule says how the grid follows the block.
type GridRule string

// The ways.
const (
	ThreadsPerSideFixed GridRule = "threads" // along each side
	// TotalThreadsFixed is for a row of blocks that have several rows themselves, such as one for each warp.
	TotalThreadsFixed GridRule = "total-threads"
	GridFixed         GridRule = "grid"
)

// GeometryRule gives a known launch another block. The zero value is for one that is not known.
type GeometryRule struct {
	Grid                 GridRule `json:"grid"`
	SharedGrowsWithBlock bool     `json:"shared_grows"`
}

// MinShrunkSharedBytes is the least shared memory that a rule shrinks to. A GPU hands it out in units, so no trial shows that a few bytes are too few.
const MinShrunkSharedBytes = 1024

// Apply returns the launch at another block.
func (r GeometryRule) Apply(from Geometry, block dim.Dim) Geometry {
	to, threads := Geometry{Grid: from.Grid, Block: block, SharedBytes: from.SharedBytes}, from.Block.Count()
	switch r.Grid {
	case TotalThreadsFixed:
		to.Grid.X = ceilDiv(from.Grid.X*threads, block.Count())
	case GridFixed:
	default:
		to.Grid = dim.Of(ceilDiv(from.Grid.X*from.Block.X, block.X), ceilDiv(from.Grid.Y*from.Block.Y, block.Y), ceilDiv(from.Grid.Z*from.Block.Z, block.Z))
	}
	if !r.SharedGrowsWithBlock {
		return to
	}
	if each := from.SharedBytes / threads; each > 0 { // the rest is a halo or a header
		to.SharedBytes = each*block.Count() + from.SharedBytes%threads
	} else { // a word for each warp, say
		to.SharedBytes = 4 * ceilDiv(from.SharedBytes*block.Count(), 4*threads)
	}
	to.SharedBytes = max(to.SharedBytes, min(from.SharedBytes, MinShrunkSharedBytes))
	return to
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// ApplyToLaunch returns a launch with its block's geometry under the rule.
func (r GeometryRule) ApplyToLaunch(from Geometry, l Launch) Launch {
	g := r.Apply(from, l.Block)
	l.Grid, l.SharedBytes = g.Grid, g.SharedBytes
	l.ThreadsWithWork, l.MinThreadsForGrid = int64(from.Grid.Count())*int64(from.Block.Count()), 1
	if r.Grid == GridFixed {
		l.ThreadsWithWork = int64(g.Grid.Count()) * int64(g.Block.Count())
		l.MinThreadsForGrid = l.ThreadsWithWork
	}
	return l
}
