package spec

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/formula"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/text/suggest"
)

// scope evaluates formulas and keeps the first error, so that a run of them is checked once.
// A name is worked out when it is first used, so a spec's keys may refer to each other in any order.
type scope struct {
	values         map[string]float64
	unevaluated    map[string]func() float64 // nil while it is being worked out
	tunedWords     map[string]string         // the tuned values that are no numbers
	forbiddenNames []string                  // names that may not be used here
	blockText      string                    // for messages; empty where nothing may depend on the block
	err            error
}

func newScope(values map[string]float64) *scope {
	return &scope{values: maps.Clone(values), unevaluated: map[string]func() float64{}, tunedWords: map[string]string{}}
}

func (s *scope) fail(err error) { s.err = cmp.Or(s.err, err) }

func (s *scope) failf(format string, args ...any) { s.fail(fmt.Errorf(format, args...)) }

func (s *scope) IsWord(name, word string) (float64, error) {
	if own, ok := s.tunedWords[name]; ok {
		return formula.OneIf(own == word), nil
	}
	value, err := s.Lookup(name)
	return formula.OneIf(formatNumber(value) == word), err
}

func (s *scope) Lookup(name string) (float64, error) {
	if slices.Contains(s.forbiddenNames, name) {
		return 0, fmt.Errorf("this cannot depend on %s, which is tuned, because it is set once for all configurations", name)
	}
	if value, ok := s.values[name]; ok {
		return value, nil
	}
	compute, ok := s.unevaluated[name]
	switch word, isWord := s.tunedWords[name]; {
	case !ok && isWord:
		return 0, fmt.Errorf("%s is the word %q, which can only be compared, as in %[1]s == '%[2]s'", name, word)
	case !ok && s.err != nil:
		return 0, s.err // only the first is reported, and a hint takes time
	case !ok && slices.Contains(blockAndGridNames, name):
		return 0, fmt.Errorf("this cannot depend on %s, because it is set once for all sizes", name)
	case !ok:
		known := lists.SortedDistinct(slices.AppendSeq(slices.Collect(maps.Keys(s.values)), maps.Keys(s.unevaluated)))
		return 0, fmt.Errorf("%s is not defined%s; the names here are %s", name, suggest.DidYouMean(name, known), strings.Join(known, ", "))
	case compute == nil:
		return 0, fmt.Errorf("%s depends on itself", name)
	}
	s.unevaluated[name] = nil
	s.values[name] = compute()
	return s.values[name], nil
}

func (s *scope) valueOf(name string) float64 {
	value, err := s.Lookup(name)
	s.fail(err)
	return value
}

// evaluate returns 0 for a formula that is absent.
func (s *scope) evaluate(what string, f specFormula) float64 {
	if !f.isSet() {
		return 0
	}
	value, err := f.Evaluate(s)
	if err != nil {
		s.fail(f.Errorf("%s = %s: %w", what, f.Text, err))
	} else if math.IsNaN(value) || math.IsInf(value, 0) {
		s.rejectValue(what, f, value, "it must be a finite number")
	}
	return value
}

func (s *scope) rejectValue(what string, f specFormula, value float64, rule string) {
	at := ""
	if s.blockText != "" {
		at = " at block " + s.blockText
	}
	s.fail(f.Errorf("%s would be %s%s, and %s", what, formatNumber(value), at, rule))
}

func (s *scope) evaluateWhole(what string, f specFormula, least, most int64) int64 {
	value := s.evaluate(what, f)
	if value != math.Trunc(value) {
		s.rejectValue(what, f, value, "it must be a whole number; round it with ceil or floor, or add a constraint")
	} else if value < float64(least) || value > float64(most) {
		s.rejectValue(what, f, value, fmt.Sprintf("it must be from %s to %s; choose another problem size", count.WithCommas(least), count.WithCommas(most)))
	}
	return int64(value)
}

func (s *scope) evaluateNonNegative(what string, f specFormula) float64 {
	value := s.evaluate(what, f)
	if value < 0 {
		s.rejectValue(what, f, value, "it cannot be negative")
	}
	return value
}

// valueTextOrName returns the number that a name in C++ text stands for, or else the name.
func (s *scope) valueTextOrName(name string) string {
	_, isValue := s.values[name]
	if _, isPending := s.unevaluated[name]; !isValue && !isPending {
		return name
	}
	return formatNumber(s.valueOf(name))
}

func formatNumber(v float64) string {
	if math.Abs(v) > 1e21 {
		return strconv.FormatFloat(v, 'g', -1, 64)
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}
