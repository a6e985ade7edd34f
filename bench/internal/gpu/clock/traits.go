package clock

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
)

const (
	// maxSamplesPerGate is small because a longer queue slows the events: on an H200, from four samples on,
	// by up to 1.3 µs depending on a sample's place. Sizes that are sampled in short rounds would look faster.
	maxSamplesPerGate = 2
	// coarseTickUS is where a tick's phase could move a mean by more than a tie's margin.
	coarseTickUS = 0.1
	// A spin that takes stalledSpinUS longer than the shortest has waited for other work. That wait is no tick.
	stalledSpinUS = 30
)

// EventTraits are how a GPU's events behave.
type EventTraits struct {
	TickUS         float64
	SamplesPerGate int
}

// Calibrate times spins of many lengths, each in both places behind a gate. It measures only once for a context. Call BeginSweep first.
func (t *Timer) Calibrate() (EventTraits, error) {
	if t.traits.SamplesPerGate > 0 {
		return t.traits, nil
	}
	defer t.SetFlushBytes(t.flushBytes)
	t.flushBytes, t.traits.SamplesPerGate = 0, maxSamplesPerGate
	samples := make([]Sample, MaxGroupSamples)
	for i := range samples {
		n := i / maxSamplesPerGate
		cycles := 397*n + n*n // in uneven steps, which could not pass for a tick, up to about 5 µs
		samples[i] = func() (func() error, error) { return func() error { return t.queueSpin(cycles) }, nil }
	}
	if err := t.WarmUp(samples[0]); err != nil {
		return EventTraits{}, err
	}
	group, err := t.Time(samples)
	if err != nil {
		return EventTraits{}, err
	}
	if t.traits.TickUS = tickOf(group.TimeUS); group.WhyUngated == "" && queuePositionAffectsTime(group.TimeUS) {
		t.traits.SamplesPerGate = 1
	}
	return t.traits, nil
}

// tickOf finds the largest step of which three readings in four are a multiple. It is 0 if they are all the same.
func tickOf(timesUS []float64) float64 {
	var readings []int // in ns
	for _, us := range timesUS {
		if us < slices.Min(timesUS)+stalledSpinUS {
			readings = append(readings, int(math.Round(1e3*us)))
		}
	}
	distinct, tick, common := lists.SortedDistinct(readings), 0, 0
	for i := 1; i < len(distinct); i++ {
		gap, multiples := distinct[i]-distinct[i-1], 0
		for _, ns := range readings {
			if slack := gap / 50; (ns+slack)%gap <= 2*slack { // a tick need not be whole nanoseconds
				multiples++
			}
		}
		if 4*multiples >= 3*len(readings) {
			tick = max(tick, gap)
		}
		for gap > 0 { // no two readings may be a single tick apart, but their gaps' common divisor is
			common, gap = gap, common%gap
		}
	}
	return float64(max(tick, common)) / 1e3
}

// queuePositionAffectsTime takes the same work twice behind each gate, and reports whether its place clearly changes its time.
func queuePositionAffectsTime(timesUS []float64) bool {
	var differences []float64
	for pair := range slices.Chunk(timesUS, maxSamplesPerGate) {
		differences = append(differences, pair[1]-pair[0])
	}
	d := stats.Describe(differences, tickOf(timesUS))
	return math.Abs(d.Mean) > max(d.CI95HalfWidth, stats.ResolutionFromFloor(slices.Min(timesUS), false))
}

// queueRandomDelay keeps a coarse tick's rounding fair. A clock reading ends on a tick, so the next launch would always start at one phase.
func (t *Timer) queueRandomDelay() error {
	if t.traits.TickUS < coarseTickUS {
		return nil
	}
	const cyclesPerUS, ticks = 2000, 8
	return t.queueSpin(rand.N(int(ticks * t.traits.TickUS * cyclesPerUS)))
}

func (t *Timer) queueSpin(cycles int) error {
	return t.kernels.LaunchOneThread("spin", cuda.Uint64(uint64(cycles)))
}
