package replay

import (
	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/verify/agree"
	"github.com/blocksweep/blocksweep/internal/element"
)

// Rules are what has been learned of a snapshot. The parent holds them, so that they outlast a worker.
type Rules struct {
	// Slack says, by piece, how it may differ beyond the usual rounding. Most have no entry.
	Slack map[int]agree.Slack
	// SecondInput is the second input. Its Level is 0 until one is chosen.
	SecondInput
}

// Trial is the outcome of one launch.
type Trial struct {
	RoughTimeUS float64 // rough: good for sizing groups, never reported
	// Difference completes "it …". It is empty if the launch is right. It holds none of the user's data.
	Difference string
	// RightIfOverwritten means that the difference is of floats that agree as values, though not as changes.
	RightIfOverwritten bool
	// OnlyWroteOutside means that all its allocations are right, and that it has written outside them.
	OnlyWroteOutside bool
}

// Try launches on the program's input, and compares every piece with the program's result.
func (m *Memory) Try(l Kernel, rules Rules) (Trial, error) {
	return m.tryOnInput(m.programInput(), l, rules)
}

// input is the program's own, or the second.
type input struct {
	restore    func() error
	contentsOf func(*piece) *contents
}

func (m *Memory) programInput() input {
	return input{m.restoreProgramInput, func(p *piece) *contents { return &p.onProgramInput }}
}

// countWordsWritten counts those that the right launch changes in the allocations and variables.
func (m *Memory) countWordsWritten(in input) (written int64, _ error) {
	for _, p := range m.pieces {
		if c := in.contentsOf(p); c.written() && !p.isGap {
			changes, err := helpers.Compare(m.kernels, helpers.Arrays{Got: c.after.Address, Want: c.before.Address, Scalar: element.U32, Length: p.live.bytes() / 4}, helpers.EqualBits)
			if err != nil {
				return 0, err
			}
			written += changes.CountDiffs()
		}
	}
	return written, nil
}

func (m *Memory) tryOnInput(in input, l Kernel, rules Rules) (trial Trial, err error) {
	if err := in.restore(); err != nil {
		return trial, err
	}
	var digests []helpers.Digest
	if trial.RoughTimeUS, digests, err = m.launch(l); err != nil {
		return trial, err
	}
	for i, p := range m.pieces {
		memory := p.forComparison(digests[i], *in.contentsOf(p))
		if trial.Difference, err = memory.DescribeDifference(m.kernels, rules.Slack[i]); err != nil {
			return trial, err
		}
		if trial.Difference != "" {
			trial.OnlyWroteOutside = p.isGap
			trial.RightIfOverwritten, err = memory.RightIfOverwritten(m.kernels, rules.Slack[i])
			return trial, err
		}
	}
	return trial, nil
}

// forComparison is the piece as a launch has left it.
func (p *piece) forComparison(got helpers.Digest, right contents) agree.Memory {
	return agree.Memory{
		Name: p.name, Bytes: p.live.bytes(), FloatType: p.GuessedFloatType, ScalesAddress: right.scales,
		Before: right.before, Right: right.after, Got: agree.Content{Address: p.live.Start, Digest: got},
	}
}

// FindOverwritten returns the pieces of floats that a launch leaves the same when they hold its result beforehand.
func (m *Memory) FindOverwritten(own Kernel) (pieces []int, err error) {
	_, once, err := m.launchOnProgramInput(own)
	for _, p := range m.pieces {
		if p.GuessedFloatType == 0 && p.dirty && err == nil {
			err = m.copy(p, p.live.Start, p.onProgramInput.before.Address)
		}
	}
	if err != nil {
		return nil, err
	}
	_, twice, err := m.launch(own)
	for i := range twice {
		if m.pieces[i].GuessedFloatType != 0 && once[i] == twice[i] {
			pieces = append(pieces, i)
		}
	}
	return pieces, err
}
