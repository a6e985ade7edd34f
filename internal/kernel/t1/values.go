package t1

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/blocksweep/blocksweep/internal/formula"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/tuning"
)

// maxEvalSteps bounds the work on one file's lists.
const maxEvalSteps = 1 << 20

const maxListLength = 64 * limit.ValuesPerTunedName

// evaluator works out the expressions that do not depend on a configuration. It keeps the first error.
type evaluator struct {
	valueLists map[string][]string // ProblemSize, and each parameter's values
	steps      int
	err        error
}

func (e *evaluator) fail(why string) { e.err = cmp.Or(e.err, errors.New(why)) }

func (e *evaluator) countStep() {
	if e.steps++; e.steps > maxEvalSteps {
		e.fail("it takes too long to work out")
	}
}

// evalList returns a list's items as C would spell them, or one value alone.
func (e *evaluator) evalList(n node, variables map[string]string) (items []string) {
	switch e.countStep(); {
	case e.err != nil:
		return []string{"0"}
	case n.kind == list:
		for _, item := range n.operands {
			items = append(items, e.evalText(item, variables))
		}
	case n.kind == comprehension:
		inner := map[string]string{}
		maps.Copy(inner, variables)
		for _, inner[n.text] = range e.evalList(n.operands[1], variables) {
			if len(n.operands) == 2 || e.evalNumber(n.operands[2], inner) != 0 {
				items = append(items, e.evalText(n.operands[0], inner))
			}
		}
	case n.kind == call && n.text == "range" && len(n.operands) > 0 && len(n.operands) <= 3:
		return e.evalRange(n.operands, variables)
	case n.kind == call && n.text == "list" && len(n.operands) == 1:
		return e.evalList(n.operands[0], variables)
	case n.kind == name && variables[n.text] == "" && e.valueLists[n.text] != nil:
		return e.valueLists[n.text]
	case n.kind == operator && isList(n) && n.text == "+":
		return slices.Concat(e.evalList(n.operands[0], variables), e.evalList(n.operands[1], variables))
	case n.kind == operator && isList(n) && isList(n.operands[0]):
		return e.repeatList(n.operands[0], n.operands[1], variables)
	case n.kind == operator && isList(n):
		return e.repeatList(n.operands[1], n.operands[0], variables)
	default:
		return []string{e.evalText(n, variables)}
	}
	return items
}

func isList(n node) bool {
	if n.kind == operator && len(n.operands) == 2 {
		left, right := n.operands[0], n.operands[1]
		isJoined := n.text == "+" && isList(left) && (isList(right) || isRange(right) || right.kind == name)
		return isJoined || n.text == "*" && isList(left) != isList(right)
	}
	return n.kind == list || n.kind == comprehension || n.kind == call && n.text == "list"
}

func isRange(n node) bool { return n.kind == call && n.text == "range" }

func (e *evaluator) repeatList(items, times node, variables map[string]string) []string {
	values, count := e.evalList(items, variables), e.evalNumber(times, variables)
	switch {
	case count != math.Trunc(count):
		e.fail("it repeats a list " + formatNumber(count) + " times")
	case count*float64(max(1, len(values))) > maxListLength:
		e.fail("its list is too long")
	default:
		values = slices.Repeat(values, int(max(0, count)))
		e.steps += len(values)
	}
	return values
}

func (e *evaluator) evalRange(arguments []node, variables map[string]string) (values []string) {
	ends := []float64{0, 0, 1}
	for i, argument := range arguments {
		ends[i] = e.evalNumber(argument, variables)
	}
	if len(arguments) == 1 {
		ends[0], ends[1] = 0, ends[0]
	}
	if !((ends[1]-ends[0])/ends[2] <= maxListLength) {
		e.fail("its range is too long")
		return nil
	}
	for i := 0.0; i < (ends[1]-ends[0])/ends[2]; i++ {
		values, e.steps = append(values, formatNumber(ends[0]+i*ends[2])), e.steps+1
	}
	return values
}

func formatNumber(v float64) string { return strconv.FormatFloat(v+0, 'f', -1, 64) } // adding zero turns −0 into 0

func (e *evaluator) evalText(n node, variables map[string]string) string {
	switch {
	case n.kind == number || n.kind == quotedString:
		return n.text
	case n.kind == name && variables[n.text] != "":
		return variables[n.text]
	case n.kind == name && len(e.valueLists[n.text]) == 1:
		return e.valueLists[n.text][0]
	case n.kind == name:
		e.fail(n.text + " has no single value here")
		return "0"
	case n.kind == conditional && e.evalNumber(n.operands[0], variables) != 0:
		return e.evalText(n.operands[1], variables)
	case n.kind == conditional:
		return e.evalText(n.operands[2], variables)
	case n.kind == subscript:
		if items, i := e.evalList(n.operands[0], variables), e.evalNumber(n.operands[1], variables); i >= 0 && i < float64(len(items)) {
			return items[int(i)]
		}
		e.fail(n.operands[0].text + " has no such element")
		return "0"
	}
	return formatNumber(e.evalOperation(n, variables))
}

func (e *evaluator) evalNumber(n node, variables map[string]string) float64 {
	text := e.evalText(n, variables)
	if e.countStep(); math.IsNaN(tuning.NumberOrNaN(text)) {
		e.fail(text + " is no number")
	}
	return tuning.NumberOrNaN(text)
}

// pythonOperators are those that a spec's formulas lack, or have with another meaning.
var pythonOperators = map[string]func(a, b float64) float64{
	"//": func(a, b float64) float64 { return math.Floor(a / b) },
	"%":  func(a, b float64) float64 { return a - b*math.Floor(a/b) },
	"<<": func(a, b float64) float64 { return a * math.Exp2(b) },
	">>": func(a, b float64) float64 { return math.Floor(a / math.Exp2(b)) },
}

func (e *evaluator) evalOperation(n node, variables map[string]string) float64 {
	var v []float64
	for _, operand := range n.operands {
		if takesLists := n.text == "min" || n.text == "max"; !takesLists && (isList(operand) || isRange(operand)) {
			e.fail("it has a list where a number belongs")
		}
		for _, text := range e.evalList(operand, variables) {
			v = append(v, e.evalNumber(node{kind: number, text: text}, nil))
		}
	}
	isCall, isOperator := n.kind == call && len(v) > 0, n.kind == operator && len(v) == len(n.operands)
	switch shared := formula.OperatorFunc(n.text); {
	case isCall && n.text == "int":
		return math.Trunc(v[0])
	case isCall && n.text == "float":
		return v[0]
	case isCall && slices.Contains([]string{"min", "max", "abs"}, n.text):
		outcome := v[0]
		for _, next := range v {
			outcome = shared(outcome, next)
		}
		return outcome
	case isOperator && n.text == "not":
		return formula.OneIf(v[0] == 0)
	case isOperator && len(v) == 1:
		return shared(0, v[0])
	case isOperator && pythonOperators[n.text] != nil:
		return pythonOperators[n.text](v[0], v[1])
	case isOperator && shared != nil:
		return shared(v[0], v[1])
	}
	e.fail("sweep does not understand the " + cmp.Or(n.text, "list") + " in it")
	return 0
}
