package dim

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/testkit/mutants"
)

func FuzzParseList(f *testing.F) {
	mutants.Add(f, 100, []byte("8,32,128"), []byte("16x16,8x8x4"), []byte("32..1024:64"), []byte("8..64x1..16:3x2^1"))
	f.Fuzz(func(t *testing.T, text []byte) {
		shapes, err := ParseList(string(text))
		if err != nil {
			return
		}
		require.True(t, len(shapes) >= 1 && len(shapes) <= limit.BlockSizes, len(shapes))
		var texts []string
		for _, shape := range shapes {
			texts = append(texts, shape.String())
		}
		again, err := ParseList(strings.Join(texts, ","))
		require.NoError(t, err)
		assert.Equal(t, shapes, again)
	})
}
