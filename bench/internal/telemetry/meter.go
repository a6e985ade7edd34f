package telemetry

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/blocksweep/blocksweep/cgo/nvml"
	"github.com/blocksweep/blocksweep/internal/lists"
)

const (
	// energyPollInterval is short against the counter's steps, which come about every 100 ms.
	energyPollInterval = time.Millisecond
	// minCounterWindow is long against the few milliseconds by which a step is seen late.
	minCounterWindow = 150 * time.Millisecond
	powerInterval    = 50 * time.Millisecond
	// PowerLag is how far back a reading of the power can reach, since most GPUs from Ampere on give the mean of the last second.
	PowerLag = time.Second
	// minCounterToPowerRatio is the least of the power that a counter must show to be believed.
	minCounterToPowerRatio = 0.9
)

// energyStep is a moment at which the counter moved.
type energyStep struct {
	at     time.Time
	joules float64
}

type powerReading struct {
	at    time.Time
	watts float64
}

// Meter watches a GPU's energy counter, and its power.
type Meter struct {
	LimitWatts *float64 // the GPU's power limit; nil if NVML does not tell

	mutex       sync.Mutex
	energySteps []energyStep
	readings    []powerReading
	byPower     atomic.Bool // the counter has fallen short
}

// StartMeter watches the GPU with this UUID until ctx ends.
func StartMeter(ctx context.Context, uuid string) (*Meter, error) {
	var device nvml.Device
	first := queryNVML(ctx, func(library *nvml.Library) *float64 {
		var err error
		if device, err = library.Device(uuid); err != nil {
			return nil
		}
		return device.TotalEnergyJoules()
	})
	if first == nil {
		return nil, errors.New("NVML has no energy counter for this GPU, as before Volta, under MIG and on Jetson")
	}
	m := &Meter{LimitWatts: queryNVML(ctx, func(*nvml.Library) *float64 { return device.PowerLimitWatts() })}
	go m.watchCounter(ctx, device, *first)
	go m.watchPower(ctx, device)
	return m, nil
}

func (m *Meter) watchCounter(ctx context.Context, device nvml.Device, last float64) {
	for ; ctx.Err() == nil && !m.UsesPowerReadings(); time.Sleep(energyPollInterval) {
		if joules := device.TotalEnergyJoules(); joules != nil && *joules != last {
			last = *joules
			m.mutex.Lock()
			m.energySteps = append(m.energySteps, energyStep{time.Now(), last})
			m.mutex.Unlock()
		}
	}
}

func (m *Meter) watchPower(ctx context.Context, device nvml.Device) {
	for ; ctx.Err() == nil; time.Sleep(powerInterval) {
		if watts := device.PowerWatts(); watts != nil {
			m.mutex.Lock()
			m.readings = append(m.readings, powerReading{time.Now(), *watts})
			m.mutex.Unlock()
		}
	}
}

// UsesPowerReadings reports whether the meter has given up the counter. A stretch must then be longer than PowerLag.
func (m *Meter) UsesPowerReadings() bool { return m.byPower.Load() }

// SwitchToPowerReadings gives up the counter, for the readings of the power.
func (m *Meter) SwitchToPowerReadings() { m.byPower.Store(true) }

// EnergyCounterReadsLow reports whether the counter has shown clearly less than the power, in a stretch that is longer than PowerLag.
func (m *Meter) EnergyCounterReadsLow(from, to time.Time) bool {
	counted := m.wattsFromEnergyCounter(from, to)
	return counted > 0 && counted < minCounterToPowerRatio*m.wattsFromPowerReadings(from, to)
}

// Watts returns the mean power in a stretch of steady work, or 0 if too little of it was seen.
func (m *Meter) Watts(from, to time.Time) float64 {
	if m.UsesPowerReadings() {
		return m.wattsFromPowerReadings(from, to)
	}
	return m.wattsFromEnergyCounter(from, to)
}

// wattsFromPowerReadings is the mean of the readings that cannot reach back before the stretch, or 0 if there are none.
func (m *Meter) wattsFromPowerReadings(from, to time.Time) float64 {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	var sum, count float64
	for _, r := range m.readings {
		if r.at.Sub(from) >= PowerLag && !r.at.After(to) {
			sum, count = sum+r.watts, count+1
		}
	}
	return sum / max(1, count)
}

// wattsFromEnergyCounter goes from the first step in the stretch to the last. It is 0 unless they are at least minCounterWindow apart.
func (m *Meter) wattsFromEnergyCounter(from, to time.Time) float64 {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	within := lists.Filter(m.energySteps, func(s energyStep) bool { return !s.at.Before(from) && !s.at.After(to) })
	if len(within) == 0 || within[len(within)-1].at.Sub(within[0].at) < minCounterWindow {
		return 0
	}
	first, last := within[0], within[len(within)-1]
	return (last.joules - first.joules) / last.at.Sub(first.at).Seconds()
}
