package sampler

import (
	"context"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/internal/smclock"
	"github.com/blocksweep/blocksweep/internal/stats"
)

// dropFactors say how much slower than the best a launch must be to get no more samples, after its first and after its second.
var dropFactors = []float64{1.5, 1.1}

// Screen times one launch by itself, and stops as soon as it is clearly slower than the best so far. It sets the samples and the status.
// It takes no rests, and gives a sample at a low clock the benefit of the doubt.
func Screen(ctx context.Context, device Device, subject Subject, config Config, bestUS float64) error {
	const longLaunch, longSamples = 10 * time.Millisecond, 2
	s := newSampler(device, []Subject{subject}, config)
	size, steadyMHz := s.sizes[0], stats.Median(config.RestedMHz)
	defer size.store()
	wanted, fastest := leastSamples, 0.0
	for len(size.kept) < wanted {
		launches := []gpu.Launch{size.Launch}
		if len(size.kept) >= len(dropFactors) {
			launches = slices.Repeat(launches, wanted-len(size.kept))
		}
		group, err := device.Time(ctx, launches)
		if err != nil {
			return s.blame(s.sizes, err)
		}
		for i, us := range group.TimeUS {
			x := sample{round: len(size.kept) + 1, us: s.perLaunch(us), mhz: lowerReading(group.SMMHz[i], group.SMMHz[i+1])}
			if size.kept, us = append(size.kept, x), x.us-size.tickUS; smclock.Sagging(x.mhz, steadyMHz) {
				us *= x.mhz / steadyMHz
			}
			if x.round == 1 || us < fastest {
				fastest = us
			}
		}
		if n := len(size.kept); n <= len(dropFactors) && fastest > dropFactors[n-1]*bestUS {
			break
		}
		if device.Estimate(size.Launch) > longLaunch {
			wanted = longSamples
		}
	}
	return nil
}
