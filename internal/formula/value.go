package formula

import "math"

// Evaluate works it out, and stops at the first error.
func (f *Formula) Evaluate(names Names[float64]) (float64, error) {
	return evaluate(numberDomain{names}, &f.root)
}

// Value works out what a Substitution has left. A name that has no value is NaN.
func (t Term) Value(values map[string]float64) float64 {
	value, _ := evaluate(numberDomain{valueMap(values)}, &t) // such a term has nothing invalid
	return value
}

type valueMap map[string]float64

func (valueMap) IsWord(_, _ string) (float64, error) { return 0, nil }

func (m valueMap) Lookup(name string) (float64, error) {
	if value, known := m[name]; known {
		return value, nil
	}
	return math.NaN(), nil
}

type numberDomain struct{ Names[float64] }

func (numberDomain) Number(v float64) float64                    { return v }
func (numberDomain) Condition(v float64) (holds, isKnown bool)   { return v != 0, true }
func (numberDomain) Operate(op *operation, v [3]float64) float64 { return op.apply(v[0], v[1]) }

// Invalid lets a mistake in the definition of one of a call's arguments be reported first.
func (n numberDomain) Invalid(t *Term) (float64, error) {
	for i := range t.operands {
		if _, err := evaluate(n, &t.operands[i]); err != nil {
			break
		}
	}
	return 0, t.err
}
