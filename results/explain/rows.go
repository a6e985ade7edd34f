package explain

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/results"
)

const negligiblePct = model.NegligiblePct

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

func withoutEmpty(texts []string) []string {
	return slices.DeleteFunc(texts, func(s string) bool { return s == "" })
}

func sentences(texts ...string) string { return strings.Join(withoutEmpty(texts), " ") }
