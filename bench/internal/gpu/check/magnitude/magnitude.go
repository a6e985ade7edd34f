// Package magnitude estimates how large an output's values are, which is what their rounding errors are judged against.
package magnitude

import (
	"math"
	"slices"
)

// Histogram counts numbers by their power of two. It leaves out zeros, infinities and NaNs.
type Histogram [2048]int64

// Add counts one number.
func (s *Histogram) Add(v float64) {
	if exponent := math.Float64bits(v) >> 52 & 2047; v != 0 && exponent < 2047 {
		s[exponent]++
	}
}

// Count returns how many numbers were counted.
func (s *Histogram) Count() (total int64) {
	for _, count := range s {
		total += count
	}
	return total
}

// magnitudeOfExponent is that of the middle of a power of two.
func magnitudeOfExponent(exponent float64) float64 { return math.Exp2(exponent - 1023 + 0.5) }

// TypicalNearZero returns the geometric mean size of the values that are spread around zero, as sums of terms of both signs are.
// Each power of two then holds about as many as all below it. Larger values that break this pattern, however many, do not count.
// It returns 0 if the smallest values show no such spread.
func TypicalNearZero(values []float64) float64 {
	const (
		enough = 32   // values, to tell the pattern from chance
		lone   = 1000 // times smaller than the smallest of so many is expected to be
	)
	var sizes Histogram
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
	scale := magnitudeOfExponent(mean)
	if near < max(4, below/50) || magnitudeOfExponent(float64(lowest)) < scale/float64(below*lone) {
		return 0
	}
	return scale
}

// ScaleOfQuantizedSums is for sums of whole multiples of one step, which can cancel exactly. Given two roundings of them,
// it returns the scale at which a hundredth of that step passes, or 0 if the values have no step.
func ScaleOfQuantizedSums(a, b []float64, tolerance float64) float64 {
	const slack, mostSteps = 0.01, 64
	var rounded []float64
	for i := range a {
		if size := min(math.Abs(a[i]), math.Abs(b[i])); a[i] != b[i] && math.Abs(a[i]-b[i]) <= min(tolerance, slack/mostSteps)*size {
			rounded = append(rounded, size)
		}
	}
	slices.Sort(rounded)
	// The smallest value may be a few steps.
	for steps := 1.0; steps <= 4 && rounded != nil; steps++ {
		step := rounded[0] / steps
		end, _ := slices.BinarySearch(rounded, mostSteps*step)
		seen := map[float64]bool{}
		offStep := slices.ContainsFunc(rounded[:end], func(v float64) bool {
			seen[math.Round(v/step)] = true
			return math.Abs(v/step-math.Round(v/step)) > slack
		})
		if !offStep && len(seen) >= 5 {
			return slack * step / tolerance
		}
	}
	return 0
}

// exponentGap is the powers of two, about a factor of a thousand, that part small numbers from those that dwarf them.
const exponentGap = 10

// TypicalOfSmallest returns the geometric mean size of the values, without any that dwarf a hundredth of them or more.
func TypicalOfSmallest(values []float64) float64 {
	var sizes Histogram
	for _, v := range values {
		sizes.Add(v)
	}
	var below, exponents int64
	total, last := sizes.Count(), 0
	for exponent, count := range sizes {
		if count == 0 {
			continue
		}
		if exponent-last > exponentGap && 100*below >= total {
			break
		}
		below, exponents, last = below+count, exponents+count*int64(exponent), exponent
	}
	if below == 0 {
		return 0
	}
	return magnitudeOfExponent(float64(exponents) / float64(below))
}

// CountNegligible counts the numbers that are a thousand times smaller than all the others, and together smaller than limit.
func (s *Histogram) CountNegligible(limit float64) (dwarfed int64) {
	var below int64
	total, last := 0.0, 0
	for exponent, count := range s {
		if count == 0 {
			continue
		}
		if below > 1 && exponent-last > exponentGap && total < limit {
			dwarfed = below
		}
		below, total, last = below+count, total+float64(count)*magnitudeOfExponent(float64(exponent)), exponent
	}
	return dwarfed
}
