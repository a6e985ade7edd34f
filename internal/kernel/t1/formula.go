package t1

import (
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// precedence says how tightly a part of a formula holds together, so that it gets no more brackets than it needs.
type precedence int

const (
	loosest precedence = iota
	disjoined
	conjoined
	compared
	added
	multiplied
	tightest
)

var bindings = map[string]precedence{
	"or": disjoined, "and": conjoined, "+": added, "-": added, "*": multiplied, "/": multiplied, "%": multiplied,
	"==": compared, "!=": compared, "<": compared, "<=": compared, ">": compared, ">=": compared,
}

// formula writes a Python expression as a spec's formula. A parameter's name stands for its value, but in min and max alone for all its values.
func (e *evaluator) formula(n node) string { return e.formulaAtPrecedence(loosest, n) }

func (e *evaluator) formulaAtPrecedence(around precedence, n node) string {
	text, own := e.translate(n)
	if len(text) > limit.FormulaLength {
		e.fail("it makes a formula of more than " + strconv.Itoa(limit.FormulaLength) + " characters")
	}
	if own < around {
		return "(" + text + ")"
	}
	return text
}

func (e *evaluator) translate(n node) (string, precedence) {
	switch {
	case e.err != nil:
		return "0", tightest
	case n.kind == number:
		return n.text, tightest
	case n.kind == word:
		return strconv.Quote(n.text), tightest
	case n.kind == name && n.text != problemSize && e.lists[n.text] != nil:
		return n.text, tightest
	case n.kind == choice:
		return e.formulaAtPrecedence(disjoined, n.operands[0]) + " ? " + e.formulaAtPrecedence(disjoined, n.operands[1]) + " : " + e.formula(n.operands[2]), loosest
	case n.kind == operator && len(n.operands) == 1:
		return strings.Replace(n.text, "not", "not ", 1) + e.formulaAtPrecedence(tightest, n.operands[0]), multiplied
	case n.kind == operator:
		return e.translateBinary(n.text, n.operands[0], n.operands[1])
	case n.kind == call && len(n.operands) > 1 && (n.text == "min" || n.text == "max"), n.kind == call && slices.Contains([]string{"abs", "ceil", "floor", "sqrt", "log2"}, n.text):
		return n.text + "(" + strings.Join(lists.Map(n.operands, e.formula), ", ") + ")", tightest
	case n.kind == call && n.text == "int" && len(n.operands) == 1:
		return "floor(" + e.formula(n.operands[0]) + ")", tightest
	}
	if value := e.value(n, nil); strings.HasPrefix(value, "-") {
		return value, multiplied
	}
	return e.value(n, nil), tightest
}

func (e *evaluator) translateBinary(op string, left, right node) (string, precedence) {
	floor := func(n node) node { return node{call, "floor", []node{n}} }
	two := node{kind: number, text: "2"}
	switch op {
	case "**":
		return e.formulaAtPrecedence(tightest, left) + " ^ " + e.formulaAtPrecedence(tightest, right), multiplied
	case "//":
		return e.translate(floor(operatorNode("/", left, right)))
	case "<<":
		return e.translate(operatorNode("*", left, operatorNode("**", two, right)))
	case ">>":
		return e.translate(operatorNode("//", left, operatorNode("**", two, right)))
	case "not in":
		return e.translate(operatorNode("not", operatorNode("in", left, right)))
	case "in":
		if right.kind != list || len(right.operands) == 0 {
			e.fail(op + " must be followed by a list in brackets")
			return "0", tightest
		}
		anyOf := operatorNode("==", left, right.operands[0])
		for _, item := range right.operands[1:] {
			anyOf = operatorNode("or", anyOf, operatorNode("==", left, item))
		}
		return e.translate(anyOf)
	case "%":
		if strings.Contains(e.formula(left), "-") { // Python's remainder has the divisor's sign
			return e.translate(operatorNode("-", left, operatorNode("*", right, operatorNode("//", left, right))))
		}
	}
	own := bindings[op]
	leftAround := own
	if own == compared {
		leftAround++
	}
	return e.formulaAtPrecedence(leftAround, left) + " " + op + " " + e.formulaAtPrecedence(own+1, right), own
}
