package proof

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/results"
)

const (
	leastRuns, mostRuns = program.FewestRunsWithEdit, 6 // with an edit
	confidence          = 0.99
	// A few runs can agree by chance, so their spread counts as at least this share of their time, and the events' own.
	minRelativeStdDev, minStdDevUS = 0.003, 2
)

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
	var variance, weights float64
	for _, times := range [][]float64{beforeUS, afterUS} {
		spread, n := max(stat.StdDev(times, nil), minRelativeStdDev*mean(times), minStdDevUS), float64(len(times))
		ofMean := spread * spread / n
		variance, weights = variance+ofMean, weights+ofMean*ofMean/(n-1)
	}
	// With under 2 degrees of freedom, one run's hiccup would hide any gain.
	t := distuv.StudentsT{Sigma: 1, Nu: max(2, variance*variance/weights)}
	savedUS, marginUS := mean(beforeUS)-mean(afterUS), t.Quantile((1+confidence)/2)*math.Sqrt(variance)
	return results.Gain{
		Pct: 100 * savedUS / wholeUS, LowPct: 100 * (savedUS - marginUS) / wholeUS, HighPct: 100 * (savedUS + marginUS) / wholeUS,
		BeforeUS: beforeUS, AfterUS: afterUS,
	}
}

// leastMarginPct is the interval's half after the most runs, even if those that are still to come add no spread.
func leastMarginPct(g results.Gain, wholeUS float64) float64 {
	squares := func(us []float64) float64 { return stat.Variance(us, nil) * float64(len(us)-1) }
	t := distuv.StudentsT{Sigma: 1, Nu: 2 * (mostRuns - 1)}
	return 100 * t.Quantile((1+confidence)/2) * math.Sqrt((squares(g.BeforeUS)+squares(g.AfterUS))/(mostRuns*(mostRuns-1))) / wholeUS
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
	case g.LowPct > 0 && (isLast || g.HighPct < results.MinGainPct):
		return results.GainTooSmall
	case leastMarginPct(g, wholeUS) > 2*max(hopedPct, math.Abs(g.Pct)): // no count of runs would show it
		return results.NoDifference
	case isLast, g.Pct < results.MinGainPct/2.0 && (runs > leastRuns || g.HighPct < hopedPct && g.Pct > -hopedPct):
		return results.NoDifference
	}
	return results.NotTried
}
