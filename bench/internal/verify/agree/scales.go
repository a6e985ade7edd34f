package agree

import (
	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// Sums that cancel pass by the typical size of their neighbours, and so would an error in a value that is small by nature.
// How far each value moves when the floats do tells the two apart.

func (m Memory) floatArrays() helpers.Arrays {
	return helpers.Arrays{Got: m.Got.Address, Want: m.Right.Address, Before: m.Before.Address, Scalar: m.FloatType, Length: m.Bytes / int64(m.FloatType.Bytes())}
}

// NeedsScales is for memory that agrees. It reports whether some floats passed only by the size of the others.
func (m Memory) NeedsScales(gpu helpers.Reporter, slack Slack) (bool, error) {
	if m.FloatType == 0 || m.ScalesAddress != 0 || m.isExact(slack) {
		return false, nil
	}
	found, err := helpers.Compare(gpu, m.floatArrays(), m.tolerance(slack))
	return found.CountDiffs() > 0, err
}

// ScaleBytes is the room that Scales takes.
func (m Memory) ScaleBytes() int64 { return helpers.ScaleBytes * m.floatArrays().Length }

// MeasureScales fills the Scales of each memory that has some. restore puts the input at each Got, and launch runs the program's own block on it.
func MeasureScales(gpu helpers.Reporter, all []Memory, restore, launch func() error) error {
	for round := range helpers.DisturbRounds {
		var before, after []helpers.Call
		for i, m := range all {
			if m.FloatType == 0 {
				continue
			}
			a := m.floatArrays()
			a.Before = a.Got
			before = append(before, helpers.DisturbInputCall(a, 0, round, i))
			if m.ScalesAddress == 0 {
				continue
			}
			if round == 0 {
				zeros := workload.Fill{Kind: workload.Ramp}
				before = append(before, helpers.FillCall(m.ScalesAddress, element.U32, a.Length, zeros))
			}
			after = append(after, helpers.RaiseScalesCall(a, helpers.FullDisturbanceGain, 0, m.ScalesAddress))
		}
		if err := restore(); err != nil {
			return err
		}
		if _, err := gpu.Report(before...); err != nil {
			return err
		}
		if err := launch(); err != nil {
			return err
		}
		if _, err := gpu.Report(after...); err != nil {
			return err
		}
	}
	return nil
}
