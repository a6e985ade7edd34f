package capture

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
)

// FloatTypeIn returns the type of the floats that a launch has in some memory, or zero. sample is a part of what it holds.
func FloatTypeIn(span Span, symbol string, arguments [][]byte, sample []byte) element.Scalar {
	return declaredFloatType(parametersPointingInto(span, symbol, arguments), GuessFloatType(sample))
}

// GuessFloatType returns the type of float that data seems to hold, or zero.
func GuessFloatType(data []byte) element.Scalar {
	var votes floatVotes
	for chunk := range slices.Chunk(data, chunkBytes) {
		votes.add(chunk)
	}
	return votes.likelyType()
}

// parametersPointingInto returns the parameters whose arguments point into a span.
func parametersPointingInto(span Span, symbol string, arguments [][]byte) (declared []signature.Parameter) {
	parameters, _ := signature.ParameterTypes(symbol)
	for i, argument := range arguments {
		if len(parameters) == len(arguments) && parameters[i].IsPointer && len(argument) == 8 && (spans{span}).contains(binary.LittleEndian.Uint64(argument)) {
			declared = append(declared, parameters[i])
		}
	}
	return declared
}

// declaredFloatType keeps the guess for bytes and void, which stand for anything, and for a pool that holds arrays of several types.
func declaredFloatType(declared []signature.Parameter, guess element.Scalar) element.Scalar {
	if len(declared) == 0 {
		return guess
	}
	switch scalar := declared[0].Type.Scalar; {
	case scalar.Bytes() <= 1, slices.ContainsFunc(declared, func(p signature.Parameter) bool { return p.Type.Scalar != scalar }):
		return guess
	case scalar.IsFloat():
		return scalar
	}
	return 0
}

// floatVotes guesses from samples whether memory holds floats. Integers and pointers, read as floats, are tiny or wild.
type floatVotes struct{ nonzeroWords, likeFloat, likeDouble, likeRoundDouble int }

func (v *floatVotes) add(data []byte) {
	const samples = 64
	ordinary := func(x float64) bool { return x == 0 || math.Abs(x) > 1e-18 && math.Abs(x) < 1e12 }
	// An odd stride meets every field of an array of structs.
	for at, stride := 0, 8*(len(data)/8/samples|1); at+4 <= len(data); at += stride {
		var padded [8]byte
		copy(padded[:], data[at:])
		word := binary.LittleEndian.Uint64(padded[:])
		if word == 0 {
			continue
		}
		v.nonzeroWords++
		low, high := math.Float32frombits(uint32(word)), math.Float32frombits(uint32(word>>32))
		if ordinary(float64(low)) && ordinary(float64(high)) {
			v.likeFloat++
		}
		if size := math.Abs(math.Float64frombits(word)); size > 1e-60 && size < 1e60 {
			v.likeDouble++
			if uint32(word)<<3 == 0 { // a whole number, or a float that was widened
				v.likeRoundDouble++
			}
		}
	}
}

// likelyType is zero for integers, and for memory that is all zeros.
func (v *floatVotes) likelyType() element.Scalar {
	most := func(votes int) bool { return v.nonzeroWords > 0 && 10*votes >= 9*v.nonzeroWords }
	switch {
	case most(v.likeFloat) && !most(v.likeRoundDouble):
		return element.F32
	case most(v.likeDouble):
		return element.F64
	}
	return 0
}
