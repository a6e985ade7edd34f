package replay

import (
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/verify/agree"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/element"
)

// An output that was right before the launch shows nothing of the threads that write it. So each size is also
// launched on a second input, with other values in the memory, and compared there with the program's own size.

// ScrambleLevel is how much of the memory the second input changes. A kernel that cannot take one may take the next.
type ScrambleLevel int

// The levels.
const (
	ScrambleAll           ScrambleLevel = iota + 1
	ScrambleAllButIndices               // integers that the code declares const stay, and so does the sign of every float
	ScrambleOnlyOutputs                 // what the program's launch changed, and the gaps
	LastLevel             = ScrambleOnlyOutputs
)

// SecondInput picks a second input: how much memory is scrambled, and which arguments are passed.
type SecondInput struct {
	Level ScrambleLevel
	// ArgumentSet is 0 for the saved launch's arguments, and n for the nth of Snapshot.OtherArguments.
	ArgumentSet int
	// ReferenceBlocks is the grid along x of the launch that is taken as right, if not the program's.
	ReferenceBlocks int
}

// scrambleOnlyGaps is no second input, since it leaves all that a right launch reads.
const scrambleOnlyGaps = LastLevel + 1

func (l ScrambleLevel) leavesUnscrambled(p *piece) bool {
	switch {
	case p.isGap:
		return false
	case l == ScrambleAllButIndices && p.ReadOnly && p.GuessedFloatType == 0, l == ScrambleOnlyOutputs && p.Changes == nil, l == scrambleOnlyGaps:
		return true
	}
	return p.Symbol != "" && p.ReadOnly // constants are mostly sizes and strides
}

// Scrambler launches on a Memory with other values in it.
type Scrambler struct {
	*Memory
	loadedInput SecondInput // the second input that the pieces hold; zero for none
}

func (m *Scrambler) scramble(level ScrambleLevel) (err error) {
	low, high := cuda.Address(1), cuda.Address(0)
	if spans := spansToMap(m.snapshot); spans != nil {
		low, high = spans[0].Start, spans[len(spans)-1].End
	}
	for i := 0; i < len(m.pieces) && err == nil; i++ {
		p := m.pieces[i]
		if level.leavesUnscrambled(p) {
			err = m.copy(p, p.live.Start, p.onProgramInput.before.Address)
			continue
		}
		float, signs := p.GuessedFloatType, uint32(0)
		if p.isGap && level != ScrambleOnlyOutputs { // so that an update in place shows there
			float = element.F32
		}
		if level == ScrambleAll && !p.ReadOnly {
			signs = 1
		}
		words := p.live.bytes() / 8
		err = m.kernels.LaunchGridStride("scramble", words, p.live.Start.Arg(), p.onProgramInput.before.Address.Arg(), cuda.Uint64(uint64(words)),
			cuda.Uint32(uint32(float)), cuda.Uint32(uint32(float.Bytes())), cuda.Uint32(signs), cuda.Uint64(uint64(i)<<40), low.Arg(), high.Arg())
	}
	return err
}

// launchScrambled returns the pieces' digests before and after.
func (m *Scrambler) launchScrambled(l Kernel, level ScrambleLevel) (befores, afters []helpers.Digest, err error) {
	if err = m.scramble(level); err == nil {
		befores, err = m.digests(func(p *piece) cuda.Address { return p.live.Start })
	}
	if err == nil {
		_, afters, err = m.launch(l)
	}
	return befores, afters, err
}

// WritesOutside reports whether a launch writes outside the allocations.
func (m *Scrambler) WritesOutside(l Kernel) (bool, error) {
	befores, afters, err := m.launchScrambled(l, scrambleOnlyGaps)
	for i := len(m.snapshot.Regions); i < len(m.pieces) && err == nil; i++ {
		if befores[i] != afters[i] {
			return true, nil
		}
	}
	return false, err
}

// MakeSecondInput keeps what the program's own size makes of the second input. It returns how many 32-bit words that changes, or 0 if it
// cannot be held against other sizes: it must come out the same again, and with the same arguments write wherever the program's launch did.
func (m *Scrambler) MakeSecondInput(own Kernel, rules Rules) (written int64, err error) {
	m.loadedInput = SecondInput{}
	befores, afters, err := m.launchScrambled(own, rules.Level)
	for i := 0; i < len(m.pieces) && err == nil; i++ {
		p := m.pieces[i]
		err = m.allocator.Free(p.onSecondInput.before.Address, p.onSecondInput.after.Address, p.onSecondInput.scales)
		if p.onSecondInput = (contents{before: agree.Content{Digest: befores[i]}, after: agree.Content{Digest: afters[i]}}); p.onSecondInput.written() && err == nil {
			p.onSecondInput.after.Address, err = m.allocator.Clone(m.kernels.Stream, p.live.Start, p.live.bytes())
		}
	}
	if err == nil {
		err = m.scramble(rules.Level)
	}
	for _, p := range m.pieces {
		if p.dirty = true; p.onSecondInput.written() && err == nil {
			p.onSecondInput.before.Address, err = m.allocator.Clone(m.kernels.Stream, p.live.Start, p.live.bytes())
		}
	}
	if err == nil {
		written, err = m.countWordsWritten(m.secondInput(rules.Level))
	}
	if err != nil || written == 0 || rules.ArgumentSet == 0 && slices.ContainsFunc(m.pieces, func(p *piece) bool { return p.onProgramInput.written() && !p.onSecondInput.written() }) {
		return 0, err
	}
	m.loadedInput = rules.SecondInput
	if trial, err := m.TryOnSecondInput(own, own, rules); err != nil || trial.Difference != "" {
		return 0, err
	}
	return written, nil
}

// TryOnSecondInput is TryWithScales on the second input, which a new worker first makes again.
func (m *Scrambler) TryOnSecondInput(l, own Kernel, rules Rules) (Trial, error) {
	if m.loadedInput != rules.SecondInput {
		if written, err := m.MakeSecondInput(own, rules); err != nil || written == 0 {
			return Trial{Difference: "cannot be compared, since the program's own size varies"}, err
		}
	}
	return m.tryWithScales(m.secondInput(rules.Level), l, own, rules)
}

func (m *Scrambler) secondInput(level ScrambleLevel) input {
	return input{func() error { return m.scramble(level) }, func(p *piece) *contents { return &p.onSecondInput }}
}
