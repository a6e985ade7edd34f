package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	marginOfBest  = 0.01
	marginOfFloor = 0.1
)

// UsualThresholdPct is the smallest change between runs that matters, unless the user says otherwise.
const UsualThresholdPct = 3

// Margin is the largest difference from the fastest time that is too small to matter:
// 1% of that time, or a tenth of the timer's floor if that is more.
func Margin(fastest, floor float64) float64 {
	return max(marginOfBest*fastest, marginOfFloor*floor)
}

// Tied reports whether s is within margin of fastest, or not slower by Welch's test at 95%.
func Tied(s, fastest Series, margin float64) bool {
	difference := s.Mean - fastest.Mean
	if difference <= margin {
		return true
	}
	a, b := s.stdErr*s.stdErr, fastest.stdErr*fastest.stdErr
	if !s.HasInterval() || !fastest.HasInterval() || a+b == 0 {
		return false
	}
	// Welch's degrees of freedom are at least the smaller series' own, so most sizes need no more than the table.
	if difference > t95ByGroups()[min(s.groups, fastest.groups)]*math.Sqrt(a+b) {
		return false
	}
	degreesOfFreedom := (a + b) * (a + b) / (a*a/float64(s.groups-1) + b*b/float64(fastest.groups-1))
	return difference <= t95(degreesOfFreedom)*math.Sqrt(a+b)
}

// Noise returns the share by which the means of two runs of the same code may differ, with this chance of more.
// betweenRuns is a run's own standard deviation, as a share, which its samples cannot show. Both series need an interval.
func Noise(x, y Series, betweenRuns, chance float64) float64 {
	a, b := x.stdErr*x.stdErr/(x.Mean*x.Mean), y.stdErr*y.stdErr/(y.Mean*y.Mean)
	variance := a + b + 2*betweenRuns*betweenRuns
	const nearlyNormal = 1000
	degreesOfFreedom := min(nearlyNormal, variance*variance/(a*a/float64(x.groups-1)+b*b/float64(y.groups-1)))
	return distuv.StudentsT{Sigma: 1, Nu: degreesOfFreedom}.Quantile(1-chance/2) * math.Sqrt(variance)
}
