package bench_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

// buildUnusual compiles testdata/unusual.c.
func buildUnusual(t *testing.T, options ...string) string {
	needTool(t, "gcc")
	path, source := filepath.Join(t.TempDir(), "unusual"), filepath.Join(repository(t), "bench", "testdata", "unusual.c")
	command(t, 0, "gcc", append(options, "-g", "-O2", "-I", filepath.Join(repository(t), "cgo", "cuda"), "-o", path, source, "-ldl")...)
	return path
}

// sweptUnusual profiles that program, whose launches must all be timed, and one of them replayed.
func sweptUnusual(t *testing.T, image string, words ...string) (run *results.Run, output string) {
	p, _, output := profileOnGPU(t, append([]string{buildUnusual(t), image}, words...)...)
	require.Len(t, p.Kernels, 1, output)
	k := p.Kernels[0]
	assert.Equal(t, int64(40), k.Launches)
	assert.Positive(t, k.TotalUS)
	require.Equal(t, results.Swept, k.Status, output)
	return k.Run, output
}

func capturedPTX(t *testing.T) string {
	return filepath.Join(repository(t), "bench", "testdata", "captured.ptx")
}

func TestGPUProfileOfAGreenContextsStream(t *testing.T) {
	sweptUnusual(t, capturedPTX(t), "green")
	sweptUnusual(t, capturedPTX(t), "green", "graph")
}

func TestGPUProfileOfAPluginThatBindsDeeply(t *testing.T) {
	sweptUnusual(t, capturedPTX(t), "plugin="+buildUnusual(t, "-shared", "-fPIC", "-DPLUGIN"))
}

func TestGPUReplayHasTheProgramsJITOptions(t *testing.T) {
	run, output := sweptUnusual(t, capturedPTX(t), "jit")
	assert.Contains(t, output, fmt.Sprintf("%d registers, at most %d threads", run.Kernel.Usage.Registers, run.Kernel.LargestBlock))
	assert.Equal(t, 256, run.Kernel.LargestBlock)
}

// oldShuffle swaps neighbours where any of the warp's values is positive. Its shuffle and its vote have no .sync.
const oldShuffle = `.version 6.0
.target sm_60
.address_size 64
.visible .entry scale(.param .u32 n, .param .u64 x, .param .u64 y) {
	.reg .pred %p; .reg .b32 %r<4>; .reg .b64 %a<3>; .reg .f32 %f;
	mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x; mad.lo.u32 %r0, %r0, %r1, %r2;
	ld.param.u32 %r3, [n]; setp.ge.u32 %p, %r0, %r3; @%p ret;
	mul.wide.u32 %a0, %r0, 4;
	ld.param.u64 %a1, [x]; add.u64 %a1, %a1, %a0; ld.global.f32 %f, [%a1];
	setp.gt.f32 %p, %f, 0f00000000; vote.any.pred %p, %p;
	@%p shfl.bfly.b32 %f, %f, 1, 31;
	ld.param.u64 %a2, [y]; add.u64 %a2, %a2, %a0; st.global.f32 [%a2], %f;
	ret;
}`

func TestGPUCountsOfAnOldShuffle(t *testing.T) {
	path := filepath.Join(t.TempDir(), "old.ptx")
	require.NoError(t, os.WriteFile(path, []byte(oldShuffle), 0o600))
	run, output := sweptUnusual(t, path)
	counts := run.Summarize().Current().Point.Counts
	require.NotNil(t, counts, output)
	assert.Equal(t, int64(4096/32), counts.SharedWavefronts, "one shuffle for each warp")
}
