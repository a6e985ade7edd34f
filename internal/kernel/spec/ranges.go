package spec

import (
	"math"
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/blocksweep/blocksweep/internal/tuning"
)

// This file bounds the constraints while only some tuned values are chosen, so that a search can pass over
// all the combinations that begin in a hopeless way. A bound may be too wide, and never too narrow.

var (
	isFalse = tuning.RangeOf(0)
	isTrue  = tuning.RangeOf(1)
	unknown = tuning.RangeOf(0, 1)
)

// mayAllow is false if a constraint fails whatever the other values are.
func (w *problem) mayAllow(p tuning.Partial) bool {
	b := bounder{w, p, map[string]tuning.Range{}}
	return !slices.ContainsFunc(w.spec.file.Constraints, func(f formula) bool { return b.of(f.tree) == isFalse })
}

type bounder struct {
	*problem
	partial tuning.Partial
	derived map[string]tuning.Range
}

func isPoint(r tuning.Range) bool { return r.Low == r.High }

func (w *problem) derivedFormula(name string) ast.Node {
	for _, d := range w.spec.file.Derived {
		if d.Name.Text == name {
			return d.Value.tree
		}
	}
	return nil
}

func (b bounder) name(name string) tuning.Range {
	if r, isTuned := b.partial.Ranges[name]; isTuned {
		return r
	}
	if r, known := b.derived[name]; known {
		return r
	}
	if name == "block" {
		return combine("*", combine("*", b.name("block_x"), b.name("block_y")), b.name("block_z"))
	}
	if tree := b.derivedFormula(name); tree != nil {
		b.derived[name] = tuning.Anything // in case it depends on itself
		b.derived[name] = b.of(tree)
		return b.derived[name]
	}
	if value, known := b.values[name]; known && !b.varies(name) {
		return tuning.RangeOf(value)
	}
	return tuning.Anything
}

func asCondition(r tuning.Range) tuning.Range {
	switch {
	case r == isFalse:
		return isFalse
	case r.Low > 0 || r.High < 0:
		return isTrue
	}
	return unknown
}

// of knows nothing of what has no bound on one side, since that may be NaN too.
func (b bounder) of(node ast.Node) tuning.Range {
	r := b.bound(node)
	if math.IsInf(r.Low, 0) || math.IsInf(r.High, 0) {
		return tuning.Anything
	}
	return r
}

func (b bounder) bound(node ast.Node) tuning.Range {
	switch n := node.(type) {
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		value, _ := evaluate(n, nil)
		return tuning.RangeOf(value)
	case *ast.IdentifierNode:
		return b.name(n.Value)
	case *ast.UnaryNode:
		if n.Operator == "-" || n.Operator == "+" {
			return combine(n.Operator, isFalse, b.of(n.Node))
		}
		return combine("==", b.of(n.Node), isFalse)
	case *ast.BinaryNode:
		name, quoted, isWord := wordComparison(n)
		if chosen, known := b.partial.Chosen[name]; isWord && known && math.IsNaN(tuning.Number(chosen)) {
			return combine(n.Operator, tuning.RangeOf(truth(chosen == quoted)), isTrue)
		}
		return combine(n.Operator, b.of(n.Left), b.of(n.Right))
	case *ast.ConditionalNode:
		switch yes, no := b.of(n.Exp1), b.of(n.Exp2); asCondition(b.of(n.Cond)) {
		case isTrue:
			return yes
		case isFalse:
			return no
		default:
			return tuning.RangeOf(yes.Low, yes.High, no.Low, no.High)
		}
	case *ast.BuiltinNode:
		return b.call(n.Name, n.Arguments)
	case *ast.CallNode:
		return b.call(n.Callee.String(), n.Arguments)
	}
	return tuning.Anything
}

// factorOf is 0 unless all the numbers are whole.
func factorOf(r tuning.Range) float64 {
	if isPoint(r) && tuning.IsWhole(r.Low) {
		return max(1, math.Abs(r.Low))
	}
	return r.Factor
}

// excludes reports whether a range cannot hold a number, nor any divisor of it.
func excludes(r, number tuning.Range) bool {
	return isPoint(number) && factorOf(r) > 0 && tuning.IsWhole(number.Low) && math.Mod(number.Low, factorOf(r)) != 0
}

func remainder(a, b tuning.Range) tuning.Range {
	switch {
	case a.Low < 0 || b.Low <= 0:
		return tuning.Anything
	case a.High < b.Low:
		return a
	case excludes(b, a):
		return tuning.RangeOf(1, a.High)
	}
	return tuning.RangeOf(0, min(a.High, b.High))
}

func combine(operator string, a, b tuning.Range) tuning.Range {
	apply, arePoints := operators[operator], isPoint(a) && isPoint(b)
	corners := func() tuning.Range {
		return tuning.RangeOf(apply(a.Low, b.Low), apply(a.Low, b.High), apply(a.High, b.Low), apply(a.High, b.High))
	}
	switch {
	case apply == nil:
	case slices.Contains([]string{"and", "&&", "or", "||"}, operator):
		a, b = asCondition(a), asCondition(b)
		return corners()
	case operator == "*" && !arePoints:
		product := corners()
		if tuning.IsWhole(product.Low) && tuning.IsWhole(product.High) && !isPoint(product) {
			product.Factor = factorOf(a) * factorOf(b)
		}
		return product
	case operator == "%" && !arePoints:
		return remainder(a, b)
	case arePoints, slices.Contains([]string{"+", "-", "<", "<=", ">", ">="}, operator):
		return corners()
	case operator == "/" && asCondition(b) == isTrue, (operator == "^" || operator == "**") && a.Low > 0:
		return corners()
	case operator == "==" || operator == "!=":
		if a.High < b.Low || b.High < a.Low || excludes(a, b) || excludes(b, a) {
			return tuning.RangeOf(truth(operator == "!="))
		}
		return unknown
	}
	return tuning.Anything
}

func (b bounder) call(name string, arguments []ast.Node) tuning.Range {
	var lows, highs []float64
	for _, argument := range arguments {
		r := b.of(argument)
		lows, highs = append(lows, r.Low), append(highs, r.High)
	}
	switch function := functions[name]; {
	case len(arguments) == 0:
	case name == "min":
		return tuning.RangeOf(slices.Min(lows), slices.Min(highs))
	case name == "max":
		return tuning.RangeOf(slices.Max(lows), slices.Max(highs))
	case function == nil:
	case name == "abs" && lows[0] < 0 && highs[0] > 0:
		return tuning.RangeOf(0, -lows[0], highs[0])
	case name != "power_of_two" || lows[0] == highs[0]: // the others only rise, or only fall
		return tuning.RangeOf(function(lows[0]), function(highs[0]))
	}
	return tuning.Anything
}

// linkedNames has the names that each condition depends on. A constraint counts as the conditions that it joins with `and`.
func (w *problem) linkedNames() (groups [][]string) {
	var split func(ast.Node)
	split = func(node ast.Node) {
		if n, ok := node.(*ast.BinaryNode); ok && (n.Operator == "and" || n.Operator == "&&") {
			split(n.Left)
			split(n.Right)
			return
		}
		groups = append(groups, w.namesUnder(node, nil))
	}
	for _, f := range w.spec.file.Constraints {
		split(f.tree)
	}
	return groups
}

func (w *problem) namesUnder(tree ast.Node, names []string) []string {
	ast.Find(tree, func(node ast.Node) bool {
		if n, ok := node.(*ast.IdentifierNode); ok && !slices.Contains(names, n.Value) {
			names = append(names, n.Value)
			if derived := w.derivedFormula(n.Value); derived != nil {
				names = w.namesUnder(derived, names)
			} else if n.Value == "block" {
				names = append(names, "block_x", "block_y", "block_z")
			}
		}
		return false
	})
	return names
}
