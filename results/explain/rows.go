package explain

import (
	"cmp"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/results"
)

// negligiblePct is a loss too small for a paragraph of its own: about what two cards of one model differ by.
const negligiblePct = 3

func matters(r *Row) bool { return !r.Tied && r.Measured.VersusBestPct > negligiblePct }

func byLoss(a, b *Row) int { return cmp.Compare(a.Measured.VersusBestPct, b.Measured.VersusBestPct) }

func filter(rows []*Row, keep func(*Row) bool) []*Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r *Row) bool { return !keep(r) })
}

func nearestLevel(levels []*results.Point, occupancyPct float64) *results.Point {
	distance := func(p *results.Point) float64 { return math.Abs(p.Occupancy.Percent - occupancyPct) }
	return slices.MinFunc(levels, func(a, b *results.Point) int {
		return cmp.Or(cmp.Compare(distance(a), distance(b)), cmp.Compare(a.Occupancy.Percent, b.Occupancy.Percent))
	})
}
