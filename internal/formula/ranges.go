package formula

import (
	"math"

	"github.com/blocksweep/blocksweep/internal/tuning"
)

type interval = tuning.Range

// EvaluateRange holds every value that the formula can still have. It may be too wide, and never too narrow.
func (f *Formula) EvaluateRange(names Names[tuning.Range]) tuning.Range {
	r, _ := evaluate(rangeDomain{names}, &f.root) // what is not known can be anything
	return r
}

var (
	alwaysFalse = tuning.RangeOf(0)
	alwaysTrue  = tuning.RangeOf(1)
	trueOrFalse = tuning.RangeOf(0, 1)
)

type rangeDomain struct{ Names[interval] }

func (rangeDomain) Number(v float64) interval { return tuning.RangeOf(v) }

// Invalid rules nothing out, so that Evaluate gets to report the error.
func (rangeDomain) Invalid(*Term) (interval, error) { return tuning.UnboundedRange, nil }

func (rangeDomain) Condition(r interval) (holds, isKnown bool) {
	r = asCondition(r)
	return r == alwaysTrue, r != trueOrFalse
}

func (rangeDomain) Operate(op *operation, r [3]interval) interval {
	switch {
	case op.kind == conditional:
		return tuning.RangeOf(r[1].Low, r[1].High, r[2].Low, r[2].High)
	case op.kind == logical:
		return op.resultRange(op, asCondition(r[0]), asCondition(r[1]))
	case isSingleValue(r[0]) && isSingleValue(r[1]):
		return finiteOrUnbounded(rangeFromCorners(op, r[0], r[1]))
	}
	return finiteOrUnbounded(op.resultRange(op, r[0], r[1]))
}

// finiteOrUnbounded knows nothing of what has no bound on one side, since that may be NaN too.
func finiteOrUnbounded(r interval) interval {
	if math.IsInf(r.Low, 0) || math.IsInf(r.High, 0) {
		return tuning.UnboundedRange
	}
	return r
}

func isSingleValue(r interval) bool { return r.Low == r.High }

func asCondition(r interval) interval {
	switch {
	case r == alwaysFalse:
		return alwaysFalse
	case r.Low > 0 || r.High < 0:
		return alwaysTrue
	}
	return trueOrFalse
}

// commonFactorOf is 0 unless all the numbers are whole.
func commonFactorOf(r interval) float64 {
	if isSingleValue(r) && tuning.IsWhole(r.Low) {
		return max(1, math.Abs(r.Low))
	}
	return r.CommonFactor
}

// holdsNoDivisorOf reports whether a range cannot hold a number, nor any divisor of it.
func holdsNoDivisorOf(r, number interval) bool {
	return isSingleValue(number) && commonFactorOf(r) > 0 && tuning.IsWhole(number.Low) && math.Mod(number.Low, commonFactorOf(r)) != 0
}

// rangeFromCorners bounds what only rises, or only falls, with each operand.
func rangeFromCorners(op *operation, a, b interval) interval {
	return tuning.RangeOf(op.apply(a.Low, b.Low), op.apply(a.Low, b.High), op.apply(a.High, b.Low), op.apply(a.High, b.High))
}

func unboundedRange(_ *operation, _, _ interval) interval { return tuning.UnboundedRange }

func productRange(op *operation, a, b interval) interval {
	r := rangeFromCorners(op, a, b)
	if tuning.IsWhole(r.Low) && tuning.IsWhole(r.High) && !isSingleValue(r) {
		r.CommonFactor = commonFactorOf(a) * commonFactorOf(b)
	}
	return r
}

func quotientRange(op *operation, a, b interval) interval {
	if asCondition(b) == alwaysTrue {
		return rangeFromCorners(op, a, b)
	}
	return tuning.UnboundedRange
}

func remainderRange(_ *operation, a, b interval) interval {
	switch {
	case a.Low < 0 || b.Low <= 0:
		return tuning.UnboundedRange
	case a.High < b.Low:
		return a
	case holdsNoDivisorOf(b, a):
		return tuning.RangeOf(1, a.High)
	}
	return tuning.RangeOf(0, min(a.High, b.High))
}

func powerRange(op *operation, a, b interval) interval {
	if a.Low > 0 {
		return rangeFromCorners(op, a, b)
	}
	return tuning.UnboundedRange
}

func equalityRange(op *operation, a, b interval) interval {
	if a.High < b.Low || b.High < a.Low || holdsNoDivisorOf(a, b) || holdsNoDivisorOf(b, a) {
		return tuning.RangeOf(op.apply(0, 1))
	}
	return trueOrFalse
}

func absRange(op *operation, a, b interval) interval {
	if a.Low < 0 && a.High > 0 {
		return tuning.RangeOf(0, -a.Low, a.High)
	}
	return rangeFromCorners(op, a, b)
}
