package formula

import (
	"math"

	"github.com/blocksweep/blocksweep/internal/tuning"
)

type span = tuning.Range

// Range holds every value that the formula can still have. It may be too wide, and never too narrow.
func (f *Formula) Range(names Names[tuning.Range]) tuning.Range {
	r, _ := evaluate(rangeDomain{names}, &f.root) // what is not known can be anything
	return r
}

var (
	isFalse = tuning.RangeOf(0)
	isTrue  = tuning.RangeOf(1)
	unknown = tuning.RangeOf(0, 1)
)

type rangeDomain struct{ Names[span] }

func (rangeDomain) Number(v float64) span { return tuning.RangeOf(v) }

// Invalid rules nothing out, so that Value gets to report the error.
func (rangeDomain) Invalid(*Term) (span, error) { return tuning.Anything, nil }

func (rangeDomain) Condition(r span) (holds, isKnown bool) {
	r = asCondition(r)
	return r == isTrue, r != unknown
}

func (rangeDomain) Operate(op *operation, r [3]span) span {
	switch {
	case op.kind == choice:
		return tuning.RangeOf(r[1].Low, r[1].High, r[2].Low, r[2].High)
	case op.kind == logical:
		return op.bound(op, asCondition(r[0]), asCondition(r[1]))
	case isPoint(r[0]) && isPoint(r[1]):
		return finiteOrAnything(rangeFromCorners(op, r[0], r[1]))
	}
	return finiteOrAnything(op.bound(op, r[0], r[1]))
}

// finiteOrAnything knows nothing of what has no bound on one side, since that may be NaN too.
func finiteOrAnything(r span) span {
	if math.IsInf(r.Low, 0) || math.IsInf(r.High, 0) {
		return tuning.Anything
	}
	return r
}

func isPoint(r span) bool { return r.Low == r.High }

func asCondition(r span) span {
	switch {
	case r == isFalse:
		return isFalse
	case r.Low > 0 || r.High < 0:
		return isTrue
	}
	return unknown
}

// factorOf is 0 unless all the numbers are whole.
func factorOf(r span) float64 {
	if isPoint(r) && tuning.IsWhole(r.Low) {
		return max(1, math.Abs(r.Low))
	}
	return r.Factor
}

// holdsNoDivisorOf reports whether a range cannot hold a number, nor any divisor of it.
func holdsNoDivisorOf(r, number span) bool {
	return isPoint(number) && factorOf(r) > 0 && tuning.IsWhole(number.Low) && math.Mod(number.Low, factorOf(r)) != 0
}

// rangeFromCorners bounds what only rises, or only falls, with each operand.
func rangeFromCorners(op *operation, a, b span) span {
	return tuning.RangeOf(op.value(a.Low, b.Low), op.value(a.Low, b.High), op.value(a.High, b.Low), op.value(a.High, b.High))
}

func unboundedRange(_ *operation, _, _ span) span { return tuning.Anything }

func productRange(op *operation, a, b span) span {
	r := rangeFromCorners(op, a, b)
	if tuning.IsWhole(r.Low) && tuning.IsWhole(r.High) && !isPoint(r) {
		r.Factor = factorOf(a) * factorOf(b)
	}
	return r
}

func quotientRange(op *operation, a, b span) span {
	if asCondition(b) == isTrue {
		return rangeFromCorners(op, a, b)
	}
	return tuning.Anything
}

func remainderRange(_ *operation, a, b span) span {
	switch {
	case a.Low < 0 || b.Low <= 0:
		return tuning.Anything
	case a.High < b.Low:
		return a
	case holdsNoDivisorOf(b, a):
		return tuning.RangeOf(1, a.High)
	}
	return tuning.RangeOf(0, min(a.High, b.High))
}

func powerRange(op *operation, a, b span) span {
	if a.Low > 0 {
		return rangeFromCorners(op, a, b)
	}
	return tuning.Anything
}

func equalityRange(op *operation, a, b span) span {
	if a.High < b.Low || b.High < a.Low || holdsNoDivisorOf(a, b) || holdsNoDivisorOf(b, a) {
		return tuning.RangeOf(op.value(0, 1))
	}
	return unknown
}

func absRange(op *operation, a, b span) span {
	if a.Low < 0 && a.High > 0 {
		return tuning.RangeOf(0, -a.Low, a.High)
	}
	return rangeFromCorners(op, a, b)
}
