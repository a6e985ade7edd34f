package nvrtc

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABIMatchesNVIDIAsHeader(t *testing.T) {
	include := os.Getenv("SWEEP_CUDA13_INCLUDE")
	if include == "" {
		t.Skip("set SWEEP_CUDA13_INCLUDE to the folder of CUDA 13.0's nvrtc.h, as .ci/run does")
	}
	output, err := exec.Command("gcc", "-fsyntax-only", "-I", include, "testdata/abi_check.c").CombinedOutput()
	require.NoError(t, err, "%s", output)
}
