package program

import (
	"encoding/binary"

	"github.com/blocksweep/blocksweep/internal/dim"
)

// These mirror cgo/preload/library/shared.h, which describes them.

const mostRows, keptSamples, windowBytes, mostFrames = 1 << 14, 16, 16 << 20, 64

type dim3 [3]uint32

func (d dim3) dim() dim.Dim { return dim.Dim{X: int(d[0]), Y: int(d[1]), Z: int(d[2])} }
func toDim3(d dim.Dim) dim3 { return dim3{uint32(d.X), uint32(d.Y), uint32(d.Z)} }

type sample struct {
	Ordinal uint64
	Grid    dim3
	Shared  uint32
	US      float64
}

type row struct {
	Key, Launches, Replaced    uint64
	WeightedUS, Weight, LateUS float64
	NameAt, NameBytes          uint32
	Grid, Block                dim3
	Samples                    [keptSamples]sample
}

type tableHeader struct{ Rows, LostLaunches, UntimedGraphLaunches uint64 }

const argumentBytes, mostRanges = 4096, 64

type argumentRange struct {
	Word            uint64
	Least, Greatest [argumentBytes]byte
}

type argumentRanges struct {
	Key, Count uint64
	First      [argumentBytes]byte
	Ranges     [mostRanges]argumentRange
}

const pauseAction, replaceAction = 1, 2

type order struct {
	Key, Ordinal            uint64
	Action, ThreadsFixed    uint32
	Grid, NewGrid, NewBlock dim3
	Shared, NewShared, _    uint32
}

type verb uint64

const (
	describe verb = iota + 1
	waitUntilIdle
	readCode
	readArgument
	findVariable
	findAllocation
	readMemory
	launch
)

type request struct {
	Verb                verb
	At, Bytes, WindowAt uint64
}

// foreignMemory is indexed by an answer's kind.
var foreignMemory = [...]string{2: "pinned host memory", "managed memory", "another GPU's memory"}

type answer struct{ Status, At, Bytes, Kind uint64 }

type description struct {
	Key, CodeBytes, StackBytes, HeapBytes uint64
	CodeAddress, LoaderAddress            uint64
	Frames                                [mostFrames]uint64
	UUID                                  [16]byte
	Grid, Block, Cluster                  dim3

	Shared, Cooperative, InGraph, MadeTextures, KnowsParameters uint32
}

func encode[T []order | request](value T) []byte {
	data, _ := binary.Append(nil, binary.NativeEndian, value) // both have a fixed size
	return data
}
