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
	{name: "+", value: func(a, b float64) float64 { return a + b }, bound: corners},
	{name: "-", value: func(a, b float64) float64 { return a - b }, bound: corners},
	{name: "*", value: func(a, b float64) float64 { return a * b }, bound: product},
	{name: "/", value: func(a, b float64) float64 { return a / b }, bound: quotient},
	{name: "%", value: math.Mod, bound: remainder, c: "sweep_remainder(%s, %s)", python: "fmod(%s, %s)"},
	{name: "^", alias: "**", value: math.Pow, bound: power, c: "pow(%s, %s)", python: "pow(%s, %s)"},

	{name: "==", kind: comparison, value: func(a, b float64) float64 { return Truth(a == b) }, bound: equality},
	{name: "!=", kind: comparison, value: func(a, b float64) float64 { return Truth(a != b) }, bound: equality},
	{name: "<", kind: comparison, value: func(a, b float64) float64 { return Truth(a < b) }, bound: corners},
	{name: "<=", kind: comparison, value: func(a, b float64) float64 { return Truth(a <= b) }, bound: corners},
	{name: ">", kind: comparison, value: func(a, b float64) float64 { return Truth(a > b) }, bound: corners},
	{name: ">=", kind: comparison, value: func(a, b float64) float64 { return Truth(a >= b) }, bound: corners},

	{name: "&&", alias: "and", kind: logical, value: both, bound: corners, c: "%s != 0 && %s != 0", python: "%s != 0 and %s != 0"},
	{name: "||", alias: "or", kind: logical, value: either, bound: corners, c: "%s != 0 || %s != 0", python: "%s != 0 or %s != 0"},
	{name: "?:", kind: choice, c: "%s != 0 ? %s : %s", python: "%[2]s if %[1]s else %[3]s"},

	function("ceil", math.Ceil, corners, "sweep_ceil(%s)", "ceil(%s)"),
	function("floor", math.Floor, corners, "sweep_floor(%s)", "floor(%s)"),
	function("round", math.Round, corners, "sweep_round(%s)", "copysign(floor(abs(%[1]s) + 0.5), %[1]s)"),
	function("abs", math.Abs, magnitude, "sweep_abs(%s)", "abs(%s)"),
	function("sqrt", math.Sqrt, corners, "sqrt(%s)", "sqrt(%s)"),
	function("log2", math.Log2, corners, "log2(%s)", "log2(%s)"),
	function("power_of_two", powerOfTwo, anything, "sweep_power_of_two(%s)", "%[1]s >= 1 and frexp(%[1]s)[0] == 0.5"),
	{name: "min", kind: takesSeveral, value: least, bound: corners, c: "sweep_min(%s, %s)", python: "min(%s, %s)"},
	{name: "max", kind: takesSeveral, value: greatest, bound: corners, c: "sweep_max(%s, %s)", python: "max(%s, %s)"},
}

func function(name string, of func(float64) float64, bound func(*operation, span, span) span, c, python string) *operation {
	return &operation{name: name, kind: takesOne, value: func(a, _ float64) float64 { return of(a) }, bound: bound, c: c, python: python}
}

// named is nil if there is none.
func named(name string) *operation {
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
	if op := named(name); op != nil {
		return op.value
	}
	return nil
}

// Truth is a condition as a number.
func Truth(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func both(a, b float64) float64     { return Truth(a != 0 && b != 0) }
func either(a, b float64) float64   { return Truth(a != 0 || b != 0) }
func least(a, b float64) float64    { return min(a, b) }
func greatest(a, b float64) float64 { return max(a, b) }

func powerOfTwo(v float64) float64 {
	fraction, _ := math.Frexp(v)
	return Truth(v >= 1 && fraction == 0.5)
}
