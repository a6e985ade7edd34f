package ptx

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	none     = ContentEffects{}
	branch   = ContentEffects{Branch: true}
	address  = ContentEffects{Address: true}
	slowPath = ContentEffects{SlowPath: true}
)

// Each body is that of a kernel k(int n, float *x, float *y), and has what y's content decides.
var decidingCases = map[string]ContentEffects{
	"y[i] = 2 * x[i] + y[i];":                                       none,
	"y[i] = fmaxf(y[i], 0);":                                        none,
	"y[i] += x[(int)x[i]];":                                         none,
	"for (int k = 0; k < x[i]; k++) y[i] += x[k];":                  none,
	"atomicAdd(y + (int)x[i], 1);":                                  none,
	"y[i] += 1 / x[i];":                                             none,
	"tile[threadIdx.x] = x[i]; __syncthreads(); y[i] += tile[n];":   none,
	"while (y[i] > 1) y[i] *= x[i];":                                branch,
	"if (atomicAdd(y, 1) < n) x[i] = 0;":                            branch,
	"x[atomicAdd((int *)y, 1)] = 1;":                                address,
	"y[i] = x[(int)y[i]];":                                          address,
	"y[i] = sqrtf(y[i]);":                                           slowPath,
	"tile[threadIdx.x] = y[i]; __syncthreads(); x[(int)tile[n]]++;": address,
	"x[i] = y[i]; __syncthreads(); if (x[n] > 0) y[0] = 1;":         branch,
	"y[i] = halve(y[i]);":                                           branch,
	"shrink(y + i);":                                                branch,
	"table[n & 1](y + i);":                                          branch,
	"if (elsewhere[i] > 0) x[i] = 1;":                               branch,
	"float4 v = ((float4 *)y)[i]; if (v.w > 0) x[i] = 1;":           branch,
	"if (__shfl_xor_sync(~0, y[i], 1) > 0) x[i] = 1;":               branch,
	"if (__syncthreads_or(y[i] > 0)) x[i] = 1;":                     branch,
	"__pipeline_memcpy_async(tile + threadIdx.x, y + i, 4); __pipeline_wait_prior(0); if (tile[n] > 0) x[i] = 1;": branch,
}

const decidingPrelude = `#include <cuda_pipeline.h>
__device__ float *elsewhere;
__device__ __noinline__ float halve(float v) { while (v > 1) v *= 0.3f; return v; }
__device__ __noinline__ void shrink(float *v) { while (*v > 1) *v *= 0.3f; }
__device__ void grow(float *v) { *v += 1; }
__device__ void (*table[2])(float *) = {shrink, grow};
struct Both { int n; float *x, *y; };
extern "C" __global__ void in_a_struct(Both b) { if (b.y[threadIdx.x] > 0) b.x[threadIdx.x] += 1; }
`

func TestWhatABufferDecidesInCompiledKernels(t *testing.T) {
	var source strings.Builder
	var bodies []string
	for body := range decidingCases {
		fmt.Fprintf(&source, `extern "C" __global__ void k%d(int n, float *x, float *y) {
			__shared__ float tile[1024];
			int i = blockIdx.x * blockDim.x + threadIdx.x;
			if (i < n) { %s }
		}`+"\n", len(bodies), body)
		bodies = append(bodies, body)
	}
	path := filepath.Join(t.TempDir(), "k.cu")
	require.NoError(t, os.WriteFile(path, []byte(decidingPrelude+source.String()), 0o600))
	for _, variable := range []string{"NVCC", "SWEEP_NVCC13"} {
		if os.Getenv(variable) == "" {
			t.Skipf("set %s to an nvcc, as .ci/run does", variable)
		}
		for _, option := range []string{"-O3", "-lineinfo", "-G"} {
			text, err := exec.Command(os.Getenv(variable), "-ptx", "-arch=sm_80", option, "-w", "-o", "/dev/stdout", path).Output()
			require.NoError(t, err)
			m := Parse(string(text))
			for i, body := range bodies {
				got, err := m.ContentEffects(fmt.Sprint("k", i), []PointerPlace{{1, 0}, {2, 0}})
				require.NoError(t, err)
				if want := decidingCases[body]; option != "-G" {
					assert.Equal(t, want, got[1], "%s %s: %s", variable, option, body)
				} else if want != none { // its calls blur which pointer is which
					assert.NotEqual(t, none, got[1], "%s -G: %s", variable, body)
				}
			}
			got, err := m.ContentEffects("in_a_struct", []PointerPlace{{0, 8}, {0, 16}})
			require.NoError(t, err)
			assert.True(t, got[1].Branch, option)
		}
	}
}

func TestWhatABufferDecidesInTritonsStyle(t *testing.T) {
	m := Parse(`.visible .entry k(.param .u64 .ptr .global .align 1 k_param_0, .param .u64 k_param_1) {
	.reg .pred %p<3>; .reg .b64 %rd<4>;
$L__func_begin0:
	.loc 1 5 0
	ld.param.u64 %rd1, [k_param_0];
	ld.param.u64 %rd2, [k_param_1];
	mov.u32 %r1, 0x0;
	@%p1 ld.global.v2.b32 { %r1, %r2 }, [ %rd1 + 0 ];
	@%p1 ld.global.L1::evict_last.b32 { %r3 }, [ %rd2 + 0 ];
	.loc 1 6 0
	setp.gt.s32 %p2|%p3, %r2, 0;
	@!%p3 st.global.b32 [ %rd2 + 0 ], { %r3 };
	ret;
}`)
	got, err := m.ContentEffects("k", []PointerPlace{{0, 0}, {1, 0}})
	require.NoError(t, err)
	assert.Equal(t, []ContentEffects{branch, none}, got)
}
