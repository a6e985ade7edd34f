package formula

// Term is a number, a name, or an operation on other terms.
type Term struct {
	Number float64
	Name   string

	comparedWord    *string // makes it the condition that Name stands for this word
	op              *operation
	operands        []Term
	err             error // why it is no arithmetic
	descendantCount int   // the terms in it, beside itself; only a Substitution counts them
}

// IsNumber reports whether it depends on nothing.
func (t Term) IsNumber() bool { return t.Name == "" && t.op == nil }

// Names says what the names in a formula stand for.
type Names[T any] interface {
	Lookup(name string) (T, error)
	// IsWord is the condition name == 'word'.
	IsWord(name, word string) (T, error)
}

// evaluationDomain is what a formula is worked out in: numbers, ranges of numbers, or terms.
type evaluationDomain[T any] interface {
	Names[T]
	Number(float64) T
	Condition(T) (holds, isKnown bool)
	// Operate gets a choice only if its condition is not known.
	Operate(op *operation, operands [3]T) T
	Invalid(*Term) (T, error)
}

// evaluate leaves out what a condition rules out, which then need not be valid, as in registers == 'none' or registers > 32.
func evaluate[T any, D evaluationDomain[T]](d D, t *Term) (result T, err error) {
	switch {
	case t.err != nil:
		return d.Invalid(t)
	case t.comparedWord != nil:
		return d.IsWord(t.Name, *t.comparedWord)
	case t.Name != "":
		return d.Lookup(t.Name)
	case t.op == nil:
		return d.Number(t.Number), nil
	}
	var operands [3]T
	if operands[0], err = evaluate(d, &t.operands[0]); err != nil {
		return result, err
	}
	switch holds, isKnown := d.Condition(operands[0]); {
	case isKnown && t.op.kind == conditional && holds:
		return evaluate(d, &t.operands[1])
	case isKnown && t.op.kind == conditional:
		return evaluate(d, &t.operands[2])
	case isKnown && t.op.kind == logical && t.op.apply(OneIf(holds), 0) == t.op.apply(OneIf(holds), 1):
		return d.Number(OneIf(holds)), nil
	}
	for i := 1; i < len(t.operands); i++ {
		if operands[i], err = evaluate(d, &t.operands[i]); err != nil {
			return result, err
		}
	}
	return d.Operate(t.op, operands), nil
}
