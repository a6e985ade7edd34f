package gpu

import (
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/clock"
	"github.com/blocksweep/blocksweep/results"
)

func (s *Session) sample(l Launch) clock.Sample {
	return func() (func() error, error) {
		if l.BatchLaunches > 0 {
			return batchSample(s, l)
		}
		launch, err := s.prepareRestored(s.job.variantOf(l), l)
		return launch.queue, err
	}
}

// warmUpIfNew takes a sample unless its function, or its graph, has run before.
func (s *Session) warmUpIfNew(l Launch) error {
	_, hasGraph := s.graphs[l]
	if c := s.modules.codes[s.job.variantOf(l)]; hasGraph || l.BatchLaunches == 0 && c != nil && c.hasRun {
		return nil
	}
	return s.context.timer.WarmUp(s.sample(l))
}

// TimeLaunches takes one sample of each of up to clock.MaxGroupSamples launches. A batch's time is that of all its launches.
type TimeLaunches struct{ Launches []Launch }

func (q TimeLaunches) run(s *Session) (clock.Group, error) {
	if len(s.graphs) > maxGraphs {
		if err := s.destroyGraphs(); err != nil {
			return clock.Group{}, err
		}
	}
	samples := make([]clock.Sample, len(q.Launches))
	for i, l := range q.Launches {
		if err := s.warmUpIfNew(l); err != nil {
			return clock.Group{}, err
		}
		samples[i] = s.sample(l)
	}
	return s.context.timer.Time(samples)
}

// RunSustained is clock.Timer.Sustain.
type RunSustained struct {
	Launch        Launch
	Duration      time.Duration
	WithoutKernel bool // only what surrounds the launch is run
}

func (q RunSustained) run(s *Session) (clock.SustainedRun, error) {
	if err := s.warmUpIfNew(q.Launch); err != nil {
		return clock.SustainedRun{}, err
	}
	sample := s.sample(q.Launch)
	return s.context.timer.Sustain(func() (launch func() error, err error) {
		if launch, err = sample(); q.WithoutKernel {
			launch = func() error { return nil }
		}
		return launch, err
	}, q.Duration)
}

// SetCacheState is for a Job that was loaded with a cold one. A new worker has the job's.
type SetCacheState struct{ Cache results.Cache }

func (q SetCacheState) run(s *Session) (Done, error) {
	s.job.Cache = q.Cache
	s.context.timer.SetFlushBytes(clock.FlushBytes(s.context.Device, q.Cache))
	return Done{}, nil
}
