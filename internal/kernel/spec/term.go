package spec

import (
	"math"
	"slices"
)

// Term is a formula over a problem's parameters alone. It is a number, a name, or an operation on other terms.
type Term struct {
	Number float64
	Name   string
	// Operation is one of a formula's functions, "?:", or a binary operator; those with two spellings are ^, && and ||.
	Operation string
	Operands  []Term

	size int // the terms in it, beside itself
}

// IsNumber reports whether it depends on nothing.
func (t Term) IsNumber() bool { return t.Name == "" && t.Operation == "" }

// Value works it out. A name that has no value is NaN.
func (t Term) Value(values map[string]float64) float64 {
	if t.IsNumber() {
		return t.Number
	} else if value, known := values[t.Name]; known {
		return value
	}
	var v []float64
	for _, operand := range t.Operands {
		v = append(v, operand.Value(values))
	}
	switch t.Operation {
	case "":
		return math.NaN()
	case "?:":
		return v[2-int(truth(v[0] != 0))]
	case "min":
		return slices.Min(v)
	case "max":
		return slices.Max(v)
	}
	if len(v) == 1 {
		return functions[t.Operation](v[0])
	}
	return operators[t.Operation](v[0], v[1])
}

// apply returns an operation, in a shorter form if one has the very same value.
func apply(operation string, operands ...Term) Term {
	t, first, last := Term{Operation: operation, Operands: operands}, operands[0], operands[len(operands)-1]
	is := func(t Term, number float64) bool { return t.IsNumber() && t.Number == number }
	for _, operand := range operands {
		t.size += 1 + operand.size
	}
	switch {
	case !slices.ContainsFunc(operands, func(t Term) bool { return !t.IsNumber() }):
		return Term{Number: t.Value(nil)}
	case (operation == "*" || operation == "/") && is(last, 1), operation == "ceil" && (first.Operation == "ceil" || first.Operation == "floor"):
		return first
	case operation == "*" && is(first, 1):
		return last
	}
	return t
}
