package count

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPrinting(t *testing.T) {
	assert.Equal(t, "67,108,864", WithCommas(1<<26))
	assert.Equal(t, "-100", WithCommas(-100))
	assert.Equal(t, "1 sample", Of(1, "sample"))
	assert.Equal(t, "1,200 samples", Of(1200, "sample"))
	assert.Equal(t, "256 MiB", Bytes(1<<28))
	assert.Equal(t, "1.5 GiB", Bytes(3<<29))
}
