// Package formula parses a spec's arithmetic, and works out its value, its range, or what is left of it once some names are known.
// All numbers are float64, and a condition is 1 or 0.
package formula

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/text/parse"
	"github.com/blocksweep/blocksweep/internal/text/suggest"
)

// Formula is a parsed one. The zero value is the number 0, with a NodeCount of 0.
type Formula struct {
	NodeCount int // how many numbers, names and operations were written
	// NamesPerAndOperand has those that each of its parts uses, where the parts are joined with `and`.
	NamesPerAndOperand [][]string

	root Term
}

// Parse checks only the syntax. An unknown function or operator is an error once it is reached.
func Parse(text string) (Formula, error) {
	if len(text) > limit.FormulaLength {
		return Formula{}, fmt.Errorf("a formula is longer than the limit of %s; name its parts under `derived`",
			count.Of(limit.FormulaLength, "character"))
	}
	if n, err := parse.Count(text); err == nil && !strings.Contains(text, "*") { // such as 1<<26
		return Formula{NodeCount: 1, NamesPerAndOperand: [][]string{nil}, root: Term{Number: float64(n)}}, nil
	}
	tree, err := parser.Parse(text)
	switch {
	case strings.Contains(text, "//") || strings.Contains(text, "/*"): // the parser would take the rest for a comment
		return Formula{}, fmt.Errorf("%q: there is no // and no /*; write floor(a / b) or ceil(a / b), and start a comment with #", text)
	case strings.Contains(text, "<<") || strings.Contains(text, ">>"):
		return Formula{}, fmt.Errorf("%q: a formula has no shifts; multiply or divide by 2^k", text)
	case err != nil && strings.Count(text, "(") > strings.Count(text, ")"):
		return Formula{}, fmt.Errorf("%q lacks a ); inside { } or [ ], put a formula that has a comma in quotes", text)
	case err != nil:
		return Formula{}, fmt.Errorf("%q is not a formula such as 48 * 1024 or block == 32", text)
	}
	f := Formula{root: termOf(tree.Node), NamesPerAndOperand: namesPerAndOperand(tree.Node)}
	ast.Find(tree.Node, func(ast.Node) bool { f.NodeCount++; return false })
	return f, nil
}

func namesPerAndOperand(tree ast.Node) [][]string {
	if n, ok := tree.(*ast.BinaryNode); ok && operationNamed(n.Operator) == operationNamed("and") {
		return append(namesPerAndOperand(n.Left), namesPerAndOperand(n.Right)...)
	}
	var names []string
	ast.Find(tree, func(node ast.Node) bool {
		if name, ok := node.(*ast.IdentifierNode); ok {
			names = append(names, name.Value)
		}
		return false
	})
	return [][]string{names}
}

var errNotArithmetic = errors.New("only numbers, names, + - * / % ^, comparisons and ?: are allowed")

func termOf(node ast.Node) Term {
	switch n := node.(type) {
	case *ast.IntegerNode:
		return Term{Number: float64(n.Value)}
	case *ast.FloatNode:
		return Term{Number: n.Value}
	case *ast.BoolNode:
		return Term{Number: OneIf(n.Value)}
	case *ast.IdentifierNode:
		return Term{Name: n.Value}
	case *ast.UnaryNode:
		if n.Operator == "-" || n.Operator == "+" {
			return operationTerm(n.Operator, Term{Number: math.Copysign(0, -1)}, termOf(n.Node)) // −0 − x is −x even where x is 0
		}
		return operationTerm("==", Term{}, termOf(n.Node))
	case *ast.BinaryNode:
		return binaryTerm(n)
	case *ast.ConditionalNode:
		return operationTerm("?:", termOf(n.Cond), termOf(n.Exp1), termOf(n.Exp2))
	case *ast.BuiltinNode:
		return callTerm(n.Name, n.Arguments)
	case *ast.CallNode:
		return callTerm(n.Callee.String(), n.Arguments)
	}
	return Term{err: errNotArithmetic}
}

func operationTerm(name string, operands ...Term) Term {
	return Term{op: operationNamed(name), operands: operands}
}

func binaryTerm(n *ast.BinaryNode) Term {
	for _, sides := range [][2]ast.Node{{n.Left, n.Right}, {n.Right, n.Left}} {
		name, isName := sides[0].(*ast.IdentifierNode)
		if quoted, isWord := sides[1].(*ast.StringNode); isName && isWord && (n.Operator == "==" || n.Operator == "!=") {
			return operationTerm(n.Operator, Term{Name: name.Value, comparedWord: &quoted.Value}, Term{Number: 1})
		}
	}
	if operationNamed(n.Operator) == nil {
		return Term{err: errNotArithmetic}
	}
	return operationTerm(n.Operator, termOf(n.Left), termOf(n.Right))
}

func callTerm(name string, arguments []ast.Node) Term {
	operands := lists.Map(arguments, termOf)
	ofOne, ofSeveral := operationNames(unaryFunction), operationNames(variadicFunction)
	switch {
	case slices.Contains(ofOne, name) && len(operands) == 1:
		return operationTerm(name, operands...)
	case slices.Contains(ofSeveral, name) && len(operands) > 0:
		t := operands[0]
		for _, next := range operands[1:] {
			t = operationTerm(name, t, next)
		}
		return t
	}
	hint := suggest.DidYouMean(name, append(slices.Sorted(slices.Values(ofOne)), ofSeveral...))
	err := fmt.Errorf("there is no %s%s of %d values; %s take several, and %s one",
		name, hint, len(operands), english.WordSeries(ofSeveral, "and"), english.WordSeries(ofOne, "and"))
	return Term{err: err, operands: operands}
}
