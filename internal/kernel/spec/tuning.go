package spec

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/internal/yamlfile"
)

func (s *Spec) readTuning() (err error) {
	if budget := s.file.Budget; budget.Line > 0 {
		if s.Budget, err = tuning.ParseBudget(budget.Text); err != nil {
			return budget.Errorf("budget: %w", err)
		}
	}
	s.Tune, err = yamlfile.ParseTuneAxes(s.file.Tune)
	return err
}

// namesIn lists those that the formulas in a part of a spec use.
func namesIn(part any) (names []string) {
	visitFormulasAndValues(reflect.ValueOf(part), func(f specFormula) { names = append(names, slices.Concat(f.NamesByCondition...)...) }, func() {})
	return names
}

// resolveTuning follows the parameters' values, and comes before all that is set once.
func (w *problem) resolveTuning() (err error) {
	if len(w.choices.Tune) == 0 {
		return nil
	}
	known := workload.SpecNames{Parameters: map[string]string{}, InFormulas: namesIn(w.spec.file)}
	for name, value := range w.Parameters {
		known.Parameters[name] = formatNumber(value)
	}
	if w.Tuning, err = workload.NewTuning(w.Source, w.choices, known); err != nil {
		return err
	}
	w.Tuning.LaunchAt, w.Tuning.MeetsConstraints, w.untunedValues = w.tunedLaunch, w.meetsConstraints, w.Tuning.UntunedValues.Map()
	if len(w.spec.file.Constraints) > 0 {
		w.Tuning.MayMeetConstraints, w.Tuning.NamesPerConstraint = w.mayMeetConstraints, w.spec.file.namesPerConstraint()
	}
	for _, n := range w.Tuning.Names {
		if err := w.checkTunedName(n); err != nil {
			return err
		}
		w.tuningDependents = append(w.tuningDependents, n.Name)
	}
	for range w.spec.file.Parameters { // a chain of them may stand in any order
		for _, p := range w.spec.file.Parameters {
			_, set := w.choices.Parameters[p.Name.Text]
			if !set && !w.dependsOnTuning(p.Name.Text) && slices.ContainsFunc(namesIn(specParameter{Default: p.Value.Default, FromThreads: p.Value.FromThreads}), w.dependsOnTuning) {
				w.tuningDependents = append(w.tuningDependents, p.Name.Text)
			}
		}
		if len(w.tuningDependents) == len(w.Tuning.Names) {
			break
		}
	}
	maps.DeleteFunc(w.Parameters, func(name string, _ float64) bool { return w.dependsOnTuning(name) }) // they are not the problem's
	return nil
}

func (w *problem) dependsOnTuning(name string) bool { return slices.Contains(w.tuningDependents, name) }

func (w *problem) checkTunedName(n workload.TunedName) error {
	switch {
	case w.spec.cpuReference != nil && n.Kind != workload.RegisterCap:
		return fmt.Errorf("of a built-in only the registers can be tuned, not %s; its parameters are changed with --set", n.Name)
	case w.spec.file.derivedFormula(n.Name) != nil || IsReservedName(n.Name):
		return fmt.Errorf("%s follows from other names, so it cannot be tuned; tune one of those", n.Name)
	case n.Kind != workload.SpecParameter:
		return nil
	}
	for _, value := range n.Values {
		if _, err := w.parametersWith(map[string]string{n.Name: value}); err != nil {
			return err
		}
	}
	return nil
}

func (w *problem) parametersWith(values map[string]string) (map[string]float64, error) {
	choices := w.choices
	choices.Parameters = map[string]string{}
	maps.Copy(choices.Parameters, w.choices.Parameters)
	for _, n := range w.Tuning.Names {
		if value, given := values[n.Name]; given && n.Kind == workload.SpecParameter {
			choices.Parameters[n.Name] = value
		}
	}
	return w.spec.parameterValues(choices)
}

// setTunedValues gives a scope the tuned names' values, and those of the parameters that follow them.
func (w *problem) setTunedValues(sc *scope, values map[string]string) {
	if _, taken := w.parameterValues[tuning.Entry]; !taken {
		sc.tunedWords[tuning.Entry] = w.Source.Entry
	}
	if w.Tuning == nil {
		return
	}
	if len(w.tuningDependents) > len(w.Tuning.Names) {
		parameters, err := w.parametersWith(values)
		maps.Copy(sc.values, parameters)
		sc.fail(err)
	}
	for name, value := range values {
		if number := tuning.NumberOrNaN(value); math.IsNaN(number) {
			sc.tunedWords[name] = value
		} else {
			sc.values[name] = number
		}
	}
}

func (w *problem) meetsConstraints(values map[string]string, block dim.Dim) bool {
	return len(w.spec.file.Constraints) == 0 || w.brokenConstraint(w.launchScope(w.spec.file.geometry(), &block, values)) == ""
}

// tunedLaunch refuses values that leave less to compute, since only what two outputs have in common can be compared.
func (w *problem) tunedLaunch(values tuning.Values, block, cluster dim.Dim) (workload.Launch, error) {
	l, err := w.launchIfAllowed(values.Map(), block, cluster)
	if err != nil || l.RefusedReason != "" || values == w.Tuning.UntunedValues {
		return l, err
	}
	untuned := w.launchScope(w.spec.file.geometry(), &block, w.untunedValues)
	for i, b := range w.Buffers {
		if length := w.bufferLength(untuned, i); b.Check == workload.CompareElements && untuned.err == nil && l.BufferLengths[i] < length {
			return workload.Launch{Block: block, RefusedReason: fmt.Sprintf("%s has %s, and untuned %s, so this is a smaller problem; give it a fixed length",
				b.Name, count.Of(l.BufferLengths[i], "element"), count.Format(length))}, nil
		}
	}
	return l, nil
}
