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

	Flush, WidenScales, Checksum, Scramble, ReadClock, Spin cuda.Function

	callable        map[string]cuda.Function // by a Call's name
	residentThreads int64
	report          cuda.Address // the current sweep's
}

// Load needs a current context on the device.
func Load(device results.Device) (k *Kernels, err error) {
	k = &Kernels{callable: map[string]cuda.Function{}, residentThreads: ResidentThreads(device)}
	if k.Stream, err = cuda.NewStream(); err != nil {
		return nil, err
	}
	if k.Module, err = cuda.LoadPTX(PTX); err != nil {
		return nil, fmt.Errorf("loading sweep's helper kernels: %w", err)
	}
	for name, function := range map[string]*cuda.Function{
		"flush_l2": &k.Flush, "widen_scales": &k.WidenScales, "checksum": &k.Checksum,
		"scramble": &k.Scramble, "read_clock": &k.ReadClock, "spin": &k.Spin,
	} {
		if *function, err = k.Module.Function(name); err != nil {
			return nil, err
		}
	}
	for _, name := range Callable {
		if k.callable[name], err = k.Module.Function(name); err != nil {
			return nil, err
		}
	}
	return k, nil
}

// ResidentThreads is how many just fill the GPU.
func ResidentThreads(device results.Device) int64 {
	return int64(device.SMs * device.Limits.WarpsPerSM * occupancy.WarpSize)
}

// LaunchOver queues a helper that strides over n elements, on a grid that just fills the GPU.
func (k *Kernels) LaunchOver(helper cuda.Function, n int64, args ...cuda.Arg) error {
	return k.Stream.Launch(helper, Geometry(min(n, k.residentThreads)), args...)
}

// Geometry gives this many threads blocks of 256.
func Geometry(threads int64) cuda.Geometry {
	const block = 256
	return cuda.Geometry{Grid: dim.Of(int((threads + block - 1) / block)), Block: dim.Of(block)}
}
