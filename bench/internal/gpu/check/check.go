// Package check compares what a launch wrote with the outputs that are kept on the GPU. It reports differences,
// and package verify decides which launch is wrong. docs/method.md gives the rules.
package check

import (
	"fmt"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// Checker holds the kept outputs of one workload.
type Checker struct {
	rules        Rules
	set          *memory.Set
	kernels      *helpers.Kernels
	buffers      []*buffer
	remakeInputs func() error

	triedConfig, keptConfig results.Configuration // whose outputs are live, and kept
}

// buffer adds the copies that checking needs.
type buffer struct {
	*memory.Buffer
	kept        cuda.Address // from a size that passed, a file or the reference kernel
	keptLength  int64
	keptReduced Reduced
	scales      cuda.Address // a size word for each element, from a size that passed; 0 until they are needed
}

// Kernel is one way to run the kernel.
type Kernel struct {
	Setup         results.Configuration
	BufferLengths []int64 // of the buffers, in elements
	// Run launches once and waits. It returns a rough time, and the __device__ variables that changed.
	Run func() (us float64, changed []memory.ChangedVariable, err error)
}

// New allocates nothing yet. remakeInputs is called when a launch has changed them.
func New(rules Rules, set *memory.Set, kernels *helpers.Kernels, remakeInputs func() error) *Checker {
	c := &Checker{rules: rules, set: set, kernels: kernels, remakeInputs: remakeInputs}
	for _, b := range set.Buffers {
		c.buffers = append(c.buffers, &buffer{Buffer: b})
	}
	return c
}

func (b *buffer) keptBytes() int64 {
	if b.Check == workload.CompareNothing {
		return 0
	}
	return b.CapacityBytes()
}

// NeededBytes is what Allocate takes.
func (c *Checker) NeededBytes() int64 { return lists.Sum(c.buffers, (*buffer).keptBytes) }

// Allocate makes room for the kept outputs.
func (c *Checker) Allocate() (err error) {
	for i := 0; i < len(c.buffers) && err == nil; i++ {
		c.buffers[i].kept, err = c.set.Allocator.Alloc(c.buffers[i].keptBytes())
	}
	return err
}

// LoadExpected keeps the outputs that files give.
func (c *Checker) LoadExpected() error {
	for _, b := range c.buffers {
		if b.ExpectedFile == nil {
			continue
		}
		b.keptLength = b.ExpectedFile.Length * int64(b.Type.Components)
		if err := b.Upload(b.kept, b.ExpectedFile); err != nil {
			return fmt.Errorf("filling %s: %w", b.Name, err)
		}
	}
	return nil
}

// KeepReferenceOutputs follows the reference kernel's launch, if there is one, and keeps its outputs where no file gives them.
func (c *Checker) KeepReferenceOutputs() (err error) {
	for i, b := range c.buffers {
		switch {
		case err != nil, !c.rules.HasKnownOutput(i):
		case b.ExpectedFile == nil:
			err = c.keepOutput(b)
		default:
			err = b.reduceKept()
		}
	}
	return err
}

func (b *buffer) reduceKept() (err error) {
	if b.Check.IsReduction() {
		b.keptReduced, err = b.reduce(b.kept, b.keptLength)
	}
	return err
}

// Read returns spans of an output, from the last trial or from the kept copy, end to end.
func (c *Checker) Read(index int, kept bool, spans []memory.Span) (memory.Elements, error) {
	b := c.buffers[index]
	if kept {
		return b.Read(b.kept, spans)
	}
	return b.Read(b.Data, spans)
}
