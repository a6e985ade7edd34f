package parse

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/testkit/mutants"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

func FuzzParse(f *testing.F) {
	mutants.Add(f, 100, []byte("25_600_000"), []byte("5000*5120"), []byte("2^26"), []byte("3 * 1<<26"), []byte("0.5%"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if pct, err := Percent(string(text)); err == nil {
			assert.True(t, pct >= 0 && pct <= 1000, pct)
		}
		n, err := Count(string(text))
		if err != nil {
			assert.ErrorContains(t, err, strconv.Quote(string(text)))
			return
		}
		assert.True(t, n >= 0 && n <= limit.Count, n)
		again, err := Count(count.PowerOfTwoOrDigits(n))
		require.NoError(t, err)
		assert.Equal(t, n, again)
	})
}
