package suitefile

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/request"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/results"
)

func ids(t *testing.T, text string) (list []string) {
	suite, err := parseSuite([]byte(text), "perf/suite.yaml")
	require.NoError(t, err)
	for _, s := range suite.Sweeps {
		list = append(list, s.ID)
	}
	return list
}

func TestTheManualsSuitesMultiplyOut(t *testing.T) {
	for page, want := range map[string]string{
		"suites": "reduce saxpy_threads-2p22 saxpy_threads-2p26 moveout_jobs-2000_width-2048_coarse moveout_jobs-2000_width-2048_small " +
			"moveout_jobs-5000_width-5120_coarse moveout_jobs-5000_width-5120_small",
		"nightly": "add_threads-2p24 add_threads-2p26 softmax_rows-4096 softmax_rows-32768",
	} {
		text, err := os.ReadFile("../../../../../docs/" + page + ".md")
		require.NoError(t, err)
		assert.Equal(t, strings.Fields(want), ids(t, regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(string(text))[1]))
	}
}

func TestAnIDOutlivesOtherSpellingsAndEdits(t *testing.T) {
	assert.Equal(t, ids(t, "kernels: [{kernel: moveout, sizes: {width: 2^16, jobs: 1_000}}]"),
		ids(t, "\ufeffkernels:\r\n- {kernel: Moveout, blocks: 64, repeats: 3, sizes: [{jobs: 10*100, width: 65536}]}\r\n"))
}

func TestIDsArePlainNames(t *testing.T) {
	for _, id := range ids(t, `kernels: [{kernel: saxpy, name: "../../../$(x) <b>"}, {kernel: saxpy, name: "-rf"}, {kernel: saxpy, name: "//"}, {kernel: saxpy, name: `+strings.Repeat("é", 300)+`}]`) {
		assert.Regexp(t, `^[\pL\d][\pL\d_.-]{0,99}$`, id)
	}
}

func TestAKernelsKeysOverrideTheSuites(t *testing.T) {
	suite, err := parseSuite([]byte(`
blocks: [64, 128]
threshold: 4
repeats: 7
exact: true
timeout: 1m
kernels:
  - saxpy
  - {kernel: k.cu, entry: add, include: inc, defines: {A: 1, B: }, compiler_options: -G, set: {a: 1, n: 2}, sizes: {n: 3},
     blocks: 32, threshold: 0.5%, exact: false, seed: 9, cache: Warm}
  - {kernel: /specs/k.yaml, vary: registers, registers: [32, 40]}
`), "perf/suite.yaml")
	require.NoError(t, err)
	assert.Equal(t, "suite", suite.Name)
	assert.Equal(t, Sweep{Sweep: results.Sweep{ID: "saxpy", Kernel: "saxpy", ThresholdPct: 4}, Line: 8, Request: request.Request{
		Kernel: "saxpy", Plan: bench.Plan{Set: map[string]string{}, Blocks: []dim.Dim{dim.Of(64), dim.Of(128)}, Repeats: 7, Exact: true, Timeout: time.Minute},
	}}, suite.Sweeps[0])
	assert.Equal(t, Sweep{Sweep: results.Sweep{ID: "add_n-3", Kernel: "add", ProblemSize: "n=3", ThresholdPct: 0.5}, Line: 9, Request: request.Request{
		Kernel: "perf/k.cu", Entry: "add", Include: []string{"perf/inc"}, Defines: []string{"A=1", "B"}, Options: []string{"-G"},
		Plan: bench.Plan{Seed: 9, Set: map[string]string{"a": "1", "n": "3"}, Blocks: []dim.Dim{dim.Of(32)}, Cache: "warm", Repeats: 7, Timeout: time.Minute},
	}}, suite.Sweeps[1])
	capped := suite.Sweeps[2]
	assert.Equal(t, "k_registers", capped.ID)
	assert.Nil(t, capped.Request.Plan.Blocks)
	assert.Equal(t, []int{32, 40}, capped.Request.Plan.RegisterCaps)
}

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "no `kernels`",
		"kernels:\n- saxpy\n- SAXPY":            "line 3: saxpy: line 2 has this sweep already",
		"kernels:\n- sizes: [4]":                "line 2: kernel: it is missing",
		"kernels:\n- kernel: saxpy\n  from: 32": "line 3: unknown key \"from\"",
		"kernels:\n- kernel: saxpy\n  sizes: [big]":                  "line 3: threads: \"big\" is not a count",
		"kernels:\n- kernel: saxpy\n  sizes: [{n: }]":                "line 3: n: it has no value",
		"kernels:\n- kernel: saxpy\n  blocks: 64..32":                "line 3: blocks: the range 64..32 must go upwards",
		"kernels:\n- kernel: saxpy\n  blocks: 64\n  ranges: {a: 32}": "line 4: ranges: `blocks` chooses the sizes too",
		"threshold: 0.03\nkernels: saxpy":                            "line 1: threshold: \"0.03\" could be a share or a percentage; write 3% or 0.03%",
		"kernels: {kernel: saxpy, sizes: [4,096]}":                   "commas separate the sizes",
		"threshold: 0%\nkernels: saxpy":                              "above zero",
		"timeout: 5\nkernels: saxpy":                                 "with its unit",
		"repeats: 0\nkernels: saxpy":                                 "0 is outside 1 to",
	} {
		_, err := parseSuite([]byte(text), "suite.yaml")
		assert.ErrorContains(t, err, want, text)
	}
}

func TestSizesNeedNoSpaceAfterTheirCommas(t *testing.T) {
	want := ids(t, "kernels: [{kernel: saxpy, sizes: [128, 256, 512, 1000]}]")
	assert.Len(t, want, 4)
	assert.Equal(t, want, ids(t, "kernels: [{kernel: saxpy, sizes: [128,256,512,1000]}]"))
	assert.Equal(t, want, ids(t, `{"kernels":[{"kernel":"saxpy","sizes":[128,256,512,1000]}]}`))
}
