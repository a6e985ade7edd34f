package helpers

import (
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/element"
)

const (
	// Disturbances is enough that no element of a large output stays still through all of them by chance.
	// They come in mirrored pairs, so that a sum which is clamped at zero moves in one of each.
	Disturbances = 12
	// FullGain turns a movement into a scale. A full disturbance moves an input by up to a third of its size.
	FullGain = 4
	// SizeWordBytes is what an element's scale takes.
	SizeWordBytes = 4
)

// Disturbance copies Before to Got, with each value moved by 2^-shift of a full disturbance. The mirror moves it the other way.
func Disturbance(a Arrays, shift int, stream uint64, mirror bool) Call {
	fractionBits := map[element.Scalar]int{element.F16: 10, element.BF16: 7, element.F32: 23, element.F64: 52}[a.Scalar]
	return Call{"disturb", a.Length, []cuda.Arg{
		a.Got.Arg(), a.Before.Arg(), cuda.Uint64(uint64(a.Length)),
		cuda.Uint32(uint32(a.Scalar)), cuda.Uint32(uint32(a.Scalar.Bytes())), cuda.Uint64(1<<fractionBits - 1), cuda.Uint32(uint32(shift)),
		cuda.Uint64(stream), cuda.Uint32(map[bool]uint32{true: 1}[mirror]),
	}}
}

// Movement raises each scale to the gain times how far Got is from Kept, but not beyond its limit. limits may be 0.
func Movement(a Arrays, gain float64, limits, scales cuda.Address) Call {
	return Call{"note_movement", a.Length, []cuda.Arg{
		a.Got.Arg(), a.Kept.Arg(), cuda.Uint64(uint64(a.Length)),
		cuda.Uint32(uint32(a.Scalar)), cuda.Uint32(uint32(a.Scalar.Bytes())), cuda.Float64(gain), limits.Arg(), scales.Arg(),
	}}
}

// ZeroScales is a ramp that starts at 0 and does not rise.
func ZeroScales(scales cuda.Address, length int64) Call {
	const ramp = 1
	return Call{"fill", length, []cuda.Arg{
		scales.Arg(), cuda.Uint64(uint64(length)), cuda.Uint32(uint32(element.U32)), cuda.Uint32(SizeWordBytes),
		cuda.Uint32(ramp), cuda.Uint64(0), cuda.Float64(0), cuda.Float64(0),
	}}
}

// Queue is for a Call that reports nothing.
func (k *Kernels) Queue(call Call) error { return k.queue(call, 0) }
