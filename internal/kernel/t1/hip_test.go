package t1

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

func TestAHipifiedFileIsCompiledAsCUDA(t *testing.T) {
	const plain, hipified = "x a b", "#include \"hip/hip_runtime.h\"\nx a b"
	specOf := func(files map[string]string) (string, error) {
		dir := t.TempDir()
		files["p.json"] = strings.Replace(problem, "k.cu", "k.cu.hip", 1)
		for name, text := range files {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		yaml, err := ConvertToSpec(t.Context(), filepath.Join(dir, "p.json"), dir, &compile.Compiler{}, nil)
		return string(yaml), err
	}
	yaml, err := specOf(map[string]string{"k.cu.hip": plain, "k.cu": plain})
	require.NoError(t, err)
	assert.Contains(t, yaml, "/k.cu.hip\n")
	assert.True(t, workload.IsCUDASource("k.cu.hip"))

	yaml, err = specOf(map[string]string{"k.cu.hip": hipified, "k.cu": plain})
	require.NoError(t, err)
	assert.Contains(t, yaml, "/k.cu\n", "nvcc has no HIP headers")

	_, err = specOf(map[string]string{"k.cu.hip": hipified})
	assert.ErrorContains(t, err, "includes HIP's headers")
}
