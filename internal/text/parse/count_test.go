package parse

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/count"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]int64{
		"25600000": 25600000, "25_600_000": 25600000, "5000*5120": 25600000, " 5000 * 5120 ": 25600000,
		"2^26": 1 << 26, "1<<26": 1 << 26, "3*2^20": 3 << 20, "0": 0, "010": 10, "2^53": limit.Count,
	} {
		got, err := Count(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestParseNamesTheValueItRefuses(t *testing.T) {
	for cause, texts := range map[string][]string{
		"not a count": {"", "-1", "1.5", "1,000", "2^", "2**3", "_1", "1__0", "0x10", "2^3^4", "many"},
		"too large":   {"2^54", "1<<64", "2^99999999999", "99999999999999999999", "2^40*2^40"},
	} {
		for _, text := range texts {
			_, err := Count(text)
			require.ErrorContains(t, err, cause, text)
			assert.ErrorContains(t, err, `"`+text+`"`)
		}
	}
}

func TestFormattedCountsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Int64Range(0, limit.Count).Draw(t, "n")
		got, err := Count(strings.ReplaceAll(count.WithCommas(n), ",", "_"))
		require.NoError(t, err)
		assert.Equal(t, n, got)
	})
}
