package tuning

import "math"

// Range holds every number that a name or a formula can still be.
type Range struct {
	Low, High    float64
	CommonFactor float64 // a whole number that divides them all; 0 if none is known
}

// UnboundedRange is the Range of what is not known, or is no number.
var UnboundedRange = Range{Low: math.Inf(-1), High: math.Inf(1)}

// RangeOf is the least that holds these numbers.
func RangeOf(numbers ...float64) Range {
	r := Range{Low: math.Inf(1), High: math.Inf(-1)}
	for _, n := range numbers {
		if math.IsNaN(n) {
			return UnboundedRange
		}
		r = Range{Low: min(r.Low, n), High: max(r.High, n)}
	}
	return r
}

// IsWhole is false beyond the numbers that are exact.
func IsWhole(n float64) bool { return n == math.Trunc(n) && math.Abs(n) < 1<<53 }

// PartialConfiguration is a configuration of which only some values are chosen. The block's sides are block_x, block_y and block_z.
type PartialConfiguration struct {
	Ranges map[string]Range
	Chosen map[string]string
}
