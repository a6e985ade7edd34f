package preload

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
	include := os.Getenv("SWEEP_CUDA13_INCLUDE")
	if include == "" {
		t.Skip("set SWEEP_CUDA13_INCLUDE to the folder of CUDA 13.0's cuda.h, as .ci/run does")
	}
	header, err := files.ReadFile("library/driver.h")
	require.NoError(t, err)
	for _, planted := range []struct{ from, to, complaint string }{
		{}, {"IS_MANAGED, 8", "IS_MANAGED, 7", "value of POINTER_ATTRIBUTE_IS_MANAGED"}, {"(void *event))", "(void *event, int))", "prototype of cuEventDestroy_v2"},
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "driver.h"), []byte(strings.Replace(string(header), planted.from, planted.to, 1)), 0o600))
		output, err := exec.Command("g++", "-std=c++17", "-fsyntax-only", "-I", include, "-I", dir, "testdata/abi_check.cpp").CombinedOutput()
		assert.Equal(t, planted.complaint == "", err == nil, "%s", output)
		assert.Contains(t, string(output), planted.complaint)
	}
}

func TestABinaryWithNoLibraryCompilesIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), libraryName)
	require.NoError(t, compile(t.Context(), filepath.Dir(path)))
	cmd := exec.Command("grep", "-c", libraryName, "/proc/self/maps")
	cmd.Env = []string{"LD_PRELOAD=" + path}
	assert.NoError(t, cmd.Run(), "it loads into a program with no driver")

	t.Setenv("PATH", "")
	assert.ErrorContains(t, compile(t.Context(), t.TempDir()), "Install gcc, or build sweep with `make install`")
}
