package program

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOverlappingTimeCountsOnceForEachGPU(t *testing.T) {
	busy := BusyIntervals{
		{GPU: 1, Launches: 2, StartUS: 0, US: 100}, {GPU: 1, Launches: 1, StartUS: 10, US: 20}, {GPU: 2, Launches: 1, StartUS: 20, US: 7},
		{GPU: 1, Launches: 1, StartUS: 50, US: 100}, {GPU: 1, Launches: 4, StartUS: 500, US: 40},
	}
	assert.InDelta(t, 150+7+40, busy.BusyUSOfFirst(busy.LaunchCount()), 1e-9)
	assert.InDelta(t, 150+7+10, busy.BusyUSOfFirst(6), 1e-9, "a run is cut to the length of another")
}
