package program

import (
	"encoding/binary"

	"github.com/blocksweep/blocksweep/internal/dim"
)

// These mirror cgo/preload/library/shared.h, which describes them.

const mostRows, mostStacks, keptSamples, windowBytes, mostFrames = 1 << 14, 1 << 13, 16, 16 << 20, 32

type dim3 [3]uint32

func (d dim3) dim() dim.Dim { return dim.Dim{X: int(d[0]), Y: int(d[1]), Z: int(d[2])} }
func toDim3(d dim.Dim) dim3 { return dim3{uint32(d.X), uint32(d.Y), uint32(d.Z)} }

type sample struct {
	Ordinal uint64
	Grid    dim3
	Shared  uint32
	US      float64
}

type stack struct {
	Key    uint64
	Frames [mostFrames]struct{ ModuleAt, Address uint32 }
}

type row struct {
	Key, Kernel, Launches, Replaced, UncheckedKinds uint64

	WeightedUS, Weight, LateUS float64
	NameAt, Stack              uint32
	Grid, Block, LongestGrid   dim3
	InGraph                    uint32
	Samples                    [keptSamples]sample
}

type tableHeader struct {
	Rows, Stacks, NameBytes, LostLaunches, UntimedGraphLaunches uint64
	Failures, FirstFailure, UnseenCopies                        uint64
	HasUnhookedPlugin, ProgramAt                                uint64
}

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

type readBackHead struct{ Key, Hash, Bytes, SampleBytes uint64 }

type purpose uint64

const (
	ranking purpose = iota
	saving
	checking
	timing
)

type plan struct {
	Purpose       purpose
	UsualFailures uint64
	LackedRoom    uint64
}

type knownRow struct {
	Key, Launches uint64
	MeanUS        float64
}

type change struct {
	Block                              dim3
	GridRule, SharedGrows, LeastShared uint32
}

type order struct {
	Key, Stack, Ordinal uint64
	BudgetUS            float64
	Launches            uint64
	Grid, Block         dim3
	Shared, _           uint32
	Change              change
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
	writeMemory
	copyMemory
	allocate
	free
	loadModule
	findFunction
	tryLaunch
	launchHelper
	runGraph
)

type request struct {
	Verb                verb
	At, Bytes, WindowAt uint64
}

// foreignMemory is indexed by an answer's kind.
var foreignMemory = [...]string{2: "pinned host memory", "managed memory", "another GPU's memory", "memory that another process can open"}

type answer struct{ Status, At, Bytes, Kind uint64 }

type jitOptions struct {
	Given  uint64
	Values [64]uint32
}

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

type description struct {
	Key, CodeBytes, StackBytes, HeapBytes uint64
	CodeAddress, LoaderAddress, Context   uint64
	JIT                                   jitOptions
	UUID                                  [16]byte
	Grid, Block, Cluster                  dim3

	Shared, Cooperative, InGraph, MadeTextures, KnowsParameters uint32
}

func encode[T plan | request | change | []order | []knownRow | []Expected | []Copy](value T) []byte {
	data, _ := binary.Append(nil, binary.NativeEndian, value) // all have a fixed size
	return data
}
