package buffers

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

const tolerance = 1e-4

// flaw is what is planted at one size.
type flaw string

const (
	right      flaw = "right"
	off        flaw = "one value is off"
	unsteady   flaw = "one value changes from launch to launch"
	leavesOne  flaw = "one element is unwritten"
	writesNone flaw = "it writes nothing"
	faults     flaw = "it faults"
	strays     flaw = "it writes past the end"
	straysFar  flaw = "it writes far past the end"
)

var allFlaws = []flaw{off, unsteady, leavesOne, writesNone, faults, strays, straysFar}

// sweep is a kernel with flaws planted at some sizes.
type sweep struct {
	device *fakeDevice
	flaws  []flaw
	points []*results.Point
}

// drawTruth mixes ordinary values, masks of any size and share, and sums that cancel.
func drawTruth(t *rapid.T, length int, cancels bool) (truth, scales []float64) {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	mask, share := -math.Pow(10, rapid.Float64Range(0, 38).Draw(t, "the mask's exponent")), rapid.Float64Range(0, 1).Draw(t, "the mask's share")
	for range length {
		value, scale := 1+random.Float64(), 0.0
		if random.Float64() < share {
			value = mask
		} else if cancels && random.IntN(4) == 0 {
			value, scale = 1e-9*random.NormFloat64(), 1
		}
		truth, scales = append(truth, value), append(scales, scale)
	}
	return truth, scales
}

func drawSweep(t *rapid.T, standard results.OutputReference, length int, flaws []flaw) sweep {
	f32 := element.Type{Scalar: element.F32, Components: 1}
	d := &fakeDevice{sizes: map[int]behaviour{}, fussy: rapid.Bool().Draw(t, "fussy")}
	d.truth, d.scales = drawTruth(t, length, !d.fussy)
	y := workload.Buffer{Name: "y", Type: f32, Use: workload.Out, Check: workload.CompareElements, Tolerance: tolerance}
	d.job = gpu.Job{
		Rules:  check.Rules{Buffers: []workload.Buffer{{Name: "x", Type: f32, Use: workload.In, Check: workload.CompareNothing}, y}},
		Setups: map[results.Configuration]gpu.Setup{}, FirstConfig: results.Configuration{Block: dim.Of(32)},
	}
	switch standard {
	case results.SpecReference:
		d.job.HasReference = true
	case results.CPUReference:
		d.job.ToleranceScaleIsOne, d.job.Buffers[1].Tolerance = true, 2*tolerance
		d.job.Buffers[1].CPUReference = func(i int64) (float64, bool) { return d.truth[i], true }
	}
	s := sweep{device: d, flaws: rapid.SliceOfN(rapid.SampledFrom(append([]flaw{right, right, right}, flaws...)), 0, 8).Draw(t, "flaws")}
	s.flaws = slices.Insert(s.flaws, rapid.IntRange(0, len(s.flaws)).Draw(t, "a right size's place"), right)
	// Sizes often share their error, and a majority must count for nothing.
	places := rapid.SliceOfN(rapid.IntRange(0, length-1), 1, 3).Draw(t, "places")
	for i, f := range s.flaws {
		block := 32 * (i + 1)
		d.sizes[block] = plant(d, f, block, rapid.SampledFrom(places).Draw(t, "place"), rapid.Float64Range(10, 1e6).Draw(t, "times the tolerance"))
		d.job.Setups[results.Configuration{Block: dim.Of(block)}] = gpu.Setup{Launch: workload.Launch{Block: dim.Of(block), Grid: dim.Of(1), ThreadsWithWork: int64(block), BufferLengths: []int64{1, int64(length)}}}
		s.points = append(s.points, &results.Point{Block: block, Grid: 1, Status: results.NotRun})
	}
	return s
}

// plant gives every size its own rounding, well inside the tolerance.
func plant(d *fakeDevice, f flaw, block, place int, times float64) behaviour {
	size := func(i int) float64 { return math.Abs(d.truth[i]) + d.scales[i] }
	rounded := make([]float64, len(d.truth))
	random := rand.New(rand.NewPCG(uint64(block), 0))
	for i, v := range d.truth {
		rounded[i] = v + (random.Float64()-0.5)*tolerance/4*size(i)
	}
	b := behaviour{faults: f == faults, output: func(launch int) []float64 {
		values := slices.Clone(rounded)
		switch f {
		case off:
			values[place] += times * tolerance * size(place)
		case unsteady:
			values[place] += float64(launch) * max(times, 100) * tolerance * size(place)
		case leavesOne:
			values[place] = poison
		case writesNone:
			values = slices.Repeat([]float64{poison}, len(values))
		}
		return values
	}}
	if f == strays || f == straysFar {
		b.illegalWrite = &memory.IllegalWrite{Text: "wrote past the end", PastEnd: true, FarOutside: f == straysFar}
	}
	return b
}

func (s sweep) check(t *rapid.T) *Checker {
	w := &workload.Workload{Buffers: slices.Clone(s.device.job.Buffers), Seed: 1}
	w.Buffers[1].Tolerance = tolerance
	c := New(s.device, &s.device.job, w, results.VaryBlock)
	for _, p := range s.points {
		require.NoError(t, c.Check(context.Background(), p))
	}
	require.NoError(t, c.FinalizeVerdicts(context.Background()))
	return c
}

func (s sweep) assertPinned(t *rapid.T) {
	for i, p := range s.points {
		want := results.Wrong
		switch s.flaws[i] {
		case right:
			want = results.NotRun
		case faults:
			want = results.Fault
		}
		assert.Equal(t, want, p.Status, "%s at block %d: %s", s.flaws[i], p.Block, p.Reason)
		assert.Equal(t, want == results.NotRun, p.Reason == "")
	}
}

func drawLength(t *rapid.T) int { return rapid.IntRange(1, 300).Draw(t, "length") }

func TestAReferencePinsEveryFlawOnItsSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		standard := rapid.SampledFrom([]results.OutputReference{results.SpecReference, results.CPUReference}).Draw(t, "standard")
		s := drawSweep(t, standard, drawLength(t), allFlaws)
		c := s.check(t)
		s.assertPinned(t)
		require.Len(t, c.outputs, 1)
		assert.Equal(t, c.outputs[0].Elements, c.outputs[0].WrittenElements, "the record describes a right size")
	})
}

// The CPU sees a sample of such an output, so a size that is wrong elsewhere is kept until another differs from it.
func TestAnErrorOutsideTheCPUsSampleIsPinnedToo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSweep(t, results.CPUReference, maxFullyCheckedElements+1000, []flaw{off, leavesOne, faults})
		s.check(t)
		s.assertPinned(t)
	})
}

func TestWithNoReferenceWhatASizeShowsByItselfIsPinned(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSweep(t, results.OtherBlockSizes, drawLength(t), slices.DeleteFunc(slices.Clone(allFlaws), func(f flaw) bool { return f == off }))
		s.check(t)
		s.assertPinned(t)
	})
}

func TestWithNoReferenceNoFlawedSizePasses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSweep(t, results.OtherBlockSizes, drawLength(t), allFlaws)
		s.check(t)
		for i, p := range s.points {
			if s.flaws[i] != right {
				assert.True(t, p.Status.Failed(), "%s at block %d", s.flaws[i], p.Block)
			} else if p.Status.Failed() {
				assert.Contains(t, p.Reason, "nothing tells which is right")
			}
		}
	})
}

func TestRightSizesPassAndAreMeasuredOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSweep(t, rapid.SampledFrom([]results.OutputReference{results.SpecReference, results.OtherBlockSizes}).Draw(t, "standard"), drawLength(t), nil)
		s.check(t)
		s.assertPinned(t)
		assert.LessOrEqual(t, s.device.retries, 2)
		if slices.Max(s.device.scales) == 0 {
			assert.Zero(t, s.device.retries, "nothing cancels, so nothing is disturbed")
		}
	})
}

func TestAKernelThatFaultsOnDisturbedInputsIsSparedThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSweep(t, results.SpecReference, drawLength(t), []flaw{off})
		if s.check(t); s.device.fussy {
			assert.Equal(t, slices.Contains(s.flaws, off), s.device.retries == 1)
		}
		s.assertPinned(t)
	})
}
