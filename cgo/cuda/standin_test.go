package cuda_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/testkit/standin"
)

// The loader reads LD_LIBRARY_PATH only at start-up, so the example runs in a process of its own.
func TestTheExampleRunsOnTheStandin(t *testing.T) {
	if os.Getenv("RUN_EXAMPLE") != "" {
		Example()
		return
	}
	dir := t.TempDir()
	require.NoError(t, standin.Build("../..", dir))
	cmd := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+dir, "RUN_EXAMPLE=1")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "[12 24 36]\n")
}
