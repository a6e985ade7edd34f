package bench_test

import (
	"context"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/strategy"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

// byHand is y = 2x, with no spec. From 64 threads a block on it has other code, and from 128 on a longer input.
func byHand(t *testing.T) *workload.Workload {
	const n = 1024
	f32 := element.Type{Scalar: element.F32, Components: 1}
	pointer := func(name string, buffer int) workload.Value {
		return workload.Value{Name: name, Type: f32, Bytes: make([]byte, 8), Pointers: []workload.Pointer{{BufferIndex: buffer}}}
	}
	path := filepath.Join(newProject(t).dir, "own.ptx")
	return &workload.Workload{
		Name: "by hand", Source: workload.Source{Path: path},
		Buffers: []workload.Buffer{
			{Name: "x", Type: f32, Use: workload.In, Check: workload.CompareNothing, Fill: workload.Fill{Kind: workload.Ramp, A: 1, B: 1}},
			{Name: "y", Type: f32, Use: workload.Out, Check: workload.CompareElements},
		},
		LaunchAt: func(block dim.Dim) (workload.Launch, error) {
			entry := map[int]string{32: "twice", 64: "twice_in_strides", 128: "twice", 256: "idle"}[block.X]
			return workload.Launch{
				Block: block, Grid: dim.Of(n / block.X), ThreadsWithWork: n, Source: workload.Source{Path: path, Entry: entry},
				BufferLengths: []int64{n + int64(block.X/128), n},
				Arguments: []workload.Value{
					{Name: "n", Type: element.Type{Scalar: element.I32, Components: 1}, Bytes: binary.LittleEndian.AppendUint32(nil, n)}, pointer("x", 0), pointer("y", 1),
				},
			}, nil
		},
	}
}

// This is all that a new axis takes. It doubles the block, in a round of its own each time, until a size is wrong.
func init() {
	strategy.Register(strategy.Axis{Name: "doubling", OneBlockSize: true, Sweep: func(ctx context.Context, e strategy.Engine, c strategy.AxisOptions) error {
		for next := c.Configurations()[0]; ; next.Block.X *= 2 {
			if err := e.Evaluate(ctx, []strategy.Proposal{{Configuration: next}}, nil); err != nil {
				return err
			}
			if points, err := e.Describe(ctx, next); err != nil || points[0].Status != results.OK {
				return err
			}
		}
	}})
}

func byHandAs(t *testing.T, name string) *kernels.Spec {
	needGPU(t)
	w := byHand(t)
	w.Name = name
	kernel := workload.NewKernel(w.Source, workload.Description{Name: w.Name}, func(workload.Source, workload.ProblemOptions) (*workload.Workload, error) { return w, nil })
	return (*kernels.Spec)(kernel)
}

func TestGPUANewAxisOverAWorkloadWithNoSpec(t *testing.T) {
	run := sweepOnGPU(t, bench.Plan{Kernel: byHandAs(t, "doubled"), Vary: "doubling", Blocks: kernels.Linear(32), Repeats: 3})
	statuses, reasons := outcomes(run)
	assert.Equal(t, "ok ok ok wrong", statuses)
	assert.Contains(t, reasons, "it writes nothing, unlike block 32")
	for _, p := range run.Points[:3] {
		assert.Len(t, p.Samples.TimeUS, 3)
		assert.NotNil(t, p.Activity)
	}
	assert.True(t, run.Kernel.CompiledPerBlockSize)
}

func TestGPUASessionLeavesNoMemory(t *testing.T) {
	needGPU(t)
	w, key := byHand(t), results.Configuration{Block: dim.Of(32)}
	launch, err := w.LaunchAt(key.Block)
	require.NoError(t, err)
	ptx, err := os.ReadFile(w.Source.Path)
	require.NoError(t, err)
	job := gpu.Job{
		Rules: check.Rules{Buffers: w.Buffers}, Codes: []gpu.Code{{PTX: string(ptx), Entry: "twice"}},
		Setups: map[results.Configuration]gpu.Setup{key: {Launch: launch}}, FirstConfig: key,
	}
	device, err := gpu.Connect("0")
	require.NoError(t, err)
	defer func() { assert.NoError(t, device.Close()) }()
	freeAfter := func() int64 {
		session, err := device.Load(job)
		require.NoError(t, err)
		_, err = session.Run(gpu.MakeInputsAndReference{})
		require.NoError(t, err)
		trial, err := session.Run(gpu.TryLaunch{Launch: gpu.Launch{SetupKey: key, Block: key.Block, Grid: launch.Grid}})
		require.NoError(t, err)
		assert.EqualValues(t, 1024, trial.(check.Trial).Stats[1].Written)
		clean, err := session.Close()
		require.NoError(t, err)
		assert.True(t, clean)
		free, err := cuda.FreeBytes()
		require.NoError(t, err)
		return free
	}
	assert.Equal(t, freeAfter(), freeAfter())
}
