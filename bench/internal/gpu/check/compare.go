package check

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/check/magnitude"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/stats"
)

// Difference sums up the elements of one output that differ from the kept output's in one way. Indices count lanes.
type Difference struct {
	Buffer      int
	Kind        helpers.DifferenceKind
	Count       int64
	First, Last int64
	Got, Want   float64 // at First
	Scale       float64 // against which the two were judged, beside their own size
	// SuggestedScale, if not 0, is one under which all would agree, and which they have if they are sums that cancel.
	SuggestedScale float64
}

// compareOutput adds to a trial how one output differs from the kept one.
func (c *Checker) compareOutput(index int, trial *Trial) error {
	b := c.buffers[index]
	t := helpers.Tolerance{Relative: b.Tolerance, Scale: b.ToleranceScale}
	if c.rules.ToleranceScaleIsOne {
		t.Scale = 1
	}
	if b.Tolerance == 0 && !b.Scalar.IsFloat() {
		t = helpers.EqualBits // a double cannot tell all 64-bit integers apart
	}
	found, err := c.compareWithKept(b, t)
	sumsScale := 0.0
	if err == nil && found.CountDiffs() > 0 && !c.rules.ToleranceScaleIsOne && t.Relative > 0 {
		found, t, sumsScale, err = c.compareByScales(b, found)
	}
	for kind := helpers.Unwritten; kind < helpers.KindCount && err == nil; kind++ {
		d := Difference{Buffer: index, Kind: kind, SuggestedScale: sumsScale}
		if d.Count, d.First, d.Last = found.Differences(kind); d.Count > 0 {
			first := []memory.Span{{Start: d.First, Length: 1}}
			got, gotErr := c.Read(index, false, first)
			kept, keptErr := c.Read(index, true, first)
			scales, scaleErr := readScales(t, first)
			if err = cmp.Or(gotErr, keptErr, scaleErr); err == nil {
				d.Got, d.Want, d.Scale = got.Values[0], kept.Values[0], max(t.Scale, scales[0].magnitude)
				trial.Differences = append(trial.Differences, d)
			}
		}
	}
	return err
}

func (c *Checker) compareWithKept(b *buffer, t helpers.Tolerance) (helpers.ReportSlot, error) {
	return helpers.Compare(c.kernels, helpers.Arrays{Got: b.Data, Want: b.kept, Before: b.Initial, Scalar: b.Scalar, Length: min(b.LengthInScalars, b.keptLength)}, t)
}

// compareByScales follows a comparison that found differences without the elements' own scales.
// One scale for all could hide an error in a small value, so that is only suggested.
func (c *Checker) compareByScales(b *buffer, found helpers.ReportSlot) (_ helpers.ReportSlot, _ helpers.Tolerance, sumsScale float64, _ error) {
	// Where sums are taken in another order, most of the values that differ agree by their own size.
	changed, _, _ := found.Differences(helpers.ValueDiffers)
	reordered := found.CountCloseButUnequal() >= max(1, changed)
	t, spans := helpers.Tolerance{Relative: b.Tolerance, Scale: b.ToleranceScale, ElementScales: b.scales, MaxElementScale: math.Inf(1)}, sampleSpans(min(b.LengthInScalars, b.keptLength))
	if !reordered && b.scales == 0 {
		return found, t, 0, nil
	}
	kept, err := b.Read(b.kept, spans)
	if !reordered { // so a difference of large inputs is not excused by their size
		t.MaxElementScale = magnitude.TypicalOfSmallest(kept.Values)
	}
	if err == nil && b.scales != 0 {
		found, err = c.compareWithKept(b, t)
	}
	if err != nil || !reordered || found.CountDiffs() == 0 {
		return found, t, 0, err
	}
	got, gotErr := b.Read(b.Data, spans)
	scales, err := readScales(t, spans)
	if err = cmp.Or(gotErr, err); err != nil {
		return found, t, 0, err
	}
	guessed := t
	if guessed.Scale = estimateScale(got.Values, kept.Values, scales, b.Tolerance); guessed.Scale <= t.Scale {
		return found, t, 0, nil
	}
	left, err := c.compareWithKept(b, guessed)
	if left.CountDiffs() > 0 {
		return found, t, 0, err
	}
	return found, t, guessed.Scale, err
}

// estimateScale is for sums whose terms come from no input. It is 0 if the measured scales already account for the sums.
func estimateScale(got, kept []float64, scales []elementScale, tolerance float64) float64 {
	var values []float64
	for i, v := range kept {
		if !scales[i].isResidue {
			values = append(values, v)
		}
	}
	guess := max(magnitude.TypicalNearZero(values), magnitude.ScaleOfQuantizedSums(got, kept, tolerance))
	var nearZero []float64
	for i, v := range kept {
		if v != got[i] && math.Abs(v) < guess/4 {
			nearZero = append(nearZero, scales[i].magnitude)
		}
	}
	if nearZero != nil && stats.Median(nearZero) >= guess/4 {
		return 0
	}
	return guess
}

// elementScale is a size word, as compare in helpers.cu takes it.
type elementScale struct {
	magnitude float64
	isResidue bool
}

func readScales(t helpers.Tolerance, spans []memory.Span) (scales []elementScale, err error) {
	const residueMark = 1 << 31
	for _, span := range spans {
		data := make([]byte, helpers.ScaleBytes*span.Length)
		if t.ElementScales != 0 && err == nil {
			err = (t.ElementScales + cuda.Address(helpers.ScaleBytes*span.Start)).Read(data)
		}
		for i := range span.Length {
			word := binary.LittleEndian.Uint32(data[helpers.ScaleBytes*i:])
			scale := elementScale{math.Float64frombits(uint64(word&^residueMark) << 32), word&residueMark != 0}
			if !scale.isResidue {
				scale.magnitude = min(scale.magnitude, t.MaxElementScale)
			}
			scales = append(scales, scale)
		}
	}
	return scales, err
}

// sampleSpans are runs of elements from all over a buffer.
func sampleSpans(length int64) (spans []memory.Span) {
	const runs, runLength = 64, 1024
	if length <= runs*runLength {
		return []memory.Span{{Length: length}}
	}
	for i := range int64(runs) {
		spans = append(spans, memory.Span{Start: length / runs * i, Length: runLength})
	}
	return spans
}
