package gpu

import (
	"cmp"
	"errors"
	"slices"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/seeded"
)

// A sum that cancels is rounded like its terms, not like its small result. So two values are judged against a scale as well
// as against their own size. Large values elsewhere in the output must not set that scale. docs/method.md gives the rules.

const (
	// disturbances is enough that no element of a large output stays still through all of them by chance.
	// They come in mirrored pairs, so that a sum which is clamped at zero moves in one of each.
	disturbances = 12
	// RetryLaunches is the most launches that Retry makes.
	RetryLaunches = 2*disturbances + 3

	sizeWordBytes = 4
	// A slight disturbance is 2^-slightShift of a full one.
	slightShift = 10
	// The gains turn a movement into a scale. A full disturbance moves an input by up to a third of its size.
	slightGain, fullGain = 16 << slightShift, 4
)

// HasScales reports whether Retry measures a buffer's scales.
func (j Job) HasScales(buffer int) bool {
	b := j.Buffers[buffer]
	return b.Check == workload.Elements && b.Tolerance > 0 && !j.UnitScale && slices.ContainsFunc(j.Buffers, isFloatInput)
}

func isFloatInput(b workload.Buffer) bool { return b.Use != workload.Out && b.Type.Scalar.Float() }

// movement is the memory in which one output's scales are measured.
type movement struct {
	*buffer
	index        int
	undisturbed  cuda.Address
	slight, full cuda.Address // a size word for each element
}

// Retry follows a Try of the same launch whose differences may be rounding. It measures how far each element moves
// when the float inputs do, and tries again with that as the element's scale. The scales stay if the launch then passes.
// A Trespass means that the kernel cannot take such inputs, and that the session's memory is no longer to be trusted.
func (s *Session) Retry(l Launch, compare bool) (trial Trial, err error) {
	var outputs []*movement
	inputs := make([]cuda.Address, len(s.buffers)) // copies of the floats that are only read
	defer func() {
		for _, input := range inputs {
			err = cmp.Or(err, free(input))
		}
		for _, m := range outputs {
			err = cmp.Or(err, free(m.undisturbed), free(m.slight), free(m.full))
		}
	}()
	for i, b := range s.buffers {
		if s.job.HasScales(i) && err == nil {
			outputs = append(outputs, &movement{buffer: b, index: i})
			err = s.startMovement(outputs[len(outputs)-1])
		}
		if b.Use == workload.In && isFloatInput(b.Buffer) && err == nil {
			inputs[i], err = s.copyOf(b)
		}
	}
	if e, ok := errors.AsType[*cuda.Error](err); ok && e.OutOfMemory() {
		return s.Try(l, compare)
	}
	for round := 0; round < 2*disturbances && err == nil; round++ {
		if trial, err = s.launchDisturbed(l, round, inputs, outputs); trial.Trespass != nil && !trial.Trespass.inside {
			return trial, err
		}
	}
	if err = cmp.Or(err, s.remakeInputs()); err != nil {
		return Trial{}, err
	}
	swap := func() {
		for _, m := range outputs {
			m.scales, m.full = m.full, m.scales
		}
	}
	swap()
	if trial, err = s.Try(l, compare); err == nil {
		trial, err = s.allowResidues(l, compare, trial, outputs)
	}
	if slices.ContainsFunc(trial.Differences, func(d Difference) bool { return s.job.HasScales(d.Buffer) }) {
		swap() // a wrong size's scales say nothing of a right one's
	}
	return trial, err
}

func (s *Session) startMovement(m *movement) (err error) {
	for _, words := range []*cuda.Address{&m.slight, &m.full} {
		if *words, err = cuda.Alloc(sizeWordBytes * m.capacity); err != nil {
			return err
		}
		if err := s.stream.Fill(*words, 0, m.capacity); err != nil {
			return err
		}
	}
	m.undisturbed, err = s.copyOf(m.buffer)
	return err
}

func (s *Session) copyOf(b *buffer) (cuda.Address, error) {
	copied, err := cuda.Alloc(b.bytes(b.capacity))
	if err != nil {
		return 0, err
	}
	return copied, s.stream.Copy(copied, b.live, b.bytes(b.capacity))
}

// launchDisturbed is slight in the first half of the rounds, and full in the second. An element's scale is the lesser of the two.
// A full disturbance bounds what a chaotic kernel can claim, and a slight one seldom takes an input across a threshold.
func (s *Session) launchDisturbed(l Launch, round int, inputs []cuda.Address, outputs []*movement) (Trial, error) {
	slight := round < disturbances
	var failure firstError
	failure.note(s.reset(s.job.Setups[l.Block].Lengths))
	for i, b := range s.buffers {
		if !isFloatInput(b.Buffer) {
			continue
		}
		fractionBits := map[element.Scalar]int{element.F16: 10, element.BF16: 7, element.F32: 23, element.F64: 52}[b.scalar]
		shift := 0
		if slight {
			shift = slightShift
		}
		failure.note(s.launchOver(s.helpers.disturb, b.length, b.live.Arg(), cmp.Or(inputs[i], b.before).Arg(), cuda.Uint64(uint64(b.length)),
			cuda.Uint32(uint32(b.scalar)), cuda.Uint32(uint32(b.scalar.Bytes())), cuda.Uint64(1<<fractionBits-1), cuda.Uint32(uint32(shift)),
			cuda.Uint64(seeded.Stream(uint64(round/2), i)), cuda.Uint32(uint32(round%2))))
	}
	if failure.err != nil {
		return Trial{}, failure.err
	}
	trial, err := s.launchOnce(l)
	failure.note(err)
	for _, m := range outputs {
		gain, limits, scales := float64(fullGain), m.slight, m.full
		if slight {
			gain, limits, scales = slightGain, 0, m.slight
		}
		failure.note(s.launchOver(s.helpers.noteMovement, m.length, m.live.Arg(), m.undisturbed.Arg(), cuda.Uint64(uint64(m.length)),
			cuda.Uint32(uint32(m.scalar)), cuda.Uint32(uint32(m.scalar.Bytes())), cuda.Float64(gain), limits.Arg(), scales.Arg()))
	}
	return trial, failure.err
}

func free(a cuda.Address) error {
	if a == 0 {
		return nil
	}
	return a.Free()
}
