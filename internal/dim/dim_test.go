package dim

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseList(t *testing.T) {
	for text, want := range map[string]string{
		"256, 2^5":        "[256 32]",
		"16X16,8×8x4":     "[16x16 8x8x4]",
		"32..300":         "[32 64 128 256]",
		"32x1..3:1":       "[32 32x2 32x3]",
		"256..1024x2..4":  "[256x2 256x4 512x2]",
		"64x64,1000..2e3": "",
		"64x64":           "[64x64]",
		"64..128x32":      "",
		"0":               "", "8..4": "", "1x1x1x1": "", "32,": "", "1..65536:1": "", "1..9:0": "",
	} {
		shapes, err := ParseList(text)
		if want == "" {
			assert.Error(t, err, text)
			continue
		}
		require.NoError(t, err, text)
		assert.Equal(t, want, fmt.Sprint(shapes))
	}
}
