package memory

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/testkit/standin"
)

func TestUploadPutsEveryPieceInItsPlace(t *testing.T) {
	// The loader reads LD_LIBRARY_PATH only at start-up, so the test runs in a process of its own.
	if os.Getenv("ON_STANDIN") == "" {
		dir := t.TempDir()
		require.NoError(t, standin.Build("../../../..", dir))
		cmd := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+dir, "ON_STANDIN=1")
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return
	}
	runtime.LockOSThread()
	require.NoError(t, cuda.Init())
	devices, err := cuda.Devices()
	require.NoError(t, err)
	_, err = devices[0].Open()
	require.NoError(t, err)

	const offset, most = 3, 2*readThreads*uploadPieceBytes + 5
	content, path := make([]byte, offset+most), filepath.Join(t.TempDir(), "data")
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	var allocator Allocator
	for _, size := range []int64{0, 1, uploadPieceBytes, readThreads * uploadPieceBytes, most} {
		to, err := allocator.Alloc(size + 1)
		require.NoError(t, err)
		require.NoError(t, (to + cuda.Address(size)).Write([]byte{7}))
		require.NoError(t, allocator.Upload(to, path, offset, size))
		got := make([]byte, size+1)
		require.NoError(t, to.Read(got))
		assert.True(t, bytes.Equal(content[offset:][:size], got[:size]), "%d bytes", size)
		assert.EqualValues(t, 7, got[size], "the byte after %d", size)
	}
	to, err := allocator.Alloc(most)
	require.NoError(t, err)
	require.ErrorIs(t, allocator.Upload(to, path, readThreads*uploadPieceBytes, most), io.EOF)
	require.NoError(t, allocator.FreeAll())
}
