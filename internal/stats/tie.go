package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	tieMarginShare = 0.01
	// These are shares of an empty kernel's time. Alone it is mostly the events' own, and in a batch the GPU's.
	singleResolutionShare, batchResolutionShare = 0.1, 0.02
	// tickSigmas is this high because the lowest of many equal means lies far below the highest.
	tickSigmas = 4.5
)

// DefaultThresholdPct is the smallest change between runs that matters, unless the user says otherwise.
const DefaultThresholdPct = 3

// CardNoisePct is by how much two cards of one model may differ, likewise.
const CardNoisePct = 2

// ResolutionFromFloor is the smallest difference that means anything, given an empty kernel's time.
func ResolutionFromFloor(floor float64, inBatch bool) float64 {
	if inBatch {
		return batchResolutionShare * floor
	}
	return singleResolutionShare * floor
}

// TieMargin is the largest difference from the fastest time that is too small to matter: 1% of that time, or the timer's resolution if that is more.
func TieMargin(fastest, resolution float64) float64 { return max(tieMarginShare*fastest, resolution) }

// TickMargin is the difference that the timer's tick alone can make between the means of two equal sizes.
func TickMargin(a, b Series) float64 { return tickSigmas * math.Hypot(a.tickStdErr, b.tickStdErr) }

// Tied reports whether s is within margin or the TickMargin of fastest, or not slower by Welch's test at 95%.
func Tied(s, fastest Series, margin float64) bool {
	difference := s.Mean - fastest.Mean
	if difference <= max(margin, TickMargin(s, fastest)) {
		return true
	}
	a, b := s.stdErr*s.stdErr, fastest.stdErr*fastest.stdErr
	if !s.HasInterval() || !fastest.HasInterval() || a+b == 0 {
		return false
	}
	// Welch's degrees of freedom are at least the smaller series' own, so most sizes need no more than the table.
	if difference > t95ByGroups()[min(s.groupCount, fastest.groupCount)]*math.Sqrt(a+b) {
		return false
	}
	degreesOfFreedom := (a + b) * (a + b) / (a*a/float64(s.groupCount-1) + b*b/float64(fastest.groupCount-1))
	return difference <= t95(degreesOfFreedom)*math.Sqrt(a+b)
}

// RunToRunNoiseShare returns the share by which the means of two runs of the same code may differ, with this chance of more.
// betweenRuns is a run's own standard deviation, as a share, which its samples cannot show. Both series need an interval.
func RunToRunNoiseShare(x, y Series, betweenRuns, chance float64) float64 {
	a, b := x.stdErr*x.stdErr/(x.Mean*x.Mean), y.stdErr*y.stdErr/(y.Mean*y.Mean)
	variance := a + b + 2*betweenRuns*betweenRuns
	const nearlyNormal = 1000
	degreesOfFreedom := min(nearlyNormal, variance*variance/(a*a/float64(x.groupCount-1)+b*b/float64(y.groupCount-1)))
	return distuv.StudentsT{Sigma: 1, Nu: degreesOfFreedom}.Quantile(1-chance/2) * math.Sqrt(variance)
}
