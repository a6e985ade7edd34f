package element

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryScalarKeepsItsLimits(t *testing.T) {
	for s := I8; s <= F64; s++ {
		parsed, err := Parse(s.String())
		require.NoError(t, err)
		assert.Equal(t, Type{s, 1}, parsed)
		least, most := s.Limits()
		for _, v := range []float64{least, 1, most} {
			require.NoError(t, s.CheckFits(v))
			assert.Equal(t, v, s.Decode(s.AppendEncoded(nil, v)), s)
		}
		assert.Error(t, s.CheckFits(2*most+1), s)
	}
}

func TestBF16RoundsToEven(t *testing.T) {
	for v, want := range map[float64]float64{257: 256, 259: 260, 257.1: 258} {
		assert.Equal(t, want, BF16.Decode(BF16.AppendEncoded(nil, v)))
	}
}

func TestTypesOfC(t *testing.T) {
	for name, want := range map[string]string{
		"unsigned long": "u64", "uchar4": "u8x4", "__half2": "f16x2", "__nv_bfloat16": "bf16", "__nv_bfloat162": "bf16x2", "double4_16a": "f64x4", "float3": "f32x3",
	} {
		got, ok := FromC(name)
		assert.True(t, ok)
		assert.Equal(t, want, got.String())
	}
	assert.Equal(t, []int{4, 16, 2}, []int{Type{F32, 3}.Alignment(), Type{F64, 4}.Alignment(), Type{U8, 2}.Alignment()})
}
