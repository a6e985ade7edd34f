package formula

import (
	"math"

	"github.com/blocksweep/blocksweep/internal/tuning"
)

type span = tuning.Range

// Range holds every value that the formula can still have. It may be too wide, and never too narrow.
func (f *Formula) Range(names Names[tuning.Range]) tuning.Range {
	r, _ := walk(ranges{names}, &f.root) // what is not known can be anything
	return r
}

var (
	isFalse = tuning.RangeOf(0)
	isTrue  = tuning.RangeOf(1)
	unknown = tuning.RangeOf(0, 1)
)

type ranges struct{ Names[span] }

func (ranges) Number(v float64) span { return tuning.RangeOf(v) }

// Invalid rules nothing out, so that Value gets to report the error.
func (ranges) Invalid(*Term) (span, error) { return tuning.Anything, nil }

func (ranges) Condition(r span) (holds, isKnown bool) {
	r = asCondition(r)
	return r == isTrue, r != unknown
}

func (ranges) Operate(op *operation, r [3]span) span {
	switch {
	case op.kind == choice:
		return tuning.RangeOf(r[1].Low, r[1].High, r[2].Low, r[2].High)
	case op.kind == logical:
		return op.bound(op, asCondition(r[0]), asCondition(r[1]))
	case isPoint(r[0]) && isPoint(r[1]):
		return finite(corners(op, r[0], r[1]))
	}
	return finite(op.bound(op, r[0], r[1]))
}

// finite knows nothing of what has no bound on one side, since that may be NaN too.
func finite(r span) span {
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

// excludes reports whether a range cannot hold a number, nor any divisor of it.
func excludes(r, number span) bool {
	return isPoint(number) && factorOf(r) > 0 && tuning.IsWhole(number.Low) && math.Mod(number.Low, factorOf(r)) != 0
}

// corners bounds what only rises, or only falls, with each operand.
func corners(op *operation, a, b span) span {
	return tuning.RangeOf(op.value(a.Low, b.Low), op.value(a.Low, b.High), op.value(a.High, b.Low), op.value(a.High, b.High))
}

func anything(_ *operation, _, _ span) span { return tuning.Anything }

func product(op *operation, a, b span) span {
	r := corners(op, a, b)
	if tuning.IsWhole(r.Low) && tuning.IsWhole(r.High) && !isPoint(r) {
		r.Factor = factorOf(a) * factorOf(b)
	}
	return r
}

func quotient(op *operation, a, b span) span {
	if asCondition(b) == isTrue {
		return corners(op, a, b)
	}
	return tuning.Anything
}

func remainder(_ *operation, a, b span) span {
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

func power(op *operation, a, b span) span {
	if a.Low > 0 {
		return corners(op, a, b)
	}
	return tuning.Anything
}

func equality(op *operation, a, b span) span {
	if a.High < b.Low || b.High < a.Low || excludes(a, b) || excludes(b, a) {
		return tuning.RangeOf(op.value(0, 1))
	}
	return unknown
}

func magnitude(op *operation, a, b span) span {
	if a.Low < 0 && a.High > 0 {
		return tuning.RangeOf(0, -a.Low, a.High)
	}
	return corners(op, a, b)
}
