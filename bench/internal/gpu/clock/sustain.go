package clock

import "time"

// SustainedRun is a stretch in which the GPU ran one sample after another.
type SustainedRun struct {
	Began, Ended time.Time
	Samples      int
	// TimedUS is the part of TotalUS that lay between the samples' events. The rest went to flushing and restoring.
	TimedUS, TotalUS float64
}

// queueDepth keeps the GPU at work while the host reads a sample's events.
const queueDepth = 3

// Sustain repeats a sample with no gate and no pause, for about this long. Its kernels must have been launched before.
func (t *Timer) Sustain(sample Sample, duration time.Duration) (SustainedRun, error) {
	origin, queued, s := t.starts[queueDepth], 0, SustainedRun{Began: time.Now()}
	err := t.kernels.Stream.Record(origin)
	for err == nil {
		// Only one is queued until its length is known, so that a long kernel runs no more often than it must.
		ahead, elapsed := queued-s.Samples, time.Since(s.Began)
		if ahead == 0 && (queued == 0 || elapsed < duration) || s.Samples > 0 && ahead < queueDepth && elapsed*time.Duration(queued) < duration*time.Duration(s.Samples) {
			var launch func() error
			if launch, err = sample(); err == nil {
				err = t.QueueFlush()
			}
			if err == nil {
				err = t.queueTimed(queued%queueDepth, launch)
			}
			queued++
			continue
		}
		if ahead == 0 {
			s.Ended = time.Now()
			s.TotalUS, err = t.ends[(queued-1)%queueDepth].MicrosecondsSince(origin)
			break
		}
		var us float64
		if err = t.ends[s.Samples%queueDepth].Synchronize(); err == nil {
			us, err = t.elapsedUS(s.Samples % queueDepth)
		}
		s.Samples, s.TimedUS = s.Samples+1, s.TimedUS+us
	}
	return s, err
}
