package gpu

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/dim"
)

const (
	// MaxBatch is the most samples that one call takes.
	MaxBatch = 48
	// samplesPerGate is small because a longer queue slows the events: on an H200, from four samples on,
	// by up to 1.3 µs depending on a sample's place. Sizes that are sampled in short rounds would look faster.
	samplesPerGate = 2

	clockBytes = 4
)

// Batch is the outcome of timing some launches one after another.
type Batch struct {
	TimeUS []float64
	SMMHz  []float64 // one more than TimeUS: before the first launch and after each; 0 if a reading failed
	// Ungated says why host latency may be in the times. It is empty if the gate held.
	Ungated string
}

type timer struct {
	gate         gate
	starts, ends [MaxBatch]cuda.Event
	clocks       cuda.Address
	highestClock cuda.Address
	flush        cuda.Address // 0 if the cache stays warm
}

func (t *timer) elapsedUS(slot int) (float64, error) {
	us, err := t.ends[slot].MicrosecondsSince(t.starts[slot])
	// Whole nanoseconds: the digits beyond are an artefact of float32 milliseconds.
	return max(math.Round(us*1e3), 1) / 1e3, err
}

func (s *Session) prepareTimer() error {
	t := &s.timer
	t.gate = newGate()
	var err error
	for i := range MaxBatch {
		if t.starts[i], err = cuda.NewEvent(); err != nil {
			return err
		}
		if t.ends[i], err = cuda.NewEvent(); err != nil {
			return err
		}
	}
	if t.flush != 0 {
		if err := s.stream.Fill(t.flush, 0x5a5a5a5a, s.flushBytes()/4); err != nil {
			return err
		}
	}
	if err := s.stream.Fill(t.highestClock, 0, 1); err != nil {
		return err
	}
	return s.runUngated(Floor)
}

// runUngated gives the functions of a batch their first launch. That may load code or grow local memory,
// and both wait for the GPU to be idle, which behind a shut gate it never is.
func (s *Session) runUngated(l Launch) error {
	if err := s.queueSamples(0, []Launch{l}); err != nil {
		return err
	}
	return s.stream.Synchronize()
}

// Time takes one sample of each of up to MaxBatch launches.
func (s *Session) Time(launches []Launch) (Batch, error) {
	t := &s.timer
	for _, l := range launches {
		if c := s.codes[s.variantOf(l)]; c != nil && c.hasRun {
			continue
		}
		if err := s.runUngated(l); err != nil {
			return Batch{}, err
		}
	}
	for first := 0; first < len(launches); first += samplesPerGate {
		group := launches[first:min(first+samplesPerGate, len(launches))]
		if err := t.gate.run(s.stream, func() error { return s.queueSamples(first, group) }); err != nil {
			return Batch{}, err
		}
	}

	batch := Batch{Ungated: t.gate.offBecause}
	clocks := make([]byte, clockBytes*(len(launches)+1))
	if err := t.clocks.Read(clocks); err != nil {
		return Batch{}, err
	}
	for word := range slices.Chunk(clocks, clockBytes) {
		batch.SMMHz = append(batch.SMMHz, math.Round(float64(math.Float32frombits(binary.LittleEndian.Uint32(word)))))
	}
	for slot := range launches {
		us, err := t.elapsedUS(slot)
		if err != nil {
			return Batch{}, err
		}
		batch.TimeUS = append(batch.TimeUS, us)
	}
	return batch, nil
}

// queueSamples queues a flush, a timed launch and a clock reading for each launch, in the slots from first on.
func (s *Session) queueSamples(first int, launches []Launch) error {
	var failure firstError
	if first == 0 {
		failure.note(s.queueClockReading(0))
	}
	for i, l := range launches {
		launch, err := s.prepare(s.variantOf(l), l, s.job.Setups[l.Block].Arguments)
		if err != nil {
			return err
		}
		if !l.Empty {
			failure.note(s.queueRestore())
		}
		failure.note(s.queueFlush())
		failure.note(s.queueTimed(first+i, launch))
		failure.note(s.queueClockReading(first + i + 1))
	}
	return failure.err
}

func (s *Session) queueFlush() error {
	if s.timer.flush == 0 {
		return nil
	}
	vectors := s.flushBytes() / 16
	return s.launchOver(s.helpers.flush, vectors, s.timer.flush.Arg(), cuda.Uint64(uint64(vectors)))
}

func (s *Session) queueTimed(slot int, launch func() error) error {
	var failure firstError
	failure.note(s.stream.Record(s.timer.starts[slot]))
	failure.note(launch())
	failure.note(s.stream.Record(s.timer.ends[slot]))
	return failure.err
}

func (s *Session) queueClockReading(slot int) error {
	return s.stream.Launch(s.helpers.clock, cuda.Geometry{Grid: dim.Of(1), Block: dim.Of(1)},
		(s.timer.clocks + cuda.Address(slot*clockBytes)).Arg(), s.timer.highestClock.Arg())
}
