package t1

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// precedence says how tightly a part of a formula holds together, so that it gets no more brackets than it needs.
type precedence int

const (
	lowestPrecedence precedence = iota
	orPrecedence
	andPrecedence
	comparePrecedence
	addPrecedence
	multiplyPrecedence
	topPrecedence
)

var operatorPrecedence = map[string]precedence{
	"or": orPrecedence, "and": andPrecedence, "+": addPrecedence, "-": addPrecedence, "*": multiplyPrecedence, "/": multiplyPrecedence, "%": multiplyPrecedence,
	"==": comparePrecedence, "!=": comparePrecedence, "<": comparePrecedence, "<=": comparePrecedence, ">": comparePrecedence, ">=": comparePrecedence,
}

// toFormula writes a Python expression as a spec's formula. A parameter's name stands for its value, but in min and max alone for all its values.
func (e *evaluator) toFormula(n node) string { return e.formulaAtPrecedence(lowestPrecedence, n) }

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
		return "0", topPrecedence
	case n.kind == number:
		return n.text, topPrecedence
	case n.kind == quotedString:
		return strconv.Quote(n.text), topPrecedence
	case n.kind == name && n.text != problemSizeName && e.valueLists[n.text] != nil:
		return n.text, topPrecedence
	case n.kind == conditional:
		return e.formulaAtPrecedence(orPrecedence, n.operands[0]) + " ? " + e.formulaAtPrecedence(orPrecedence, n.operands[1]) + " : " + e.toFormula(n.operands[2]), lowestPrecedence
	case n.kind == operator && len(n.operands) == 1:
		return strings.Replace(n.text, "not", "not ", 1) + e.formulaAtPrecedence(topPrecedence, n.operands[0]), multiplyPrecedence
	case n.kind == operator:
		return e.translateBinary(n.text, n.operands[0], n.operands[1])
	case n.kind == call && len(n.operands) > 1 && (n.text == "min" || n.text == "max"), n.kind == call && slices.Contains([]string{"abs", "ceil", "floor", "sqrt", "log2"}, n.text):
		return n.text + "(" + strings.Join(lists.Map(n.operands, e.toFormula), ", ") + ")", topPrecedence
	case n.kind == call && n.text == "int" && len(n.operands) == 1:
		if e.mayBeNegative(n.operands[0]) { // Python rounds towards zero
			return fmt.Sprintf("(ceil(min(%s, 0)) + floor(max(%[1]s, 0)))", e.toFormula(n.operands[0])), topPrecedence
		}
		return "floor(" + e.toFormula(n.operands[0]) + ")", topPrecedence
	}
	if value := e.evalText(n, nil); strings.HasPrefix(value, "-") {
		return value, multiplyPrecedence
	}
	return e.evalText(n, nil), topPrecedence
}

func (e *evaluator) mayBeNegative(n node) bool {
	hasNegativeValue := func(name string) bool { return strings.Contains(strings.Join(e.valueLists[name], ""), "-") }
	return strings.Contains(e.toFormula(n), "-") || slices.ContainsFunc(namesIn(n), hasNegativeValue)
}

func (e *evaluator) translateBinary(op string, left, right node) (string, precedence) {
	floor := func(n node) node { return node{call, "floor", []node{n}} }
	two := node{kind: number, text: "2"}
	switch op {
	case "**":
		return e.formulaAtPrecedence(topPrecedence, left) + " ^ " + e.formulaAtPrecedence(topPrecedence, right), multiplyPrecedence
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
			return "0", topPrecedence
		}
		anyOf := operatorNode("==", left, right.operands[0])
		for _, item := range right.operands[1:] {
			anyOf = operatorNode("or", anyOf, operatorNode("==", left, item))
		}
		return e.translate(anyOf)
	case "%":
		if e.mayBeNegative(left) || e.mayBeNegative(right) { // Python's remainder has the divisor's sign
			return e.translate(operatorNode("-", left, operatorNode("*", right, operatorNode("//", left, right))))
		}
	}
	own := operatorPrecedence[op]
	leftAround := own
	if own == comparePrecedence {
		leftAround++
	}
	return e.formulaAtPrecedence(leftAround, left) + " " + op + " " + e.formulaAtPrecedence(own+1, right), own
}
