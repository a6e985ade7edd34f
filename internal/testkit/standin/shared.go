package standin

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// SharedFile is an empty file that keeps what a proof's runs write, as a server would. It passes for the memory of an MPS server.
func SharedFile(t *testing.T) string {
	file, err := os.CreateTemp("/dev/shm", "cuda.shm.test-")
	require.NoError(t, err)
	require.NoError(t, file.Close())
	t.Cleanup(func() { assert.NoError(t, os.Remove(file.Name())) })
	return file.Name()
}
