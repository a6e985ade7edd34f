package element

import "math"

// Agree is the rule for rounding: two values may differ by a share of the smaller one, and of a scale, which is the size of a sum's terms.
// compare, in the helper kernels, does the same on the GPU. It is false if either value is NaN or infinite.
func Agree(a, b, tolerance, scale float64) bool {
	return !math.IsInf(a-b, 0) && math.Abs(a-b) <= tolerance*(scale+min(math.Abs(a), math.Abs(b)))
}
