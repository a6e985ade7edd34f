package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

func (m machine) script(name, text string) machine {
	require.NoError(m.t, os.Chmod(m.write(name, "#!/bin/sh\n"+text+"\n").path(name), 0o700))
	return m
}

// routes are the ways in which a macro reaches the kernel. Each sets its own to 0 or 1, and the kernel's time follows their sum.
var routes = map[string]func(m machine, value int) machine{
	"SOURCE": func(m machine, v int) machine { return m.write("tiled.cu", routedSource(v)) },
	"BESIDE": header("beside.h", "BESIDE"), "NESTED": header("sub/nested.h", "NESTED"), "INCLUDE": header("include/listed.h", "INCLUDE"),
	"OPTION": header("option/optional.h", "OPTION"), "MACRO": header("named.h", "MACRO"), "FORCED": header("forced.h", "FORCED"),
	"APPENDED": header("appended/appended.h", "APPENDED"), "CPATH": header("cpath/searched.h", "CPATH"), "SYSTEM": header("system/system.h", "SYSTEM"),
	"ONE_SIZE": header("one_size.h", "ONE_SIZE"),
	"SHADOW":   appears("include/shadowed.h", "#define SHADOW 1"), "PROBED": appears("probed.h", ""), "PROBED_LATE": appears("probed_late.h", ""),
	"FILED": func(m machine, v int) machine { return m.write("options.txt", fmt.Sprint("-DFILED=", v)) },
	"ENVIRONMENT": func(m machine, v int) machine {
		return m.with(fmt.Sprint("NVCC_APPEND_FLAGS=-Iappended -DENVIRONMENT=", v))
	},
	"WRAPPED": func(m machine, v int) machine {
		return m.script("inner", fmt.Sprintf("echo \"$*\" >>calls\nexec %s -DWRAPPED=%d \"$@\"", os.Getenv("NVCC"), v))
	},
	"DATA": func(m machine, v int) machine {
		m.write("x.bin", strings.Repeat([]string{"abcd", "dcba"}[v], 4096))
		require.NoError(m.t, os.Chtimes(m.path("x.bin"), longAgo, longAgo))
		return m
	},
}

var longAgo = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

func header(path, name string) func(machine, int) machine {
	return func(m machine, v int) machine { return m.write(path, fmt.Sprintf("#define %s %d\n", name, v)) }
}

func appears(path, text string) func(machine, int) machine {
	return func(m machine, v int) machine {
		if v == 1 {
			m.write(path, text)
		}
		return m
	}
}

func routedSource(value int) string {
	text := fmt.Sprintf("#define SOURCE %d\n", value) + `#include "beside.h"
#include "sub/outer.h"
#include <listed.h>
#include <optional.h>
#define NAME "named.h"
#include NAME
#include <appended.h>
#include <searched.h>
#include <system.h>
#include <shadowed.h>
#if __has_include("probed.h")
#define PROBED 1
#endif
#if TILE == 2
#include "one_size.h"
#if __has_include("probed_late.h")
#define PROBED_LATE 1
#endif
#endif
`
	const sum = "SOURCE + BESIDE + NESTED + INCLUDE + OPTION + MACRO + FORCED + APPENDED + CPATH + SYSTEM + ONE_SIZE + SHADOW + PROBED + PROBED_LATE + " +
		"FILED + ENVIRONMENT + WRAPPED"
	for cost := range strings.Count(sum, "+") + 2 {
		text += fmt.Sprintf("#if %s == %d\n#define COST %[2]d\n#endif\n", sum, cost)
	}
	return text + tiledSource
}

func withRoutes(t *testing.T) machine {
	m := newMachine(t).withNVCC().script("nvcc", `exec ./inner "$@"`).write("sub/outer.h", `#include "nested.h"`).write("cpath/shadowed.h", "")
	m = m.with("CPATH=cpath", "XDG_CACHE_HOME="+t.TempDir())
	for _, set := range routes {
		m = set(m, 0)
	}
	const spec = "file: tiled.cu\ninclude: [include]\ncompiler_options: [-Ioption, --pre-include=forced.h, -isystem=system, --options-file=options.txt]\n" +
		"parameters: {n: 4096}\nblocks: 64\n"
	arguments := strings.Replace(tiledArguments, "name: x, type: f32, length: n", "name: x, type: f32, from: x.bin", 1)
	m.write("tiled.yaml", spec+"threads: ceil(n / TILE)\ntune: {TILE: '1,2'}\n"+arguments)
	m.write("plain.yaml", spec+"threads: n / 2\ndefines: {TILE: 2}\n"+arguments)
	return m.write("suite.yaml", "kernels: [plain.yaml]")
}

// measured has each point's time, and the output's checksum.
func (m machine) measured(folder string) map[string]string {
	run, err := results.Load(m.path(folder))
	require.NoError(m.t, err)
	found := map[string]string{"output": run.Outputs[0].Checksum}
	for _, p := range run.Points {
		found[results.VaryBlock.PointName(&p)] = fmt.Sprintf("%s %.0f", p.Status, p.Samples.TimeUS[0])
	}
	return found
}

func TestAResumedOrCachedRunEqualsAFreshOneAfterAnyEdit(t *testing.T) {
	m := withRoutes(t)
	seed, _ := strconv.ParseUint(os.Getenv("RAPID_SEED"), 10, 64)
	if seed == 0 {
		seed = rand.Uint64()
	}
	order := slices.Sorted(maps.Keys(routes))
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	const suite, tuning = "run suite.yaml --compiler ./nvcc --out ", "--kernel tiled.yaml --compiler ./nvcc --out "
	m.do(suite + "suite").exits(0)
	m.do(tuning + "tuned").exits(0)
	for _, route := range order {
		where, before := fmt.Sprint(route, " with seed ", seed), m.measured("tuned")
		m = routes[route](m, 1)
		fresh := m.with("XDG_CACHE_HOME=" + t.TempDir())
		fresh.do(tuning + "fresh --force").exits(0)
		fresh.do(suite + "fresh-suite --force").exits(0)
		require.NotEqual(t, before, m.measured("fresh"), "the edit must matter: %s", where)

		m.do(suite+"suite --resume").exits(0, "0 of 1 sweep kept")
		assert.Equal(t, m.measured("fresh-suite/plain"), m.measured("suite/plain"), where)
		m.do(tuning+"tuned --resume").exits(0, "the earlier one is kept in", "started again, since")
		assert.Equal(t, m.measured("fresh"), m.measured("tuned"), where)
	}
	earlier, _ := filepath.Glob(m.path("tuned", "earlier-*", results.FileName))
	assert.Len(t, earlier, len(routes))
}

func TestWhatIsUnchangedIsNeitherMeasuredNorCompiledAgain(t *testing.T) {
	m := withRoutes(t)
	m.do("run suite.yaml --compiler ./nvcc --out suite").exits(0)
	m.tune("--compiler ./nvcc").exits(0)
	require.NoError(t, os.Remove(m.path("calls")))
	launches := len(m.logLines("launch"))
	m.write("beside.h", string(m.read("beside.h"))).do("run suite.yaml --compiler ./nvcc --out suite --resume").exits(0, "1 of 1 sweep kept")
	assert.Len(t, m.logLines("launch"), launches)
	m.tune("--compiler ./nvcc --resume").exits(0)
	assert.Equal(t, 2, m.record().Tuning.ResumedPoints)
	assert.NotContains(t, string(m.read("calls")), "-cubin")

	m.with("XDG_CACHE_HOME="+t.TempDir()).do("run suite.yaml --compiler ./nvcc --out suite --resume").exits(0, "1 of 1 sweep kept")
}

func TestARecordWithNoInputsIsKeptOnlyIfNoFileHasChanged(t *testing.T) {
	m := withRoutes(t)
	const command = "run suite.yaml --compiler ./nvcc --out out --resume"
	m.do(command).exits(0)
	m.write("out/plain/result.json", strings.Replace(string(m.read("out/plain/result.json")), `"inputs"`, `"unknown"`, 1))
	m.do(command).exits(0, "1 of 1 sweep kept")
	routes["DATA"](m, 1).do(command).exits(0, "0 of 1 sweep kept", "an earlier release saved it")
}

func TestChoosingLeavesOutTheTuningsFromBeforeAnEdit(t *testing.T) {
	m := withTiled(t).write("tiled.cu", "#include \"cost.h\"\n"+tiledSource).write("cost.h", "#if TILE == 8\n#define COST 0\n#endif")
	m.tune("--blocks 64 --out runs/small --set n=4096").exits(0)
	m.write("cost.h", "#if TILE == 8\n#define COST 9\n#endif").tune("--blocks 64 --out runs/large --set n=8192").exits(0)
	o := m.do("choose runs").exits(0)
	assert.Contains(t, o.prose(), "other code or data: 1 run. Measure again: n=4096")
	assert.NotContains(t, o.prose(), "Use block 64 with TILE=8")

	m.tune("--blocks 64 --out runs/small --set n=4096 --force").exits(0)
	m.write("cost.h", string(m.read("cost.h"))+" // a comment").tune("--blocks 64 --out runs/huge --set n=16384").exits(0)
	assert.NotContains(t, m.do("choose runs").exits(0).prose(), "Left out")
}

func TestChoosingTellsOtherCodeThatSharesNoBuild(t *testing.T) {
	m := withTiled(t).write("tiled.cu", "#include <cost.h>\n"+tiledSource).write("v1/cost.h", "").write("v2/cost.h", "#define COST 9")
	m.tune("--blocks 64 --out runs/small --set n=4096 -D N=n --include v1").exits(0)
	m.tune("--blocks 64 --out runs/large --set n=8192 -D N=n --include v2").exits(0)
	assert.Contains(t, m.do("choose runs").exits(0).prose(), "other code or data: 1 run")

	m.withPTX().write("k.yaml", ownSpec("twice", "use: out"))
	m.with("STANDIN_GPU=geforce").do("--kernel k.yaml --blocks 64 --out gpus/old").exits(0)
	m.write("own.ptx", strings.Replace(string(m.read("own.ptx")), "add.f32", "sub.f32", 1)).do("--kernel k.yaml --blocks 64 --out gpus/new").exits(0)
	assert.Contains(t, m.do("choose gpus").exits(0).prose(), "other code or data: 1 run")
}

func TestAnEditDuringATuningStopsIt(t *testing.T) {
	m := withTiled(t).write("tiled.cu", "#include \"h.h\"\n"+tiledSource).write("h.h", "").with("GOMAXPROCS=1")
	m.script("nvcc", `$NVCC "$@"; code=$?; case "$*" in *--keep*) echo "// more" >>h.h;; esac; exit $code`)
	m.with("NVCC="+os.Getenv("NVCC")).tune("--compiler ./nvcc").exits(2, "h.h has changed while it was being measured")
}

func TestAFailureOfTheMachineIsNotTheCodes(t *testing.T) {
	for name, failure := range map[string]string{
		"cicc is killed":   `echo "nvcc error   : 'cicc' died due to signal 9 (Kill signal)" >&2; exit 9`,
		"nvcc is killed":   `kill -9 $$`,
		"the disk is full": `echo "fatal error: error writing to x.ii: No space left on device" >&2; exit 1`,
	} {
		t.Run(name, func(t *testing.T) {
			m := withTiled(t).with("NVCC=" + os.Getenv("NVCC"))
			m.script("nvcc", `for a; do case $a in *sweep.cu) if grep -q "TILE 8" $a && [ -e broken ]; then [ -s broken ] || rm broken; `+failure+`; fi;; esac; done
exec $NVCC "$@"`)
			m.write("broken", "for good").tune("--compiler ./nvcc --blocks 64").exits(3, "was stopped")
			assert.NotContains(t, string(m.read("out", results.FileName)), "does not compile")
			m.write("broken", "").tune("--compiler ./nvcc --blocks 64 --resume").exits(0)
			assert.Equal(t, "block 64 with TILE=8", m.winner())
		})
	}
}

func TestWhatDidNotCompileIsTriedAgainOnceItDoes(t *testing.T) {
	m := withTiled(t).write("tiled.cu", "#if TILE == 8\n#include \"late.h\"\n#endif\n"+tiledSource)
	m.tune("--blocks 64").exits(0)
	assert.Equal(t, "block 64 with TILE=4", m.winner())
	m.write("late.h", "").tune("--blocks 64 --resume").exits(0)
	assert.Equal(t, "block 64 with TILE=8", m.winner())
	assert.Equal(t, 3, m.record().Tuning.ResumedPoints)
}

func TestADefaultInAHeaderIsTheValueInUse(t *testing.T) {
	m := withTiled(t).write("tiled.cu", "#include \"tile.h\"\n"+strings.Replace(tiledSource, "#ifndef TILE\n#define TILE 1\n#endif\n", "", 1))
	m.write("tile.h", "#ifndef TILE\n#define TILE 4\n#endif\n").tune("--blocks 64").exits(0)
	assert.Equal(t, "TILE=4", m.record().Tuning.Untuned.String())
	assert.Empty(t, m.record().Tuning.NamesWithAssumedValue)
}

func TestASweepThatLostItsWorkerRunsAgain(t *testing.T) {
	m := newMachine(t).write("suite.yaml", "kernels: [{kernel: saxpy, sizes: 5000, blocks: [64, 96]}]")
	o := m.with("STANDIN_HANG=96:1").start(list("run suite.yaml --out out")...)
	require.Eventually(t, func() bool { return strings.Contains(strings.Join(m.logLines("launch saxpy"), "\n"), " 96") }, time.Minute, 5*time.Millisecond)
	worker, _ := strconv.Atoi(strings.Fields(m.logLines("context")[0])[2])
	require.NoError(t, syscall.Kill(worker, syscall.SIGKILL))
	o.wait().exits(1)
	m.do("run suite.yaml --out out --resume").exits(0, "since the machine failed it")
}

// BenchmarkUnchanged times what an unchanged project costs on the stand-in: resuming a suite of 20 sweeps that have 5 codes each,
// and a sweep whose code is in the cache.
func BenchmarkUnchanged(b *testing.B) {
	if os.Getenv("NVCC") == "" {
		b.Skip("set NVCC to an nvcc, as .ci/run does")
	}
	dir := b.TempDir()
	for name, text := range map[string]string{
		"tiled.cu": "#include <cuda_fp16.h>\n__device__ int size = SIZE;\n" + tiledSource,
		"k.yaml":   "file: tiled.cu\nparameters: {n: 4096}\nthreads: n\nblocks: 32..512\ndefines: {SIZE: block}\n" + tiledArguments,
		"suite.yaml": "kernels: [{kernel: k.yaml, sizes: [" +
			"1000, 1100, 1200, 1300, 1400, 1500, 1600, 1700, 1800, 1900, 2000, 2100, 2200, 2300, 2400, 2500, 2600, 2700, 2800, 2900]}]",
	} {
		require.NoError(b, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	for name, command := range map[string]string{"resume": "run suite.yaml --out suite --resume", "cache": "--kernel k.yaml --out run --force"} {
		b.Run(name, func(b *testing.B) {
			run := func() {
				cmd := exec.Command(binary, append(list(command), "--compiler", os.Getenv("NVCC"))...)
				cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + standinDir, "XDG_CACHE_HOME=" + dir}
				output, err := cmd.CombinedOutput()
				require.NoError(b, err, "%s", output)
			}
			for run(); b.Loop(); {
				run()
			}
		})
	}
}
