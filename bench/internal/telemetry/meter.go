package telemetry

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/blocksweep/blocksweep/cgo/nvml"
)

// ErrNoCounter means that NVML gives no energy for the GPU.
var ErrNoCounter = errors.New("NVML has no energy counter for this GPU, as before Volta, under MIG and on Jetson")

// pollInterval is short against the counter's steps, which come about every 100 ms.
const pollInterval = time.Millisecond

// step is a moment at which the counter moved.
type step struct {
	at     time.Time
	joules float64
}

// Meter watches a GPU's energy counter.
type Meter struct {
	LimitWatts *float64 // the GPU's power limit; nil if NVML does not tell

	mutex sync.Mutex
	steps []step
}

// StartMeter watches the GPU with this UUID until ctx ends.
func StartMeter(ctx context.Context, uuid string) (*Meter, error) {
	var device nvml.Device
	first := ask(ctx, func(library *nvml.Library) *float64 {
		var err error
		if device, err = library.Device(uuid); err != nil {
			return nil
		}
		return device.EnergyJoules()
	})
	if first == nil {
		return nil, ErrNoCounter
	}
	m := &Meter{LimitWatts: ask(ctx, func(*nvml.Library) *float64 { return device.PowerLimitWatts() })}
	go func() {
		for last := *first; ctx.Err() == nil; time.Sleep(pollInterval) {
			if joules := device.EnergyJoules(); joules != nil && *joules != last {
				last = *joules
				m.mutex.Lock()
				m.steps = append(m.steps, step{time.Now(), last})
				m.mutex.Unlock()
			}
		}
	}()
	return m, nil
}

// Watts returns the mean power from the first step in a stretch of time to the last. It is 0 unless they are at least this far apart.
func (m *Meter) Watts(from, to time.Time, least time.Duration) float64 {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.steps = slices.DeleteFunc(m.steps, func(s step) bool { return s.at.Before(from) }) // stretches come in order
	within := slices.DeleteFunc(slices.Clone(m.steps), func(s step) bool { return s.at.After(to) })
	if len(within) == 0 || within[len(within)-1].at.Sub(within[0].at) < least {
		return 0
	}
	first, last := within[0], within[len(within)-1]
	return (last.joules - first.joules) / last.at.Sub(first.at).Seconds()
}
