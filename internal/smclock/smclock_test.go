package smclock

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSagging(t *testing.T) {
	assert.False(t, IsTooFarBelowSteady(1965, 1980))
	assert.True(t, IsTooFarBelowSteady(1950, 1980))
	assert.False(t, IsTooFarBelowSteady(0, 1980))
}
