// Package stats describes series of timings and says which of them differ. docs/method.md gives the rules.
package stats

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// An outlier is further from the median than all of these. The last two matter because the measured spread can be zero.
	outlierSigmas        = 5
	outlierShareOfMedian = 0.05
	outlierTicks         = 1.5
	// Far samples that are more common than one in this many are how the kernel behaves, and all stay in.
	minSamplesPerOutlier = 5
	// SigmaPerMAD scales a median absolute deviation to a normal standard deviation.
	SigmaPerMAD = 1.4826
	// maxSampleGroups bounds how many independent observations a long series is credited with.
	maxSampleGroups = 20
)

// Series describes the samples of one block size.
type Series struct {
	SampleCount      int     // outliers included
	OutlierCount     int     // left out of Mean and CI95
	Mean             float64 // in the unit of the samples, as are the fields below
	Median           float64
	MeanWithOutliers float64 // outliers included
	CI95HalfWidth    float64 // half-width of the mean's interval; zero unless HasInterval

	stdErr     float64
	tickStdErr float64 // the standard error that the timer's tick can cause; stdErr is no less
	groupCount int
}

// HasInterval reports whether there were enough samples to estimate the error of the mean.
func (s Series) HasInterval() bool { return s.groupCount > 1 }

// OutliersMatter reports whether the samples that were left out would raise the mean by more than the usual threshold.
func (s Series) OutliersMatter() bool {
	return s.MeanWithOutliers > s.Mean*(1+DefaultThresholdPct/100.0)
}

// Describe summarises samples given in the order of their rounds, one from each round. tick is the step in which they move, or 0.
func Describe(samples []float64, tick float64) Series {
	if len(samples) == 0 {
		return Series{}
	}
	median := Median(samples)
	kept := withoutOutliers(samples, median, tick)
	means := groupMeans(kept)
	s := Series{
		SampleCount: len(samples), OutlierCount: len(samples) - len(kept),
		Mean: stat.Mean(kept, nil), Median: median, MeanWithOutliers: stat.Mean(samples, nil), groupCount: len(means),
	}
	// A time is read as the tick below it or the one above, by chance. That spreads it by up to half a tick, even if these samples are all equal.
	if s.tickStdErr = stat.StdErr(tick/2, float64(len(kept))); s.HasInterval() {
		s.stdErr = max(s.tickStdErr, stat.StdErr(stat.StdDev(means, nil), float64(s.groupCount)))
		s.CI95HalfWidth = t95ByGroups()[s.groupCount] * s.stdErr
	}
	return s
}

// Median returns the middle of at least one value.
func Median(values []float64) float64 {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// MaxStraySamples is how many slow samples are put down to accidents, however slow they are.
const MaxStraySamples = 2

// OutlierCutoff returns the time beyond which a sample would be an outlier among these.
func OutlierCutoff(samples []float64, tick float64) float64 {
	median := Median(samples)
	return median + outlierDistance(samples, median, tick)
}

func outlierDistance(samples []float64, median, tick float64) float64 {
	distances := make([]float64, len(samples))
	for i, v := range samples {
		distances[i] = math.Abs(v - median)
	}
	return max(outlierSigmas*SigmaPerMAD*Median(distances), outlierShareOfMedian*median, outlierTicks*tick)
}

func withoutOutliers(samples []float64, median, tick float64) []float64 {
	limit := outlierDistance(samples, median, tick)
	kept := slices.DeleteFunc(slices.Clone(samples), func(v float64) bool { return math.Abs(v-median) > limit })
	if (len(samples)-len(kept))*minSamplesPerOutlier > len(samples) {
		return samples
	}
	return kept
}

// groupMeans averages neighbouring rounds, which share the GPU's temperature and clock,
// so that slow drift widens the interval instead of being averaged out of sight.
func groupMeans(samples []float64) []float64 {
	means := make([]float64, min(len(samples), maxSampleGroups))
	for g := range means {
		means[g] = stat.Mean(samples[g*len(samples)/len(means):(g+1)*len(samples)/len(means)], nil)
	}
	return means
}

// t95ByGroups spares a root search each time a size is described, which the sampler does between groups of samples.
var t95ByGroups = sync.OnceValue(func() (table [maxSampleGroups + 1]float64) {
	for groups := 2; groups <= maxSampleGroups; groups++ {
		table[groups] = t95(float64(groups - 1))
	}
	return table
})

func t95(degreesOfFreedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: degreesOfFreedom}.Quantile(0.975)
}
