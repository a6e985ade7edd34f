package launchfile_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/launchfile"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/spec"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/testkit/madeup"
	"github.com/blocksweep/blocksweep/internal/testkit/manual"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/choose"
)

const strict = "-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wundef -Werror"

// build has an answer's launch.h and choice.json in a folder.
type build struct {
	t      *testing.T
	dir    string
	header string
	json   struct {
		Kernels []struct {
			Name, Function string
			Arguments      []string
		}
	}
}

func newBuild(t *testing.T, runs ...*results.Run) *build {
	b, file := &build{t: t, dir: t.TempDir()}, launchfile.New(madeup.Choose(choose.Options{}, runs...))
	var header, record bytes.Buffer
	require.NoError(t, file.WriteHeader(&header))
	require.NoError(t, file.WriteJSON(&record))
	require.NoError(t, json.Unmarshal(record.Bytes(), &b.json))
	b.header = header.String()
	return b.write("launch.h", b.header).write("choice.json", record.String())
}

func (b *build) write(name, text string) *build {
	require.NoError(b.t, os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o600))
	return b
}

func (b *build) run(stdin, command string) string {
	b.t.Helper()
	words := strings.Fields(command)
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Stdin = b.dir, strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	require.NoError(b.t, err, "%s\n%s", command, output)
	return string(output)
}

func nvcc(t *testing.T, variable string) string {
	if os.Getenv(variable) == "" {
		t.Skip(variable + " names no nvcc; .ci/run installs one")
	}
	return os.Getenv(variable) + " -Werror all-warnings -Wno-deprecated-gpu-targets -Xcompiler -Wall,-Wextra,-Werror"
}

// A query is a line: the kernel's number, the GPU's name, its SMs and two arguments.
const answerInPython = `import json, sys
from launches import launch_for
kernels = json.load(open("choice.json"))["kernels"]
for line in sys.stdin:
    number, gpu, sms, *values = line.split()
    k = kernels[int(number)]
    found = launch_for(k, gpu, dict(zip(k["arguments"], map(float, values)), sms=int(sms)))
    print(*([*found[0].values(), *found[1], found[2]] if found else [0] * 7))
`

// fromJSON follows the manual.
func (b *build) fromJSON(queries string) string {
	files, _, err := manual.Read("../../../..")
	require.NoError(b.t, err)
	return b.write("launches.py", files["launches.py"]).write("main.py", answerInPython).run(queries, "python3 main.py")
}

func (b *build) fromHeader(compiler, queries string) string {
	var cases strings.Builder
	for i, k := range b.json.Kernels {
		fmt.Fprintf(&cases, "if (kernel == %d) SHOW(%s)\n", i, k.Function)
	}
	program := `#include <stdio.h>
#include "launch.h"
#include "launch.h"
#define SHOW(f) { f##_t l = f(&gpu, a, b); printf("%u %u %u %u %u %u %u\n", l.block.x, l.block.y, l.block.z, l.grid.x, l.grid.y, l.grid.z, l.shared_bytes); }
int main(void) {
    sweep_gpu gpu;
    int kernel;
    double a, b;
    while (scanf("%d %255s %d %lf %lf", &kernel, gpu.name, &gpu.sms, &a, &b) == 5) {
` + cases.String() + "}\nreturn 0;\n}\n"
	b.write("main.c", program).run("", compiler)
	return b.run(queries, "./main")
}

func compilers(t *testing.T, check func(t *testing.T, compiler string)) {
	for name, compiler := range map[string]func(*testing.T) string{
		"gcc": func(*testing.T) string { return "gcc -std=c99 -O2 " + strict + " -o main main.c -lm" },
		"g++": func(*testing.T) string { return "g++ -std=c++11 -x c++ " + strict + " -o main main.c" },
		"nvcc": func(t *testing.T) string {
			return nvcc(t, "NVCC") + " -x cu -o main main.c -cudart shared -Xlinker -rpath," + filepath.Join(filepath.Dir(os.Getenv("NVCC")), "..", "lib")
		},
	} {
		t.Run(name, func(t *testing.T) { check(t, compiler(t)) })
	}
}

func TestTheHeaderAgreesWithTheJSON(t *testing.T) {
	seed, _ := strconv.Atoi(os.Getenv("RAPID_SEED"))
	var runs []*results.Run
	var queries, measured, want strings.Builder
	for kernel := range 60 {
		problems := rapid.Custom(func(t *rapid.T) []madeup.Problem { return madeup.Problems(t, kernel%3 == 0) }).Example(100*seed + kernel)
		own := madeup.Runs(problems)
		for _, run := range own {
			run.Kernel.Name = fmt.Sprint("k", kernel)
		}
		k := madeup.Choose(choose.Options{}, own...).Kernels[0]
		sizes, widths := []float64{1, 3e6}, []float64{1, 300}
		for _, p := range k.Problems {
			fmt.Fprintln(&measured, kernel, p.GPU, 2, p.Parameters["width"], p.Parameters["n"])
			fmt.Fprintln(&want, p.Chosen.Block, 1, 1, p.Chosen.Grid.X, 1, 1, p.Chosen.DynamicSharedBytes)
			sizes, widths = append(sizes, p.Parameters["n"], p.Parameters["n"]+1), append(widths, p.Parameters["width"])
		}
		for _, row := range k.Table {
			if edge := row.When["n"].AtMost; edge != nil {
				sizes = append(sizes, *edge, *edge+1)
			}
			if edge := row.When["width"].AtMost; edge != nil {
				widths = append(widths, *edge, *edge+1)
			}
		}
		for _, n := range slices.Compact(slices.Sorted(slices.Values(sizes))) {
			for _, width := range slices.Compact(slices.Sorted(slices.Values(widths))) {
				for _, gpu := range []string{"A", "B", "C", "another"} {
					fmt.Fprintln(&queries, kernel, gpu, 2, width, n)
				}
			}
		}
		runs = append(runs, own...)
	}
	b := newBuild(t, runs...)
	require.Equal(t, []string{"width", "n"}, b.json.Kernels[0].Arguments, "they are in the spec's order")
	require.Equal(t, want.String(), b.fromJSON(measured.String()))
	between := b.fromJSON(queries.String())
	compilers(t, func(t *testing.T, compiler string) {
		b.t = t
		assert.True(t, want.String()+between == b.fromHeader(compiler, measured.String()+queries.String()))
	})
}

func launchOf(t *testing.T, text string, width, n, sms int, block dim.Dim) workload.Launch {
	s, err := spec.Parse([]byte(text), "k.yaml")
	require.NoError(t, err)
	w, err := s.Kernel().NewWorkload(workload.ProblemOptions{SMs: sms, Parameters: map[string]string{"width": fmt.Sprint(width), "n": fmt.Sprint(n)}})
	require.NoError(t, err)
	l, err := w.LaunchAt(block)
	require.NoError(t, err)
	return l
}

// measuredWith has one block, launched as a spec says.
func measuredWith(t *testing.T, name, text string, block dim.Dim) *results.Run {
	run, l := madeup.Problem{GPU: "A", N: 4096, Width: 4, US: map[int]float64{block.Count(): 100}}.Run(), launchOf(t, text, 4, 4096, 2, block)
	p := &run.Points[0]
	run.Kernel.Name, run.Kernel.SpecYAML, p.Shape, p.GridShape, p.DynamicSharedBytes = name, text, &block, &l.Grid, l.SharedBytes
	if l.Cluster.X > 0 {
		p.Cluster = &l.Cluster
	}
	return run
}

func TestFormulasGiveTheSpecsLaunchForAnyProblem(t *testing.T) {
	var runs []*results.Run
	var queries, want strings.Builder
	for kernel, keys := range []string{
		"threads: n\nconstraints: [n % block == 0 or width > 5, block >= 32]",
		"threads: [n, width, 3]\ndynamic_shared: 4 * (block_x + 2) * (block_y + 2)",
		"grid: min(8 * sms, ceil(n / block / 3), 900)\ndynamic_shared: threads % 1000",
		"derived: {rows: floor(n / width) + 1, both: rows * 2^2 - -width}\ngrid: [both, 'width > 3 and not (n < 50) ? 2 : width']",
		"grid: 2 ^ ceil(log2(n)) + round(sqrt(n) / 2) + abs(width - 9) + power_of_two(n) + max(1, width ** 2 % 7)",
		"grid: ceil(n ^ 0.3) + (width == 4) / ((n != 7) + (n <= 100) + 1) * 6 + 10 - (3 - (width >= 2))",
		"threads: n * width\ncluster: 4\ndynamic_shared: \"entry == 'other' ? 1 : grid_x % 64\"",
	} {
		text, block := "file: k.cu\nparameters: {width: 1, n: 1}\n"+keys, dim.Of(16, 6)
		runs = append(runs, measuredWith(t, fmt.Sprint("k", kernel), strings.Replace(text, "block == 0", "32 == 0", 1), block))
		for _, n := range []int{1, 7, 95, 96, 97, 4096, 1_000_003, 1 << 24} {
			for width := 1; width < 12; width += 3 {
				l := launchOf(t, runs[kernel].Kernel.SpecYAML, width, n, 132, block)
				if fmt.Fprintln(&queries, kernel, "A", 132, width, n); l.RefusedReason != "" {
					l.Block = dim.Dim{}
				}
				fmt.Fprintln(&want, l.Block.X, l.Block.Y, l.Block.Z, l.Grid.X, l.Grid.Y, l.Grid.Z, l.SharedBytes)
			}
		}
	}
	b := newBuild(t, runs...)
	assert.Equal(t, want.String(), b.fromJSON(queries.String()))
	compilers(t, func(t *testing.T, compiler string) {
		b.t = t
		assert.Equal(t, want.String(), b.fromHeader(compiler, queries.String()))
	})
}

func TestAProblemThatBreaksAConstraintGetsTheBlockInUse(t *testing.T) {
	run := madeup.Problem{GPU: "A", N: 4096, Width: 1, US: map[int]float64{32: 200, 256: 100}}.Run()
	run.Kernel.SpecYAML, run.Settings.CurrentBlock = madeup.Spec+"constraints: n % block == 0", new(dim.Of(32))
	b, queries := newBuild(t, run), "0 A 2 1 512\n0 A 2 1 96\n0 A 2 1 5\n"
	const want = "256 1 1 2 1 1 1025\n32 1 1 3 1 1 129\n0 0 0 0 0 0 0\n"
	assert.Equal(t, want, b.fromJSON(queries))
	assert.Equal(t, want, b.fromHeader("gcc -o main main.c", queries), "and with no math library")
}

func TestAProblemWhoseSharedMemoryDoesNotFitGetsAnotherBlock(t *testing.T) {
	run := madeup.Problem{GPU: "A", N: 4096, Width: 1, US: map[int]float64{32: 200, 256: 100}}.Run()
	larger := madeup.Problem{GPU: "B", N: 4096, Width: 1, US: map[int]float64{32: 200, 256: 100}}.Run()
	run.Settings.CurrentBlock, run.Kernel.Usage.StaticSharedBytes, larger.Device.Limits.SharedBytesPerBlock = new(dim.Of(32)), 536, 1<<20
	b, queries := newBuild(t, run, larger), "0 A 2 63976 1\n0 A 2 63977 1\n0 A 2 65000 1\n0 B 2 65000 1\n0 C 2 65000 1\n"
	const want = "256 1 1 250 1 1 65000\n32 1 1 2000 1 1 64105\n0 0 0 0 0 0 0\n256 1 1 254 1 1 66024\n0 0 0 0 0 0 0\n"
	assert.Equal(t, want, b.fromJSON(queries))
	assert.Equal(t, want, b.fromHeader("gcc -o main main.c", queries))
}

func TestAGridThatTheSpecDoesNotGiveIsLeftOut(t *testing.T) {
	run := madeup.Problem{GPU: "A", N: 4096, Width: 1, US: map[int]float64{32: 200}}.Run()
	run.Points[0].Grid++
	assert.Contains(t, launchfile.New(madeup.Choose(choose.Options{}, run)).Warnings()[0], "does not give the launch that was measured")
	b := newBuild(t, run)
	assert.NotContains(t, b.header, "launch->grid")
	b.run("", "gcc -fsyntax-only -x c "+strict+" launch.h")
}

func TestNamesStayText(t *testing.T) {
	var runs []*results.Run
	for _, name := range []string{"*/ int injected; /*", "a\nint injected;\\", "??/", `"`, "卷积", "int", "k-1", "k_1", "K 1", "run", "%s%!", "ceil"} {
		for i, gpu := range []string{"A", "x\"),injected(\"??/*/\\"} {
			run := madeup.Problem{GPU: gpu, N: 4096, Width: 1, US: map[int]float64{32: 100 + 50*float64(i), 64: 125}}.Run()
			run.Kernel.Name, run.Kernel.Entry = name, name
			runs = append(runs, run)
		}
	}
	b := newBuild(t, runs...)
	assert.Equal(t, "卷积", b.json.Kernels[4].Name)
	queries := "0 A 2 1 64\n0 x\"),injected(\"??/*/\\ 2 1 64\n"
	compilers(t, func(t *testing.T, compiler string) {
		b.t = t
		assert.Equal(t, "32 1 1 2 1 1 129\n64 1 1 1 1 1 257\n", b.fromHeader(compiler, queries))
	})
	for line := range strings.Lines(b.run("", "gcc -E -P -x c launch.h")) {
		assert.NotRegexp(t, `^[^"]*\binjected\b`, line)
	}
}

// tunedRuns have these winners, one for each problem.
func tunedRuns(names []results.TunedName, winners []results.Point) (runs []*results.Run) {
	for i := range winners {
		run := madeup.Problem{GPU: "A", N: 100 << (4 * i), Width: 1, US: map[int]float64{64: 100}}.Run()
		first := run.Points[0]
		run.Points, run.Tuning, run.Kernel.Macros = nil, &results.Tuning{Names: names}, []string{"TILE", "WIDE"}
		run.Kernel.ExternC = true
		for j, winner := range winners {
			p := first
			if p.Tuned, p.Build = winner.Tuned, winner.Build; i != j {
				p.Samples.TimeUS = slices.Repeat([]float64{200}, len(p.Samples.TimeUS))
			}
			run.Points = append(run.Points, p)
		}
		runs = append(runs, run)
	}
	return runs
}

func TestTemplatesAreDispatched(t *testing.T) {
	b := newBuild(t, tunedRuns([]results.TunedName{{Name: "TILE", Values: []string{"2", "8"}}, {Name: "T", Values: []string{"char", "pair<int, int>"}}}, []results.Point{
		{Tuned: tuning.ValuesOf(map[string]string{"TILE": "2", "T": "char"})}, {Tuned: tuning.ValuesOf(map[string]string{"TILE": "8", "T": "pair<int, int>"})},
	})...)
	b.write("main.cpp", `#include <cstdio>
#define TILE 1
#define n a macro of the program's own'
#include "launch.h"
template <class A, class B> struct pair { A a; B b; };
template <int BLOCK, class T, int ITEMS> int kernel() { return BLOCK * ITEMS * (int)sizeof(T); }
#define INSTANTIATE(X, Y, Z, ITEMS, T) template int kernel<X, T, ITEMS>();
SWEEP_K_EACH(INSTANTIATE)
int main() {
    sweep_gpu gpu = {"A", 2};
    for (double size = 100; size < 1e4; size *= 16) {
        sweep_k_launch_t l = sweep_k_launch(&gpu, 1, size);
#define CALL(X, Y, Z, ITEMS, T) std::printf("%d %lld %s\n", kernel<X, T, ITEMS>(), l.tune_TILE, l.tune_T)
        SWEEP_K_DISPATCH(l, CALL);
    }
}
`).run("", "g++ "+strict+" -o main main.cpp")
	assert.Equal(t, "128 2 char\n4096 8 pair<int, int>\n", b.run("", "./main"))
}

func TestMacrosGetACopyOfTheSourceEach(t *testing.T) {
	compiler := nvcc(t, "SWEEP_NVCC13")
	b := newBuild(t, tunedRuns([]results.TunedName{{Name: "TILE", Values: []string{"2", "8"}}, {Name: "registers", Values: []string{"24", "none"}}}, []results.Point{
		{Tuned: tuning.ValuesOf(map[string]string{"TILE": "8", "registers": "24"}), Build: &results.Build{Defines: []string{"TILE=8"}, RegisterCap: 24}},
		{Tuned: tuning.ValuesOf(map[string]string{"TILE": "9", "registers": "none"}), Build: &results.Build{Defines: []string{"TILE=9"}, Constexprs: []string{"unroll=3"}}},
	})...)
	b.write("k.cu", `#if TILE == 8
#define WIDE 1000
#endif
#ifndef WIDE
#define WIDE unroll
#endif
__constant__ int offset;
extern "C" __global__ void __launch_bounds__(512) k(int *y) { *y = WIDE + TILE + offset; }
`).write("main.cu", `#define SWEEP_K_SOURCE "k.cu"
#include "launch.h"
#if defined(TILE) || defined(WIDE) || defined(k)
#error a macro is left over
#endif
__global__ void __launch_bounds__(128) own() {}
int launch(sweep_gpu gpu, int *y) {
#define SET(copy) cudaMemcpyToSymbol(copy::offset, y, sizeof *y);
    SWEEP_K_COPIES(SET)
    return sweep_k_run(sweep_k_launch(&gpu, 1, 5), 0, y);
}
`).run("", compiler+" -ptx main.cu")
	ptx := strings.Join(strings.Fields(b.run("", "cat main.ptx")), " ")
	assert.Regexp(t, `entry sweep_k_0_copy_k\([^{]*\) \.maxnreg 24 \{[^}]*, 1008;`, ptx)
	assert.Regexp(t, `entry sweep_k_1_copy_k\([^{]*\) \.maxntid 512[, 1]* \{[^}]*, 12;`, ptx)
	assert.Regexp(t, `entry _Z3ownv\(\) \.maxntid 128`, ptx)
}

func TestEachCopyHasItsOwnExternCVariables(t *testing.T) {
	const source = `extern "C" {
__constant__ int weights[TILE];
__device__ int count = 1;
#if TILE == 8
__device__ int sometimes;
#endif
__device__ __noinline__ int twice(int x) { return 2 * x; }
}
namespace inner { extern "C" { __device__ int nested; } }
extern "C" __global__ void other() {}
extern "C" __global__ void k(int *y) { *y = twice(weights[1]) + count++ + inner::nested++; }
`
	var winners []results.Point
	for _, tile := range []string{"2", "8"} {
		build := &results.Build{Defines: []string{"TILE=" + tile}}
		winners = append(winners, results.Point{Tuned: tuning.ValuesOf(map[string]string{"TILE": tile}), Build: build})
	}
	for copies, variable := range map[int]string{1: "weights[8]", 2: "sweep_k_1_copy_weights[32]"} {
		runs := tunedRuns([]results.TunedName{{Name: "TILE", Values: []string{"2", "8"}}}, winners[:copies])
		for _, run := range runs {
			run.Kernel.ExternCNames = signature.ExternCNames(source)
		}
		b := newBuild(t, runs...)
		b.write("k.cu", source).write("main.cu", `#define SWEEP_K_SOURCE "k.cu"
#include "launch.h"
int main(int, char **y) {
#define SET(copy) cudaMemcpyToSymbol(copy::weights, y, sizeof copy::weights); cudaMemcpyToSymbol(copy::inner::nested, y, 4);
    SWEEP_K_COPIES(SET)
    sweep_gpu gpu = {"A", 2};
    return sweep_k_run(sweep_k_launch(&gpu, 1, 5), 0, (int *)y);
}
`)
		for _, compiler := range []string{"NVCC", "SWEEP_NVCC13"} {
			b.run("", nvcc(t, compiler)+" -Werror all-warnings -Xcompiler -Wall,-Werror --keep -o main main.cu")
			assert.Contains(t, b.run("", "cat main.ptx"), variable)
		}
	}
}

func TestAProblemThatIsCompiledInGetsNoCopy(t *testing.T) {
	for written, copied := range map[string]bool{"WIDTH=width": false, "WIDTH=block": true} {
		run := madeup.Problem{GPU: "A", N: 4096, Width: 32, US: map[int]float64{32: 200}}.Run()
		run.Kernel.UnexpandedBuild, run.Points[0].Build = &results.Build{Defines: []string{written}}, &results.Build{Defines: []string{"WIDTH=32"}}
		assert.Equal(t, copied, strings.Contains(newBuild(t, run).header, "#define WIDTH 32"), written)
	}
}

func TestACapturesLaunchFollowsItsRule(t *testing.T) {
	for _, grid := range []workload.GridRule{workload.ThreadsPerSideFixed, workload.TotalThreadsFixed, workload.GridFixed} {
		rule, own, better := workload.GeometryRule{Grid: grid, SharedGrowsWithBlock: true}, dim.Of(32, 4), dim.Of(48, 8)
		var runs []*results.Run
		for _, from := range []workload.Geometry{{Grid: dim.Of(7, 3), Block: own, SharedBytes: 16}, {Grid: dim.Of(100, 5), Block: own, SharedBytes: 2056}} {
			run := madeup.Problem{GPU: "A", N: 1, Width: 1, US: map[int]float64{own.Count(): 200, better.Count(): 100}}.Run()
			run.Kernel.SpecYAML, run.Kernel.Parameters, run.Settings.CurrentBlock, run.Replay = "", nil, &own, &results.Replay{GridRule: string(grid), SharedMemoryGrows: true}
			for i, block := range []dim.Dim{own, better} {
				to := rule.Apply(from, block)
				run.Points[i].Shape, run.Points[i].GridShape, run.Points[i].DynamicSharedBytes = &to.Block, &to.Grid, to.SharedBytes
			}
			runs = append(runs, run)
		}
		assert.Empty(t, launchfile.New(madeup.Choose(choose.Options{}, runs...)).Warnings(), grid)
	}
}
