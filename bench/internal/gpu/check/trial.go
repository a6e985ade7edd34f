package check

import (
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// Trial is the outcome of one launch on fresh outputs. After an IllegalWrite, the fields that follow it are empty.
type Trial struct {
	RoughTimeUS  float64 // rough: good for sizing groups, never reported
	IllegalWrite *memory.IllegalWrite
	Differences  []Difference
	Reductions   []Reduction
	Stats        []OutputStats // by buffer; nil where a built-in is compared with the kept output
	Variables    []memory.ChangedVariable
}

// WroteBuffer reports whether the Stats show any element written.
func (t Trial) WroteBuffer() bool {
	return slices.ContainsFunc(t.Stats, func(s OutputStats) bool { return s.Written > 0 })
}

// Reduction is an output that is checked as one number.
type Reduction struct {
	Buffer    int
	Got, Want Reduced
}

// OutputStats describes what a launch wrote to one buffer.
type OutputStats struct {
	Written, NotFinite int64
	TypicalMagnitude   float64 // about the geometric mean of the sizes that are finite and not zero
	Checksum           uint64
}

// Try launches once on fresh outputs. It compares them whole with those that are known and, if asked, with the other kept ones.
func (c *Checker) Try(l Kernel, compare bool) (Trial, error) {
	if err := c.set.Reset(l.BufferLengths); err != nil {
		return Trial{}, err
	}
	trial, err := c.launchOnce(l)
	if err != nil {
		return Trial{}, err
	}
	if c.triedConfig = l.Setup; trial.IllegalWrite != nil {
		if trial.IllegalWrite.ChangedInput && !trial.IllegalWrite.FarOutside {
			return trial, c.remakeInputs()
		}
		return trial, nil
	}
	if !compare || !c.rules.ToleranceScaleIsOne {
		if trial.Stats, err = c.outputStats(); err != nil {
			return Trial{}, err
		}
	}
	for i, b := range c.buffers {
		if b.Check.IsReduction() {
			got, err := b.reduce(b.Data, b.LengthInScalars)
			if err != nil {
				return Trial{}, err
			}
			trial.Reductions = append(trial.Reductions, Reduction{i, got, b.keptReduced})
		}
		// An element for each block can be compared only at the same block size.
		sameSetup := compare && l.Setup == c.keptConfig && !c.rules.HasKnownOutput(i)
		if b.Check == workload.CompareElements && (compare || c.rules.HasKnownOutput(i)) || b.Check.IsReduction() && sameSetup {
			if err := c.compareOutput(i, &trial); err != nil {
				return Trial{}, err
			}
		}
	}
	return trial, nil
}

// launchOnce works on the buffers as they are, and looks at what the launch did outside them.
func (c *Checker) launchOnce(l Kernel) (trial Trial, err error) {
	if trial.RoughTimeUS, trial.Variables, err = l.Run(); err == nil {
		trial.IllegalWrite, err = c.set.FindIllegalWrite()
	}
	return trial, err
}

// KeepOutputs makes the last trial's outputs the ones that later trials are compared with.
func (c *Checker) KeepOutputs() error {
	c.keptConfig = c.triedConfig
	for i, b := range c.buffers {
		if b.kept == 0 || c.rules.HasKnownOutput(i) {
			continue
		}
		if err := c.keepOutput(b); err != nil {
			return err
		}
		if err := c.set.Allocator.Free(b.scales); err != nil { // they came from a size that has since been found wrong
			return err
		}
		b.scales = 0
	}
	return nil
}

func (c *Checker) keepOutput(b *buffer) error {
	b.keptLength = b.LengthInScalars
	if err := c.kernels.Stream.Copy(b.kept, b.Data, b.Bytes(b.LengthInScalars)); err != nil {
		return err
	}
	return b.reduceKept()
}

func (c *Checker) outputStats() ([]OutputStats, error) {
	calls := make([]helpers.Call, len(c.buffers))
	for i, b := range c.buffers {
		if b.Use != workload.In {
			calls[i] = helpers.WrittenElementStatsCall(helpers.Arrays{Got: b.Data, Before: b.Initial, Scalar: b.Scalar, Length: b.LengthInScalars}, false)
		}
	}
	slots, err := c.kernels.Report(calls...)
	surveys := make([]OutputStats, len(slots))
	for i, words := range slots {
		surveys[i] = OutputStats{Written: int64(words[0]), NotFinite: int64(words[1]), TypicalMagnitude: words.TypicalMagnitude(), Checksum: words[4]}
	}
	return surveys, err
}
