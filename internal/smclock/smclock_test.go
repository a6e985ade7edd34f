package smclock

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSagging(t *testing.T) {
	assert.False(t, IsBelowSteady(1965, 1980))
	assert.True(t, IsBelowSteady(1950, 1980))
	assert.False(t, IsBelowSteady(0, 1980))
}
