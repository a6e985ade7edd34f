package build

import (
	"context"
	"fmt"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// addReferenceAndInputMakers adds the reference kernel and those that make inputs.
func addReferenceAndInputMakers(ctx context.Context, b *Build) error {
	w := b.Plan.Workload
	add := func(l workload.Launch) (int, error) {
		code, err := b.Compiler.Load(ctx, l.Source, b.Arch)
		if err != nil {
			return 0, err
		}
		return b.addCode(code, l.Arguments, false)
	}
	if w.ReferenceLaunch != nil {
		var r gpu.Setup
		var err error
		if r.CodeIndex, err = add(*w.ReferenceLaunch); err == nil {
			r.Launch, err = withLaunchAttributesOf(*w.ReferenceLaunch, b.Codes[r.CodeIndex])
		}
		if err == nil && r.Cluster.X > 0 && !dim.Divides(r.Cluster, r.Grid) {
			err = fmt.Errorf("its grid of %s is not a whole number of clusters of %s blocks; give it another `block` or `grid`", r.Grid, r.Cluster)
		}
		if err != nil {
			return fmt.Errorf("the reference kernel: %w", err)
		}
		b.Job.Reference = &r
		b.InputDigests.Add(referenceInputDigests(w.ReferenceLaunch.Source, b.Codes[r.CodeIndex]))
	}
	for _, buffer := range w.Buffers {
		if buffer.Fill.Kind != workload.MadeByKernel {
			continue
		}
		maker := b.Launches[b.Job.FirstConfig]
		maker.Source.Entry = buffer.Fill.KernelName
		index, err := add(maker)
		if err != nil {
			return fmt.Errorf("the kernel that makes %s: %w", buffer.Name, err)
		}
		b.Job.InputMakerCodeIndex[buffer.Fill.KernelName] = index
	}
	return nil
}

// checkReferenceCovers refuses a reference that would leave the end of an output unchecked.
func (b *Build) checkReferenceCovers(configurations ...results.Configuration) error {
	for _, c := range configurations {
		if name := b.outputLongerThanReference(b.Launches[c]); name != "" {
			return fmt.Errorf("%s is longer at block %s than in the reference's launch; give it a fixed length, or `check: sum` if it depends on the size", name, c.Block)
		}
	}
	return nil
}

func (b *Build) outputLongerThanReference(l workload.Launch) (bufferName string) {
	for i, buffer := range b.Job.Buffers {
		if b.Job.Reference != nil && buffer.Check == workload.CompareElements && buffer.ExpectedFile == nil && l.BufferLengths[i] > b.Job.Reference.BufferLengths[i] {
			return buffer.Name
		}
	}
	return ""
}
