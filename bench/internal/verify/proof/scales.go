package proof

import (
	"errors"
	"fmt"

	"github.com/blocksweep/blocksweep/bench/internal/verify/agree"
	"github.com/blocksweep/blocksweep/cgo/cuda"
)

// errCannotMeasureScales is no fault of the candidate's, and may have spoilt the run.
var errCannotMeasureScales = errors.New("the kernel could not be run on slightly changed inputs, which is how rounding is told from an error")

// measureScales follows a launch that agrees. It reports whether that must be judged again, with each float's own scale.
func (m *pausedLaunch) measureScales() (measured bool, _ error) {
	for _, p := range m.regions {
		needsScales, err := p.NeedsScales(m.gpu, p.slack)
		if err != nil {
			return false, err
		} else if !needsScales {
			continue
		}
		at, err := m.snapshot.AllocateTemporary(uint64(p.ScaleBytes()))
		if err != nil {
			return false, fmt.Errorf("%w (%w)", errCannotMeasureScales, err)
		}
		p.ScalesAddress, measured = cuda.Address(at), true
	}
	if !measured {
		return false, nil
	}
	var all []agree.Memory
	for _, p := range m.regions {
		if err := m.detectFloatType(p); err != nil {
			return false, err
		}
		all, p.isChanged = append(all, p.Memory), true
	}
	restore := func() error {
		return m.copyEach(func(p *watchedRegion) (uint64, uint64, bool) {
			return uint64(p.Got.Address), uint64(p.Before.Address), true
		})
	}
	if err := agree.MeasureScales(m.gpu, all, restore, m.launchWithVariableCopies); err != nil {
		return false, fmt.Errorf("%w (%w)", errCannotMeasureScales, err)
	}
	return true, nil
}

// launchWithVariableCopies runs the program's own block with each variable as its copy has it.
func (m *pausedLaunch) launchWithVariableCopies() error {
	if err := m.copyEach(func(p *watchedRegion) (uint64, uint64, bool) {
		return p.span.Start, uint64(p.Got.Address), p.isVariable
	}); err != nil {
		return err
	}
	if err := m.launch(0, nil); err != nil {
		return err
	}
	return m.copyVariablesOut()
}
