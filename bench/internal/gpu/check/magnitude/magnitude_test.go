package magnitude

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

func draws(t *rapid.T, least int, value func(*rand.Rand) float64) []float64 {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	values := make([]float64, rapid.IntRange(least, 20_000).Draw(t, "count"))
	for i := range values {
		values[i] = value(random)
	}
	return values
}

func TestLargeValuesDoNotRaiseTheScaleNearZero(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		mask := -math.Pow(10, rapid.Float64Range(2, 300).Draw(t, "the mask's exponent"))
		masks := draws(t, 100, func(r *rand.Rand) float64 { return mask * (1 + r.Float64()) })
		sums := draws(t, 2000, (*rand.Rand).NormFloat64)
		assert.LessOrEqual(t, TypicalNearZero(slices.Concat(sums, masks)), 1.0)
		assert.LessOrEqual(t, TypicalNearZero(append(masks, 1.5)), 1.5)
	})
}

func TestTheScaleNearZeroIsThatOfTheTerms(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	sums, wide := []float64{0, math.NaN(), math.Inf(1)}, []float64{}
	for range 50_000 {
		sums, wide = append(sums, 1000*random.NormFloat64()), append(wide, math.Exp(-60*random.Float64()))
	}
	assert.InEpsilon(t, 530, TypicalNearZero(sums), 0.1, "the geometric mean size of a normal distribution")
	assert.Less(t, TypicalNearZero(wide), 1e-24, "values that are spread over the powers of ten do not cancel")
	assert.Zero(t, TypicalNearZero([]float64{300, -120, 0.02}), "too few to tell")
}

func TestDwarfedNumbersAreCounted(t *testing.T) {
	var s Histogram
	for _, v := range []float64{1, 1.5, -2, 0, 1e9, -1e9} {
		s.Add(v)
	}
	assert.Equal(t, int64(3), s.CountNegligible(1e5))
	assert.Zero(t, s.CountNegligible(1), "together they would show")
}

func TestOnlyWholeMultiplesHaveAStep(t *testing.T) {
	var a, b, uneven, unevenB []float64
	for i := range 200 {
		v, w := 0.1*float64(i-100), math.Sqrt(float64(i))
		a, b, uneven, unevenB = append(a, v), append(b, v+1e-6), append(uneven, w), append(unevenB, w+1e-6)
	}
	assert.InEpsilon(t, 10, ScaleOfQuantizedSums(a, b, 1e-4), 0.01)
	assert.Zero(t, ScaleOfQuantizedSums(uneven, unevenB, 1e-4))
	assert.Zero(t, ScaleOfQuantizedSums(a, a, 1e-4), "values that are equal show no rounding")
}

func TestMasksDoNotRaiseWhatIsTypical(t *testing.T) {
	assert.InEpsilon(t, 1.5, TypicalOfSmallest(append(slices.Repeat([]float64{-1e4}, 90), 1.5, 1.2, 0)), 0.1)
	assert.InEpsilon(t, 1.5, TypicalOfSmallest(append(slices.Repeat([]float64{1.5}, 1000), 1e-9)), 0.1)
	assert.Zero(t, TypicalOfSmallest(nil))
}
