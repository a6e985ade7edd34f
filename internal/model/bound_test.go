package model

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

func TestMemoryWithNoCounterIsNotTakenForIdle(t *testing.T) {
	run, err := results.Load("../../results/examples/saxpy")
	require.NoError(t, err)
	best := run.Summarize().Best().Point
	best.Counters = &results.Counters{BusyPct: map[results.Unit]float64{results.UnitCache: 30, results.UnitArithmetic: 10}}
	assert.Equal(t, results.UnitDRAM, BoundOf(run, best).Unit, "the counts tell")

	best.Counts = nil
	assert.False(t, BoundOf(run, best).AllWorkSeen)
	assert.Empty(t, BoundOf(run, best).Unit, "nothing tells")
}
