package gpu

import (
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// Job is what a Session needs to start: a workload, worked out and compiled for every block size that may be launched.
type Job struct {
	Device   string // an index or a UUID
	Cache    results.Cache
	NoGuards bool
	// UnitScale judges errors against 1, as a CPU reference does, and not against each element's own scale.
	UnitScale bool

	Name      string
	Buffers   []workload.Buffer // those whose Restore is Always are restored before each sample
	Constants []workload.Constant
	Codes     []Code
	Setups    map[dim.Dim]Setup // by block
	First     dim.Dim           // the block whose code Facts describes, and whose arguments the Makers get
	Reference *Setup
	Makers    map[string]int // from a Fill's Entry to an index into Codes
}

// Code is a kernel in a form that the driver loads.
type Code struct {
	Image    []byte // nil if the driver is to compile the PTX
	PTX      string
	Entry    string
	Barriers int
	Symbols  []string // for each of Job.Constants; empty for one that this code lacks
	// Variables are the symbols of the __device__ variables, which a launch may change.
	Variables []string
}

// Setup is a launch, with its code.
type Setup struct {
	workload.Launch
	Code int // an index into Job.Codes
}

// ElementPerBlock reports whether a buffer's length is the grid's at every size.
func (j Job) ElementPerBlock(buffer int) bool {
	for _, setup := range j.Setups {
		if setup.Lengths[buffer] != int64(setup.Grid.Count()) {
			return false
		}
	}
	return true
}

// Fixed reports whether a buffer's right content is known before any size has run.
func (j Job) Fixed(buffer int) bool {
	b := j.Buffers[buffer]
	return b.Check != workload.Nothing && (b.Expected != nil || j.Reference != nil)
}

// longest returns the most elements that any launch gives a buffer.
func (j Job) longest(buffer int) (length int64) {
	for _, setup := range j.Setups {
		length = max(length, setup.Lengths[buffer])
	}
	if j.Reference != nil {
		length = max(length, j.Reference.Lengths[buffer])
	}
	if expected := j.Buffers[buffer].Expected; expected != nil {
		length = max(length, expected.Length)
	}
	return length
}
