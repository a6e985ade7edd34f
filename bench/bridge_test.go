package bench_test

import (
	"encoding/binary"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/dim"
)

func floats(values ...float32) (data []byte) {
	for _, v := range values {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(v))
	}
	return data
}

// This is here, not in package cuda, so that one binary carries every GPU test.
func TestGPUBridgeRoundTrip(t *testing.T) {
	needGPU(t)
	require.NoError(t, cuda.Init())
	devices, err := cuda.Devices()
	require.NoError(t, err)
	context, err := devices[0].Open()
	require.NoError(t, err)
	module, err := cuda.LoadPTX(builtin(t, "saxpy").Source.PTX)
	require.NoError(t, err)
	_, err = module.Function("absent")
	assert.ErrorContains(t, err, `kernel "absent": cuModuleGetFunction: CUDA_ERROR_NOT_FOUND`)
	saxpy, err := module.Function("saxpy")
	require.NoError(t, err)
	stream, err := cuda.NewStream()
	require.NoError(t, err)
	x, err := cuda.Alloc(24)
	require.NoError(t, err)
	y := x + 12

	require.NoError(t, x.Write(floats(1, 2, 3, 10, 20, 30)))
	require.NoError(t, stream.Launch(saxpy, cuda.Geometry{Grid: dim.Of(2), Block: dim.Of(2)}, cuda.Uint32(3), floats(2), x.Arg(), y.Arg()))
	got := make([]byte, 12)
	require.NoError(t, y.Read(got))
	assert.Equal(t, floats(12, 24, 36), got)
	assert.ErrorContains(t, stream.Launch(saxpy, cuda.Geometry{}, make(cuda.Arg, 1<<16)), "Pass large data in a buffer")

	for _, release := range []func() error{x.Free, context.Close} {
		assert.NoError(t, release())
	}
}

// An example that needs a GPU has no fixed output, so go test would only compile it.
func TestGPUTheExampleRuns(t *testing.T) {
	needGPU(t)
	file, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	require.NoError(t, err)
	stdout := os.Stdout
	os.Stdout = file
	ExampleRunner_Sweep()
	os.Stdout = stdout
	printed, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	assert.Regexp(t, `^(block \d+: [\d.]+ µs, tied with the best: \w+\n){3}$`, string(printed))
}
