package sampler

import (
	"context"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/internal/smclock"
	"github.com/blocksweep/blocksweep/internal/stats"
)

// A launch gets no more samples once it is this much slower than the best: after its first, and after its second.
const firstSampleCutoff, secondSampleCutoff = 1.5, 1.1

// TimeUnlessClearlySlower times one launch by itself, and stops as soon as it is clearly slower than the best so far. It sets the samples and the status.
// It takes no rests, and gives a sample at a low clock the benefit of the doubt.
func TimeUnlessClearlySlower(ctx context.Context, device Device, entry Entry, config Config, bestUS float64) error {
	s := newSampler(device, []Entry{entry}, config)
	size, steadyMHz := s.allSeries[0], stats.Median(config.RestedMHz)
	defer size.writeToPoint()
	fastest := 0.0
	for len(size.kept) < minSamples {
		launches := []gpu.Launch{size.Launch}
		if len(size.kept) >= 2 {
			launches = slices.Repeat(launches, minSamples-len(size.kept))
		}
		group, err := device.Time(ctx, launches)
		if err != nil {
			return s.handleFailure(s.allSeries, err)
		}
		for i, us := range group.TimeUS {
			x := sample{round: len(size.kept) + 1, us: s.perLaunchUS(us), mhz: lowerMHz(group.SMMHz[i], group.SMMHz[i+1])}
			if size.kept, us = append(size.kept, x), x.us-size.tickUS; smclock.IsTooFarBelowSteady(x.mhz, steadyMHz) {
				us *= x.mhz / steadyMHz
			}
			if x.round == 1 || us < fastest {
				fastest = us
			}
		}
		// A long launch is steady by itself, so one sample of it counts as two, and two are enough.
		isLong, isFirst := device.EstimateLaunchTime(size.Launch) >= time.Millisecond, len(size.kept) == 1
		if fastest > firstSampleCutoff*bestUS || fastest > secondSampleCutoff*bestUS && (isLong || !isFirst) || isLong && !isFirst {
			break
		}
	}
	return nil
}
