package formula

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// ToC writes what a Substitution has left as a double. It needs no math library, but for a root, a logarithm or a power that is not whole.
func (t Term) ToC(name func(string) string) string {
	return language{CNumber, name, Term.cFormat}.termText(t)
}

// ToPython takes the names from a dict called p, since a parameter may have a keyword's name, and the functions from math.
func (t Term) ToPython() string {
	name := func(name string) string { return "p['" + name + "']" }
	return language{PlainNumber, name, func(t Term) string { return t.op.formatOrInfix(t.op.pythonFormat) }}.termText(t)
}

func (op *operation) formatOrInfix(own string) string { return cmp.Or(own, "%s "+op.name+" %s") }

func (t Term) cFormat() string {
	last := t.operands[len(t.operands)-1]
	switch {
	case t.op.kind == comparison || t.op.kind == logical:
		return t.op.formatOrInfix(t.op.cFormat) + " ? 1.0 : 0.0"
	case t.isOperation("^") && (last.IsNumber() && last.Number == math.Trunc(last.Number) || last.isOperation("ceil", "floor", "round")):
		return "sweep_whole_power(%s, %s)"
	}
	return t.op.formatOrInfix(t.op.cFormat)
}

type language struct {
	numberText func(float64) string
	nameText   func(string) string
	format     func(Term) string
}

func (l language) termText(t Term) string {
	switch {
	case t.IsNumber() && t.Number < 0:
		return "(" + l.numberText(t.Number) + ")"
	case t.IsNumber():
		return l.numberText(t.Number)
	case t.Name != "":
		return l.nameText(t.Name)
	}
	var operands []any // for Sprintf
	for _, operand := range t.operands {
		text := l.termText(operand)
		if !isCall(l.format(t)) && operand.op != nil && !isCall(l.format(operand)) {
			text = "(" + text + ")"
		}
		operands = append(operands, text)
	}
	return fmt.Sprintf(l.format(t), operands...)
}

func isCall(format string) bool {
	return strings.HasSuffix(format, "(%s)") || strings.HasSuffix(format, "(%s, %s)")
}

// PlainNumber has an exponent only if it is very large or very small.
func PlainNumber(v float64) string {
	if math.Abs(v) >= 1e15 || v != 0 && math.Abs(v) < 1e-6 {
		return strconv.FormatFloat(v, 'e', -1, 64)
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}

// CNumber is a double, so that a division does not round.
func CNumber(v float64) string {
	if text := PlainNumber(v); strings.ContainsAny(text, ".e") {
		return text
	}
	return PlainNumber(v) + ".0"
}
