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

func (m machine) write(name, text string) machine {
	require.NoError(m.t, os.MkdirAll(filepath.Dir(m.path(name)), 0o700))
	require.NoError(m.t, os.WriteFile(m.path(name), []byte(text), 0o600))
	return m
}

// withPTX gives the machine the test kernels as own.ptx.
func (m machine) withPTX() machine {
	ptx, err := os.ReadFile(filepath.Join(root, "bench", "testdata", "own.ptx"))
	require.NoError(m.t, err)
	return m.write("own.ptx", string(ptx))
}

func (m machine) withNVCC() machine {
	if os.Getenv("NVCC") == "" {
		m.t.Skip("set NVCC to an nvcc, as .ci/run does")
	}
	return m.with("PATH="+filepath.Dir(os.Getenv("NVCC"))+":"+os.Getenv("PATH"), "XDG_CACHE_HOME="+m.t.TempDir())
}

// The stand-in runs its own kernel of this name.
const twiceSource = `#include <cstdio>
__global__ void twice(int n, float *x, float *y) {
    static_assert(SIZE != 96, "not this one");
    y[n] = x[SIZE];
}
int main() { puts("hello"); }`

func TestAFileWithItsOwnMainNeedsNoSpec(t *testing.T) {
	m := newMachine(t).withNVCC().write("twice.cu", "#define SIZE 1\n"+twiceSource)
	o := m.sweep("--kernel twice.cu --blocks 64,256").exits(0, "n is the count of threads", "x has one f32 a thread", "To change that: sweep init twice.cu\n")
	assert.Contains(t, o.prose(), "Use block 256")
	assert.Contains(t, o.prose(), "compared between sizes only")
	assert.NotContains(t, m.column("gb_per_s"), "", "the counts give the rates")
	assert.NotContains(t, m.with("STANDIN_SET=counting_error:218").sweep("--kernel twice.cu --blocks 64,256 --force").exits(0).stdout, "GB/s")
	assert.Equal(t, []string{"", ""}, m.column("gb_per_s"))
	assert.Contains(t, m.logLines("load"), "load binary")
	m.write("const.cu", "__global__ void k(const float *x) {}").write("k.yaml", "file: const.cu\nthreads: 1\narguments: [{name: y, type: f32, length: 1, use: out}]")
	m.run("--kernel", "k.yaml").exits(2, "points to const")
	m.write("k.yaml", "file: const.cu\nthreads: 1\narguments: [{name: y, type: f64, length: 1}]")
	m.run("--kernel", "k.yaml").exits(2, "is a pointer to f32, and the spec's y is a buffer of f64")
	assert.Contains(t, m.record().Kernel.Compiler, "nvcc")
	assert.Contains(t, m.record().Kernel.SpecYAML, "restore: true")
	assert.FileExists(t, m.path("out", chartName))
}

func TestASizeInAMacroIsCompiledForEachSize(t *testing.T) {
	m := newMachine(t).withNVCC().write("twice.cu", twiceSource)
	m.sweep("--kernel twice.cu").exits(2, `twice.cu(3): error: identifier "SIZE" is undefined`, "--define NAME=block")
	m.sweep("--kernel twice.cu -DSIZE=block --blocks 96,64,256").exits(0)
	assert.Equal(t, list("skipped ok ok"), m.column("status"))
	assert.Contains(t, m.column("reason")[0], "not this one")
	assert.Len(t, m.logLines("load binary"), 2)
	assert.Nil(t, m.record().DriverSuggested)
	assert.True(t, m.record().Kernel.CompiledPerBlockSize)
	m.sweep("--kernel twice.cu -DSIZE=block --blocks 96 --force").exits(2, "does not compile")
}

func TestTheNewestNVRTCInstantiatesAndGivesTypes(t *testing.T) {
	if os.Getenv("SWEEP_NVCC13") == "" {
		t.Skip("set SWEEP_NVCC13 to the nvcc of a CUDA 13 toolkit that has NVRTC, as .ci/run does")
	}
	m := newMachine(t, "CUDA_HOME="+filepath.Dir(filepath.Dir(os.Getenv("SWEEP_NVCC13")))).write("k.cu", `
#include <cuda/std/type_traits>
#include <cooperative_groups.h>
enum Mode { A, B };
__constant__ int limit;
template <class T> __global__ void generic(T *x) { x[cooperative_groups::this_thread_block().thread_rank()] = 1; }
extern "C" __global__ void plain(const double x[][4], Mode mode, void *y) { *(int *)y = x[mode][0] + limit; }`)
	spec := func(entry string) string {
		return m.run("init", "k.cu", "--compiler", "nvrtc", "--out", "-", "--entry", entry).exits(0).stdout
	}
	assert.Contains(t, spec("generic<short>"), "{name: x, type: i16,")
	assert.NotContains(t, spec("generic<short>"), "TODO")
	for _, line := range []string{"{name: x, type: f64, use: in,", "{name: mode, type: i32, value: 0}", "[0, 1]}  # TODO: the type is a guess", "{name: limit, type: i32, value: 1}"} {
		assert.Contains(t, spec("plain"), line)
	}
	m.write("host.cu", twiceSource).do("init host.cu --compiler nvrtc").exits(2, "NVRTC takes no host code")
}

func TestWhatTheCodeSeemsToNeedIsAWarning(t *testing.T) {
	m := newMachine(t).withPTX()
	m.sweep("--kernel own.ptx --entry twice --blocks 16x16").exits(0, "never reads threadIdx.y")
	m.write("both.ptx", string(m.read("own.ptx"))+".visible .entry rows() { .reg .b32 %r; mov.u32 %r, %tid.y; ret; }\n")
	m.sweep("--kernel both.ptx --entry twice --blocks 16x16 --force").exits(0, "never reads threadIdx.y")
	m.write("k.yaml", "file: own.ptx\nentry: by_value\nthreads: 1\narguments: [{name: p, type: u8x64, value: 0}, {name: y, type: f32, length: 1, use: out}]")
	m.run("--kernel", "k.yaml", "--blocks", "32").exits(0, "reads the constant weights")
}

func TestInitWritesASpecThatRuns(t *testing.T) {
	m := newMachine(t).withPTX()
	m.without("libcuda.so.1").run("init", "own.ptx", "--entry", "twice", "--out", "specs/a b.yaml").exits(0, "sweep --kernel 'specs/a b.yaml'")
	assert.Contains(t, string(m.read("specs", "a b.yaml")), `file: "../own.ptx"`)
	m.run("--kernel", "specs/a b.yaml", "--set", "n=5000", "--out", "out", "--blocks", "64").exits(0)
	assert.Equal(t, list("5000"), m.column("threads"))

	m.write("twice.yaml", "mine").run("init", "own.ptx", "--entry", "twice").exits(2, "twice.yaml exists")
	assert.Equal(t, "mine", string(m.read("twice.yaml")))
	m.run("init", "own.ptx", "--entry", "by_value").exits(0, "lines marked TODO", "needs its fields listed", "the constant weights has no content")
	m.without("libcuda.so.1").run("--kernel", "by_value.yaml").exits(3, "still has lines marked TODO", "no GPU found")
}

func TestAGuessedTypeIsSaidToBeOne(t *testing.T) {
	m := newMachine(t).withPTX()
	m.sweep("--kernel own.ptx --entry no_bounds_check --blocks 100,96").exits(1, "arg2 has one f32 a thread (a guess", "use --exact")
	assert.Equal(t, list("ok wrong"), m.column("status"))
	m.sweep("--kernel own.ptx --entry off_at_64 --blocks 64,256 --force").exits(1, "nothing tells which is right")
	assert.Nil(t, m.record().Summarize().Best())
}

func TestBadFilesAreRefusedBeforeTheDriver(t *testing.T) {
	const spec = "file: own.ptx\nentry: twice\nthreads: 64\narguments:\n  - {name: n, type: i32, value: 64}\n  - {name: x, type: f32, length: 64}\n"
	const y = "  - {name: y, type: f32, length: 64, use: out}\n"
	m := newMachine(t).withPTX().write("notes.txt", "").write("empty.ptx", "").write("good.yaml", spec+y).write("few.yaml", spec).
		write("wide.yaml", strings.Replace(spec, "i32", "i64", 1)+y).write("number.yaml", spec+"  - {name: y, type: u64, value: 7}").
		write("constant.yaml", spec+y+"constants: [{name: weight, type: f32, value: 1}]").write("odd.yaml", spec+y+"constraints: block % 2 == 1")
	for flags, complaint := range map[string]string{
		"absent.cu":                     "there is no file absent.cu",
		"absent.yaml":                   "there is no file absent.yaml",
		"notes.txt":                     "sweep takes .cu,",
		"empty.ptx":                     "is not PTX",
		"own.ptx":                       "has several kernels; choose one with --entry:\n  adds_in_place\n",
		"own.ptx --entry by_value":      "Write one to fill in with: sweep init own.ptx --entry by_value",
		"own.ptx --entry twice -DA=1":   "is compiled already",
		"saxpy --entry twice":           "--entry is for a kernel in a file",
		"few.yaml":                      "twice takes 3 arguments, and the spec gives 2",
		"wide.yaml":                     "argument 1 of twice is 4 bytes long, and the spec's n is 8 bytes",
		"number.yaml":                   "is a pointer, and the spec's y is a number",
		"constant.yaml":                 "has no single variable weight (did you mean weights?); it has weights, stride, next_element",
		"odd.yaml":                      "no block size is left, because the spec requires block % 2 == 1",
		"good.yaml --set n=1":           `no parameter "n"; it has none`,
		"stencil --threads 5":           "as with --set; its parameters are width, height",
		"stencil --from 8x1":            "needs --from and --to",
		"stencil --from 8x4 --to 16x2":  "the range must go upwards",
		"stencil --blocks 16x16,16x16 ": "16x16 is listed twice",
	} {
		m.run(list("--kernel "+flags)...).exits(2, complaint)
	}
	assert.Empty(t, m.logLines("context"))
	assert.NoDirExists(t, m.path("results"))

	m.with("STANDIN_FAIL=cuModuleLoadDataEx:218").run("--kernel", "good.yaml").exits(2, "the stand-in's log")
	m.write("k.cu", "").run("--kernel", "k.cu", "--compiler", "absent").exits(3, "absent is no nvcc")
}

func TestShapesGetTheirColumnsAndTheirCause(t *testing.T) {
	m := newMachine(t, "STANDIN_SET=narrow:1.5,counting_error:218") // the stand-in counts every shape alike
	o := m.run(list("--kernel stencil --set width=128 --set height=64 --from 8x4 --to 32x16 --out out --repeats 3")...).exits(0)
	assert.Equal(t, list("8 8 16 8 16 32 16 32 32"), m.column("block_x"))
	assert.Equal(t, list("32 64 64 128 128 128 256 256 512"), m.column("block"))
	assert.Equal(t, list("memory-access none"), m.column("main_cause")[6:8])
	assert.Contains(t, o.prose(), "Use block 32x8")
	assert.Contains(t, o.prose(), "16x16 takes 50% longer than 32x8")
	assert.Equal(t, &results.Dim{X: 32, Y: 8, Z: 1}, m.record().Summarize().BestShape)
}

func TestASpecsNameStaysText(t *testing.T) {
	m := newMachine(t).withPTX().write("k.yaml", "name: =../$(x)\nfile: own.ptx\nentry: idle\nthreads: 64\nconstraints: power_of_two(block)\n"+
		"arguments: [{name: n, type: i32, value: 0}, {name: x, type: u64, value: 0}, {name: y, type: u64, value: 0}]")
	o := m.run("--kernel", "k.yaml", "--repeats", "1").exits(0, "writes nothing")
	assert.Contains(t, o.stdout, "skipped 96, 160, 192, ")
	assert.Contains(t, o.stdout, "No output was compared")
	folder := m.files("results", "runs")[0]
	assert.Regexp(t, `^\d+-\d+-x$`, folder)
	assert.Contains(t, string(m.read("results", "runs", folder, csvName)), "\n'=../$(x),96,,,skipped,")
}
