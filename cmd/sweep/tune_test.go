package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

// The stand-in runs its own kernel of this name, as the marks tell it. It is fastest at block 64 with a tile of 8.
const tiledSource = `#ifndef TILE
#define TILE 1
#endif
#ifndef COST
#define COST 0
#endif
#ifndef FLAW
#define FLAW 0
#endif
#define JOIN(a, b) a##b
#define MARK(name, value) extern "C" { __device__ int JOIN(name, value); }
MARK(standin_tile_, TILE) MARK(standin_cost_, COST) MARK(standin_flaw_, FLAW)
static_assert(TILE != 3, "no tile of 3");
extern "C" __global__ void tiled(int n, const float *x, float *y) { y[blockIdx.x * blockDim.x + n] = x[TILE]; }
`

const tiledArguments = `arguments:
  - {name: n, type: i32, value: n}
  - {name: x, type: f32, length: n}
  - {name: y, type: f32, length: n, use: out}
`

const tiledSpec = "file: tiled.cu\nparameters: {n: 4096}\nthreads: ceil(n / TILE)\nblocks: 32..512\ntune: {TILE: 1..8}\n" + tiledArguments

// withTiled compiles with NVRTC, which is the quicker for so little.
func withTiled(t *testing.T) machine {
	m := newMachine(t).withNVCC().write("tiled.cu", tiledSource).write("tiled.yaml", tiledSpec)
	return m.with("CUDA_HOME=" + filepath.Dir(filepath.Dir(os.Getenv("NVCC"))))
}

func tiled(flags string) []string {
	return list("--kernel tiled.yaml --compiler nvrtc --out out " + flags)
}

func (m machine) tune(flags string) outcome { return m.run(tiled(flags)...) }

func (m machine) winner() string {
	return results.VaryBlock.PointName(m.record().Summarize().Best().Point)
}

func (m machine) tried() (names []string) {
	for _, p := range m.record().Points {
		names = append(names, results.VaryBlock.PointName(&p))
	}
	return names
}

// withFreeParameters has a space of 5 × 20 × 20 that needs no compiler.
func withFreeParameters(t *testing.T) machine {
	return newMachine(t).withPTX().write("free.yaml", "file: own.ptx\nentry: twice_in_strides\nparameters: {n: 4096, a: 1, b: 1}\n"+
		"grid: a + b\nblocks: 32..512\ntune: {a: '1..20:1', b: '1..20:1'}\n"+tiledArguments)
}

func TestASpaceThatFitsIsMeasuredWhole(t *testing.T) {
	m := withTiled(t)
	o := m.tune("--tune COST=0,2 --tune TILE=1..4:1,8 --current 256 --compiler nvcc --chart svg").exits(0, "tuning: ", "best so far")
	assert.Equal(t, "block 64 with COST=0 TILE=8", m.winner())
	for _, text := range []string{
		"That saves 53% against the one in use (block 256 with COST=0 TILE=1: 300.0 µs)", "compile with -DTILE=8 -DCOST=0", "launch as tiled<<<8, 64>>>",
		"the whole space of 50 configurations", `and 9 more like it: does not compile`, "no tile of 3", "COST 20% 20", "block × TILE", "== The block sizes with COST=0 TILE=8",
	} {
		assert.Contains(t, o.prose(), text)
	}
	assert.NotContains(t, o.prose(), "× COST")
	assert.Equal(t, list("chart.png chart.svg curve.png curve.svg report.html result.csv result.json t4.json"), m.files("out"))

	run, tiles, screened, samples, causes := m.record(), m.column("tune_TILE"), m.column("screened"), m.column("samples"), m.column("main_cause")
	require.Len(t, tiles, 50)
	for i, p := range run.Points {
		onCurve := p.Tuned.String() == "COST=0 TILE=8"
		assert.Equal(t, p.Tuned.Map()["TILE"], tiles[i])
		assert.Equal(t, onCurve, causes[i] != "", p.Tuned)
		assert.Equal(t, onCurve, p.Activity != nil, p.Tuned)
		if p.Status == results.OK && p.BrieflyTimed && p.Samples.TimeUS[0] > 450 {
			assert.Equal(t, []string{"true", "1"}, []string{screened[i], samples[i]}, "one sample shows that it is slow")
		}
	}
	assert.NotEmpty(t, run.PaddedPoints)
	assert.Equal(t, results.UntunedKernel, run.Kernel.CheckedAgainst)
	assert.Contains(t, m.do("report out").exits(0).stdout, o.stdout)
	assert.Contains(t, m.do("report out --format benchstat").exits(0).stdout, "block=64/COST=0/TILE=8 1 ")
	assert.Contains(t, string(m.read("out", pageName)), "Changing only this moves the time by")
}

func TestAWrongConfigurationNeverWinsThoughItIsTheFastest(t *testing.T) {
	m := withTiled(t)
	m.tune("-D FLAW=1").exits(0)
	flawed := m.record().Summarize().Best().Measured.MeanUS

	o := m.tune("--force --tune FLAW=0,1,2 --tune TILE=4,8 --blocks 64,128").exits(1, "failed at 8 of 13 configurations")
	assert.Equal(t, "block 64 with FLAW=0 TILE=8", m.winner())
	assert.Less(t, flawed, m.record().Summarize().Best().Measured.MeanUS)
	for i, flaw := range m.column("tune_FLAW") {
		assert.Equal(t, map[string]string{"0": "ok", "1": "wrong", "2": "fault"}[flaw], m.column("status")[i])
	}
	assert.Contains(t, o.prose(), "y[2048] is")

	var t4 struct {
		Results []struct {
			Configuration map[string]int
			Invalidity    string
			Correctness   int
			Times         struct{ Runtimes []float64 }
		}
	}
	require.NoError(t, json.Unmarshal(m.read("out", "t4.json"), &t4))
	require.Len(t, t4.Results, 13)
	for i, r := range t4.Results {
		p := m.record().Points[i]
		assert.Equal(t, []string{"correct", "correctness", "runtime"}[r.Configuration["FLAW"]], r.Invalidity)
		assert.Equal(t, p.Block, r.Configuration["block_size_x"])
		if assert.Len(t, r.Times.Runtimes, len(p.Samples.TimeUS)); r.Correctness == 1 {
			assert.InDelta(t, p.Samples.TimeUS[0]/1000, r.Times.Runtimes[0], 1e-9)
		}
	}
}

func TestAnUntunedKernelThatIsOnlyAssumedMustAgreeWithOthers(t *testing.T) {
	m := withTiled(t)
	m.write("tiled.cu", strings.Replace(tiledSource, "#define FLAW 0", "#error FLAW is needed", 1))
	o := m.tune("--tune FLAW=1,0").exits(1, "nothing tells which is right", "--current")
	assert.Nil(t, m.record().Summarize().Best(), "the first value is the wrong one")
	assert.Contains(t, o.prose(), "No configuration has a time")
	m.tune("--force --tune FLAW=1,2,0").exits(1, "nothing tells which is right")
	assert.Nil(t, m.record().Summarize().Best(), "a value that faults confirms nothing")
	m.write("apart.yaml", tiledSpec+"constraints: FLAW == 1 or TILE > 1\n").do("--out out --force --kernel apart.yaml --tune FLAW=1,0").exits(1, "nothing tells which is right")
	assert.Nil(t, m.record().Summarize().Best(), "nor does one that cannot run beside it")

	m.tune("--force --tune FLAW=1,0 -D FLAW=0 --tune TILE=8").exits(1)
	assert.Equal(t, "block 64 with FLAW=0 TILE=8", m.winner())
	assert.Contains(t, m.tune("--force --tune FLAW=0 --tune TILE=8").exits(0).prose(), "Nothing says which value of FLAW is in use")

	// This one is right only at 256, which writes more than the sizes that are nearer to the spec's usual one.
	m.withPTX().write("own.yaml", "file: own.ptx\nentry: made_for_256\nparameters: {n: 4096}\nthreads: n\nblocks: 64\n"+tiledArguments)
	m.do("--kernel own.yaml --tune registers=16,none --out out --force --blocks 32..256:32").exits(1)
	assert.Equal(t, "block 256 with registers=none", m.winner())
}

func TestVariantsAndCapsNeedNoCompiler(t *testing.T) {
	m := newMachine(t, "STANDIN_SET=registers:64").withPTX()
	m.write("own.yaml", "file: own.ptx\nentry: twice\nparameters: {n: 4096}\nblocks: [128, 256]\n"+
		"threads: \"entry == 'twice_in_strides' ? n / 4 : n\"\nconstraints: registers == 'none' or registers > 24\n"+tiledArguments)
	o := m.do("--kernel own.yaml --out out --tune entry=twice,twice_in_strides,idle,twoce --tune registers=24,32,none").exits(1)
	run := m.record()
	require.Len(t, run.Points, 16)
	for _, p := range run.Points {
		values := p.Tuned.Map()
		assert.Equal(t, map[string]results.Status{"twice": "ok", "twice_in_strides": "ok", "idle": "wrong", "twoce": "skipped"}[values["entry"]], p.Status)
		if p.Status == results.OK {
			assert.Equal(t, map[string]int{"32": 32, "none": 64}[values["registers"]], p.Registers)
			assert.Equal(t, map[string]int64{"twice": 4096, "twice_in_strides": 1024}[values["entry"]], p.Grid*int64(p.Block))
		}
	}
	assert.Contains(t, o.prose(), "__maxnreg__(32)")
	assert.Contains(t, o.prose(), "has no kernel twoce (did you mean twice?)")
	m.sweep("--force --tune registers=32,none --blocks 128,256 --timing batch --energy").exits(0)
	assert.Equal(t, results.Batch, m.record().TimingMode())
	assert.NotNil(t, m.record().Summarize().Best().Point.Energy)
}

func TestTuningAFileWithNoSpecAndATemplate(t *testing.T) {
	m := withTiled(t).write("twice.cu", twiceSource)
	m.sweep("--kernel twice.cu --tune SIZE=1,96,2 --blocks 256").exits(0)
	assert.ElementsMatch(t, list("ok ok skipped"), m.column("status"))

	m.write("k.cu", "template <class T, int N> __global__ void k(int n, const float *x, float *y) { T a[N] = {}; y[n] = a[n]; }")
	m.without("libcuda.so.1").run("--kernel", "k.cu", "--entry", "k<T, N>", "--tune", "T=float,double", "--tune", "N=1..4").exits(3, "no GPU found")
}

func TestALargerSpaceIsSearchedWithinItsBudgetAndBySeed(t *testing.T) {
	m := withFreeParameters(t)
	o := m.do("--kernel free.yaml --out out --budget 40").exits(0)
	first := m.tried()
	assert.LessOrEqual(t, len(first), 40)
	assert.Greater(t, len(first), 30)
	assert.Contains(t, o.prose(), "of 2,000 configurations")
	assert.Contains(t, o.prose(), "a faster one may exist")
	assert.NotContains(t, strings.ToLower(o.stdout), "optim")
	m.do("--kernel free.yaml --out out --force --budget 40").exits(0)
	assert.Equal(t, first, m.tried())

	m.do("--kernel free.yaml --out out --budget 600 --resume").exits(0)
	assert.Equal(t, first, m.tried()[:len(first)])
	assert.Greater(t, len(m.tried()), 590, "and so its code has been freed twice")
	assert.Equal(t, len(first), m.record().Tuning.ResumedPoints)

	m.do("--kernel free.yaml --out out --force --budget 40 --seed 2").exits(0)
	assert.NotEqual(t, first, m.tried())

	o = m.do("--kernel free.yaml --out out --force --budget 30 --tune a=1..1000:1 --tune b=1..1000:1 --tune registers=16..255:1 --blocks 32..1024:32").exits(0)
	assert.Contains(t, o.prose(), "of about 7.7e+09 configurations (under 0.1%)")
	m.do("--kernel free.yaml --out out --force --budget 1ms").exits(0)
	assert.Len(t, m.tried(), 1)
}

func TestLongLaunchesAreScreenedWithFewSamples(t *testing.T) {
	m := withFreeParameters(t).with("STANDIN_TIME=256:2000,128:2100,64:2400")
	m.do("--kernel free.yaml --out out --blocks 64,128,256 --tune a=1..20:1 --tune b=1").exits(0)
	for _, p := range m.record().Points {
		if p.BrieflyTimed {
			assert.Len(t, p.Samples.TimeUS, map[int]int{64: 1, 128: 2, 256: 2}[p.Block])
		}
	}
}

func TestAStoppedTuningResumes(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"interrupt": syscall.SIGINT, "kill": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			m := withFreeParameters(t)
			running := m.start(list("--kernel free.yaml --out out --budget 1500")...)
			require.Eventually(t, func() bool {
				run, err := results.Load(m.path("out"))
				return err == nil && len(run.Points) > 10
			}, time.Minute, 5*time.Millisecond)
			running.signal(signal)
			running.wait()
			stopped, kept := m.record(), m.tried()
			require.True(t, stopped.Partial)
			assert.Contains(t, m.do("report out").prose(), "The fastest so far is")
			m.do("--kernel free.yaml --out out").exits(2, "--resume")
			for _, other := range []string{"--set n=2048", "--seed 3", "--tune a=19,20 --tune b=20", "--blocks 32", "--tune registers=32"} {
				m.do("--kernel free.yaml --out out --resume "+other).exits(2, "the run to resume", "--force")
			}
			require.Equal(t, kept, m.tried(), "nothing is lost")

			m.do(fmt.Sprint("--kernel free.yaml --out out --resume --budget ", len(kept)+20)).exits(0)
			resumed := m.record()
			assert.False(t, resumed.Partial)
			assert.Equal(t, kept, m.tried()[:len(kept)])
			assert.Equal(t, stopped.Points[5].Trial, resumed.Points[5].Trial)
			assert.Greater(t, len(resumed.Points), len(kept))
		})
	}
}

func TestACompilerThatHangsHasADeadline(t *testing.T) {
	m := withTiled(t)
	m.write("nvcc", "#!/bin/sh\nfor a; do case $a in *.cu) grep -q 'TILE 4' \"$a\" && sleep 600;; esac; done\nexec "+os.Getenv("NVCC")+" \"$@\"\n")
	require.NoError(t, os.Chmod(m.path("nvcc"), 0o700))
	o := m.tune("--compiler ./nvcc --compile-timeout 15s --budget 100 --tune TILE=1,4").exits(0)
	assert.Contains(t, o.prose(), "and 4 more like it: does not compile: the compiler did not finish within 15s")
	assert.Contains(t, string(m.read("out", "t4.json")), `"invalidity": "compile"`)

	m.write("nvcc", "#!/bin/sh\nexec "+os.Getenv("NVCC")+" \"$@\"\n")
	m.tune("--compiler ./nvcc --compile-timeout 5m --budget 100 --tune TILE=1,4 --resume").exits(0)
	assert.Equal(t, "block 128 with TILE=4", m.winner())
}

func TestTuningThatCannotWorkIsRefusedWithNoGPU(t *testing.T) {
	m := withTiled(t).withPTX().without("libcuda.so.1")
	m.write("fixed.cu", "#define TILE 2\n"+tiledSource).write("fixed.yaml", strings.Replace(tiledSpec, "tiled.cu", "fixed.cu", 1))
	m.write("filled.yaml", strings.Replace(tiledSpec, "{name: x,", "{name: x, constant: TILE,", 1)).write("never.yaml", tiledSpec+"constraints: TILE > 8\n")
	m.write("unused.yaml", strings.Replace(tiledSpec, "n: 4096", "n: 4096, COST: 1", 1))
	m.write("bare.cu", strings.Replace(tiledSource, "#define TILE 1", "", 1)).write("bare.yaml", strings.Replace(tiledSpec, "tiled.cu", "bare.cu", 1))
	m.write("follows.yaml", tiledSpec+"defines: {COST: n, FLAW: block}\nderived: {d: n}\n")
	for flags, message := range map[string]string{
		"--tune COST": "COST lacks a value", "--tune 1x=2": `"1x" cannot be tuned`, "--tune COST=1,1": "the value 1 twice", "--tune COST=1..3": "1..3:1",
		"--tune COST=1 --tune COST=2": "tuned twice", "--tune COST=1..5000:1": "limit of 1,024 values", "--tune CSOT=1,2": "never uses it (did you mean COST?)",
		"--tune block=32,64": "--blocks", "--tune registers=8": "from 16 to 255", "--tune n=1.5": "parameter n", "--budget soon": "200 or 90s", "--budget 0": "outside 1 to 30,000",
		"--tune COST=1 --vary registers": "leave out --vary", "--resume --force": "not --force",
		"--kernel unused.yaml --tune COST=1,2": "nothing uses the parameter COST", "--kernel bare.yaml --tune TILE=3,4": "the value of TILE is only assumed",
		"--kernel fixed.yaml": "overrides the define TILE", "--kernel filled.yaml": "cannot depend on TILE, which is tuned", "--kernel never.yaml": "the spec requires TILE > 8",
		"--kernel follows.yaml --tune COST=1": "tune that instead", "--kernel follows.yaml --tune FLAW=1": "follows the block size", "--kernel follows.yaml --tune d=1": "follows from other names",
		"--kernel saxpy --tune n=1,2": "only the registers", "--kernel saxpy --resume": "only a tuned sweep", "--kernel saxpy --compile-timeout 1s": "only to a tuned sweep",
		"--kernel own.ptx --entry twice --tune X=1": "compiled already",
		numbered("--tune N%[1]d=1..1000:1 ", 7):     "the limit is 1e+18", numbered("--tune N%[1]d=1 ", 33): "limit of 32",
	} {
		if !strings.Contains(flags, "--kernel") {
			flags += " --kernel tiled.yaml"
		}
		m.do("--out out "+flags).exits(2, message)
	}
}

func TestTuningMustLeaveTheProblemAlone(t *testing.T) {
	m := newMachine(t).withPTX().write("own.yaml", "file: own.ptx\nentry: twice\nparameters: {n: half * 2, half: 2048}\nthreads: n\nblocks: 256\n"+tiledArguments)
	o := m.do("--kernel own.yaml --out out --tune half=512,2048").exits(0)
	assert.Equal(t, "block 256 with half=2048", m.winner())
	assert.Contains(t, o.prose(), "y has 1,024 elements, and untuned 4,096, so this is a smaller problem")
}

func TestTheGainIsAgainstWhatTheSourceReallyCompilesTo(t *testing.T) {
	m := withTiled(t).write("tiled.cu", "#ifdef DEBUG\n#define CHECKS 1\n#endif\n#if CHECKS\n#define COST 9\n#endif\n"+tiledSource)
	for _, flags := range []string{"--tune TILE=8 -D TILE=8 --tune CHECKS=0,1", "--compiler-option=-DTILE=8"} {
		assert.Contains(t, m.tune("--force --current 64 "+flags).exits(0).prose(), "Keep the one in use")
	}
	m.write("tiled.cu", "constexpr int UNROLL = 4;\n"+tiledSource)
	m.tune("--force --tune UNROLL=1,2 --tune TILE=1").exits(1, "every configuration that was tried was skipped", "is a macro")
}

func TestAConfigurationThatDoesNotFitInMemoryIsSkipped(t *testing.T) {
	m := withFreeParameters(t)
	m.write("free.yaml", strings.Replace(string(m.read("free.yaml")), "x, type: f32, length: n", "x, type: f32, length: n * a", 1))
	o := m.do("--kernel free.yaml --out out --tune a=1,100000,2 --tune b=1").exits(0)
	assert.Contains(t, o.prose(), "and 4 more like it: free needs")
	assert.True(t, m.record().Tuning.TriedAll())
}

func TestLargeStaticSharedMemoryTakesTheGPUsOwnTarget(t *testing.T) {
	if os.Getenv("SWEEP_NVCC13") == "" {
		t.Skip("set SWEEP_NVCC13 to an nvcc of CUDA 13, as .ci/run does")
	}
	m := withTiled(t).write("tiled.cu", strings.Replace(tiledSource, "{ y[", "{ __shared__ float s[TILE * 2048]; s[threadIdx.x] = *x; __syncthreads(); *y = s[n]; y[", 1))
	o := m.tune("--tune TILE=1,8,64 --tune registers=32 --blocks 64 --compiler " + os.Getenv("SWEEP_NVCC13")).exits(0)
	assert.Contains(t, o.prose(), "compile with -arch=sm_90a -DTILE=8")
	assert.Contains(t, o.prose(), "skipped: block 64 with TILE=64 registers=32: does not compile")
	m.do("--kernel tiled.yaml --vary occupancy -D TILE=8 --compiler "+os.Getenv("SWEEP_NVCC13")).exits(2, "too much shared data")
}

func TestResumingNoticesAnotherDataFile(t *testing.T) {
	m := withFreeParameters(t).write("x.bin", strings.Repeat("abcd", 4096))
	m.write("free.yaml", strings.Replace(string(m.read("free.yaml")), "{name: x,", "{name: x, from: x.bin,", 1))
	m.do("--kernel free.yaml --out out --budget 5").exits(0)
	m.do("--kernel free.yaml --out out --budget 6 --resume").exits(0)
	m.write("x.bin", strings.Repeat("dcba", 4096)).do("--kernel free.yaml --out out --budget 7 --resume").exits(0, "starts again")
	assert.Zero(t, m.record().Tuning.ResumedPoints)
}

func TestASpecThatTunesCanVaryAnotherAxis(t *testing.T) {
	m := withTiled(t)
	m.tune("--vary occupancy -D TILE=4").exits(0)
	assert.Nil(t, m.record().Tuning)
	assert.EqualValues(t, 1024, m.record().Kernel.Threads)
}

func TestTunedSweepsInASuite(t *testing.T) {
	m := withTiled(t).write("suite.yaml", "budget: 100\nkernels:\n  - {kernel: saxpy, sizes: [4096], blocks: 256}\n  - {kernel: tiled.yaml, tune: {COST: [0, 1]}}\n")
	night := func(flags string) outcome { return m.do("run suite.yaml --compiler nvrtc --device all --out " + flags) }
	assert.Contains(t, night("out").exits(0).stdout, "block 64 with COST=0 TILE=8")
	assert.Equal(t, []string{"", "1"}, m.column("tune_TILE")[:2])
	assert.Nil(t, m.suite("out").Sweeps[0].Run.Tuning)
	assert.Equal(t, 100, m.suite("out").Sweeps[1].Run.Tuning.BudgetConfigurations)
	m.do("accept out baseline").exits(0)
	night("same").exits(0)
	m.do("compare --strict baseline same").exits(0)
	m.do("accept --only-new same baseline").exits(0)
	assert.Len(t, m.suite("baseline").Sweeps, 2)

	// Only the winner's block is slower, so the next best wins.
	slow := m.with("STANDIN_TIME=64:200")
	o := slow.do("run suite.yaml --compiler nvrtc --device all --out slower --baseline baseline").exits(4)
	assert.Contains(t, o.stdout, "the winner")
	m.do("history .").exits(0)

	// A suite that is killed goes on in the middle of its tuning.
	partial := m.suite("same").Sweeps[1]
	partial.Run.Partial, partial.Run.Points = true, partial.Run.Points[:1]
	partial.Run.Tuning.CurveValues = partial.Run.Points[0].Tuned
	var text strings.Builder
	require.NoError(t, partial.Run.WriteJSON(&text))
	m.write(filepath.Join("same", partial.Folder, results.FileName), text.String())
	night("same --resume").exits(0, "1 of 2 sweeps kept")
	assert.Equal(t, 1, m.suite("same").Sweeps[1].Run.Tuning.ResumedPoints)
}

func TestASearchWithLessLuckIsNoRegression(t *testing.T) {
	m := withTiled(t)
	m.tune("--tune COST=0..9:1 --budget 200 --out baseline").exits(0)
	m.tune("--tune COST=0..9:1 --budget 2").exits(0)
	require.NotContains(t, m.tried(), "block 64 with COST=0 TILE=8")
	assert.Contains(t, m.do("compare baseline out").exits(0).prose(), "the search did not try the baseline's winner")

	m.tune("--tune COST=0..9:1 --budget 2 --force --baseline baseline --strict").exits(0)
	assert.Equal(t, "block 64 with COST=0 TILE=8", m.winner())
}

func TestACaptureLearnsWhatItsTileDoesToTheGrid(t *testing.T) {
	m, path := withCapture(t, "scale")
	m = m.withNVCC().write("tiled.cu", tiledSource)
	m.do("--out out --source tiled.cu --entry tiled --tune TILE=1,2,8 --tune FLAW=0,1 --blocks 64,256 --kernel "+path).exits(1, "failed at 6 of 12")
	assert.Equal(t, "block 64 with FLAW=0 TILE=8", m.winner())
	for _, p := range m.record().Points {
		assert.Equal(t, fmt.Sprint(4096/p.Grid/int64(p.Block)), p.Tuned.Map()["TILE"])
	}
	m.do("--out out --force --tune registers=16,none --kernel " + path).exits(0)
	assert.True(t, slices.Contains(m.column("tune_registers"), "16"))
	m.do("--tune TILE=1,2 --kernel "+path).exits(2, "--source")
}

func TestAT1FileIsAKernel(t *testing.T) {
	m := withTiled(t).write("problem.json", `{
  "ConfigurationSpace": {
    "TuningParameters": [{"Name": "WG", "Values": "[32 << i for i in range(3)]", "Default": 128}, {"Name": "TILE", "Values": "[1, 4, 8]", "Default": 1},
      {"Name": "unused", "Values": "[0, 1]"}],
    "Conditions": [{"Expression": "not 32 <= WG * TILE < 128"}]},
  "Budget": [{"Type": "ConfigurationCount", "BudgetValue": 50}],
  "KernelSpecification": {"Language": "CUDA", "KernelName": "tiled", "KernelFile": "tiled.cu", "LocalSize": {"X": "WG"}, "ProblemSize": [4096], "GridDivX": ["WG", "TILE"],
    "Arguments": [{"Type": "int32", "MemoryType": "Scalar", "FillValue": 4096},
      {"Type": "float", "MemoryType": "Vector", "AccessType": "ReadOnly", "FillType": "Random", "Size": "ProblemSize[0]"},
      {"Type": "float", "MemoryType": "Vector", "FillType": "Constant", "FillValue": 0, "Size": 4096}]}}`)
	m.do("--kernel problem.json --out out").exits(0)
	direct := m.tried()
	assert.Len(t, direct, 7)
	assert.Contains(t, m.winner(), "block 64 with TILE=8")
	assert.Empty(t, m.warnings())
	assert.Contains(t, string(m.read("out", "t4.json")), `"WG": 64`)
	assert.Contains(t, string(m.read("out", "t4.json")), `"unused": 0`)

	m.do("init problem.json --out specs/converted.yaml").exits(0)
	m.do("--kernel specs/converted.yaml --out out --force").exits(0)
	assert.ElementsMatch(t, direct, m.tried())
	m.do("--kernel out/result.json").exits(2, "T1 format")
}
