package formula

import "math"

// Scope gives names their values.
type Scope interface {
	Lookup(name string) (float64, error)
	// Word returns a name's value as text, to be compared with a word in quotes.
	Word(name string) (string, error)
}

// Value works it out, and stops at the first error.
func (f *Formula) Value(s Scope) (float64, error) { return walk(numbers{s}, &f.root) }

// Value works out what a Substitution has left. A name that has no value is NaN.
func (t Term) Value(values map[string]float64) float64 {
	value, _ := walk(numbers{valueMap(values)}, &t) // such a term has nothing invalid
	return value
}

type valueMap map[string]float64

func (valueMap) Word(string) (string, error) { return "", nil }

func (m valueMap) Lookup(name string) (float64, error) {
	if value, known := m[name]; known {
		return value, nil
	}
	return math.NaN(), nil
}

type numbers struct{ Scope }

func (numbers) number(v float64) float64                  { return v }
func (n numbers) name(name string) (float64, error)       { return n.Lookup(name) }
func (numbers) condition(v float64) (holds, isKnown bool) { return v != 0, true }
func (numbers) apply(op *operation, v [3]float64) float64 { return op.value(v[0], v[1]) }

func (n numbers) isWord(name, word string) (float64, error) {
	own, err := n.Word(name)
	return Truth(own == word), err
}

// invalid lets the scope report a mistake in the names among a call's arguments first.
func (n numbers) invalid(t *Term) (float64, error) {
	for i := range t.operands {
		if _, err := walk(n, &t.operands[i]); err != nil {
			break
		}
	}
	return 0, t.err
}
