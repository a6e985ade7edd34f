package replay

import "github.com/blocksweep/blocksweep/bench/internal/verify/agree"

// TryWithScales is Try, but lets no value pass by its neighbours' size alone.
func (m *Memory) TryWithScales(l, own Kernel, rules Rules) (Trial, error) {
	return m.tryWithScales(m.programInput(), l, own, rules)
}

func (m *Memory) tryWithScales(in input, l, own Kernel, rules Rules) (Trial, error) {
	trial, err := m.tryOnInput(in, l, rules)
	if err != nil || trial.Difference != "" {
		return trial, err
	}
	all, needsScales := make([]agree.Memory, len(m.pieces)), false
	for i, p := range m.pieces {
		right := in.contentsOf(p)
		needsOwn, err := p.forComparison(p.lastDigest, *right).NeedsScales(m.kernels, rules.Slack[i])
		if err == nil && needsOwn {
			right.scales, err = m.allocator.Alloc(p.forComparison(p.lastDigest, *right).ScaleBytes())
		}
		if err != nil {
			return Trial{}, err
		}
		all[i], needsScales = p.forComparison(p.lastDigest, *right), needsScales || needsOwn
	}
	if !needsScales {
		return trial, nil
	}
	err = agree.MeasureScales(m.kernels, all, in.restore, func() error {
		_, _, err := m.launch(own)
		return err
	})
	if err != nil {
		return Trial{}, err
	}
	return m.tryOnInput(in, l, rules)
}
