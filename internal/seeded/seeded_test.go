package seeded

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUniformFillsItsRangeEvenlyAndIsNeverZero(t *testing.T) {
	const n = 1 << 20
	var quarters [4]float64
	for i := range int64(n) {
		v := Uniform(BufferSeed(1, 0), i, -1, 1)
		if v == 0 || v <= -1 || v >= 1 {
			t.Fatalf("element %d is %v", i, v)
		}
		quarters[int((float64(v)+1)*2)] += 1.0 / n
	}
	assert.InDeltaSlice(t, []float64{.25, .25, .25, .25}, quarters[:], 0.002)
}

func TestStreamsDifferBySeedAndBuffer(t *testing.T) {
	assert.NotEqual(t, BufferSeed(1, 0), BufferSeed(1, 1))
	assert.NotEqual(t, BufferSeed(1, 0), BufferSeed(2, 0))
}
