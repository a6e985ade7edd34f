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

// namesInFormulas lists those that the formulas in a part of a spec use.
func namesInFormulas(part any) (names []string) {
	visitFormulasAndValues(reflect.ValueOf(part), func(f specFormula) { names = append(names, slices.Concat(f.NamesPerAndOperand...)...) }, func() {})
	return names
}

// resolveTuning follows the parameters' values, and comes before all that is set once.
func (w *problem) resolveTuning() (err error) {
	if len(w.options.Tune) == 0 {
		return nil
	}
	known := workload.SpecNames{Parameters: map[string]string{}, InFormulas: namesInFormulas(w.spec.file)}
	for name, value := range w.Parameters {
		known.Parameters[name] = formatNumber(value)
	}
	if w.Tuning, err = workload.NewTuning(w.Source, w.options, known); err != nil {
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
		w.tunedAndDependentNames = append(w.tunedAndDependentNames, n.Name)
	}
	for range w.spec.file.Parameters { // a chain of them may stand in any order
		for _, p := range w.spec.file.Parameters {
			_, set := w.options.Parameters[p.Name.Text]
			if !set && !w.dependsOnTuning(p.Name.Text) && slices.ContainsFunc(namesInFormulas(specParameter{Default: p.Value.Default, FromThreads: p.Value.FromThreads}), w.dependsOnTuning) {
				w.tunedAndDependentNames = append(w.tunedAndDependentNames, p.Name.Text)
			}
		}
		if len(w.tunedAndDependentNames) == len(w.Tuning.Names) {
			break
		}
	}
	maps.DeleteFunc(w.Parameters, func(name string, _ float64) bool { return w.dependsOnTuning(name) }) // they are not the problem's
	return nil
}

func (w *problem) dependsOnTuning(name string) bool {
	return slices.Contains(w.tunedAndDependentNames, name)
}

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
		if _, err := w.parametersWithTuned(map[string]string{n.Name: value}); err != nil {
			return err
		}
	}
	return nil
}

func (w *problem) parametersWithTuned(values map[string]string) (map[string]float64, error) {
	choices := w.options
	choices.Parameters = map[string]string{}
	maps.Copy(choices.Parameters, w.options.Parameters)
	for _, n := range w.Tuning.Names {
		if value, given := values[n.Name]; given && n.Kind == workload.SpecParameter {
			choices.Parameters[n.Name] = value
		}
	}
	return w.spec.parameterValues(choices)
}

// setTunedValues gives a scope the tuned names' values, and those of the parameters that follow them.
func (w *problem) setTunedValues(sc *scope, values map[string]string) {
	if _, taken := w.parameterValues[tuning.EntryAxis]; !taken {
		sc.tunedWords[tuning.EntryAxis] = w.Source.Entry
	}
	if w.Tuning == nil {
		return
	}
	if len(w.tunedAndDependentNames) > len(w.Tuning.Names) {
		parameters, err := w.parametersWithTuned(values)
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
	return len(w.spec.file.Constraints) == 0 || w.brokenConstraint(w.launchScope(w.spec.file.gridFormulas(), &block, values)) == ""
}

// tunedLaunch refuses values that leave less to compute, since only what two outputs have in common can be compared.
func (w *problem) tunedLaunch(values tuning.Values, block, cluster dim.Dim) (workload.Launch, error) {
	l, err := w.launchOrRefusal(values.Map(), block, cluster)
	if err != nil || l.RefusedReason != "" || values == w.Tuning.UntunedValues {
		return l, err
	}
	untuned := w.launchScope(w.spec.file.gridFormulas(), &block, w.untunedValues)
	for i, b := range w.Buffers {
		if length := w.bufferLength(untuned, i); b.Check == workload.CompareElements && untuned.err == nil && l.BufferLengths[i] < length {
			return workload.Launch{Block: block, RefusedReason: fmt.Sprintf("%s has %s, and untuned %s, so this is a smaller problem; give it a fixed length",
				b.Name, count.Of(l.BufferLengths[i], "element"), count.WithCommas(length))}, nil
		}
	}
	return l, nil
}
