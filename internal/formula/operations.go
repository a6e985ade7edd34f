package formula

import "math"

// operation is an operator or a function.
type operation struct {
	name, alias string
	kind        kind
	value       func(a, b float64) float64
	// bound holds the values over two ranges that are not both single numbers. It may be too wide, and never too narrow.
	bound func(op *operation, a, b span) span
	// These are formats for the operands. With none, it is written as in a spec. The launch file's common.h has the sweep_ functions.
	c, python string
}

type kind int

const (
	arithmetic kind = iota
	comparison
	logical
	choice
	takesOne
	takesSeveral
)

var operations = []*operation{
	{name: "+", value: func(a, b float64) float64 { return a + b }, bound: rangeFromCorners},
	{name: "-", value: func(a, b float64) float64 { return a - b }, bound: rangeFromCorners},
	{name: "*", value: func(a, b float64) float64 { return a * b }, bound: productRange},
	{name: "/", value: func(a, b float64) float64 { return a / b }, bound: quotientRange},
	{name: "%", value: math.Mod, bound: remainderRange, c: "sweep_remainder(%s, %s)", python: "fmod(%s, %s)"},
	{name: "^", alias: "**", value: math.Pow, bound: powerRange, c: "pow(%s, %s)", python: "pow(%s, %s)"},

	{name: "==", kind: comparison, value: func(a, b float64) float64 { return OneIf(a == b) }, bound: equalityRange},
	{name: "!=", kind: comparison, value: func(a, b float64) float64 { return OneIf(a != b) }, bound: equalityRange},
	{name: "<", kind: comparison, value: func(a, b float64) float64 { return OneIf(a < b) }, bound: rangeFromCorners},
	{name: "<=", kind: comparison, value: func(a, b float64) float64 { return OneIf(a <= b) }, bound: rangeFromCorners},
	{name: ">", kind: comparison, value: func(a, b float64) float64 { return OneIf(a > b) }, bound: rangeFromCorners},
	{name: ">=", kind: comparison, value: func(a, b float64) float64 { return OneIf(a >= b) }, bound: rangeFromCorners},

	{name: "&&", alias: "and", kind: logical, value: both, bound: rangeFromCorners, c: "%s != 0 && %s != 0", python: "%s != 0 and %s != 0"},
	{name: "||", alias: "or", kind: logical, value: either, bound: rangeFromCorners, c: "%s != 0 || %s != 0", python: "%s != 0 or %s != 0"},
	{name: "?:", kind: choice, c: "%s != 0 ? %s : %s", python: "%[2]s if %[1]s else %[3]s"},

	unaryOperation("ceil", math.Ceil, rangeFromCorners, "sweep_ceil(%s)", "ceil(%s)"),
	unaryOperation("floor", math.Floor, rangeFromCorners, "sweep_floor(%s)", "floor(%s)"),
	unaryOperation("round", math.Round, rangeFromCorners, "sweep_round(%s)", "copysign(floor(abs(%[1]s) + 0.5), %[1]s)"),
	unaryOperation("abs", math.Abs, absRange, "sweep_abs(%s)", "abs(%s)"),
	unaryOperation("sqrt", math.Sqrt, rangeFromCorners, "sqrt(%s)", "sqrt(%s)"),
	unaryOperation("log2", math.Log2, rangeFromCorners, "log2(%s)", "log2(%s)"),
	unaryOperation("power_of_two", powerOfTwo, unboundedRange, "sweep_power_of_two(%s)", "%[1]s >= 1 and frexp(%[1]s)[0] == 0.5"),
	{name: "min", kind: takesSeveral, value: least, bound: rangeFromCorners, c: "sweep_min(%s, %s)", python: "min(%s, %s)"},
	{name: "max", kind: takesSeveral, value: greatest, bound: rangeFromCorners, c: "sweep_max(%s, %s)", python: "max(%s, %s)"},
}

func unaryOperation(name string, of func(float64) float64, bound func(*operation, span, span) span, c, python string) *operation {
	return &operation{name: name, kind: takesOne, value: func(a, _ float64) float64 { return of(a) }, bound: bound, c: c, python: python}
}

// operationNamed is nil if there is none.
func operationNamed(name string) *operation {
	for _, op := range operations {
		if op.name == name || op.alias == name && name != "" {
			return op
		}
	}
	return nil
}

func namesOf(k kind) (names []string) {
	for _, op := range operations {
		if op.kind == k {
			names = append(names, op.name)
		}
	}
	return names
}

// Operator returns what an operator or a function makes of two numbers, or nil if formulas have none of that name.
func Operator(name string) func(a, b float64) float64 {
	if op := operationNamed(name); op != nil {
		return op.value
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

func both(a, b float64) float64     { return OneIf(a != 0 && b != 0) }
func either(a, b float64) float64   { return OneIf(a != 0 || b != 0) }
func least(a, b float64) float64    { return min(a, b) }
func greatest(a, b float64) float64 { return max(a, b) }

func powerOfTwo(v float64) float64 {
	fraction, _ := math.Frexp(v)
	return OneIf(v >= 1 && fraction == 0.5)
}
