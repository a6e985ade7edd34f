// Package seeded gives any element of a random buffer without making the buffer.
// The GPU's fill kernel computes the same values, so the CPU reference needs no copy of the inputs.
package seeded

import "math"

// BufferSeed returns the seed of a run's nth buffer.
func BufferSeed(seed uint64, n int) uint64 { return splitMix64(seed, uint64(n)) }

// Uniform returns element i of a buffer of values between low and high.
// Values sit midway between steps of the range, so a range centred on zero never yields zero.
func Uniform(stream uint64, i int64, low, high float32) float32 {
	unit := (float64(splitMix64(stream, uint64(i))>>41) + 0.5) / (1 << 23)
	return float32(math.FMA(unit, float64(high-low), float64(low)))
}

// splitMix64 is output i of the SplitMix64 generator.
func splitMix64(seed, i uint64) uint64 {
	z := seed + (i+1)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
