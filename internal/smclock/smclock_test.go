package smclock

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSagging(t *testing.T) {
	assert.False(t, Sagging(1965, 1980))
	assert.True(t, Sagging(1950, 1980))
	assert.False(t, Sagging(0, 1980))
}
