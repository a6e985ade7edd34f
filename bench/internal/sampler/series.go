package sampler

import (
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

type sample struct {
	round   int
	us, mhz float64
}

// series is the samples of one size, or of the floor.
type series struct {
	Entry
	kept     []sample
	rejected []sample
	// lowClockCount counts the rejected samples that were low when taken. The rest date from a GPU that was still
	// speeding up, which ends by itself and is no reason to give up.
	lowClockCount int
	failed        bool
	tickUS        float64 // of its samples

	statistics stats.Series // of kept, if their counts agree
}

// describe is called for every size after every round, though few sizes change in the later ones.
func (s *series) describe() stats.Series {
	if s.statistics.SampleCount != len(s.kept) {
		s.statistics = stats.Describe(lists.Map(s.kept, func(x sample) float64 { return x.us }), s.tickUS)
	}
	return s.statistics
}

// discardLowClockSamples sets aside the kept samples that the watcher now rejects.
func (s *series) discardLowClockSamples(g *clockWatcher) {
	s.kept = slices.DeleteFunc(s.kept, func(x sample) bool {
		rejected := g.isTooSlow(x.mhz)
		if rejected {
			s.rejected = append(s.rejected, x)
		}
		return rejected
	})
	s.statistics = stats.Series{}
	slices.SortFunc(s.rejected, func(a, b sample) int { return a.round - b.round })
}

func (s *series) toRecord(samples []sample) results.Samples {
	var c results.Samples
	if len(samples) > 0 {
		c.TickUS = s.tickUS
	}
	for _, x := range samples {
		c.Round, c.TimeUS, c.SMMHz = append(c.Round, x.round), append(c.TimeUS, x.us), append(c.SMMHz, x.mhz)
	}
	if slices.Contains(c.SMMHz, 0) {
		c.SMMHz = nil
	}
	return c
}

// writeToPoint writes the samples into the point. A size that failed keeps none: its times describe a broken kernel.
func (s *series) writeToPoint() {
	if s.failed {
		return
	}
	s.Point.Samples, s.Point.DiscardedLowClockSamples = s.toRecord(s.kept), s.toRecord(s.rejected)
	if len(s.kept) > 0 {
		s.Point.Status, s.Point.Reason = results.OK, ""
	}
}
