package tuning

import "math"

// Range holds every number that a name or a formula can still be.
type Range struct{ Low, High float64 }

// Anything is the Range of what is not known, or is no number.
var Anything = Range{math.Inf(-1), math.Inf(1)}

// RangeOf is the least that holds these numbers.
func RangeOf(numbers ...float64) Range {
	r := Range{math.Inf(1), math.Inf(-1)}
	for _, n := range numbers {
		if math.IsNaN(n) {
			return Anything
		}
		r = Range{min(r.Low, n), max(r.High, n)}
	}
	return r
}

// Partial is a configuration of which only some values are chosen. The block's sides are block_x, block_y and block_z.
type Partial struct {
	Ranges map[string]Range
	Chosen map[string]string
}
