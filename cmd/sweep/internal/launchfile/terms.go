package launchfile

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/kernel/spec"
)

// language spells formulas. An operation that it does not list is a binary operator, and is written as in a spec.
type language struct {
	number     func(float64) string
	name       func(string) string
	operations map[string]string // formats for the operands
}

var conditions = []string{"==", "!=", "<", "<=", ">", ">=", "&&", "||"}

func (l language) spell(t spec.Term) string {
	switch {
	case t.IsNumber() && t.Number < 0:
		return "(" + l.number(t.Number) + ")"
	case t.IsNumber():
		return l.number(t.Number)
	case t.Name != "":
		return l.name(t.Name)
	}
	format, listed := l.operations[t.Operation]
	if !listed {
		format = "%s " + strings.ReplaceAll(t.Operation, "%", "%%") + " %s"
	}
	if wrapper, wraps := l.operations["condition"]; wraps && slices.Contains(conditions, t.Operation) {
		format = strings.Replace(wrapper, "%s", format, 1)
	}
	var operands []any // for Sprintf
	for _, operand := range t.Operands {
		text := l.spell(operand)
		if !isCall(format) && operand.Operation != "" && !isCall(l.operations[operand.Operation]) {
			text = "(" + text + ")"
		}
		operands = append(operands, text)
	}
	return fmt.Sprintf(format, operands...)
}

func isCall(format string) bool {
	return strings.HasSuffix(format, "(%s)") || strings.HasSuffix(format, "(%s, %s)")
}

func plainNumber(v float64) string {
	if math.Abs(v) >= 1e15 || v != 0 && math.Abs(v) < 1e-6 {
		return strconv.FormatFloat(v, 'e', -1, 64)
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}

// cNumber is a double, so that a division does not round.
func cNumber(v float64) string {
	if text := plainNumber(v); strings.ContainsAny(text, ".e") {
		return text
	}
	return plainNumber(v) + ".0"
}

const wholePower = "whole power"

// cOperations need no math library, unless a spec takes a root, a logarithm or a power that is not whole.
var cOperations = map[string]string{
	"ceil": "sweep_ceil(%s)", "floor": "sweep_floor(%s)", "round": "sweep_round(%s)", "abs": "sweep_abs(%s)", "power_of_two": "sweep_power_of_two(%s)",
	"sqrt": "sqrt(%s)", "log2": "log2(%s)", "^": "pow(%s, %s)", wholePower: "sweep_whole_power(%s, %s)",
	"%": "sweep_remainder(%s, %s)", "min": "sweep_min(%s, %s)", "max": "sweep_max(%s, %s)",
	"?:": "%s != 0 ? %s : %s", "&&": "%s != 0 && %s != 0", "||": "%s != 0 || %s != 0", "condition": "%s ? 1.0 : 0.0",
}

// python takes the names from a dict called p, since a parameter may have a keyword's name, and the functions from math.
var python = language{
	number: plainNumber, name: func(name string) string { return "p['" + name + "']" },
	operations: map[string]string{
		"ceil": "ceil(%s)", "floor": "floor(%s)", "round": "copysign(floor(abs(%[1]s) + 0.5), %[1]s)", "abs": "abs(%s)",
		"power_of_two": "%[1]s >= 1 and frexp(%[1]s)[0] == 0.5", "sqrt": "sqrt(%s)", "log2": "log2(%s)", "^": "pow(%s, %s)", "%": "fmod(%s, %s)",
		"min": "min(%s, %s)", "max": "max(%s, %s)", "?:": "%[2]s if %[1]s else %[3]s", "&&": "%s != 0 and %s != 0", "||": "%s != 0 or %s != 0",
	},
}
