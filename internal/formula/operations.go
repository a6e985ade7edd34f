package formula

import (
	"math"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// operation is an operator or a function.
type operation struct {
	name, alias string
	kind        operationKind
	apply       func(a, b float64) float64
	// resultRange holds the values over two ranges that are not both single numbers. It may be too wide, and never too narrow.
	resultRange func(op *operation, a, b interval) interval
	// These are formats for the operands. With none, it is written as in a spec. The launch file's common.h has the sweep_ functions.
	cFormat, pythonFormat string
}

type operationKind int

const (
	arithmetic operationKind = iota
	comparison
	logical
	conditional
	unaryFunction
	variadicFunction
)

var operations = []*operation{
	{name: "+", apply: func(a, b float64) float64 { return a + b }, resultRange: rangeFromCorners},
	{name: "-", apply: func(a, b float64) float64 { return a - b }, resultRange: rangeFromCorners},
	{name: "*", apply: func(a, b float64) float64 { return a * b }, resultRange: productRange},
	{name: "/", apply: func(a, b float64) float64 { return a / b }, resultRange: quotientRange},
	{name: "%", apply: math.Mod, resultRange: remainderRange, cFormat: "sweep_remainder(%s, %s)", pythonFormat: "fmod(%s, %s)"},
	{name: "^", alias: "**", apply: math.Pow, resultRange: powerRange, cFormat: "pow(%s, %s)", pythonFormat: "pow(%s, %s)"},

	{name: "==", kind: comparison, apply: func(a, b float64) float64 { return OneIf(a == b) }, resultRange: equalityRange},
	{name: "!=", kind: comparison, apply: func(a, b float64) float64 { return OneIf(a != b) }, resultRange: equalityRange},
	{name: "<", kind: comparison, apply: func(a, b float64) float64 { return OneIf(a < b) }, resultRange: rangeFromCorners},
	{name: "<=", kind: comparison, apply: func(a, b float64) float64 { return OneIf(a <= b) }, resultRange: rangeFromCorners},
	{name: ">", kind: comparison, apply: func(a, b float64) float64 { return OneIf(a > b) }, resultRange: rangeFromCorners},
	{name: ">=", kind: comparison, apply: func(a, b float64) float64 { return OneIf(a >= b) }, resultRange: rangeFromCorners},

	{name: "&&", alias: "and", kind: logical, apply: logicalAnd, resultRange: rangeFromCorners, cFormat: "%s != 0 && %s != 0", pythonFormat: "%s != 0 and %s != 0"},
	{name: "||", alias: "or", kind: logical, apply: logicalOr, resultRange: rangeFromCorners, cFormat: "%s != 0 || %s != 0", pythonFormat: "%s != 0 or %s != 0"},
	{name: "?:", kind: conditional, cFormat: "%s != 0 ? %s : %s", pythonFormat: "%[2]s if %[1]s else %[3]s"},

	unaryOperation("ceil", math.Ceil, rangeFromCorners, "sweep_ceil(%s)", "ceil(%s)"),
	unaryOperation("floor", math.Floor, rangeFromCorners, "sweep_floor(%s)", "floor(%s)"),
	unaryOperation("round", math.Round, rangeFromCorners, "sweep_round(%s)", "copysign(floor(abs(%[1]s) + 0.5), %[1]s)"),
	unaryOperation("abs", math.Abs, absRange, "sweep_abs(%s)", "abs(%s)"),
	unaryOperation("sqrt", math.Sqrt, rangeFromCorners, "sqrt(%s)", "sqrt(%s)"),
	unaryOperation("log2", math.Log2, rangeFromCorners, "log2(%s)", "log2(%s)"),
	unaryOperation("power_of_two", oneIfPowerOfTwo, unboundedRange, "sweep_power_of_two(%s)", "%[1]s >= 1 and frexp(%[1]s)[0] == 0.5"),
	{name: "min", kind: variadicFunction, apply: minOf, resultRange: rangeFromCorners, cFormat: "sweep_min(%s, %s)", pythonFormat: "min(%s, %s)"},
	{name: "max", kind: variadicFunction, apply: maxOf, resultRange: rangeFromCorners, cFormat: "sweep_max(%s, %s)", pythonFormat: "max(%s, %s)"},
}

func unaryOperation(name string, of func(float64) float64, bound func(*operation, interval, interval) interval, c, python string) *operation {
	return &operation{name: name, kind: unaryFunction, apply: func(a, _ float64) float64 { return of(a) }, resultRange: bound, cFormat: c, pythonFormat: python}
}

// operationNamed is nil if there is none.
func operationNamed(name string) *operation {
	return lists.Find(operations, func(op *operation) bool { return op.name == name || op.alias == name && name != "" })
}

func operationNames(k operationKind) (names []string) {
	for _, op := range operations {
		if op.kind == k {
			names = append(names, op.name)
		}
	}
	return names
}

// OperatorFunc returns what an operator or a function makes of two numbers, or nil if formulas have none of that name.
func OperatorFunc(name string) func(a, b float64) float64 {
	if op := operationNamed(name); op != nil {
		return op.apply
	}
	return nil
}

// OneIf is a condition as a number.
func OneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func logicalAnd(a, b float64) float64 { return OneIf(a != 0 && b != 0) }
func logicalOr(a, b float64) float64  { return OneIf(a != 0 || b != 0) }
func minOf(a, b float64) float64      { return min(a, b) }
func maxOf(a, b float64) float64      { return max(a, b) }

func oneIfPowerOfTwo(v float64) float64 {
	fraction, _ := math.Frexp(v)
	return OneIf(v >= 1 && fraction == 0.5)
}
