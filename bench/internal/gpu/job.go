package gpu

import (
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/ptx"
	"github.com/blocksweep/blocksweep/results"
)

// Job is what a Session needs: a workload, worked out and compiled for the configurations that have been proposed so far.
type Job struct {
	check.Rules // the buffers whose Restore is Always are restored before each sample
	Cache       results.Cache
	NoGuards    bool
	// StackBytes and HeapBytes are 0 where the code is to tell.
	StackBytes, HeapBytes int64
	// ExactStackAndHeap means that those two hold whatever the code seems to need.
	ExactStackAndHeap bool
	JITOptions        map[uint32]uint32 // by their CUjit_option
	// AddressesToReserve need a worker that has reserved just these, which it can only do before it has a context.
	AddressesToReserve []replay.Span
	// OnlyFindsCandidates means that a program will prove what the job finds. So a worker that has run unknown code may serve the next such job.
	OnlyFindsCandidates bool
	Caches              workload.CachePolicy
	// NoSuggestedBlock leaves the driver unasked for a block size.
	NoSuggestedBlock bool

	Name                string
	Constants           []workload.Constant
	Snapshot            *workload.Snapshot // nil unless the workload has one
	Codes               []Code
	Setups              map[results.Configuration]Setup // by Point.BlockAndTunedOnly
	FirstConfig         results.Configuration           // whose code Facts describes, and whose arguments the kernels that make inputs get
	Reference           *Setup
	InputMakerCodeIndex map[string]int // from a Fill's Entry to an index into Codes

	// CopiedForBatch is set once batches are wanted.
	CopiedForBatch []CopiedBuffer

	// SharedBytesByBlockSize is the dynamic shared memory at each 1D size, for the driver's suggestion.
	SharedBytesByBlockSize []int
	// MinCapacities is the least capacity of each buffer, so that the size that the driver suggests fits. It may be nil.
	MinCapacities []int64
	// ElementPerBlock says of each buffer whether its length is the grid's at every size.
	ElementPerBlock []bool
}

// Code is a kernel in a form that the driver loads.
type Code struct {
	Image           []byte // nil if the driver is to compile the PTX
	PTX             string
	Entry           string
	Barriers        int
	Needs           ptx.Needs
	ConstantSymbols []string // for each of Job.Constants; empty for one that this code lacks
	// RegionSymbols has a symbol for each of the Snapshot's; empty for an allocation, or a variable that this code lacks.
	RegionSymbols []string
	// Variables are the symbols of the __device__ variables, which a launch may change.
	Variables []string
	// UncheckedVariables are those of them that the spec lets differ between sizes.
	UncheckedVariables []string
}

// Setup is a launch, with its code.
type Setup struct {
	workload.Launch
	CodeIndex int // an index into Job.Codes
}

// Capacities returns the most elements that any launch gives each buffer.
func (j *Job) Capacities() []int64 {
	capacities := make([]int64, len(j.Buffers))
	copy(capacities, j.MinCapacities)
	for i, b := range j.Buffers {
		for _, setup := range j.Setups {
			capacities[i] = max(capacities[i], setup.BufferLengths[i])
		}
		if j.Reference != nil {
			capacities[i] = max(capacities[i], j.Reference.BufferLengths[i])
		}
		if b.ExpectedFile != nil {
			capacities[i] = max(capacities[i], b.ExpectedFile.Length)
		}
	}
	return capacities
}
