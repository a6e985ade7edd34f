package check

import (
	"cmp"
	"errors"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// A sum that cancels is rounded like its terms, not like its small result. So two values are judged against a scale as well
// as against their own size. Large values elsewhere in the output must not set that scale. docs/method.md gives the rules.

const (
	// MaxRetryLaunches is the most launches that RetryWithScales makes.
	MaxRetryLaunches = 2*helpers.DisturbRounds + 3

	// A slight disturbance is 2^-slightDisturbanceShift of a full one.
	slightDisturbanceShift = 10
	slightDisturbanceGain  = 16 << slightDisturbanceShift
)

// scaleMemory is the memory in which one output's scales are measured.
type scaleMemory struct {
	*buffer
	index                    int
	undisturbed              cuda.Address
	slightScales, fullScales cuda.Address // a size word for each element
}

// RetryWithScales follows a Try of the same launch whose differences may be rounding. It measures how far each element moves
// when the inputs do, and tries again with that as the element's scale. The scales stay if the launch then passes.
// An IllegalWrite means that the kernel cannot take such inputs, and that the session's memory is no longer to be trusted.
func (c *Checker) RetryWithScales(l Kernel, compare bool) (trial Trial, err error) {
	var outputs []*scaleMemory
	inputs := make([]cuda.Address, len(c.buffers)) // copies of those that are only read
	defer func() {
		err = cmp.Or(err, c.set.Allocator.Free(inputs...))
		for _, m := range outputs {
			err = cmp.Or(err, c.set.Allocator.Free(m.undisturbed, m.slightScales, m.fullScales))
		}
	}()
	for i, b := range c.buffers {
		if c.rules.CanMeasureScales(i) && err == nil {
			outputs = append(outputs, &scaleMemory{buffer: b, index: i})
			err = c.allocateScales(outputs[len(outputs)-1])
		}
		if b.Use == workload.In && c.rules.isInputToDisturb(b.Buffer.Buffer) && err == nil {
			inputs[i], err = c.set.Allocator.Clone(c.kernels.Stream, b.Data, b.Bytes(b.CapacityInScalars))
		}
	}
	if e, ok := errors.AsType[*cuda.Error](err); ok && e.OutOfMemory() {
		return c.Try(l, compare)
	}
	for round := 0; round < 2*helpers.DisturbRounds && err == nil; round++ {
		if trial, err = c.launchDisturbed(l, round, inputs, outputs); trial.IllegalWrite != nil && !trial.IllegalWrite.OnlyChangedInputs {
			return trial, err
		}
	}
	if err == nil {
		err = c.remakeInputs()
	}
	if err != nil {
		return Trial{}, err
	}
	swap := func() {
		for _, m := range outputs {
			m.scales, m.fullScales = m.fullScales, m.scales
		}
	}
	swap()
	if trial, err = c.Try(l, compare); err == nil {
		trial, err = c.retryWithResidueScales(l, compare, trial, outputs)
	}
	if slices.ContainsFunc(trial.Differences, func(d Difference) bool { return c.rules.CanMeasureScales(d.Buffer) }) {
		swap() // a wrong size's scales say nothing of a right one's
	}
	return trial, err
}

func (c *Checker) allocateScales(m *scaleMemory) (err error) {
	for _, words := range []*cuda.Address{&m.slightScales, &m.fullScales} {
		if *words, err = c.set.Allocator.Alloc(helpers.ScaleBytes * m.CapacityInScalars); err != nil {
			return err
		}
		if err := c.kernels.Stream.Fill(*words, 0, m.CapacityInScalars); err != nil {
			return err
		}
	}
	m.undisturbed, err = c.set.Allocator.Clone(c.kernels.Stream, m.Data, m.Bytes(m.CapacityInScalars))
	return err
}

// launchDisturbed is slight in the first half of the rounds, and full in the second. An element's scale is the lesser of the two.
// A full disturbance bounds what a chaotic kernel can claim, and a slight one seldom takes an input across a threshold.
func (c *Checker) launchDisturbed(l Kernel, round int, inputs []cuda.Address, outputs []*scaleMemory) (Trial, error) {
	slight, shift := round < helpers.DisturbRounds, 0
	if slight {
		shift = slightDisturbanceShift
	}
	err := c.set.Reset(l.BufferLengths)
	for i, b := range c.buffers {
		if c.rules.isInputToDisturb(b.Buffer.Buffer) && err == nil {
			input := helpers.Arrays{Got: b.Data, Before: cmp.Or(inputs[i], b.Initial), Scalar: b.Scalar, Length: b.LengthInScalars}
			err = c.kernels.Queue(helpers.DisturbInputCall(input, shift, round, i))
		}
	}
	if err != nil {
		return Trial{}, err
	}
	trial, err := c.launchOnce(l)
	for _, m := range outputs {
		gain, limits, scales := float64(helpers.FullDisturbanceGain), m.slightScales, m.fullScales
		if slight {
			gain, limits, scales = slightDisturbanceGain, 0, m.slightScales
		}
		moved := helpers.Arrays{Got: m.Data, Want: m.undisturbed, Scalar: m.Scalar, Length: m.LengthInScalars}
		if err == nil {
			err = c.kernels.Queue(helpers.RaiseScalesCall(moved, gain, limits, scales))
		}
	}
	return trial, err
}
