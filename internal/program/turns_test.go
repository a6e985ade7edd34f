package program

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/internal/lists"
)

func TestATurnHasTheUsualOtherKernelsAndNotTheProgramsNextPart(t *testing.T) {
	var busy BusyIntervals
	for turn := range uint64(3) {
		busy = append(busy, busyInterval{Turn: turn, US: 10, RankedUS: 10, EditRankedUS: 10}, busyInterval{Turn: turn, US: 400, RankedUS: 400})
	}
	busy = append(busy, busyInterval{Turn: 2, US: 9000, RankedUS: 9000})
	assert.Equal(t, []float64{410, 410, 410}, lists.Map(busy.TimesOfTurns(), func(turn TurnTime) float64 { return turn.US }))
}

func TestStreamsOverlapOnlyOnOneGPU(t *testing.T) {
	assert.True(t, BusyIntervals{{Launches: 1, US: 100}, {Launches: 1, StartUS: 50, US: 100}}.RunsSideBySide())
	assert.False(t, BusyIntervals{{Launches: 1, US: 100}, {Launches: 1, StartUS: 50, US: 100, GPU: 1}}.RunsSideBySide())
}
