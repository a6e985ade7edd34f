package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

// withCases has the kernels of bench/testdata/cases, and no GPU.
func (m machine) withCases() machine {
	require.NoError(m.t, os.CopyFS(m.dir, os.DirFS(filepath.Join(root, "bench", "testdata", "cases"))))
	return m.withNVCC().without("libcuda.so.1").with("CUDA_HOME=" + filepath.Dir(filepath.Dir(os.Getenv("NVCC"))))
}

func TestADefineThatDoesNothingIsNamed(t *testing.T) {
	m := newMachine(t).withCases()
	for _, compiler := range []string{"", " --compiler nvrtc"} {
		m.do("--kernel redef.cu -D BLOCK=block --blocks 128"+compiler).exits(2, "redef.cu overrides the define BLOCK", "#ifndef BLOCK")
		m.do("--kernel redef.cu -D BLOCK=64"+compiler).exits(3, "warning: redef.cu overrides the define BLOCK")
		m.do("--kernel drift.yaml -D STPE=0.9f"+compiler).exits(3, "warning: drift.cu never uses the define STPE (did you mean STEP?)")
		assert.NotContains(t, m.do("--kernel drift.yaml -D STEP=0.5f -D STEP=0.9f"+compiler).exits(3).stderr, "warning")
	}
	const kernel, own = "__global__ void k(int n, float *y) { y[blockIdx.x * BLOCK] = n; }\n", "#undef BLOCK\n#define BLOCK 32\n"
	m.write("undone.cu", own+kernel+"#undef BLOCK\n").write("later.cu", kernel+own)
	for _, source := range []string{"undone.cu", "redef.cu --compiler-option=-w"} {
		m.do("-D BLOCK=block --blocks 128 --kernel "+source).exits(2, "overrides the define BLOCK")
	}
	m.do("-D BLOCK=block --blocks 128 --kernel later.cu").exits(3, "part of the way through")
	m.write("asserts.cu", "#include <cassert>\n__global__ void k(int n, float *y) { assert(n > 0); *y = 1; }")
	assert.NotContains(t, m.do("--kernel asserts.cu -D NDEBUG").exits(3).stderr, "warning", "a system header uses it")
}

func TestWhatTheCompilerTellsIsInTheRecord(t *testing.T) {
	m := newMachine(t).withNVCC().write("twice.cu", "#ifdef NEVER\nint tile[TILE];\n#endif\n"+twiceSource)
	for flags, want := range map[string]results.WarningCode{
		"-D SIZE=1 -D SIEZ=2":                results.WarnIneffectiveDefine,
		"-D SIZE=1 -D TILE=block":            results.WarnIneffectiveDefine,
		"-D SIZE=1 --compiler-option=-G":     results.WarnDebugCode,
		"-D SIZE=block --compiler-option=-w": "",
	} {
		m.sweep("--kernel twice.cu --blocks 64,256 --force " + flags).exits(0)
		for _, code := range []results.WarningCode{results.WarnIneffectiveDefine, results.WarnDebugCode} {
			assert.Equal(t, code == want, strings.Contains(string(m.read("out", results.FileName)), string(code)), flags)
		}
	}
}

func TestDebugCodeIsAWarningInEveryForm(t *testing.T) {
	m := newMachine(t).withCases()
	for _, kind := range []string{"ptx", "cubin", "fatbin"} {
		for option, debug := range map[string]bool{"-G": true, "-lineinfo": false} {
			require.NoError(t, m.command(os.Getenv("NVCC"), "-"+kind, "-arch=sm_80", option, "-o", "k."+kind, "plain.cu").Run())
			assert.Equal(t, debug, strings.Contains(m.do("--kernel k."+kind).exits(3).stderr, "warning: the kernel is debug code"), "%s %s", kind, option)
		}
	}
}

func TestHopperSourceCompilesWithNoGPU(t *testing.T) {
	m := newMachine(t).withCases()
	for _, source := range []string{"cluster.cu", "pdl.cu -D PDL=1"} {
		m.do("--kernel "+source).exits(3, "no GPU found")
		assert.Contains(t, m.do("init --out - "+source).exits(0).stdout, "name: y")
	}
	m.write("typo.cu", string(m.read("cluster.cu"))+"int broken = missing;")
	assert.NotContains(t, m.do("init typo.cu").exits(2, `"missing" is undefined`).stderr, "this_cluster")
}

const structSource = `#include <cuda_fp16.h>
struct Base { char tag; };
struct Inner { double weight; short id; };
enum Mode { A, B };
template <class T> struct All : Base {
    Inner inner; char after; const T *in; float4 v; __half h; Mode mode; int sides[2][2]; T *outs[2];
    union { int i; float f; } either; unsigned low : 3, high : 9; long rows, cols;
};
struct Limits { float low; int steps; };
__constant__ Limits limits;
extern "C" __global__ void all(All<float> p) { p.outs[0][0] = p.in[p.rows]; }
struct Sizes { int rows, cols; const float *x; };
__global__ void sizes(Sizes s, float *y, int a, int b) { *y = s.x[a - b] + limits.low; }`

func TestInitListsAStructsFields(t *testing.T) {
	m := newMachine(t).withCases().write("s.cu", structSource)
	for _, compiler := range []string{"", " --compiler nvrtc", " --compiler " + os.Getenv("SWEEP_NVCC13")} {
		m.do("init s.cu --entry all --force"+strings.TrimSuffix(compiler, " --compiler ")).exits(0, "nothing says how p.rows, p.cols size the problem")
		for _, line := range []string{
			"{name: tag, type: i8,", "{name: inner.weight, type: f64,", "{name: in, type: f32, use: in,", "{name: v, type: f32x4,", "{name: h, type: f16,",
			"{name: mode, type: i32,", "{name: sides, type: i32, value: [0, 0, 0, 0]}", `{name: "outs[1]", type: f32, use: in-out`,
			"{name: either, type: u8, value: [0, 0, 0, 0]}", "{name: low, type: u8, value: [0, 0]}", "{name: cols, type: i64, value: p_cols}",
		} {
			assert.Contains(t, string(m.read("all.yaml")), line)
		}
		assert.NotContains(t, m.do("--kernel all.yaml").exits(3, "no GPU found").stderr, "warning")
	}
	m.do("--kernel st.cu").exits(3, "p.n is the count of threads", "p.y has one f32 a thread")
}

func TestAStructThatDiffersFromTheSourcesIsRefused(t *testing.T) {
	m := newMachine(t).withCases().write("s.cu", structSource)
	m.do("--kernel st.yaml").exits(2, "the field n of p, at byte 0, is i32, and the spec's scale there is f32")
	const (
		rows, cols, x = "{name: rows, type: i32, value: 1}, ", "{name: cols, type: u32, value: 2}, ", "{name: x, type: f32, length: 9}"
		y, a, b       = "{name: y, type: f32, length: 1, use: out}", "{name: a, type: i32, value: 1}", "{name: b, type: i32, value: 1}"
		limits        = "{name: low, type: f32, value: 1}, {name: steps, type: i32, value: 1}"
	)
	try := func(fields, rest, constant string) outcome {
		return m.write("k.yaml", "file: s.cu\nentry: sizes\nthreads: 1\narguments: [{name: s, fields: ["+fields+"]}, "+y+", "+rest+"]\n"+
			"constants: [{name: limits, fields: ["+constant+"]}]").do("--kernel k.yaml")
	}
	for fields, complaint := range map[string]string{
		cols + rows + x:     "s has its field rows at byte 0, and the spec has cols there",
		x + ", " + rows + a: "the field rows of s, at byte 0, is i32, and the spec's x there is a pointer",
		rows + cols + "{name: x, type: f64, length: 9}":           "is a pointer to f32, and the spec's x there is a buffer of f64",
		rows + cols + "{name: x, type: f32, length: 9, use: out}": "points to const",
		rows + cols + "{name: x, type: u64, value: 9}":            "is a pointer, and the spec's x there is a number",
		"{name: both, type: i64, value: 1}, " + x:                 "the field cols of s, at byte 4",
	} {
		try(fields, a+", "+b, limits).exits(2, complaint)
	}
	try(rows+cols+x, a+", "+b, "{name: steps, type: i32, value: 1}, {name: low, type: f32, value: 1}").exits(2, "the field low of limits")
	try(rows+x, a+", "+b, limits).exits(3, "the spec's s leaves out cols")
	try(rows+cols+x, b+", "+a, limits).exits(3, "has the arguments b, a in another order")
	for _, fields := range []string{
		rows + cols + x, "{name: shape, type: i32x2, value: [1, 2]}, " + x, "{name: m, type: i32, value: [1, 2]}, {name: none, type: u64, value: 0}",
		"{name: bytes, type: u8, value: [1, 0, 0, 0, 2, 0, 0, 0]}, " + x,
	} {
		assert.NotContains(t, try(fields, a+", "+b, limits).exits(3, "no GPU found").stderr, "warning", fields)
	}
}

func TestCompilingBeginsBeforeTheDriverHasStarted(t *testing.T) {
	for name, major := range map[string]string{"a right guess": "9", "a wrong guess": "8"} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t).withNVCC().write("twice.cu", "static_assert(__CUDA_ARCH__ == 900, \"for another GPU\");\n"+twiceSource)
			m.write("k.yaml", "file: twice.cu\nthreads: 1024\ndefines: {SIZE: block}\narguments: [{name: n, type: i32, value: 1024}, "+
				"{name: x, type: f32, length: 1024}, {name: y, type: f32, length: 1024, use: out}]")
			script := "#!/bin/sh\ncase \"$*\" in *sweep.cu*) echo \"$1\" >>compiled;; esac\nexec \"$NVCC\" \"$@\"\n"
			require.NoError(t, os.WriteFile(m.path("nvcc"), []byte(script), 0o700))
			m.with("STANDIN_NVML_MAJOR="+major, "STANDIN_AWAIT=compiled", "NVCC="+os.Getenv("NVCC")).
				do("--kernel k.yaml --blocks 64,256 --compiler ./nvcc --out out").exits(0)
			compiled := string(m.read("compiled"))
			assert.True(t, strings.HasPrefix(compiled, "-arch=sm_"+major+"0"), compiled)
			assert.Equal(t, 2, strings.Count(compiled, "-arch=sm_90"), "each size is compiled once for its GPU")
		})
	}
}
