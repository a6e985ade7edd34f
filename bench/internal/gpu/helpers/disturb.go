package helpers

import (
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/seeded"
)

const (
	// DisturbRounds is enough that no element of a large output stays still through all of them by chance.
	// They come in mirrored pairs, so that a sum which is clamped at zero moves in one of each.
	DisturbRounds = 12
	// FullDisturbanceGain turns a movement into a scale. A full disturbance moves an input by up to a third of its size.
	FullDisturbanceGain = 4
	// ScaleBytes is what an element's scale takes.
	ScaleBytes = 4
)

// DisturbInputCall copies Before to Got, with each value moved by 2^-shift of a full disturbance. An odd round mirrors the one before it.
func DisturbInputCall(a Arrays, shift, round, buffer int) Call {
	fractionBits := map[element.Scalar]int{element.F16: 10, element.BF16: 7, element.F32: 23, element.F64: 52}[a.Scalar]
	return a.call("disturb", []cuda.Address{a.Got, a.Before}, cuda.Uint64(1<<fractionBits-1), cuda.Uint32(uint32(shift)),
		cuda.Uint64(seeded.BufferSeed(uint64(round/2), buffer)), cuda.Uint32(uint32(round%2)))
}

// RaiseScalesCall raises each scale to the gain times how far Got is from Want, but not beyond its limit. limits may be 0.
func RaiseScalesCall(a Arrays, gain float64, limits, scales cuda.Address) Call {
	return a.call("note_movement", []cuda.Address{a.Got, a.Want}, cuda.Float64(gain), limits.Arg(), scales.Arg())
}
