package compile

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

const library = `
#include <cuda_fp16.h>
typedef double real;
struct Pair { int a; float *b; };
namespace ns {
__constant__ float weights[9];
template <class T, int N> __global__ void __launch_bounds__(N) scale(const T *__restrict__ in, T *out, size_t n) { out[n] = in[0] * (T)weights[n]; }
__global__ void inner(Pair pair, float4 v, bool) { pair.b[0] = v.x; __syncthreads(); }
}
// __global__ void commented(int n) {}
extern "C" __global__ void plain(unsigned count, real factor, const __half2 *x, /* , */ real y[]) { y[count] = factor * __low2float(x[0]); }
__global__ void twin(float *x) { *x = 1; }
__global__ void twin(int *x) { *x = 1; }
`

func TestMain(m *testing.M) {
	cache, _ := os.MkdirTemp("", "cache")
	_ = os.Setenv("XDG_CACHE_HOME", cache)
	_ = os.Setenv("CUDA_HOME", filepath.Dir(filepath.Dir(os.Getenv("NVCC"))))
	code := m.Run()
	_ = os.RemoveAll(cache)
	os.Exit(code)
}

func needNVCC(t *testing.T) string {
	if os.Getenv("NVCC") == "" {
		t.Skip("set NVCC to the nvcc of a toolkit that has NVRTC, as .ci/run does")
	}
	t.Parallel()
	return os.Getenv("NVCC")
}

func write(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

func spell(code *Code) string {
	var parts []string
	for _, p := range code.Parameters {
		parts = append(parts, fmt.Sprintf("%s %s%s%s", p.Name, map[bool]string{true: "const "}[p.PointsToConst], p.CType, map[bool]string{true: "*"}[p.IsPointer]))
	}
	return code.Name + "(" + strings.Join(parts, ", ") + ")"
}

func TestEntriesAndTheirTypes(t *testing.T) {
	for _, program := range []string{needNVCC(t), "nvrtc"} {
		compiler, path := Compiler{PathOrNVRTC: program}, write(t, t.TempDir(), "library.cu", library)
		for entry, want := range map[string]string{
			"plain":                  "plain(count unsigned int, factor double, x const __half2*, y double*)",
			"inner":                  "ns::inner(pair Pair, v float4,  bool)",
			"::ns::inner":            "ns::inner(pair Pair, v float4,  bool)",
			"_Z4twinPi":              "twin(x int*)",
			"twin(float *)":          "twin(x float*)",
			"ns::scale<real, 2 * 8>": "ns::scale<double, 16>(in const double*, out double*, n unsigned long)",
			"":                       "has several kernels; choose one with --entry:\n  ns::inner\n  plain\n  twin(float*)\n  twin(int*)\n  scale<class T, int N>",
			"twin":                   "has several kernels named twin",
			"scale":                  "scale<class T, int N> in ",
			"twin(real *)":           "as it is spelled here:\n  twin(float*)\n  twin(int*)",
			"commented":              "has no kernel commented; choose one of these",
			"scale<float>":           "with its namespace and all its template arguments",
		} {
			code, err := compiler.LoadWithTypes(t.Context(), workload.Source{Path: path, Entry: entry}, 80)
			if err != nil {
				assert.ErrorContains(t, err, want, program)
				continue
			}
			assert.Equal(t, want, spell(code), program)
			assert.NotEmpty(t, code.Image)
		}
	}
}

func TestErrorsShowTheirFileAndLine(t *testing.T) {
	nvcc, dir := needNVCC(t), t.TempDir()
	header := write(t, dir, "include/broken.h", "\n\n__device__ int f() { return missing; }")
	for _, program := range []string{nvcc, "nvrtc"} {
		compiler, source := Compiler{PathOrNVRTC: program}, workload.Source{Path: write(t, dir, "k.cu", "#include <broken.h>")}
		_, err := compiler.Load(t.Context(), source, 80)
		assert.ErrorContains(t, err, "--include")
		source.Include = []string{filepath.Dir(header)}
		_, err = compiler.Load(t.Context(), source, 80)
		var rejection *Error
		require.ErrorAs(t, err, &rejection)
		assert.Equal(t, header+`(3): error: identifier "missing" is undefined`, rejection.FirstErrorLine())
	}
	_, err := (&Compiler{PathOrNVRTC: "nvrtc"}).Load(t.Context(), workload.Source{Path: write(t, dir, "host.cu", "#include <stdio.h>")}, 80)
	assert.ErrorContains(t, err, "Install nvcc")
	for program, arch := range map[string]int{"/bin/true": 80, nvcc: 990} {
		_, err = (&Compiler{PathOrNVRTC: program}).Load(t.Context(), workload.Source{Path: filepath.Join(dir, "host.cu")}, arch)
		assert.ErrorIs(t, err, ErrToolkit)
	}
}

func TestPathsAndDefinesReachNoShell(t *testing.T) {
	compiler, marker := Compiler{PathOrNVRTC: needNVCC(t)}, filepath.Join(t.TempDir(), "ran")
	trap := "$(touch " + marker + ")"
	dir := filepath.Join(t.TempDir(), "größe, a'b "+trap)
	write(t, dir, "in clude/h.h", "#define TWO 2")
	source := workload.Source{
		Path:    write(t, dir, "k `x`.cu", "#include <h.h>\n__global__ void k(int *x) { *x = TWO * sizeof(TEXT) * 1000 + F(1); }"),
		Include: []string{filepath.Join(dir, "in clude")}, Defines: []string{`TEXT="` + trap + `"`, "F(a)=a + 6"},
	}
	code, err := compiler.Load(t.Context(), source, 80)
	require.NoError(t, err)
	assert.Contains(t, code.PTX, fmt.Sprint(2000*(len(trap)+1)+7))
	for _, option := range []string{"-DX=" + trap, "-Xcompiler=-O2;touch " + marker, "-Xcompiler=|touch " + marker, "-Xcompiler=>" + marker, `-DX=";touch ` + marker + `;"`} {
		source.Options = []string{option}
		_, err = compiler.Load(t.Context(), source, 80)
		assert.ErrorContains(t, err, "to a shell")
	}
	source.Options, source.Entry = nil, "k<"+trap+">"
	_, err = compiler.Load(t.Context(), source, 80)
	assert.ErrorContains(t, err, "does not compile")
	assert.NoFileExists(t, marker)
}

func TestArchitectures(t *testing.T) {
	nvcc, source := needNVCC(t), workload.Source{Path: write(t, t.TempDir(), "k.cu", "__global__ void k() {}")}
	for _, program := range []string{nvcc, "nvrtc"} {
		for arch, fix := range map[int]string{990: "Install a newer toolkit", 30: "install a CUDA 12 toolkit"} {
			_, err := (&Compiler{PathOrNVRTC: program}).Load(t.Context(), source, arch)
			assert.ErrorIs(t, err, ErrToolkit)
			assert.ErrorContains(t, err, fix)
		}
	}
	source.Options = []string{"-gencode=arch=compute_80,code=compute_80"}
	code, err := (&Compiler{PathOrNVRTC: nvcc}).Load(t.Context(), source, 990)
	require.NoError(t, err)
	assert.Nil(t, code.Image, "the driver compiles the PTX")
}

func TestTheCacheGoesByContent(t *testing.T) {
	nvcc, dir := needNVCC(t), t.TempDir()
	counting := write(t, dir, "nvcc", fmt.Sprintf("#!/bin/sh\necho \"$@\" >>%s/log\nexec %s \"$@\"", dir, nvcc))
	source := workload.Source{Path: write(t, dir, "k.cu", "#include \"outer.h\"\n__global__ void k(int *x) { *x = VALUE; }"), Include: []string{filepath.Join(dir, "include")}}
	write(t, dir, "include/outer.h", "#include <inner.h>")
	check := func(value string, compilations int) {
		t.Helper()
		code, err := (&Compiler{PathOrNVRTC: counting}).Load(t.Context(), source, 80)
		require.NoError(t, err)
		assert.Contains(t, code.PTX, value)
		log, _ := os.ReadFile(filepath.Join(dir, "log"))
		assert.Equal(t, compilations, strings.Count(string(log), "-cubin"))
	}
	write(t, dir, "include/inner.h", "#define VALUE 1111")
	check("1111", 1)
	check("1111", 1)
	write(t, dir, "include/inner.h", "#define VALUE 2222")
	check("2222", 2)
	require.NoError(t, os.Symlink(write(t, dir, "far/linked.h", `/* beside the link */ #include "near.h"`), filepath.Join(dir, "outer.h")))
	write(t, dir, "near.h", "#define VALUE 4444")
	check("4444", 3)
	write(t, dir, "near.h", "#define VALUE 5555")
	check("5555", 4)
	write(t, dir, "outer.h", "#define NAME <inner.h>\n#include NAME")
	check("2222", 5)
	write(t, dir, "include/inner.h", "#define VALUE 3333")
	check("3333", 6)
}

// The layouts of a cubin and a fatbin are not documented, so they are held against the PTX of the same kernels.
func TestCompiledFilesSayWhatTheirPTXDoes(t *testing.T) {
	nvcc, dir := needNVCC(t), t.TempDir()
	build := func(nvcc string, arguments ...string) {
		cmd := exec.Command(nvcc, append([]string{"-arch=sm_80"}, arguments...)...)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	build(nvcc, "-ptx", write(t, dir, "k.cu", library+"template __global__ void ns::scale<float, 64>(const float *, float *, size_t);"))
	ptx, err := os.ReadFile(filepath.Join(dir, "k.ptx"))
	require.NoError(t, err)
	write(t, dir, "k.ptx", strings.Replace(string(ptx), ".maxntid 64, 1, 1", ".reqntid 16, 4, 1", 1))

	for _, nvcc := range strings.Fields(nvcc + " " + os.Getenv("SWEEP_NVCC13")) {
		build(nvcc, "-cubin", "k.ptx")
		build(nvcc, "-fatbin", "k.ptx", "-Xfatbin=-compress-all")
		build(nvcc, "-fatbin", "k.ptx", "-Xfatbin=-compress-all", "-code=sm_80", "-o", "bare.fatbin", "-arch=compute_80")
		for _, entry := range []string{"scale", "inner", "plain"} {
			load := func(name string) *Code {
				code, err := new(Compiler).Load(t.Context(), workload.Source{Path: filepath.Join(dir, name), Entry: entry}, 86)
				require.NoError(t, err)
				return code
			}
			want := load("k.ptx")
			assert.Equal(t, entry == "scale", want.RequiredBlock == dim.Of(16, 4))
			for name, hasPTX := range map[string]bool{"k.cubin": false, "k.fatbin": true, "bare.fatbin": false} {
				got := load(name)
				assert.Equal(t, hasPTX, got.PTX != "", name)
				assert.Equal(t, []int{want.EntryProperties.Barriers, want.RequiredBlock.Y}, []int{got.EntryProperties.Barriers, got.RequiredBlock.Y}, name)
				require.Len(t, got.Parameters, len(want.Parameters))
				for i, p := range want.Parameters {
					assert.Equal(t, p.Bytes, got.Parameters[i].Bytes)
				}
				_, err := got.VariableSymbol("weights", 37)
				assert.ErrorContains(t, err, "holds 36 bytes")
			}
		}
	}
	for _, name := range []string{"k.cubin", "k.fatbin"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		for _, length := range []int{3, 20, 100, len(data) / 2} {
			_, err := new(Compiler).Load(t.Context(), workload.Source{Path: write(t, dir, "cut"+filepath.Ext(name), string(data[:length]))}, 80)
			assert.ErrorContains(t, err, "cut.")
		}
	}
}

func TestNVRTCsCacheSeesEveryHeader(t *testing.T) {
	needNVCC(t)
	dir := t.TempDir()
	const text = "#include \"empty.h\"\n#if __has_include(\"probed.h\")\n#define MORE 100\n#endif\n#ifndef MORE\n#define MORE 0\n#endif\n" +
		"#ifndef BASE\n#define BASE 7000\n#endif\n__global__ void k(int *x) { *x = BASE + MORE; }"
	source := workload.Source{Path: write(t, dir, "k.cu", text)}
	for _, step := range [][3]string{{"empty.h", "", "7000"}, {"empty.h", "#define BASE 8000", "8000"}, {"probed.h", "", "8100"}} {
		write(t, dir, step[0], step[1])
		for range 2 {
			code, err := (&Compiler{PathOrNVRTC: "nvrtc"}).Load(t.Context(), source, 80)
			require.NoError(t, err)
			assert.Contains(t, code.PTX, step[2])
			assert.Contains(t, code.FileDigests(source), "empty.h")
			assert.NotEmpty(t, code.filesRead.Text, "so it is cached")
		}
	}
}

func TestADigestFollowsTheCodeAndNotItsFolder(t *testing.T) {
	const text = "#include <cassert>\n#include <h.h>\nstatic __device__ int hidden;\nnamespace { __device__ int nameless; __device__ int g(int i) { return __shfl_down_sync(~0u, i, 1); } }\n" +
		"__global__ void k(int *x) { assert(x); for (int i = 0; i < *x; i++) x[i + 1] += hidden++ * nameless++ + f(i) + g(i); }"
	for _, nvcc := range []string{needNVCC(t), cmp.Or(os.Getenv("SWEEP_NVCC13"), os.Getenv("NVCC"))} {
		digest := func(options ...string) string {
			dir := t.TempDir()
			header := write(t, dir, "include/h.h", "static __device__ __noinline__ int f(int i) { assert(i < 9); return i; }")
			source := workload.Source{Path: write(t, dir, "k.cu", text), Include: []string{filepath.Dir(header)}, Options: append(options, "-lineinfo")}
			code, err := (&Compiler{PathOrNVRTC: nvcc}).Load(t.Context(), source, 80)
			require.NoError(t, err)
			assert.ElementsMatch(t, []string{"k.cu", "h.h in include folder 1"}, slices.Collect(maps.Keys(code.FileDigests(source))))
			return code.Digest()
		}
		first := digest()
		assert.Equal(t, first, digest())
		assert.NotEqual(t, first, digest("-Xptxas=-O0"))
		assert.Equal(t, digest("-G"), digest("-G"))
	}
}

func TestOnlyTheMachinesOwnWordsBlameIt(t *testing.T) {
	for _, program := range []string{needNVCC(t), "nvrtc"} {
		for _, text := range []string{
			"#error out of memory on this GPU", `static_assert(false, "file size limit exceeded");`,
			"__global__ void k(int *x) { __shared__ int a[1 << 15]; a[*x] = 1; __syncthreads(); *x = a[x[1]]; }",
		} {
			_, err := (&Compiler{PathOrNVRTC: program}).Load(t.Context(), workload.Source{Path: write(t, t.TempDir(), "k.cu", text)}, 80)
			var rejection *Error
			assert.ErrorAs(t, err, &rejection, text)
		}
	}
}
