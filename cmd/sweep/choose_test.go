package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/choose"
)

const twoSizesSuite = "blocks: [64, 128, 256]\nkernels: [{kernel: saxpy, current: 256, sizes: [1024, 2048, 8192]}]\n"

// withTwoWinners has a GPU on which 64 wins up to 2,048 threads, and 256 above. 128 loses 10% on both.
func withTwoWinners(t *testing.T) machine {
	return newMachine(t, "STANDIN_TIME=64:150,128:110,256:100", "STANDIN_SMALL_TIME=64:50,128:55,256:100", "STANDIN_SET=small_threads:2048").write("suite.yaml", twoSizesSuite)
}

func (m machine) chosen(arguments string) (a struct {
	Overall *choose.Choice
	choose.Answer
}) {
	require.NoError(m.t, json.Unmarshal([]byte(m.do("choose --format json "+arguments).exits(0).stdout), &a))
	return a
}

func TestASuiteLeadsToAHeader(t *testing.T) {
	m := withTwoWinners(t)
	suite := m.do("run suite.yaml --out night").exits(0)
	m = m.without("libcuda.so.1")
	o := m.do("choose night").exits(0, "Saved launch.h")
	for _, text := range []string{
		"saxpy: block 128 loses 10% at worst over 3 problems; a table of 2 rows loses 0.0%", "any n <= 5,100 64 2 0.0% 50% any n > 5,100 256 1 0.0% 0.0%",
		"Against block 256, which is in use, it takes 27% less time on average: 45% less time at best, and 10% longer at worst", "n from 1024 to 8192", "Any other model of GPU",
	} {
		assert.Contains(t, o.prose(), text)
		assert.Contains(t, suite.prose(), text)
	}
	assert.Regexp(t, `Any other model of GPU is assumed to behave like [\w -]+\.$`, suite.prose(), "the suite's report ends with the answer")
	assert.Contains(t, string(m.read("night", summaryName)), "a table of 2 rows")
	assert.Equal(t, list("choice.json choice.png launch.h report.html summary.md"), m.files("night", "choice"))
	assert.Equal(t, string(m.read("night", "choice", "launch.h")), m.do("choose --format header night").exits(0).stdout)

	a := m.chosen("night")
	assert.Equal(t, 128, a.Overall.Block)
	assert.InDelta(t, 10, a.Overall.WorstLossPct, 0.01)
	assert.Len(t, m.chosen("night --within 11%").Kernels[0].Table, 1)
	assert.InDelta(t, 0, *m.chosen("night --current 128").Overall.MeanGainPct, 1e-9)

	m.write("main.c", `#include <stdio.h>
#include "night/choice/launch.h"
int main(void) {
    sweep_gpu gpu = {"any", 1};
    sweep_saxpy_launch_t small = sweep_saxpy_launch(&gpu, 1500, 2), large = sweep_saxpy_launch(&gpu, 1e6, 2);
    return printf("%u %u %u %u", small.grid.x, small.block.x, large.grid.x, large.block.x) < 0;
}`).exec("gcc", list("-std=c99 -Wall -Wextra -Werror -o main main.c")...).exits(0)
	assert.Equal(t, "24 64 3907 256", m.exec("./main").exits(0).stdout)
}

func TestAChoiceGoesWithItsResults(t *testing.T) {
	m := withTwoWinners(t)
	m.do("run suite.yaml --out night").exits(0)
	m.do("choose night --format json").exits(0)
	assert.NoDirExists(t, m.path("night", "choice"), "an export writes nothing")
	m.do("choose night --chart svg").exits(0)
	m.do("run suite.yaml --out night --force").exits(0)
	assert.NoDirExists(t, m.path("night", "choice"))

	m.write("mine/launch.h", "mine").do("choose night --out mine").exits(2, "launch.h that belongs to no choice")
	assert.Equal(t, "mine", string(m.read("mine", "launch.h")))
	m.do("choose night --out night").exits(2, "holds a suite")
}

func TestChoosingReadsShardsRunsAndOtherGPUs(t *testing.T) {
	m := withTwoWinners(t)
	m.do("run suite.yaml --shard 1/2 --out night/1").exits(0)
	assert.Contains(t, m.do("choose night").exits(1, "a shard is missing").prose(), "suite lacks shard 2 of 2")
	m.do("run suite.yaml --shard 2/2 --out night/2").exits(0)
	assert.Len(t, m.chosen("night/1 night/2 night").Kernels[0].Problems, 3)

	m.with("STANDIN_GPU=pascal", "STANDIN_TIME=64:100,128:200,256:300").do("--kernel saxpy --threads 8192 --blocks 64,128,256 --out other").exits(0)
	k := m.chosen("night other").Kernels[0]
	require.Len(t, k.GPUs, 2)
	assert.Len(t, k.Table, 4, "two for one GPU, one for the other, and one for any other")
	assert.Equal(t, 64, k.Problems[3].Chosen.Block)

	m.do("--kernel saxpy --vary grid --blocks 64 --out grid").exits(0)
	m.do("choose grid").exits(2, "no sweep of block sizes", "saxpy along the grid")
	m.do("choose night --kernel saxpi").exits(2, "did you mean", "saxpy")
	m.do("choose night --current 96").exits(2, "no sweep has block 96")
	m.do("choose night --within 0.03").exits(2, "--within")
	m.do("choose nigt").exits(2, "there are no results at nigt")
	m.do("choose").exits(2, "name some results")
	require.NoError(t, os.Truncate(m.path("other", results.FileName), 500))
	m.do("choose night other").exits(2, "other/result.json", "not a whole sweep result")
}

func TestAWrongSizeIsNotChosen(t *testing.T) {
	m := withTwoWinners(t)
	m.do("--kernel saxpy --threads 1024 --blocks 64,128,256 --out runs/small").exits(0)
	m.with("STANDIN_WRONG=128:5").do("--kernel saxpy --threads 8192 --blocks 64,128,256 --out runs/large").exits(1)
	assert.Equal(t, 64, m.chosen("runs").Overall.Block)
	assert.Contains(t, m.do("choose runs").exits(0).prose(), "since it was wrong on n=8192: block 128")

	m.with("STANDIN_WRONG=128:5").do("--kernel saxpy --threads 8192 --blocks 128 --out none").exits(1)
	m.do("choose none").exits(1, "nothing can be chosen for saxpy")
	assert.Contains(t, m.do("choose runs/small none").exits(1, "saxpy on n=8192").prose(), "neither chosen nor checked for them: n=8192")
}

func TestASuiteListsBothCacheStates(t *testing.T) {
	m := newMachine(t).write("both.yaml", "cache: [cold, Warm]\nblocks: [64, 256]\nkernels: [{kernel: saxpy, sizes: 2048}, {kernel: reduce, sizes: 2048, cache: warm}]\n")
	m.do("run both.yaml --out night").exits(0)
	var sweeps []string
	for _, s := range m.suite("night").Sweeps {
		sweeps = append(sweeps, s.ID+" "+string(s.Run.Settings.Cache))
	}
	assert.Equal(t, []string{"saxpy_threads-2048 cold", "saxpy_threads-2048_warm warm", "reduce_threads-2048 warm"}, sweeps)
	m.write("twice.yaml", "cache: [cold, cold]\nkernels: [saxpy]\n").do("run twice.yaml --list").exits(2, "line 1: cache", "[cold, warm]")

	// The stand-in has no cache, so each state gets a run of its own.
	m.do("--kernel saxpy --threads 2048 --blocks 64,256 --out runs/cold").exits(0)
	m.with("STANDIN_TIME=64:50").do("--kernel saxpy --threads 2048 --blocks 64,256 --cache warm --out runs/warm").exits(0)
	prose := m.do("choose runs").exits(0).prose()
	assert.Contains(t, prose, "The cold winner, block 256, loses 100% with a warm cache")
	assert.Contains(t, prose, "The warm winner, block 64, loses 24% with a cold cache")
	assert.Contains(t, prose, "No table stays within 3%")
}

func TestVariantsAreComparedBestAgainstBest(t *testing.T) {
	m := newMachine(t)
	m.do("--kernel saxpy --set n=4096 --blocks 64,256 --out plain").exits(0)
	m.with("STANDIN_TIME=64:80,256:200").do("--kernel saxpy-vec4 --set n=4096 --blocks 64,256 --out vector").exits(0)
	assert.Contains(t, m.do("compare plain vector").exits(4).prose(), "give the same two folders to sweep choose")
	o := m.do("choose plain vector").exits(0)
	assert.Contains(t, o.prose(), "saxpy-vec4 is faster than saxpy on 1 of 1 problem, where it saves 20%")
	assert.NotContains(t, o.prose(), "outputs differ")

	m.write("suite.yaml", "blocks: [64, 256]\nkernels: [{kernel: saxpy, sizes: {n: 4096}}, {kernel: saxpy-vec4, sizes: {n: 4096}}, {kernel: polynomial, sizes: {n: 4096}}]\n")
	assert.Contains(t, m.do("run suite.yaml --out night").exits(0).prose(), "Best against best: saxpy and saxpy-vec4 are tied on 1 problem")
	assert.Len(t, m.chosen("night").Variants, 1)

	m.write("two.yaml", "blocks: [64]\nkernels: [{kernel: polynomial, set: {n: 64, items: 4}}, {kernel: reduce, set: {n: 64, items: 4}}]\n")
	m.do("run two.yaml --shard 1/2 --out two/1").exits(0)
	m.do("run two.yaml --shard 2/2 --out two/2").exits(0)
	assert.Empty(t, m.chosen("two").Variants, "they only share their parameters")
	assert.Contains(t, m.do("choose two --kernel polynomial --kernel reduce").exits(0).prose(), "their outputs differ")
}

func TestTunedSweepsAreChosenFrom(t *testing.T) {
	m := withTiled(t).write("suite.yaml", "kernels: [{kernel: tiled.yaml, sizes: [{n: 4096}, {n: 8192}]}]\n")
	m.do("run suite.yaml --compiler nvrtc --out night").exits(0)
	assert.Equal(t, "64 TILE=8", m.chosen("night").Overall.String())
	m.write("main.cu", `#define SWEEP_TILED_SOURCE "tiled.cu"
#include "launch.h"
int launch(sweep_gpu gpu, float *x) { return sweep_tiled_run(sweep_tiled_launch(&gpu, 5000), 0, 5000, x, x); }
`).write("launch.h", m.do("choose night --format header").exits(0).stdout)
	m.exec(os.Getenv("SWEEP_NVCC13"), list("-ptx -Werror all-warnings main.cu")...).exits(0)
	assert.Contains(t, string(m.read("main.ptx")), "standin_tile_8")

	// A program would include this header once, before the tile is set.
	m.write("tile.cuh", "#pragma once\n__device__ int tile = TILE;\n").write("tiled.cu", tiledSource+`#include "tile.cuh"`)
	m.tune("--tune TILE=8 --blocks 64").exits(0)
	header := m.do("choose out --format header").exits(0).stdout
	assert.Contains(t, header, "There is no sweep_tiled_run, since the source's headers use TILE")
	assert.NotContains(t, header, "#include SWEEP_TILED_SOURCE")
}

func TestAProfilesAdviceSlowsNoOtherSize(t *testing.T) {
	const program = "fitted scale:100 scale:40:1024"
	for small, want := range map[string]string{"": "64 50 2", "64:110": "128 25 2", "64:110,128:110": "256 0 2"} {
		t.Run(small, func(t *testing.T) {
			m := withProgram(t, "STANDIN_TIME=64:50,128:75", "STANDIN_SET=small_threads:1024", "STANDIN_SMALL_TIME="+small)
			o := m.profile("", program).exits(0, "saving 2 launches of 1 kernel")
			assert.Equal(t, want, m.cells("scale", "best_block gain_pct problem_sizes"))
			assert.Len(t, distinctSums(o), 1)
			assert.Equal(t, small != "", strings.Contains(o.prose(), "A block for each size would save"), o.stdout)
			assert.Equal(t, small != "", strings.Contains(o.prose(), "Block 64 would save 33% of the kernel's time in all, but <<<4, 256>>> would take 10% longer"), o.stdout)
			assert.Equal(t, want != "256 0 2", strings.Contains(o.prose(), "140 launches, with 2 grids"), o.stdout)
			_, again, _ := strings.Cut(m.do("report out").exits(0).stdout, "\n")
			assert.True(t, strings.HasSuffix(o.stdout, again))

			k := m.chosen("out").Kernels[0]
			assert.Equal(t, list("threads_x"), k.Parameters)
			assert.Len(t, k.Problems, 2)
			proved := fmt.Sprintf("sweep_ceil(p_threads_x / %s.0)", m.cells("scale", "best_block"))
			assert.Contains(t, m.do("choose out --format header").exits(0).stdout, proved)

			m.profile("--force --confirm=false", program).exits(0)
			assert.Contains(t, m.do("choose out").exits(0).prose(), "Not proved: these times are a replay's")
			assert.Contains(t, m.do("choose out --format header").exits(0).stdout, "sweep_ceil(p_threads_x / 64.0)")

			m.profile("--force --sizes 1", program).exits(0)
			assert.Equal(t, "64 1", m.cells("scale", "best_block problem_sizes"))
			assert.NoDirExists(t, m.path("out", "scale-grid-4"))
		})
	}
}

func TestABlockInUseThatIsTiedIsKept(t *testing.T) {
	m := newMachine(t).write("runs/moveout/result.json", string(example(t, "moveout")))
	assert.Contains(t, m.do("choose runs --current 256").exits(0).prose(), "Keep block 256, which is tied with the fastest on every problem. The header has block 128.")
	assert.Contains(t, m.do("choose runs --current 704").exits(0).prose(), "Use block 128.")
	require.NoError(t, os.RemoveAll(m.path("runs", "choice")))
	m.do("report runs").exits(2, "such as runs/moveout")
}
