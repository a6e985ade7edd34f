package bench_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

func TestGPUKernelsThatStrideGetAGrid(t *testing.T) {
	bothGetOne := func(t *testing.T, p profiled) {
		for _, k := range p.Kernels {
			require.NotNil(t, k.Advice(), p.output)
			assert.Greater(t, k.Advice().Launch.Grid.X, 64)
			assert.False(t, k.Advice().Launch.GridFormula.IsZero(), p.output)
		}
		assert.Equal(t, 128, p.kernel.Advice().Launch.Block.X)
	}
	for _, withPTX := range []bool{true, false} {
		expectOfEach(t, withPTX, map[string][]expectation{"strides": {bothGetOne, gains}})
	}
}

func TestGPUASmallErrorOfSurplusBlocksShowsInASumThatVaries(t *testing.T) {
	p := profiledOnGPU(t, buildPrograms(t, true, "lastblock")["lastblock"])
	assert.Contains(t, p.verdicts(), results.NeedsBoundsCheck, p.output)
	if advice := p.kernel.Advice(); advice != nil {
		assert.True(t, advice.Launch.GridFormula.IsZero(), p.output)
	}
}

func TestGPUOnlyTheUsedPartsOfAPoolAreSaved(t *testing.T) {
	path, out := buildPrograms(t, true, "pool")["pool"], t.TempDir()
	output := command(t, 0, "sweep", "profile", "--max-bytes", "2^28", "--out", out, "--", path)
	p, err := results.LoadProfile(out)
	require.NoError(t, err)
	gains(t, profiled{p, &p.Kernels[0], path, output})
	printed := checksumPattern.FindAllStringSubmatch(output, 2)
	assert.Equal(t, printed[0][1], printed[1][1], "the second run is left as it was")
}

func TestGPUPinnedMemoryAndCachePoliciesAreReplayed(t *testing.T) {
	path, out := buildPrograms(t, true, "pinned")["pinned"], t.TempDir()
	output := command(t, 0, "sweep", "profile", "--keep-captures", "--out", out, "--", path)
	p, err := results.LoadProfile(out)
	require.NoError(t, err)
	gains(t, profiled{p, &p.Kernels[0], path, output})

	saved, err := capture.Load(filepath.Join(out, "captures", "scale"))
	require.NoError(t, err)
	assert.Equal(t, 2, lists.Count(saved.Regions, func(r workload.Region) bool { return r.OnHost }))
	assert.Equal(t, 10, saved.Attributes.Caches.CarveOutPct)
	assert.EqualValues(t, 1<<20, saved.Attributes.Caches.Window.Bytes)

	command(t, 0, "sweep", "profile", "--confirm=false", "--keep-captures", "--force", "--out", out, "--", path, "shared")
	saved, err = capture.Load(filepath.Join(out, "captures", "scale"))
	require.NoError(t, err)
	assert.Equal(t, 100, saved.Attributes.Caches.CarveOutPct)
}

func TestGPUKernelsOfOneLineGetOneEdit(t *testing.T) {
	p := profiledOnGPU(t, buildPrograms(t, true, "family")["family"])
	for _, k := range p.Kernels {
		require.NotNil(t, k.Advice(), p.output)
		assert.Equal(t, p.kernel.Advice().Launch.Block, k.Advice().Launch.Block)
		assert.Equal(t, p.kernel.MainSiteLine, k.MainSiteLine)
	}
	assert.Equal(t, p.kernel.ProgramGainPct(), p.GainPct())
}
