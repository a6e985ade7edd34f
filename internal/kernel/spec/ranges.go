package spec

import (
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/formula"
	"github.com/blocksweep/blocksweep/internal/tuning"
)

// This file bounds the constraints while only some tuned values are chosen, so that a search can pass over
// all the combinations that begin in a hopeless way.

// mayMeetConstraints is false if a constraint fails whatever the other values are.
func (w *problem) mayMeetConstraints(p tuning.PartialConfiguration) bool {
	b, constraints := &nameRanges{w, p, map[string]tuning.Range{}}, w.spec.file.Constraints
	for i := range constraints {
		if constraints[i].EvaluateRange(b) == tuning.RangeOf(0) {
			return false
		}
	}
	return true
}

type nameRanges struct {
	problem       *problem
	partial       tuning.PartialConfiguration
	derivedRanges map[string]tuning.Range
}

func (b *nameRanges) Lookup(name string) (tuning.Range, error) {
	if r, isTuned := b.partial.Ranges[name]; isTuned {
		return r, nil
	}
	if r, known := b.derivedRanges[name]; known {
		return r, nil
	}
	if f := b.problem.spec.file.derivedFormula(name); f != nil {
		b.derivedRanges[name] = tuning.UnboundedRange // in case it depends on itself
		b.derivedRanges[name] = f.EvaluateRange(b)
		return b.derivedRanges[name], nil
	}
	if value, known := b.problem.parameterValues[name]; known && !b.problem.dependsOnTuning(name) {
		return tuning.RangeOf(value), nil
	}
	return tuning.UnboundedRange, nil
}

func (b *nameRanges) IsWord(name, word string) (tuning.Range, error) {
	if chosen, known := b.partial.Chosen[name]; known && math.IsNaN(tuning.NumberOrNaN(chosen)) {
		return tuning.RangeOf(formula.OneIf(chosen == word)), nil
	}
	return tuning.RangeOf(0, 1), nil
}

var blockThreadsFormula = generatedFormula("block_x * block_y * block_z")

// derivedFormula is nil unless a name follows from others.
func (f *specFile) derivedFormula(name string) *specFormula {
	if name == "block" {
		return &blockThreadsFormula
	}
	for i := range f.Derived {
		if f.Derived[i].Name.Text == name {
			return &f.Derived[i].Value
		}
	}
	return nil
}

// namesPerConstraint has the names that each condition depends on. A constraint counts as the conditions that it joins with `and`.
func (f *specFile) namesPerConstraint() (groups [][]string) {
	for _, constraint := range f.Constraints {
		for _, names := range constraint.NamesPerAndOperand {
			groups = append(groups, f.addWithDependencies(nil, names))
		}
	}
	return groups
}

// addWithDependencies also adds those that the names are derived from.
func (f *specFile) addWithDependencies(all, names []string) []string {
	for _, name := range names {
		if slices.Contains(all, name) {
			continue
		}
		all = append(all, name)
		if derived := f.derivedFormula(name); derived != nil {
			all = f.addWithDependencies(all, slices.Concat(derived.NamesPerAndOperand...))
		}
	}
	return all
}
