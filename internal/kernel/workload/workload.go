// Package workload is what to run, as plain data: buffers, constants, and a Launch for each block size.
// Package spec produces it from YAML. What measures a Workload never asks where it came from.
package workload

import (
	"cmp"

	"github.com/blocksweep/blocksweep/internal/dim"
)

// Workload is a kernel with its problem decided. Only the block size is left open.
type Workload struct {
	Name            string
	SpecYAML        string // text for the record; may be empty
	Source          Source
	Parameters      map[string]float64
	DerivedFormulas []string // a spec's, as NAME=FORMULA
	Seed            uint64   // of the random inputs
	Buffers         []Buffer
	Constants       []Constant
	// UncheckedVariables names the __device__ variables that may differ between sizes.
	UncheckedVariables []string
	// ReferenceLaunch, if not nil, computes the right outputs from the same inputs.
	ReferenceLaunch *Launch
	// Snapshot, if not nil, is the memory that the kernel works on, and there are no Buffers.
	Snapshot *Snapshot
	// StackBytes is each thread's, and HeapBytes is for malloc. Each is 0 where the code is to tell.
	StackBytes, HeapBytes int64
	// IsBuiltinCode means that the code is sound, so a driver that refuses it is itself at fault.
	IsBuiltinCode bool
	// AcceptsThreadCount means that Choices.Threads can size the problem.
	AcceptsThreadCount bool

	// Tuning is nil if no name is tuned.
	Tuning *Tuning

	// LaunchAt works out the launch at one block size, with any tuned names at their values in use.
	LaunchAt func(block dim.Dim) (Launch, error)
	// LaunchInClusters is LaunchAt for code that fixes its cluster: it rounds the grid up to whole clusters. It is nil if no grid may change.
	LaunchInClusters func(block, cluster dim.Dim) (Launch, error)
	// WithThreads returns the same workload at another thread count, with a grid of ceil(threads / block), or says why it cannot.
	WithThreads func(threads int64) (*Workload, error)
	// WithSMs returns the same workload for a GPU with this many SMs. It is nil if they make no difference.
	WithSMs func(sms int) (*Workload, error)
}

// TuningOrEmpty is the Tuning, or an empty one.
func (w *Workload) TuningOrEmpty() *Tuning { return cmp.Or(w.Tuning, &Tuning{}) }
