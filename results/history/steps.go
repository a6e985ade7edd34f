package history

import (
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/stats"
)

const (
	// minLogNoise keeps a series that happens to be flat from being split at every rounding.
	minLogNoise = 0.001
	// A new level must lower the squared error by this many variances for each unit of the length's logarithm.
	levelPenalty = 4
	// minLevelNights makes one odd value a spike.
	minLevelNights = 2
)

// findLevelBounds splits positive values where their median moves by more than their noise, and by a logarithm of at least leastStep.
// It returns where each level starts, and then the length.
func findLevelBounds(values []float64, leastStep float64) []int {
	n := len(values)
	if n < 2*minLevelNights {
		return []int{0, n}
	}
	logs, steps := make([]float64, n), make([]float64, n-1)
	for i, v := range values {
		logs[i] = math.Log(v / values[0])
		if i > 0 {
			steps[i-1] = math.Abs(logs[i] - logs[i-1])
		}
	}
	noise := max(minLogNoise, stats.SigmaPerMAD*stats.Median(steps)/math.Sqrt2)
	smooth := make([]float64, n)
	for i := range smooth {
		from := min(max(i-1, 0), n-3)
		smooth[i] = stats.Median(logs[from : from+3])
	}
	return mergeCloseLevels(smooth, splitIntoLevels(smooth, levelPenalty*noise*noise*math.Log(float64(n))), leastStep)
}

// splitIntoLevels minimises the squared error about each level's mean, plus a penalty for each level.
func splitIntoLevels(values []float64, penalty float64) []int {
	n := len(values)
	sums, best, start := make([]float64, n+1), make([]float64, n+1), make([]int, n+1)
	for end := 1; end <= n; end++ {
		sums[end], best[end] = sums[end-1]+values[end-1], math.Inf(1)
		for from := 0; from+minLevelNights <= end; from++ {
			// The sum of the squares is the same for every partition, so it is left out.
			sum := sums[end] - sums[from]
			if cost := best[from] + penalty - sum*sum/float64(end-from); cost < best[end] {
				best[end], start[end] = cost, from
			}
		}
	}
	bounds := []int{n}
	for end := n; end > 0; end = start[end] {
		bounds = append(bounds, start[end])
	}
	slices.Reverse(bounds)
	return bounds
}

// mergeCloseLevels joins the closest neighbours first, so that a slow creep is left as a few steps.
func mergeCloseLevels(values []float64, bounds []int, leastStep float64) []int {
	medians := make([]float64, len(bounds)-1)
	for i := range medians {
		medians[i] = stats.Median(values[bounds[i]:bounds[i+1]])
	}
	for {
		nearest, gap := 0, leastStep
		for i := 1; i < len(medians); i++ {
			if step := math.Abs(medians[i] - medians[i-1]); step < gap {
				nearest, gap = i, step
			}
		}
		if nearest == 0 {
			return bounds
		}
		bounds, medians = slices.Delete(bounds, nearest, nearest+1), slices.Delete(medians, nearest, nearest+1)
		medians[nearest-1] = stats.Median(values[bounds[nearest-1]:bounds[nearest]])
	}
}
