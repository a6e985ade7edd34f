package gpu

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/magnitude"
	"github.com/blocksweep/blocksweep/internal/stats"
)

// compare adds to a trial how one output differs from the kept one.
func (s *Session) compare(index int, trial *Trial) error {
	b := s.buffers[index]
	l := leeway{tolerance: b.Tolerance}
	if s.job.UnitScale {
		l.scale = 1
	}
	if b.Tolerance == 0 && !b.scalar.Float() {
		l = equalBits // a double cannot tell all 64-bit integers apart
	}
	found, err := s.compareWithKept(b, l)
	if err == nil && found.differing() > 0 && l.scale == 0 && l.tolerance > 0 {
		found, l, err = s.compareByScales(b, found)
		trial.Guessed = trial.Guessed || l.scale > 0 && b.scales == 0 && s.job.HasScales(index)
	}
	for kind := Unwritten; kind < kinds && err == nil; kind++ {
		if d, differs := found.difference(kind); differs {
			first := []Span{{d.First, 1}}
			got, gotErr := s.Read(index, false, first)
			kept, keptErr := s.Read(index, true, first)
			scales, scaleErr := l.read(first)
			if err = cmp.Or(gotErr, keptErr, scaleErr); err == nil {
				d.Buffer, d.Got, d.Kept, d.Scale = index, got.Values[0], kept.Values[0], max(l.scale, scales[0].size)
				trial.Differences = append(trial.Differences, d)
			}
		}
	}
	return err
}

func (s *Session) compareWithKept(b *buffer, l leeway) (slot, error) {
	slots, err := s.gather(1, func(_ int, slot cuda.Address) error {
		return s.queueCompare(b, b.live, b.kept, b.before, min(b.length, b.keptLength), l, slot)
	})
	return slots[0], err
}

// compareByScales follows a comparison that found differences with no scale.
func (s *Session) compareByScales(b *buffer, found slot) (slot, leeway, error) {
	// Where sums are taken in another order, most of the values that differ agree by their own size.
	changed, _ := found.difference(Changed)
	reordered := found.rounded() >= max(1, changed.Count)
	l, spans := leeway{tolerance: b.Tolerance, scales: b.scales, most: math.Inf(1)}, sampleSpans(min(b.length, b.keptLength))
	if !reordered && b.scales == 0 {
		return found, l, nil
	}
	kept, err := b.read(b.kept, spans)
	if !reordered { // so a difference of large inputs is not excused by their size
		l.most = magnitude.TypicalOfSmallest(kept.Values)
	}
	if err == nil && b.scales != 0 {
		found, err = s.compareWithKept(b, l)
	}
	if err != nil || !reordered || found.differing() == 0 {
		return found, l, err
	}
	got, gotErr := b.read(b.live, spans)
	scales, err := l.read(spans)
	if err = cmp.Or(gotErr, err); err != nil {
		return found, l, err
	}
	if l.scale = guessScale(got.Values, kept.Values, scales, b.Tolerance); l.scale > 0 {
		found, err = s.compareWithKept(b, l)
	}
	return found, l, err
}

// guessScale is for sums whose terms come from no float input. It is 0 if the measured scales already account for the sums.
func guessScale(got, kept []float64, scales []elementScale, tolerance float64) float64 {
	var values []float64
	for i, v := range kept {
		if !scales[i].residue {
			values = append(values, v)
		}
	}
	guess := max(magnitude.ScaleNearZero(values), magnitude.ScaleOfSteps(got, kept, tolerance))
	var nearZero []float64
	for i, v := range kept {
		if v != got[i] && math.Abs(v) < guess/4 {
			nearZero = append(nearZero, scales[i].size)
		}
	}
	if nearZero != nil && stats.Median(nearZero) >= guess/4 {
		return 0
	}
	return guess
}

// elementScale is a size word, as compare in helpers.cu takes it.
type elementScale struct {
	size    float64
	residue bool
}

func (l leeway) read(spans []Span) (scales []elementScale, err error) {
	const residueMark = 1 << 31
	for _, span := range spans {
		data := make([]byte, sizeWordBytes*span.Length)
		if l.scales != 0 {
			err = cmp.Or(err, (l.scales + cuda.Address(sizeWordBytes*span.Start)).Read(data))
		}
		for i := range span.Length {
			word := binary.LittleEndian.Uint32(data[sizeWordBytes*i:])
			scale := elementScale{math.Float64frombits(uint64(word&^residueMark) << 32), word&residueMark != 0}
			if !scale.residue {
				scale.size = min(scale.size, l.most)
			}
			scales = append(scales, scale)
		}
	}
	return scales, err
}

// sampleSpans are runs of elements from all over a buffer.
func sampleSpans(length int64) (spans []Span) {
	const runs, runLength = 64, 1024
	if length <= runs*runLength {
		return []Span{{0, length}}
	}
	for i := range int64(runs) {
		spans = append(spans, Span{length / runs * i, runLength})
	}
	return spans
}
