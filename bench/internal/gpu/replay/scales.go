package replay

import (
	"cmp"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/seeded"
)

// Sums that cancel pass by the typical size of their neighbours, and so would an error in a value that is small by nature.
// How far each value moves when the floats do tells the two apart.

// TryByOwnScales is Try, but lets no value pass by its neighbours' size alone.
func (m *Memory) TryByOwnScales(l, own Launch, rules Rules) (Trial, error) {
	trial, err := m.Try(l, rules)
	if err != nil || trial.Complaint != "" {
		return trial, err
	}
	var outputs []*piece
	for i, p := range m.pieces {
		if p.Float == 0 || p.own.scales != 0 {
			continue
		}
		needsScales, err := p.after(p.last, p.own).NeedsScales(m.kernels, rules.Slack[i])
		if err != nil {
			return trial, err
		}
		if needsScales {
			outputs = append(outputs, p)
		}
	}
	if outputs == nil {
		return trial, nil
	}
	if err := m.measureScales(own, outputs); err != nil {
		return Trial{}, err
	}
	return m.Try(l, rules)
}

func (p *piece) floats() int64 { return p.live.bytes() / int64(p.Float.Bytes()) }

func (m *Memory) measureScales(own Launch, outputs []*piece) (err error) {
	scales := make([]cuda.Address, len(outputs))
	for i, p := range outputs {
		if scales[i], err = m.arena.Alloc(helpers.SizeWordBytes * p.floats()); err != nil {
			return err
		}
		if err := m.kernels.Stream.Fill(scales[i], 0, p.floats()); err != nil {
			return err
		}
	}
	for round := range helpers.Disturbances {
		if err := m.launchDisturbed(own, round); err != nil {
			return err
		}
		for i, p := range outputs {
			moved := helpers.Arrays{Got: p.live.Start, Kept: p.own.after.At, Scalar: p.Float, Length: p.floats()}
			err = cmp.Or(err, m.kernels.QueueMovement(moved, helpers.FullGain, 0, scales[i]))
		}
	}
	for i, p := range outputs {
		p.own.scales = scales[i]
	}
	return err
}

func (m *Memory) launchDisturbed(own Launch, round int) (err error) {
	for i, p := range m.pieces {
		if p.Float == 0 {
			err = cmp.Or(err, m.copy(p, p.live.Start, p.own.before.At))
		} else {
			floats := helpers.Arrays{Got: p.live.Start, Before: p.own.before.At, Scalar: p.Float, Length: p.floats()}
			err = cmp.Or(err, m.kernels.QueueDisturbance(floats, 0, seeded.Stream(uint64(round/2), i), round%2 == 1))
		}
	}
	if err == nil {
		_, _, err = m.launch(own)
	}
	return err
}
