// Package clock times launches, or batches of them, with events behind a gate, flushes L2 before each, and reads the SM clock after.
// It knows nothing of what a launch does.
package clock

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// MaxGroupSamples is the most samples that one call takes.
	MaxGroupSamples = 48

	clockReadingBytes = 4
	// ReadingsBytes is the size of the memory that BeginSweep takes for the SM clock.
	ReadingsBytes = clockReadingBytes * (MaxGroupSamples + 2)
)

// Group is the outcome of timing some launches one after another.
type Group struct {
	TimeUS []float64
	SMMHz  []float64 // one more than TimeUS: before the first launch and after each; 0 if a reading failed
	// WhyUngated says why host latency may be in the times. It is empty if the gate held.
	WhyUngated string
}

// Sample queues all that must come before a launch, and returns a function that queues the launch itself,
// so that nothing else comes between its two events.
type Sample func() (launch func() error, err error)

// Timer is made once for a context.
type Timer struct {
	kernels      *helpers.Kernels
	starts, ends [MaxGroupSamples]cuda.Event
	initialGate  gate
	traits       EventTraits // zero until Calibrate

	// These are one sweep's.
	gate                          gate
	smClockReadings, highestClock cuda.Address
	flushBuffer                   cuda.Address
	flushBytes                    int64
}

// New needs a current context.
func New(kernels *helpers.Kernels) (t *Timer, err error) {
	t = &Timer{kernels: kernels, initialGate: newGate()}
	for i := range MaxGroupSamples {
		if t.starts[i], err = cuda.NewEvent(); err != nil {
			return nil, err
		}
		if t.ends[i], err = cuda.NewEvent(); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// FlushBytes is twice the cache, because L2 does not evict strictly by age.
func FlushBytes(device results.Device, cache results.Cache) int64 {
	if cache == results.Warm {
		return 0
	}
	return 2 * device.L2Bytes
}

// BeginSweep forgets the sweep before. Each sample then reads the flush memory first; with no bytes, the cache stays warm.
func (t *Timer) BeginSweep(readings, flush cuda.Address, flushBytes int64) error {
	t.highestClock, t.smClockReadings = readings, readings+clockReadingBytes
	t.gate.flag, t.gate.whyOff = t.initialGate.flag, t.initialGate.whyOff // the tickets go on rising
	if t.flushBuffer, t.flushBytes = flush, flushBytes; flushBytes > 0 {
		if err := t.kernels.Stream.Fill(flush, 0x5a5a5a5a, flushBytes/4); err != nil {
			return err
		}
	}
	return t.kernels.Stream.Fill(t.highestClock, 0, 1)
}

// SetFlushBytes reads no more than this much of the flush memory from now on, which is at most what BeginSweep was given.
func (t *Timer) SetFlushBytes(bytes int64) { t.flushBytes = bytes }

func (t *Timer) elapsedUS(slot int) (float64, error) {
	us, err := t.ends[slot].MicrosecondsSince(t.starts[slot])
	// Whole nanoseconds: the digits beyond are an artefact of float32 milliseconds.
	return max(math.Round(us*1e3), 1) / 1e3, err
}

// RoughTimeUS runs a launch with no gate and no flush, so its time is rough.
func (t *Timer) RoughTimeUS(launch func() error) (us float64, err error) {
	if err := t.queueTimed(0, launch); err != nil {
		return 0, err
	}
	if err := t.kernels.Stream.Synchronize(); err != nil {
		return 0, err
	}
	return t.elapsedUS(0)
}

// WarmUp gives the functions of a sample their first launch. That may load code or grow local memory,
// and both wait for the GPU to be idle, which behind a shut gate it never is.
func (t *Timer) WarmUp(sample Sample) error {
	if err := t.queueSamples(0, []Sample{sample}); err != nil {
		return err
	}
	return t.kernels.Stream.Synchronize()
}

// Time takes up to MaxGroupSamples samples, whose kernels have all been launched before.
func (t *Timer) Time(samples []Sample) (Group, error) {
	for first := 0; first < len(samples); first += t.traits.SamplesPerGate {
		gated := samples[first:min(first+t.traits.SamplesPerGate, len(samples))]
		if err := t.gate.run(t.kernels.Stream, func() error { return t.queueSamples(first, gated) }); err != nil {
			return Group{}, err
		}
	}

	group := Group{WhyUngated: t.WhyUngated()}
	clocks := make([]byte, clockReadingBytes*(len(samples)+1))
	if err := t.smClockReadings.Read(clocks); err != nil {
		return Group{}, err
	}
	for word := range slices.Chunk(clocks, clockReadingBytes) {
		group.SMMHz = append(group.SMMHz, math.Round(float64(math.Float32frombits(binary.LittleEndian.Uint32(word)))))
	}
	for slot := range samples {
		us, err := t.elapsedUS(slot)
		if err != nil {
			return Group{}, err
		}
		group.TimeUS = append(group.TimeUS, us)
	}
	return group, nil
}

// queueSamples queues a flush, a timed launch and a clock reading for each, in the slots from first on.
func (t *Timer) queueSamples(first int, samples []Sample) (err error) {
	if first == 0 {
		err = t.queueClockReading(0)
	}
	for i := 0; i < len(samples) && err == nil; i++ {
		var launch func() error
		if launch, err = samples[i](); err == nil {
			err = lists.RunUntilError(t.QueueFlush, t.queueRandomDelay,
				func() error { return t.queueTimed(first+i, launch) },
				func() error { return t.queueClockReading(first + i + 1) })
		}
	}
	return err
}

// QueueFlush does nothing if the cache stays warm.
func (t *Timer) QueueFlush() error {
	if t.flushBytes == 0 {
		return nil
	}
	vectors := t.flushBytes / 16
	return t.kernels.LaunchGridStride("flush_l2", vectors, t.flushBuffer.Arg(), cuda.Uint64(uint64(vectors)))
}

func (t *Timer) queueTimed(slot int, launch func() error) error {
	return cmp.Or(t.kernels.Stream.Record(t.starts[slot]), launch(), t.kernels.Stream.Record(t.ends[slot]))
}

func (t *Timer) queueClockReading(slot int) error {
	return t.kernels.LaunchOneThread("read_clock", (t.smClockReadings + cuda.Address(slot*clockReadingBytes)).Arg(), t.highestClock.Arg())
}

// WhyUngated says why the gate has been given up. It is empty while the gate holds.
func (t *Timer) WhyUngated() string { return t.gate.whyOff }
