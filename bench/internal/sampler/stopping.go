package sampler

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
)

const (
	minSamples   = 5  // whatever the budget
	samplesForCI = 10 // before an interval is believed
	maxSamples   = 1000
	// samplesForOutliers is enough to tell launches that are slow now and then from a stray one.
	samplesForOutliers = 50

	// singleSampleAbove is where one sample is steady enough for the explanation.
	singleSampleAbove = 10 * time.Millisecond
	// steadyPairTolerance is the share by which two samples may differ, for more to be of no use to the explanation.
	steadyPairTolerance = 0.005

	budgetPerSize = 10 * time.Millisecond
	minBudget     = 300 * time.Millisecond
	// batchModeBudgetFactor is how many of those a sweep of batches gets, whose samples are long and whose graphs take time to make.
	batchModeBudgetFactor = 3

	// Intervals that are tight enough: for a size that may be the best, a share of the tie margin;
	// for any other, the margin that it would have if it were the best.
	contenderShareOfMargin = 0.125
)

// needingSamples returns what needs another sample.
func (s *sampler) needingSamples() []*series {
	var sizes, experiments []*series
	for _, size := range s.allSeries {
		switch {
		case size.failed:
		case size.Role != Experiment:
			sizes = append(sizes, size)
		case len(size.kept) < s.samplesWantedForExperiment(size):
			experiments = append(experiments, size)
		}
	}
	return append(s.unfinished(sizes), experiments...)
}

func (s *sampler) samplesWantedForExperiment(e *series) int {
	if s.device.EstimateLaunchTime(e.Launch) > singleSampleAbove {
		return 1
	}
	if k := e.kept; len(k) == 2 && math.Abs(k[0].us-k[1].us)+e.tickUS <= steadyPairTolerance*k[0].us {
		return len(k)
	}
	return min(minSamples, cmp.Or(s.Repeats, minSamples))
}

func (s *sampler) unfinished(live []*series) []*series {
	if s.Repeats > 0 {
		return withFewerSamples(live, s.Repeats)
	}
	if s.Screening != nil {
		live = withFewerSamples(notClearlySlower(live), max(s.Screening.MostSamples, 1))
	}
	if s.spent() >= s.budget() {
		return withFewerSamples(live, minSamples)
	}
	if short := withFewerSamples(live, samplesForCI); len(short) > 0 || len(live) == 0 {
		return short
	}
	return withFewerSamples(s.seriesNeedingPrecision(live), maxSamples)
}

// spent is the time since the warm-up began or ended, less the rests and failures.
func (s *sampler) spent() time.Duration { return s.now().Sub(s.budgetStart) - s.restTime }

// notClearlySlower gives each size a few samples to come near the best.
func notClearlySlower(sizes []*series) []*series {
	const samples = 3
	sampled := lists.Filter(sizes, func(size *series) bool { return len(size.kept) >= samples })
	if len(sampled) == 0 {
		return sizes
	}
	bestUS := slices.Min(lists.Map(sampled, func(size *series) float64 { return size.describe().Median }))
	return lists.Filter(sizes, func(size *series) bool {
		return len(size.kept) < samples || size.describe().Median-size.tickUS <= secondSampleCutoff*bestUS
	})
}

func (s *sampler) budget() time.Duration {
	if s.Screening != nil {
		return s.Screening.Time
	}
	budget := max(minBudget, budgetPerSize*time.Duration(len(s.nonExperimentSeries())))
	if s.BatchLaunches > 0 {
		return batchModeBudgetFactor * budget
	}
	return budget
}

func (s *sampler) nonExperimentSeries() []*series {
	return lists.Filter(s.allSeries, func(size *series) bool { return size.Role != Experiment })
}

func withFewerSamples(sizes []*series, n int) []*series {
	return lists.Filter(sizes, func(size *series) bool { return len(size.kept) < n })
}

// seriesNeedingPrecision returns the sizes whose intervals are still too wide, or whose outliers may be no accident.
func (s *sampler) seriesNeedingPrecision(sizes []*series) []*series {
	described := lists.Map(sizes, (*series).describe)
	var fastest *stats.Series
	for i, size := range sizes {
		if size.Role == MayBeFastest && (fastest == nil || described[i].Mean < fastest.Mean) {
			fastest = &described[i]
		}
	}
	resolution := stats.ResolutionFromFloor(s.emptyKernel.describe().Mean, s.BatchLaunches > 0)

	var wide []*series
	for i, d := range described {
		target := stats.TieMargin(d.Mean, resolution)
		if fastest != nil {
			margin := stats.TieMargin(fastest.Mean, resolution)
			if mayBeBest := d.Mean-d.CI95HalfWidth <= fastest.Mean+fastest.CI95HalfWidth+margin; mayBeBest {
				target = contenderShareOfMargin * margin
			}
		}
		if d.CI95HalfWidth > target || d.OutliersMatter() && d.SampleCount < samplesForOutliers {
			wide = append(wide, sizes[i])
		}
	}
	return wide
}

// progress estimates the share of the sampling that is done.
func (s *sampler) progress() float64 {
	each := cmp.Or(s.Repeats, minSamples)
	done, sizes := 0, s.nonExperimentSeries()
	for _, size := range sizes {
		if size.failed {
			done += each
		} else {
			done += min(len(size.kept), each)
		}
	}
	share := float64(done) / float64(each*len(sizes))
	if s.Repeats == 0 {
		return min(share, float64(s.spent())/float64(s.budget()))
	}
	return share
}
