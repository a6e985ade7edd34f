package cuda

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABIMatchesNVIDIAsHeader(t *testing.T) {
	include := os.Getenv("SWEEP_CUDA12_INCLUDE")
	if include == "" {
		t.Skip("set SWEEP_CUDA12_INCLUDE to the folder of CUDA 12.0's cuda.h, as .ci/run does")
	}
	header, err := os.ReadFile("abi.h")
	require.NoError(t, err)
	compile := func(abi string) (string, error) {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "abi.h"), []byte(abi), 0o600))
		output, err := exec.Command("gcc", "-fsyntax-only", "-I", include, "-I", dir, "testdata/abi_check.c").CombinedOutput()
		return string(output), err
	}
	output, err := compile(string(header))
	require.NoError(t, err, output)

	for _, planted := range []struct{ from, to, complaint string }{
		{"L2_CACHE_SIZE, 38", "L2_CACHE_SIZE, 37", `failed: "value of CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE`},
		{"(float *ms,", "(double *ms,", `failed: "prototype of cuEventElapsedTime`},
		{"X(cuMemAlloc_v2,", "X(cuMemAlloc,", `failed: "cuda.h has a newer symbol for cuMemAlloc`},
	} {
		output, err := compile(strings.Replace(string(header), planted.from, planted.to, 1))
		require.Error(t, err)
		assert.Contains(t, output, planted.complaint)
	}
}

func TestConstantsMatchTheNewestHeader(t *testing.T) {
	include := os.Getenv("SWEEP_CUDA13_INCLUDE")
	if include == "" {
		t.Skip("set SWEEP_CUDA13_INCLUDE to the folder of CUDA 13.0's cuda.h, as .ci/run does")
	}
	output, err := exec.Command("gcc", "-fsyntax-only", "-I", include, "-I", ".", "testdata/abi_check.c").CombinedOutput()
	require.NoError(t, err, "%s", output)
}
