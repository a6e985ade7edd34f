package bench_test

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/results"
)

// copySpec shows how a buffer was filled, by copying it to one that is checked.
func copySpec(t element.Type, length int, from, to string) string {
	return fmt.Sprintf(`
file: own.ptx
entry: copy_bytes
blocks: 256
constraints: block == 256
threads: %d
arguments:
  - {name: n, type: i32, value: threads}
  - {name: from, type: %s, length: %d, %s}
  - {name: to, type: %[2]s, length: %[3]d, use: out, %[5]s}`, length*t.Bytes(), t, length, from, to)
}

func TestGPUFillsOfEveryType(t *testing.T) {
	for scalar := element.I8; scalar <= element.F64; scalar++ {
		// The floats' ramp starts among f16's subnormals, and most of its values need rounding.
		start, step := 1e-5, 0.0137
		if least, _ := scalar.Limits(); !scalar.IsFloat() {
			start, step = max(least, -100), 0.5
		}
		p := newProject(t)
		p.writeArray("ramp.bin", scalar, 333, func(i float64) float64 {
			if !scalar.IsFloat() {
				return math.Floor(start + i*step)
			}
			return start + i*step
		})
		// On u8 the poison is one of the ramp's values, which must not matter. A fused multiply-add may change an f64's last bit.
		assertAllOK(t, p.sweep(copySpec(element.Type{Scalar: scalar, Components: 3}, 111, fmt.Sprintf("ramp: [%v, %v]", start, step),
			fmt.Sprintf("expected: ramp.bin, tolerance: %v", map[element.Scalar]float64{element.F64: 1e-15}[scalar]))))
	}

	p := newProject(t)
	for name, values := range map[string][]int64{"given.npy": {1, -2, 1<<62 + 1}, "other.npy": {1, -2, 1 << 62}} {
		var file bytes.Buffer
		require.NoError(t, npy.Write(&file, values))
		p.write(name, file.Bytes())
	}
	i64 := element.Type{Scalar: element.I64, Components: 1}
	assertAllOK(t, p.sweep(copySpec(i64, 3, "from: given.npy", "expected: given.npy")))
	assert.Contains(t, p.sweep(copySpec(i64, 3, "from: given.npy", "expected: other.npy")).Points[0].Reason, "to[2] is ")
}

func TestGPURandomFills(t *testing.T) {
	const length = 100_000
	for _, c := range []struct {
		scalar      element.Scalar
		fill, check string
		want, slack float64
	}{
		{element.F32, "normal: [3, 2]", "sum", 3 * length, 0.01}, {element.F64, "normal: [0, 2]", "max", 2 * 4.4, 0.1},
		{element.BF16, "uniform: [2, 4]", "sum", 3 * length, 0.01}, {element.F64, "uniform: [2, 4]", "min", 2, 0.001},
		{element.I32, "indices: [-5, 7]", "min", -5, 0}, {element.U64, "indices: [5, 7]", "max", 6, 0},
	} {
		p := newProject(t)
		p.writeArray("want.bin", c.scalar, 1, func(float64) float64 { return c.want })
		run := p.sweep(copySpec(element.Type{Scalar: c.scalar, Components: 1}, length, c.fill, fmt.Sprintf("check: %s, expected: want.bin, tolerance: %v", c.check, c.slack)))
		assert.Equal(t, results.OK, run.Points[0].Status, "%s: %s", c.fill, run.Points[0].Reason)
	}
}

// The values are far below 1, where a fixed absolute tolerance would let anything pass.
func TestGPUToleranceOfEveryType(t *testing.T) {
	for _, scalar := range []element.Scalar{element.F16, element.BF16, element.F32, element.F64} {
		for factor, want := range map[float64]results.Status{1 + scalar.DefaultTolerance(): results.OK, 1 + 4*scalar.DefaultTolerance(): results.Wrong} {
			p := newProject(t)
			p.writeArray("want.bin", scalar, 50, func(float64) float64 { return -0.001 * factor })
			run := p.sweep(copySpec(element.Type{Scalar: scalar, Components: 1}, 50, "constant: -0.001", "expected: want.bin"))
			assert.Equal(t, want, run.Points[0].Status, "%s × %v: %s", scalar, factor, run.Points[0].Reason)
		}
	}
}

func TestGPUStructsAndConstants(t *testing.T) {
	p := newProject(t)
	p.writeArray("want.bin", element.F32, 5000, func(i float64) float64 { return -2*i*4 + 300 + 0.25 + 10 + 10*math.Mod(2*i, 3) })
	plan := p.plan(`
file: own.ptx
entry: by_value
blocks: 256
threads: 5000
arguments:
  - name: p
    fields:
      - {name: flag, type: i8, value: -2}
      - {name: factors, type: f32x4, value: [1, 2, 3, 4]}
      - {name: offset, type: i16, value: 300}
      - {name: x, type: f32, length: threads, ramp: [0, 1]}
      - {name: inner, fields: [{name: n, type: i32, value: threads}, {name: bias, type: f64, value: 0.25}]}
  - {name: y, type: f32, use: out, expected: want.bin, tolerance: 0}
constants:
  - {name: weights, type: f32, length: 3, ramp: [10, 10]}
  - {name: stride, type: i32, value: 2}`)
	// Each cap is a module of its own, which needs the constants too.
	plan.Vary, plan.RegisterCaps = results.VaryRegisters, []int{24}
	assertAllOK(t, sweepOnGPU(t, plan))
}

func TestGPUAGridOfItsOwn(t *testing.T) {
	p := newProject(t)
	run := p.sweep(ownSpec("twice_in_strides", "32,64", "use: out, length: n", "grid: 2 * sms"))
	assertAllOK(t, run)
	assert.Equal(t, int64(2*run.Device.SMs*64), run.Points[1].WorkingThreads)
	assert.True(t, warned(run, results.WarnThreadsVary))

	run = p.sweep(strings.Replace(ownSpec("twice_in_strides", "96,256", "use: out, length: n", "grid: ceil(n / (4 * block))"), "threads: n\n", "", 1))
	assertAllOK(t, run)
	assert.Equal(t, []int64{6400, 6400}, []int64{run.Points[0].WorkingThreads, run.Points[1].WorkingThreads})
	assert.False(t, warned(run, results.WarnThreadsVary))
}

func TestGPUShapesOfTheStencil(t *testing.T) {
	blocks, err := dim.ParseList("16x16,32x8,7x5,256x1,1x64,8x4x3,2x2x128")
	require.NoError(t, err)
	run := sweepOnGPU(t, bench.Plan{Kernel: builtin(t, "stencil"), Set: map[string]string{"width": "301", "height": "53"}, Blocks: blocks, Repeats: 2})
	statuses, reasons := outcomes(run)
	assert.Equal(t, "ok ok ok ok ok ok skipped", statuses, reasons)
	assert.Contains(t, reasons, "at most 64 threads deep")
	assert.Equal(t, dim.Of(19, 4), run.Points[0].GridDim())
	for _, p := range run.Points[:6] {
		assert.NotNil(t, p.Activity, p.BlockLabel())
	}
	assert.False(t, warned(run, results.WarnThreadsVary))
}
