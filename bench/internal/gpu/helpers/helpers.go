// Package helpers has sweep's own kernels, which fill, compare and flush on the GPU, and the stream that all work goes through.
package helpers

import (
	_ "embed"
	"fmt"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/results"
)

// PTX has all the helpers.
//
//go:embed helpers.ptx
var PTX string

// Kernels are loaded once for a context. They keep nothing from one launch to the next.
type Kernels struct {
	Stream cuda.Stream
	Module cuda.Module // which also has the kernel "empty"
	// ReportMemory is the current sweep's, of ReportBytes.
	ReportMemory cuda.Address

	functions       map[string]cuda.Function // by their names in helpers.cu
	residentThreads int64
}

// Load needs a current context on the device.
func Load(device results.Device) (k *Kernels, err error) {
	k = &Kernels{functions: map[string]cuda.Function{}, residentThreads: ResidentThreads(device)}
	if k.Stream, err = cuda.NewStream(); err != nil {
		return nil, err
	}
	if k.Module, err = cuda.LoadPTX(PTX); err != nil {
		return nil, fmt.Errorf("loading sweep's helper kernels: %w", err)
	}
	for _, name := range append([]string{"flush_l2", "widen_scales", "checksum", "scramble", "read_clock", "spin"}, InProgramKernels...) {
		if k.functions[name], err = k.Module.Function(name); err != nil {
			return nil, err
		}
	}
	return k, nil
}

// ResidentThreads is how many just fill the GPU.
func ResidentThreads(device results.Device) int64 {
	return int64(device.SMs * device.Limits.WarpsPerSM * occupancy.WarpSize)
}

// LaunchGridStride queues a helper that strides over n elements, on a grid that just fills the GPU.
func (k *Kernels) LaunchGridStride(name string, n int64, args ...cuda.Arg) error {
	return k.Stream.Launch(k.functions[name], GeometryForThreads(min(n, k.residentThreads)), args...)
}

// LaunchOneThread queues a helper.
func (k *Kernels) LaunchOneThread(name string, args ...cuda.Arg) error {
	return k.Stream.Launch(k.functions[name], cuda.Geometry{Grid: dim.Of(1), Block: dim.Of(1)}, args...)
}

// GeometryForThreads gives this many threads blocks of 256.
func GeometryForThreads(threads int64) cuda.Geometry {
	const block = 256
	return cuda.Geometry{Grid: dim.Of(int((threads + block - 1) / block)), Block: dim.Of(block)}
}
