package spec

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	yamlast "github.com/goccy/go-yaml/ast"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/text/parse"
	"github.com/blocksweep/blocksweep/internal/text/suggest"
)

// formula is an arithmetic expression in a spec. All its numbers are float64, and a condition is 1 or 0.
type formula struct {
	word
	tree  ast.Node // nil if the key is absent
	terms int
}

func (f formula) given() bool { return f.tree != nil }

func (f *formula) UnmarshalYAML(node yamlast.Node) error {
	if err := f.word.UnmarshalYAML(node); err != nil {
		return err
	}
	if len(f.Text) > limit.FormulaLength {
		return f.Errorf("a formula is longer than the limit of %s; name its parts under `derived`", count.Of(limit.FormulaLength, "character"))
	}
	if n, err := parse.Count(f.Text); err == nil && !strings.Contains(f.Text, "*") { // such as 1<<26
		f.tree, f.terms = &ast.IntegerNode{Value: int(n)}, 1
		return nil
	}
	tree, err := parser.Parse(f.Text)
	switch {
	case strings.Contains(f.Text, "//") || strings.Contains(f.Text, "/*"): // the parser would take the rest for a comment
		return f.Errorf("%q: there is no // and no /*; write floor(a / b) or ceil(a / b), and start a comment with #", f.Text)
	case strings.Contains(f.Text, "<<") || strings.Contains(f.Text, ">>"):
		return f.Errorf("%q: a formula has no shifts; multiply or divide by 2^k", f.Text)
	case err != nil && strings.Count(f.Text, "(") > strings.Count(f.Text, ")"):
		return f.Errorf("%q lacks a ); inside { } or [ ], put a formula that has a comma in quotes", f.Text)
	case err != nil:
		return f.Errorf("%q is not a formula such as 48 * 1024 or block == 32", f.Text)
	}
	f.tree = tree.Node
	ast.Find(f.tree, func(ast.Node) bool { f.terms++; return false })
	return nil
}

func truth(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

var operators = map[string]func(a, b float64) float64{
	"+": func(a, b float64) float64 { return a + b }, "-": func(a, b float64) float64 { return a - b },
	"*": func(a, b float64) float64 { return a * b }, "/": func(a, b float64) float64 { return a / b },
	"%": math.Mod, "^": math.Pow, "**": math.Pow,
	"==": func(a, b float64) float64 { return truth(a == b) }, "!=": func(a, b float64) float64 { return truth(a != b) },
	"<": func(a, b float64) float64 { return truth(a < b) }, "<=": func(a, b float64) float64 { return truth(a <= b) },
	">": func(a, b float64) float64 { return truth(a > b) }, ">=": func(a, b float64) float64 { return truth(a >= b) },
	"&&": both, "and": both, "||": either, "or": either,
}

func both(a, b float64) float64   { return truth(a != 0 && b != 0) }
func either(a, b float64) float64 { return truth(a != 0 || b != 0) }

var functions = map[string]func(float64) float64{
	"ceil": math.Ceil, "floor": math.Floor, "round": math.Round, "abs": math.Abs, "sqrt": math.Sqrt, "log2": math.Log2,
	"power_of_two": func(v float64) float64 {
		fraction, _ := math.Frexp(v)
		return truth(v >= 1 && fraction == 0.5)
	},
}

var errNotArithmetic = errors.New("only numbers, names, + - * / % ^, comparisons and ?: are allowed")

func evaluate(node ast.Node, names *scope) (float64, error) {
	switch n := node.(type) {
	case *ast.IntegerNode:
		return float64(n.Value), nil
	case *ast.FloatNode:
		return n.Value, nil
	case *ast.BoolNode:
		return truth(n.Value), nil
	case *ast.IdentifierNode:
		return names.lookup(n.Value)
	case *ast.UnaryNode:
		v, err := evaluate(n.Node, names)
		return map[string]float64{"-": -v, "+": v, "!": truth(v == 0), "not": truth(v == 0)}[n.Operator], err
	case *ast.BinaryNode:
		if operator, ok := operators[n.Operator]; ok {
			return operate(n, operator, names)
		}
	case *ast.ConditionalNode:
		if v, err := evaluate(n.Cond, names); err != nil {
			return 0, err
		} else if v != 0 {
			return evaluate(n.Exp1, names)
		}
		return evaluate(n.Exp2, names)
	case *ast.BuiltinNode:
		return call(n.Name, n.Arguments, names)
	case *ast.CallNode:
		return call(n.Callee.String(), n.Arguments, names)
	}
	return 0, errNotArithmetic
}

// wordComparison is false unless a name is compared with a word in quotes.
func wordComparison(n *ast.BinaryNode) (name, quoted string, ok bool) {
	for _, sides := range [][2]ast.Node{{n.Left, n.Right}, {n.Right, n.Left}} {
		name, isName := sides[0].(*ast.IdentifierNode)
		if quoted, isWord := sides[1].(*ast.StringNode); isName && isWord && (n.Operator == "==" || n.Operator == "!=") {
			return name.Value, quoted.Value, true
		}
	}
	return "", "", false
}

// decides reports whether what follows is not reached, and so need not hold, as in registers == 'none' or registers > 32.
func decides(operator string, left float64) bool {
	return slices.Contains([]string{"and", "&&", "or", "||"}, operator) && operators[operator](left, 0) == operators[operator](left, 1)
}

func operate(n *ast.BinaryNode, operator func(a, b float64) float64, names *scope) (float64, error) {
	if name, quoted, ok := wordComparison(n); ok {
		word, err := names.word(name)
		return operator(truth(word == quoted), 1), err
	}
	left, err := evaluate(n.Left, names)
	if err != nil {
		return 0, err
	}
	if decides(n.Operator, left) {
		return operator(left, 0), nil
	}
	right, err := evaluate(n.Right, names)
	return operator(left, right), err
}

func evaluateAll(nodes []ast.Node, names *scope) (values []float64, err error) {
	values = make([]float64, len(nodes))
	for i := 0; i < len(nodes) && err == nil; i++ {
		values[i], err = evaluate(nodes[i], names)
	}
	return values, err
}

func call(name string, arguments []ast.Node, names *scope) (float64, error) {
	values, err := evaluateAll(arguments, names)
	switch function, known := functions[name]; {
	case known && len(values) == 1:
		return function(values[0]), err
	case name == "min" && len(values) > 0:
		return slices.Min(values), err
	case name == "max" && len(values) > 0:
		return slices.Max(values), err
	}
	return 0, fmt.Errorf("there is no %s%s of %d values; min and max take several, and ceil, floor, round, abs, sqrt, log2 and power_of_two one",
		name, suggest.Hint(name, append(slices.Sorted(maps.Keys(functions)), "min", "max")), len(values))
}

var threadsItself = formula{word: word{Text: "threads"}, tree: &ast.IdentifierNode{Value: "threads"}}
