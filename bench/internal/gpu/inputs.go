package gpu

import (
	"cmp"
	"fmt"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// fillInputs does what needs none of the user's kernels.
func (s *Session) fillInputs() error {
	return lists.RunUntilError(s.memory.Fill, s.checker.LoadExpected, s.context.kernels.Stream.Synchronize)
}

// remakeInputs is for when they have been changed.
func (s *Session) remakeInputs() error {
	return lists.RunUntilError(s.fillInputs, s.makeInputsAndReference)
}

// MakeInputsAndReference runs the kernels that make inputs and the reference output, and notes what the buffers hold.
type MakeInputsAndReference struct{}

func (MakeInputsAndReference) run(s *Session) (Done, error) {
	return Done{}, s.makeInputsAndReference()
}

func (s *Session) makeInputsAndReference() error {
	first := s.job.Setups[s.job.FirstConfig]
	for _, b := range s.memory.Buffers {
		if b.Fill.Kind != workload.MadeByKernel {
			continue
		}
		g := helpers.GeometryForThreads(b.CapacityInScalars / int64(b.Type.Components))
		if _, _, err := s.runOnce(variant{codeIndex: s.job.InputMakerCodeIndex[b.Fill.KernelName]}, Launch{Block: g.Block, Grid: g.Grid}, workload.Launch{Arguments: first.Arguments}); err != nil {
			return err
		}
	}
	err := s.memory.SaveInitial(first.BufferLengths)
	if err == nil && s.job.Reference != nil {
		err = s.runReference(*s.job.Reference)
	}
	if err != nil {
		return err
	}
	return s.checker.KeepReferenceOutputs()
}

// ReferenceError means that the reference kernel cannot launch, or wrote where it must not.
type ReferenceError string

func (e ReferenceError) Error() string { return "the reference kernel " + string(e) }

func (s *Session) runReference(r Setup) error {
	if err := s.memory.Reset(r.BufferLengths); err != nil {
		return err
	}
	v, l := variant{codeIndex: r.CodeIndex}, Launch{Block: r.Block, Grid: r.Grid, SharedBytes: r.SharedBytes}
	c, err := s.modules.code(v)
	if err != nil {
		return err
	}
	if blocks, err := c.blocksPerSM(l); blocks == 0 {
		return cmp.Or(err, error(ReferenceError(fmt.Sprintf("does not fit on an SM at block %s; give it another `block`, or less `dynamic_shared`", r.Block))))
	}
	if _, _, err := s.runOnce(v, l, r.Launch); err != nil {
		return err
	}
	write, err := s.memory.FindIllegalWrite()
	if write != nil {
		return ReferenceError(write.Text + "; give it a block that divides the threads, or a bounds check")
	}
	return err
}
