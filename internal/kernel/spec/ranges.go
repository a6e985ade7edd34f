package spec

import (
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/formula"
	"github.com/blocksweep/blocksweep/internal/tuning"
)

// This file bounds the constraints while only some tuned values are chosen, so that a search can pass over
// all the combinations that begin in a hopeless way.

// mayAllow is false if a constraint fails whatever the other values are.
func (w *problem) mayAllow(p tuning.Partial) bool {
	b, constraints := &bounds{w, p, map[string]tuning.Range{}}, w.spec.file.Constraints
	for i := range constraints {
		if constraints[i].Range(b) == tuning.RangeOf(0) {
			return false
		}
	}
	return true
}

type bounds struct {
	problem *problem
	partial tuning.Partial
	derived map[string]tuning.Range
}

func (b *bounds) Lookup(name string) (tuning.Range, error) {
	if r, isTuned := b.partial.Ranges[name]; isTuned {
		return r, nil
	}
	if r, known := b.derived[name]; known {
		return r, nil
	}
	if f := b.problem.spec.file.derived(name); f != nil {
		b.derived[name] = tuning.Anything // in case it depends on itself
		b.derived[name] = f.Range(b)
		return b.derived[name], nil
	}
	if value, known := b.problem.values[name]; known && !b.problem.varies(name) {
		return tuning.RangeOf(value), nil
	}
	return tuning.Anything, nil
}

func (b *bounds) IsWord(name, word string) (tuning.Range, error) {
	if chosen, known := b.partial.Chosen[name]; known && math.IsNaN(tuning.Number(chosen)) {
		return tuning.RangeOf(formula.Truth(chosen == word)), nil
	}
	return tuning.RangeOf(0, 1), nil
}

var blockThreads = generatedFormula("block_x * block_y * block_z")

// derived is nil unless a name follows from others.
func (f *specFile) derived(name string) *specFormula {
	if name == "block" {
		return &blockThreads
	}
	for i := range f.Derived {
		if f.Derived[i].Name.Text == name {
			return &f.Derived[i].Value
		}
	}
	return nil
}

// linkedNames has the names that each condition depends on. A constraint counts as the conditions that it joins with `and`.
func (f *specFile) linkedNames() (groups [][]string) {
	for _, constraint := range f.Constraints {
		for _, names := range constraint.Names {
			groups = append(groups, f.addNames(nil, names))
		}
	}
	return groups
}

// addNames also adds those that the names are derived from.
func (f *specFile) addNames(all, names []string) []string {
	for _, name := range names {
		if slices.Contains(all, name) {
			continue
		}
		all = append(all, name)
		if derived := f.derived(name); derived != nil {
			all = f.addNames(all, slices.Concat(derived.Names...))
		}
	}
	return all
}
