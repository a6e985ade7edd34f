package formula

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/blocksweep/blocksweep/internal/tuning"
)

type rangeMap map[string]tuning.Range

func (m rangeMap) Lookup(name string) (interval, error) { return m[name], nil }
func (rangeMap) IsWord(_, _ string) (interval, error)   { return trueOrFalse, nil }

func anyFormula(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom([]string{"a", "b", "0", "1", "2", "0.5", "7"}).Draw(t, "leaf")
	}
	form := rapid.SampledFrom([]string{
		"%s + %s", "%s - %s", "%s * %s", "%s / %s", "%s %% %s", "%s ^ %s", "%s == %s", "%s != %s", "%s < %s", "%s >= %s", "%s and %s", "%s or %s",
		"min(%s, %s)", "max(%s, %s)", "abs(%s - %s)", "ceil(%s / %s)", "sqrt(%s) + log2(%s)", "power_of_two(%s) + -%s", "not %s ? a : %s",
	}).Draw(t, "form")
	return "(" + fmt.Sprintf(form, anyFormula(t, rapid.IntRange(0, depth-1).Draw(t, "left")), anyFormula(t, depth-1)) + ")"
}

func TestABoundRulesOutNoValuesThatAConstraintAllows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := anyFormula(t, 3)
		f, err := Parse(text)
		require.NoError(t, err)
		lowA, lowB := rapid.IntRange(-3, 4).Draw(t, "a"), rapid.IntRange(-3, 4).Draw(t, "b")
		known := rangeMap{"a": {Low: float64(lowA), High: float64(lowA + 3), CommonFactor: 1}, "b": tuning.RangeOf(float64(lowB))}
		bound := f.EvaluateRange(known)
		for a := lowA; a <= lowA+3; a++ {
			value, err := f.Evaluate(valueMap{"a": float64(a), "b": float64(lowB)})
			require.NoError(t, err)
			require.False(t, value < bound.Low || value > bound.High, "%s is %v at a=%d, and bounded by %v", text, value, a, bound)
		}
	})
}

func TestABadCallRulesNothingOut(t *testing.T) {
	f, err := Parse("sqrt(a, b) > 100")
	require.NoError(t, err)
	require.Equal(t, trueOrFalse, f.EvaluateRange(rangeMap{"a": tuning.RangeOf(4), "b": tuning.RangeOf(9)}))
	_, err = f.Evaluate(valueMap{"a": 4, "b": 9})
	require.ErrorContains(t, err, "there is no sqrt of 2 values")
}
