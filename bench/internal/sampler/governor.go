package sampler

import (
	"time"

	"github.com/blocksweep/blocksweep/internal/smclock"
	"github.com/blocksweep/blocksweep/internal/stats"
)

const (
	// The steady clock is the highest median of this many readings in a row, so no single reading sets it.
	clockWindow = 15
	// Rests double from firstRest while the clock stays low: 1.6 s in all.
	firstRest = 25 * time.Millisecond
	maxRests  = 6
	// Each sag adds paceStep to the share of its running time that the GPU idles after every batch.
	paceStep = 0.2
	maxPace  = 2
)

// governor watches the SM clock, and says how long to rest the GPU so that it stays steady.
type governor struct {
	steadyMHz float64
	window    []float64
	rests     int // in a row, without the clock coming back
	pace      float64
	gaveUp    bool
}

// observe takes a batch's readings and reports whether they raised the steady clock.
func (g *governor) observe(readings []float64) (raised bool) {
	for _, mhz := range readings {
		if g.window = append(g.window, mhz); len(g.window) < clockWindow {
			continue
		}
		if median := stats.Median(g.window); median > g.steadyMHz {
			g.steadyMHz, raised = median, true
		}
		g.window = g.window[:0]
	}
	return raised
}

// rejects reports whether a sample at this clock must be retaken.
func (g *governor) rejects(mhz float64) bool { return !g.gaveUp && smclock.Sagging(mhz, g.steadyMHz) }

// restAfter returns how long to idle after a batch that kept the GPU busy and ended at this clock.
func (g *governor) restAfter(busy time.Duration, lastMHz float64) time.Duration {
	switch {
	case g.gaveUp:
		return 0
	case !g.rejects(lastMHz):
		g.rests = 0
		return time.Duration(g.pace * float64(busy))
	case g.rests == maxRests:
		g.gaveUp = true
		return 0
	case g.rests == 0:
		g.pace = min(g.pace+paceStep, maxPace)
	}
	g.rests++
	return firstRest << (g.rests - 1)
}
