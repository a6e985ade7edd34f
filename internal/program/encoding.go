package program

import (
	"encoding/binary"

	"github.com/blocksweep/blocksweep/internal/dim"
)

// This file converts to and from the structs that the preloaded library shares, which its shared.h describes.

func (d dim3) dim() dim.Dim { return dim.Dim{X: int(d.X), Y: int(d.Y), Z: int(d.Z)} }
func toDim3(d dim.Dim) dim3 { return dim3{uint32(d.X), uint32(d.Y), uint32(d.Z)} }

// byOption is nil if none is given.
func (j *jitOptions) byOption() map[uint32]uint32 {
	if j.Given == 0 {
		return nil
	}
	options := map[uint32]uint32{}
	for option, value := range j.Values {
		if j.Given>>option&1 != 0 {
			options[uint32(option)] = value
		}
	}
	return options
}

func encode[T runPlan | request | arguments | trialLaunch | []launchOrder | []rankedRow | []ExpectedReadBack | []Copy](value T) []byte {
	data, _ := binary.Append(nil, binary.NativeEndian, value) // all have a fixed size
	return data
}
