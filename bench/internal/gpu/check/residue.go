package check

import (
	"cmp"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/helpers"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/stats"
)

// A residue is what is left of terms that cancel whatever the inputs are, such as a row's deviations from its mean.
// It is all rounding, so a slight disturbance moves it about as far as a full one. Its scale is taken from the inputs.

// residueSlightToFullRatio is reached by an element that a slight disturbance moves a 16th as far as a full one.
const residueSlightToFullRatio = slightDisturbanceGain / helpers.FullDisturbanceGain / 16

// retryWithResidueScales follows a trial with the measured scales.
func (c *Checker) retryWithResidueScales(l Kernel, compare bool, trial Trial, outputs []*scaleMemory) (Trial, error) {
	first := trial
	// In a short sum, some residues stay still by chance. They count too if most of the differences were residues that moved.
	for stillToo := range 2 {
		widened := false
		for _, m := range outputs {
			left := trial.differingElements(m.index)
			if left == 0 || stillToo == 1 && 2*left > first.differingElements(m.index) {
				continue
			}
			scale, err := c.residueScale(m)
			if err == nil && scale > 0 {
				widened = true
				err = c.kernels.LaunchGridStride("widen_scales", m.LengthInScalars, m.slightScales.Arg(), cuda.Uint64(uint64(m.LengthInScalars)),
					cuda.Float64(residueSlightToFullRatio), cuda.Uint32(uint32(stillToo)), cuda.Float64(scale), m.scales.Arg())
			}
			if err != nil {
				return Trial{}, err
			}
		}
		if !widened {
			break
		}
		var err error
		if trial, err = c.Try(l, compare); err != nil {
			return Trial{}, err
		}
	}
	return trial, nil
}

func (t Trial) differingElements(buffer int) (count int64) {
	for _, d := range t.Differences {
		if d.Buffer == buffer {
			count += d.Count
		}
	}
	return count
}

// residueScale estimates how large a residue's terms are: a float input's median, times the root of how many of its elements
// go to each output. It takes the least of these, and no more than the largest output.
// It is 0 where other things look like residues: a race, and the coarse steps of 16-bit floats.
func (c *Checker) residueScale(m *scaleMemory) (float64, error) {
	changes, err := helpers.Compare(c.kernels, helpers.Arrays{Got: m.Data, Want: m.undisturbed, Scalar: m.Scalar, Length: m.LengthInScalars}, helpers.EqualBits)
	if err != nil || changes.CountDiffs() > 0 || m.Scalar.Bytes() < 4 {
		return 0, err
	}
	var scales []float64
	for _, b := range c.buffers {
		if !isFloatInput(b.Buffer.Buffer) {
			continue
		}
		sizes, err := b.sampleMagnitudes(cmp.Or(b.Initial, b.Data))
		if err != nil || b.Scalar.Bytes() < 4 {
			return 0, err
		}
		if sizes != nil {
			scales = append(scales, stats.Median(sizes)*math.Sqrt(max(1, float64(b.LengthInScalars)/float64(m.LengthInScalars))))
		}
	}
	outputs, err := m.sampleMagnitudes(m.Data)
	if scales == nil || outputs == nil {
		return 0, err
	}
	return min(slices.Min(scales), slices.Max(outputs)), nil
}

// sampleMagnitudes leaves out zeros, infinities and NaNs.
func (b *buffer) sampleMagnitudes(from cuda.Address) (sizes []float64, err error) {
	e, err := b.Read(from, sampleSpans(b.LengthInScalars))
	for _, v := range e.Values {
		if size := math.Abs(v); size > 0 && size <= math.MaxFloat64 {
			sizes = append(sizes, size)
		}
	}
	return sizes, err
}
