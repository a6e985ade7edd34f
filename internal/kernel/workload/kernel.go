package workload

import (
	"slices"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/tuning"
)

// Kernel produces a Workload for any Choices.
type Kernel struct {
	// Source may be changed before a sweep. In its defines and template arguments, the spec's names stand for their values.
	Source Source

	description Description
	newWorkload Producer
}

// Producer works out all that does not depend on the block size.
type Producer func(Source, ProblemOptions) (*Workload, error)

// Description is what is known of a Kernel before anything is chosen.
type Description struct {
	Name, About     string
	SpecYAML        string // the user's text; may be empty
	BuiltinYAML     string // a built-in's, which records leave out
	Parameters      []Parameter
	Blocks          []dim.Dim // to sweep unless the user chooses
	DefaultBlock    dim.Dim   // for when one size is needed and none is chosen
	CurrentBlock    dim.Dim   // the size in use; zero if none is known
	DataFingerprint string    // changes with any data that is neither in the code nor in the spec
	WarmCache       bool      // unless the user chooses
	BatchedTiming   bool      // likewise
	Tune            []tuning.Axis
	Budget          tuning.Budget
}

// Parameter is a number that users may set.
type Parameter struct {
	Name, About string
	Default     string // as the spec spells it, such as 2^26
}

// ProblemOptions are what a user decides about a Kernel. The zero value takes every default.
type ProblemOptions struct {
	Threads    int64             // 0 leaves it to the parameters
	Parameters map[string]string // parameters by name: a count such as 2^26, or a decimal number where one is allowed
	Seed       uint64
	SMs        int // of the GPU, for a spec that asks; a sweep sets it
	// UserChoseBlocks means that the user has chosen the block sizes.
	UserChoseBlocks bool

	Tune []tuning.Axis // the kernel's own among them
	// MacroDefaults are the values that the source gives its macros.
	MacroDefaults map[string]string
	// AssumedValues has values for the tuned names that have none in use.
	AssumedValues map[string]string
}

// NewKernel keeps all but the Source private, since kernels.Spec shows a Kernel's fields to every program.
func NewKernel(source Source, description Description, produce Producer) *Kernel {
	return &Kernel{source, description, produce}
}

// Description returns a copy.
func (k *Kernel) Description() Description {
	d := k.description
	d.Parameters, d.Blocks = slices.Clone(d.Parameters), slices.Clone(d.Blocks)
	return d
}

// NewWorkload decides the problem. An error names the choice or the line that caused it.
func (k *Kernel) NewWorkload(choices ProblemOptions) (*Workload, error) {
	return k.newWorkload(k.Source, choices)
}
