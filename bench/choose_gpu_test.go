package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results/choose"
)

func TestGPUAProgramLaunchesThroughTheHeader(t *testing.T) {
	spec, dir := tunedCase(t, ".yaml"), t.TempDir()
	suite, night, program := filepath.Join(dir, "suite.yaml"), filepath.Join(dir, "night"), filepath.Join(dir, "program")
	require.NoError(t, os.WriteFile(suite, fmt.Appendf(nil, "cache: [cold, warm]\nkernels: [{kernel: %q, blocks: [64, 256], sizes: [{n: 2^15}, {n: 2^23}]}]\n", spec), 0o600))
	assert.Contains(t, command(t, 0, "sweep", "run", suite, "--out", night), "over 4 problems")
	command(t, 0, "sweep", "choose", night)
	command(t, 0, "nvcc", "-arch=native", "-Werror", "all-warnings", "-I", filepath.Join(night, "choice"), "-I", filepath.Dir(spec), "-o", program, filepath.Join(filepath.Dir(spec), "chosen.cu"))
	output := command(t, 0, program, "32768", "8388608", "1", "100003", "20000001")

	answer, err := choose.Load(choose.Options{}, night)
	require.NoError(t, err)
	for _, p := range answer.Kernels[0].Problems {
		assert.Contains(t, output, fmt.Sprintf("%s: %.0f takes %s\n", p.GPU, p.Parameters["n"], p.Chosen))
	}
}

func TestGPUAProfileReplaysEachProblemSize(t *testing.T) {
	program := filepath.Join(t.TempDir(), "sizes")
	command(t, 0, "nvcc", "-arch=native", "-o", program, filepath.Join(filepath.Dir(tunedCase(t, ".cu")), "sizes.cu"))
	p, out, output := profileOnGPU(t, program)
	k := p.Kernels[0]
	require.Len(t, k.ProblemSizes(), 3, output)
	require.NotNil(t, k.Advice(), output)
	assert.Greater(t, *k.ReplayGainPct(), 30.0, output)
	for _, size := range k.ProblemSizes() {
		assert.Equal(t, k.Best.Block, size.Best.Block)
		assert.Greater(t, size.GainPct(), -3.0, output)
	}
	assert.Equal(t, k.Launches, k.Confirmed.ReplacedLaunches, output)
	assert.Contains(t, command(t, 0, "sweep", "choose", out, "--format", "header"), "p_threads_x /")
}
