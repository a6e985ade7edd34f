package proof

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blocksweep/blocksweep/results"
)

const (
	confidence = 0.99
	// A few times can agree by chance, so their spread counts as at least this share of them.
	minRelativeStdDev = 0.003
)

// marginOf is half of the interval around an estimate that has this variance.
func marginOf(variance, degreesOfFreedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: degreesOfFreedom}.Quantile((1+confidence)/2) * math.Sqrt(variance)
}

func asShareOf(wholeUS, savedUS, marginUS float64) results.Gain {
	return results.Gain{Pct: 100 * savedUS / wholeUS, LowPct: 100 * (savedUS - marginUS) / wholeUS, HighPct: 100 * (savedUS + marginUS) / wholeUS}
}
