package proof

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/results"
)

// This file measures a gain with whole runs, which take turns.

const leastRuns, mostRuns = 2, 6 // with an edit

// fewestRunsWithoutTurns are one that pauses, and the whole runs with an edit and without it.
const fewestRunsWithoutTurns = 1 + 2*leastRuns

// timeRunsInTurns runs the program with the candidate and without it, until the difference is clear.
func (p *prover) timeRunsInTurns(t trial) error {
	// With older runs alone on one side, a GPU that warms up would seem to show a gain.
	p.provedBusyIntervals = p.provedBusyIntervals[max(0, len(p.provedBusyIntervals)-1):]
	var runs []program.BusyIntervals
	var last program.Outcome
	for t.Verdict == results.NotTried {
		if len(p.provedBusyIntervals) < max(1, len(runs)) {
			revoked, err := p.runWithProvedEdits()
			if err != nil {
				return err
			}
			if revoked {
				runs = nil
			}
		} else {
			r, err := p.runCandidate(t)
			if err != nil {
				return err
			}
			if r.isRight() {
				runs, last = append(runs, r.Busy), r.Outcome
			}
		}
		if t.Verdict == results.NotTried && len(runs) >= leastRuns && len(p.provedBusyIntervals) >= len(runs) {
			p.judgeRuns(t, runs)
		}
	}
	if t.Verdict == results.Proved {
		p.provedBusyIntervals, p.lastProvedRun = runs, &last
	}
	return nil
}

func (p *prover) judgeRuns(t trial, runs []program.BusyIntervals) {
	launches := fewestLaunches(slices.Concat(p.provedBusyIntervals, runs))
	if launches == 0 {
		t.Verdict, t.Detail = results.CannotBeChecked, "none of the program's launches was seen to end"
		return
	}
	beforeUS := busyUS(p.provedBusyIntervals, launches)
	wholeUS := p.noteBusyTime(mean(beforeUS))
	gain := gainOf(beforeUS, busyUS(runs, launches), wholeUS)
	if t.Verdict = verdictOnGain(gain, p.hopedPct(t), wholeUS); t.Verdict != results.NotTried {
		t.Gain = &gain
	}
}

func mean(values []float64) float64 { return stat.Mean(values, nil) }

// fewestLaunches is how far runs can be compared. Those that are stopped, or that draw their work at random, differ in length.
func fewestLaunches(runs []program.BusyIntervals) uint64 {
	return slices.Min(lists.Map(runs, program.BusyIntervals.LaunchCount))
}

func busyUS(runs []program.BusyIntervals, launches uint64) []float64 {
	return lists.Map(runs, func(run program.BusyIntervals) float64 { return run.BusyUSOfFirst(launches) })
}

// gainOf has Welch's interval.
func gainOf(beforeUS, afterUS []float64, wholeUS float64) results.Gain {
	const minStdDevUS = 2 // the events' own
	var variance, weights float64
	for _, times := range [][]float64{beforeUS, afterUS} {
		spread, n := max(stat.StdDev(times, nil), minRelativeStdDev*mean(times), minStdDevUS), float64(len(times))
		ofMean := spread * spread / n
		variance, weights = variance+ofMean, weights+ofMean*ofMean/(n-1)
	}
	// With under 2 degrees of freedom, one run's hiccup would hide any gain.
	gain := asShareOf(wholeUS, mean(beforeUS)-mean(afterUS), marginOf(variance, max(2, variance*variance/weights)))
	gain.BeforeUS, gain.AfterUS = beforeUS, afterUS
	return gain
}

// leastMarginPct is the interval's half after the most runs, even if those that are still to come add no spread.
func leastMarginPct(g results.Gain, wholeUS float64) float64 {
	squares := func(us []float64) float64 { return stat.Variance(us, nil) * float64(len(us)-1) }
	return 100 * marginOf((squares(g.BeforeUS)+squares(g.AfterUS))/(mostRuns*(mostRuns-1)), 2*(mostRuns-1)) / wholeUS
}

// verdictOnGain is NotTried while more runs could change it. hopedPct is the gain that the replays promise.
func verdictOnGain(g results.Gain, hopedPct, wholeUS float64) results.Verdict {
	runs := len(g.AfterUS)
	isLast := runs >= mostRuns
	switch {
	case g.HighPct < 0:
		return results.Slower
	// Each look at the runs is another chance to be fooled, so an early one must be clearer.
	case g.Pct >= results.MinGainPct && (isLast && g.LowPct > 0 || g.LowPct > g.Pct/2 && slices.Max(g.AfterUS) < slices.Min(g.BeforeUS)):
		return results.Proved
	case g.LowPct > math.Abs(g.Pct)/2 && (isLast || g.HighPct < results.MinGainPct):
		return results.GainTooSmall
	case leastMarginPct(g, wholeUS) > 2*max(hopedPct, math.Abs(g.Pct)): // no count of runs would show it
		return results.NoDifference
	case isLast, g.Pct < results.MinGainPct/2.0 && (runs > leastRuns || g.HighPct < hopedPct && g.Pct > -hopedPct):
		return results.NoDifference
	}
	return results.NotTried
}
