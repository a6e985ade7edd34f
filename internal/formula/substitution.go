package formula

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

// Substitution puts terms in the place of names, and works out what it can. It keeps the first error, so that a run of formulas is checked once.
type Substitution struct {
	Names[Term]
	Err error
}

// Substitute returns what is left of a formula.
func (s *Substitution) Substitute(f Formula) Term {
	t, _ := evaluate(termDomain{s}, &f.root) // errors go to Err
	return t
}

// Fail returns a term to go on with.
func (s *Substitution) Fail(err error) Term {
	s.Err = cmp.Or(s.Err, err)
	return Term{Number: 1}
}

// ApplyOperation also bounds the size, which can double with each derived name.
func (s *Substitution) ApplyOperation(operation string, operands ...Term) Term {
	t := simplify(operationTerm(operation, operands...))
	if t.descendantCount > limit.HeaderFormulaTerms {
		return s.Fail(fmt.Errorf("a formula has more than the limit of %s once its names are written out", count.Of(limit.HeaderFormulaTerms, "term")))
	} else if math.IsNaN(t.Number) || math.IsInf(t.Number, 0) {
		return s.Fail(errors.New("a formula has no finite value"))
	}
	return t
}

// simplify returns a shorter form of an operation, if one has the very same value.
func simplify(t Term) Term {
	first, last := t.operands[0], t.operands[len(t.operands)-1]
	isOne := func(t Term) bool { return t.IsNumber() && t.Number == 1 }
	switch {
	case !slices.ContainsFunc(t.operands, func(t Term) bool { return !t.IsNumber() }):
		return Term{Number: t.Value(nil)}
	case t.isOperation("*", "/") && isOne(last), t.isOperation("ceil") && first.isOperation("ceil", "floor"):
		return first
	case t.isOperation("*") && isOne(first):
		return last
	}
	for _, operand := range t.operands {
		t.descendantCount += 1 + operand.descendantCount
	}
	return t
}

func (t Term) isOperation(names ...string) bool {
	return t.op != nil && slices.Contains(names, t.op.name)
}

type termDomain struct{ *Substitution }

func (termDomain) Number(v float64) Term                  { return Term{Number: v + 0} } // adding zero turns −0 into 0
func (termDomain) Condition(t Term) (holds, isKnown bool) { return t.Number != 0, t.IsNumber() }
func (s termDomain) Invalid(*Term) (Term, error)          { return s.Fail(errNotArithmetic), nil }

func (s termDomain) Operate(op *operation, operands [3]Term) Term {
	switch op.kind {
	case unaryFunction:
		return s.ApplyOperation(op.name, operands[0])
	case conditional:
		return s.ApplyOperation(op.name, operands[:]...)
	}
	return s.ApplyOperation(op.name, operands[:2]...)
}
