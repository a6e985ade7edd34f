package sampler

import (
	"time"

	"github.com/blocksweep/blocksweep/internal/smclock"
	"github.com/blocksweep/blocksweep/internal/stats"
)

const (
	// The steady clock is the highest median of this many readings in a row, so no single reading sets it.
	clockWindowReadings = 15
	// Rests double from firstRest while the clock stays low: 1.6 s in all.
	firstRest = 25 * time.Millisecond
	maxRests  = 6
	// A clock that is only a little low after this many, 175 ms, is not low because of the load.
	restsBeforeAcceptingWander = 3
	// Each sag adds idleToBusyStep to the share of its running time that the GPU idles after every group.
	idleToBusyStep = 0.2
	maxIdleToBusy  = 2
)

// clockWatcher watches the SM clock, and says how long to rest the GPU so that it stays steady.
type clockWatcher struct {
	steadyMHz        float64
	recentMHz        []float64
	consecutiveRests int // in a row, without the clock coming back
	idleToBusy       float64
	lastRejectedMHz  float64 // the last reading that was rejected
	wanders          bool    // so only a deeper sag counts
	gaveUpResting    bool
}

// addReadings takes a group's readings and reports whether they raised the steady clock.
func (g *clockWatcher) addReadings(readings []float64) (raised bool) {
	for _, mhz := range readings {
		if g.recentMHz = append(g.recentMHz, mhz); len(g.recentMHz) < clockWindowReadings {
			continue
		}
		if median := stats.Median(g.recentMHz); median > g.steadyMHz {
			g.steadyMHz, raised = median, true
		}
		g.recentMHz = g.recentMHz[:0]
	}
	return raised
}

// isTooSlow reports whether a sample at this clock must be retaken.
func (g *clockWatcher) isTooSlow(mhz float64) bool {
	return !g.gaveUpResting && smclock.IsLowBeyondDrift(mhz, g.steadyMHz, g.wanders)
}

func (g *clockWatcher) dipIsWithinWander() bool {
	return !g.wanders && !smclock.IsLowBeyondDrift(g.lastRejectedMHz, g.steadyMHz, true)
}

// acceptLowerClock is for when resting does not help. It accepts a clock that wanders, and beyond that any.
func (g *clockWatcher) acceptLowerClock() {
	if g.dipIsWithinWander() {
		g.wanders, g.consecutiveRests, g.idleToBusy = true, 0, 0
	} else {
		g.gaveUpResting = true
	}
}

// restAfter returns how long to idle after a group that kept the GPU busy and ended at this clock.
func (g *clockWatcher) restAfter(busy time.Duration, lastMHz float64) time.Duration {
	if g.isTooSlow(lastMHz) {
		g.lastRejectedMHz = lastMHz
	}
	switch {
	case g.gaveUpResting:
		return 0
	case !g.isTooSlow(lastMHz):
		g.consecutiveRests = 0
		return time.Duration(g.idleToBusy * float64(busy))
	case g.consecutiveRests == maxRests, g.consecutiveRests >= restsBeforeAcceptingWander && g.dipIsWithinWander():
		g.acceptLowerClock()
		return 0
	case g.consecutiveRests == 0:
		g.idleToBusy = min(g.idleToBusy+idleToBusyStep, maxIdleToBusy)
	}
	g.consecutiveRests++
	return firstRest << (g.consecutiveRests - 1)
}
