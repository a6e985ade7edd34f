package stats

import "math"

// Sizes counts numbers by their power of two. It leaves out zeros, infinities and NaNs.
type Sizes [2048]int64

// Add counts one number.
func (s *Sizes) Add(v float64) {
	if exponent := math.Float64bits(v) >> 52 & 2047; v != 0 && exponent < 2047 {
		s[exponent]++
	}
}

// Count returns how many numbers were counted.
func (s *Sizes) Count() (total int64) {
	for _, count := range s {
		total += count
	}
	return total
}

// size is that of the middle of a power of two.
func size(exponent float64) float64 { return math.Exp2(exponent - 1023 + 0.5) }

// ScaleNearZero returns the geometric mean size of the values that are spread around zero, as sums of terms of both signs are.
// Each power of two then holds about as many as all below it. Larger values that break this pattern, however many, do not count.
// It returns 0 if the smallest values show no such spread.
func ScaleNearZero(values []float64) float64 {
	const (
		enough = 32   // values, to tell the pattern from chance
		lone   = 1000 // times smaller than the smallest of so many is expected to be
	)
	var sizes Sizes
	for _, v := range values {
		sizes.Add(v)
	}
	var below, exponents int64
	lowest := 0
	for exponent, count := range sizes[:len(sizes)-1] {
		if count > enough*(below+1) || below >= enough && 4*(count+sizes[exponent+1]) < below {
			break
		}
		if below == 0 {
			lowest = exponent
		}
		below, exponents = below+count, exponents+count*int64(exponent)
	}
	if below < enough {
		return 0
	}
	mean := float64(exponents) / float64(below)
	var near int64 // below a quarter of the mean size, as about a tenth should be
	for _, count := range sizes[:max(0, int(mean)-1)] {
		near += count
	}
	scale := size(mean)
	if near < max(4, below/50) || size(float64(lowest)) < scale/float64(below*lone) {
		return 0
	}
	return scale
}

// Dwarfed counts the numbers that are a thousand times smaller than all the others, and together smaller than limit.
func (s *Sizes) Dwarfed(limit float64) (dwarfed int64) {
	const gap = 10 // powers of two
	var below int64
	total, last := 0.0, 0
	for exponent, count := range s {
		if count == 0 {
			continue
		}
		if below > 1 && exponent-last > gap && total < limit {
			dwarfed = below
		}
		below, total, last = below+count, total+float64(count)*size(float64(exponent)), exponent
	}
	return dwarfed
}
