package bench_test

import (
	"encoding/binary"
	"math"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/standin"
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
	module, err := cuda.LoadPTX(workload(t, "saxpy", nil).PTX)
	require.NoError(t, err)
	_, err = module.Function("absent")
	assert.ErrorContains(t, err, `kernel "absent": cuModuleGetFunction: CUDA_ERROR_NOT_FOUND`)
	saxpy, err := module.Function("saxpy")
	require.NoError(t, err)
	stream, err := cuda.NewStream()
	require.NoError(t, err)
	event, err := cuda.NewEvent()
	require.NoError(t, err)
	flag, err := cuda.NewFlag()
	require.NoError(t, err)
	x, err := cuda.Alloc(24)
	require.NoError(t, err)
	y := x + 12

	require.NoError(t, x.Write(floats(1, 2, 3, 10, 20, 30)))
	require.NoError(t, stream.Launch(saxpy, cuda.Geometry{Grid: 2, Block: 2}, cuda.Uint32(3), cuda.Float32(2), x.Arg(), y.Arg()))
	got := make([]byte, 12)
	require.NoError(t, y.Read(got))
	assert.Equal(t, floats(12, 24, 36), got)
	assert.ErrorContains(t, stream.Launch(saxpy, cuda.Geometry{Grid: 1, Block: 1}, make(cuda.Arg, 1<<16)), "Pass large data in a buffer")

	for _, release := range []func() error{x.Free, flag.Free, event.Destroy, stream.Destroy, module.Unload, context.Close} {
		assert.NoError(t, release())
	}
}

func TestBridgeRoundTripOnTheStandin(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, standin.Build("..", dir))
	cmd := exec.Command(os.Args[0], "-test.run", "^TestGPUBridgeRoundTrip$", "-test.v")
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+dir)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "--- PASS: TestGPUBridgeRoundTrip")
}
