package main

import (
	"encoding/csv"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

const smallSuite = `
blocks: [64, 256]
repeats: 3
kernels:
  - {kernel: saxpy, sizes: [1000, 2000]}
  - {kernel: integrate, sizes: 100, blocks: [96, 256], threshold: 30%}
`

const small1, small2, small3 = "saxpy_threads-1000", "saxpy_threads-2000", "integrate_threads-100"

func suiteMachine(t *testing.T, env ...string) machine {
	m := newMachine(t, env...)
	m.write("suite.yaml", smallSuite)
	return m
}

func (m machine) do(command string) outcome { return m.run(list(command)...) }

func (m machine) suite(paths ...string) *results.Suite {
	suite, err := results.LoadSuite(m.path(paths...))
	require.NoError(m.t, err)
	return suite
}

func (m machine) states(path string) (states []string) {
	for _, s := range m.suite(path).Sweeps {
		states = append(states, string(s.State))
	}
	return states
}

func TestASuiteWritesEverySweepAndItsOverview(t *testing.T) {
	m := suiteMachine(t)
	o := m.do("run suite.yaml --out out --chart svg,PDF").exits(0, "[3/3] GPU 0: integrate threads=100: ok")
	assert.Regexp(t, `(?m)^saxpy threads=2000 +ok +block 256 +100\.0 `, o.stdout)
	assert.ElementsMatch(t, append(list("suite.json "+small1+" "+small2+" "+small3), list("overview.png overview.svg overview.pdf report.html summary.md result.csv junit.xml benchstat.txt github-benchmark.json")...), m.files("out"))
	assert.Equal(t, list("chart.pdf chart.png chart.svg report.html result.csv result.json"), m.files("out", small2))
	assert.EqualValues(t, 2000, m.suite("out").Sweeps[1].Run.Kernel.Threads)
	records, err := csv.NewReader(strings.NewReader(string(m.read("out", csvName)))).ReadAll()
	require.NoError(t, err)
	assert.Equal(t, []string{small3, "Stand-in GPU 0", "integrate", "96"}, records[5][:4])

	for format, name := range map[string]string{"markdown": summaryName, "junit": junitName, "benchstat": benchstatName, "github-benchmark": actionName, "csv": csvName} {
		assert.Equal(t, string(m.read("out", name)), m.do("report out --format "+format).exits(0).stdout)
	}
	m.do("run suite.yaml --out out").exits(2, "already holds a suite", "--force", "--resume")
	m.sweep("--force").exits(2, "holds a suite")

	m.write("suite.yaml", "kernels: {kernel: saxpy, name: report.html, set: {n: 100}, blocks: 32}")
	m.with("STANDIN_FAIL=cuInit:100").do("run suite.yaml --out out --force").exits(3)
	assert.Len(t, m.states("out"), 3, "with no GPU, nothing is replaced")
	m.do("run suite.yaml --out out --force").exits(0)
	assert.NotContains(t, m.files("out"), small1)
	assert.Equal(t, list("ok"), m.states("out"))
}

func TestOneFailureDoesNotStopTheRest(t *testing.T) {
	m := suiteMachine(t, "STANDIN_FAULT=96:1", "STANDIN_SET=free_bytes:100000000")
	const faulty, huge, lost = "  - {kernel: integrate, sizes: 100, blocks: 96}\n", "  - {kernel: saxpy, sizes: 2^30}\n", "  - lost.yaml\n"
	for code, kernels := range map[int]string{1: faulty, 3: faulty + huge, 2: faulty + huge + lost} {
		m.write("suite.yaml", "repeats: 2\nkernels:\n"+kernels+"  - {kernel: saxpy, sizes: 100, blocks: 64}")
		m.do("run suite.yaml --out out --force").exits(code)
		want := map[int]string{1: "failed ok", 3: "failed error ok", 2: "failed error error ok"}
		assert.Equal(t, list(want[code]), m.states("out"))
	}
}

func TestASuitesOwnMistakesStopItBeforeTheDriverLoads(t *testing.T) {
	m := suiteMachine(t).without("libcuda.so.1")
	for command, want := range map[string]string{
		"run":                                         "name one suite",
		"run none.yaml":                               "there is no file none.yaml",
		"run suite.yaml --shard 0/2":                  "I from 1 to N",
		"run suite.yaml --shard 3/2":                  "I from 1 to N",
		"run suite.yaml --resume":                     "give --out",
		"run suite.yaml --device first":               "neither an index nor a UUID",
		"run suite.yaml --chart gif":                  "is no format",
		"run suite.yaml --threshold 5":                "add --baseline",
		"run suite.yaml --baseline suite.yaml":        "not a whole sweep result",
		"run suite.yaml --baseline b --threshold x=5": "the kernels are integrate, saxpy",
		"--kernel saxpy --device all":                 "never spans two GPUs",
	} {
		m.do(command).exits(2, want)
	}
	assert.Regexp(t, `(?m)^`+small3+` +1/2 +2 +30%$`, m.do("run suite.yaml --list --shard 1/2").exits(0).stdout)
	assert.Contains(t, m.run("run", "--list", root+"/nightly/suite.yaml").exits(0).stdout, "moveout_jobs-8000_width-8192")
	m.do("run suite.yaml").exits(3, "no GPU found")
	m.write("suite.yaml", "kernels:\n- saxpy\n- {kernel: moveout, sizes: {job: 5}}")
	m.do("run suite.yaml --shard 1/2").exits(2, "suite.yaml: line 3", `no parameter "job"`)
	assert.Equal(t, list("suite.yaml"), m.files())
}

func TestResumeGoesOnWhereAKillStopped(t *testing.T) {
	for signal, last := range map[syscall.Signal]string{syscall.SIGKILL: "not-run", syscall.SIGTERM: "partial"} {
		t.Run(last, func(t *testing.T) {
			m := suiteMachine(t)
			m.write("suite.yaml", smallSuite+"timeout: 1h")
			o := m.with("STANDIN_HANG=96:1").start(list("run suite.yaml --out out --resume")...)
			require.Eventually(t, func() bool { return len(m.logLines("launch integrate")) > 0 }, time.Minute, 5*time.Millisecond)
			o.signal(signal)
			if o = o.wait(); signal == syscall.SIGTERM {
				o.exits(130, "--resume --out out")
			}
			assert.Equal(t, list("ok ok "+last), m.states("out"))
			m.do("compare nothing out").exits(1, "Failure")
			first, launches := m.read("out", small1, results.FileName), len(m.logLines("launch saxpy"))

			m.do("run suite.yaml --out out --resume --shard 1/2").exits(2, "nothing of this one to resume")
			m.do("run suite.yaml --out out --resume").exits(0, "2 of 3 sweeps kept")
			assert.Equal(t, list("ok ok ok"), m.states("out"))
			assert.Equal(t, first, m.read("out", small1, results.FileName))
			assert.Len(t, m.logLines("launch saxpy"), launches)
		})
	}
}

func TestALongSuitesIndexIsSavedLessOftenAndAKillLosesNothing(t *testing.T) {
	m := newMachine(t)
	suite := "repeats: 2\ntimeout: 1h\nkernels:\n- {kernel: saxpy, sizes: 1000, blocks: 64}\n- {kernel: integrate, sizes: 100, blocks: 96}\n"
	for i := range 200 {
		suite += fmt.Sprintf("- {kernel: saxpy, sizes: %d, blocks: 96}\n", 2000+i)
	}
	m.write("suite.yaml", suite)
	for _, says := range []string{"[1/202]", "1 of 202 sweeps kept"} {
		launches := len(m.logLines("launch integrate"))
		o := m.with("STANDIN_HANG=96:1").start(list("run suite.yaml --out out --resume")...)
		require.Eventually(t, func() bool { return len(m.logLines("launch integrate")) > launches }, time.Minute, 5*time.Millisecond)
		o.signal(syscall.SIGKILL)
		assert.Contains(t, o.wait().stderr, says)
		assert.Equal(t, launches > 0, m.states("out")[0] == "ok", "the index names it once it has been resumed")
	}
}

func TestAPageLinksToItsComparison(t *testing.T) {
	const link = `href="comparison/report.html"`
	m := suiteMachine(t)
	m.do(night).exits(0)
	assert.Contains(t, string(m.read("out", pageName)), link)
	m.do("run suite.yaml --out out --force").exits(0)
	m.do("compare out out --out elsewhere").exits(0)
	assert.NotContains(t, string(m.read("out", pageName)), link)
	for _, command := range []string{"compare out out", "report out"} {
		m.do(command).exits(0)
		assert.Contains(t, string(m.read("out", pageName)), link)
		assert.FileExists(t, m.path("out", comparisonFolder, pageName))
	}
}

func TestAReportWithAFormatWritesNoFile(t *testing.T) {
	m := newMachine(t)
	m.sweep("--blocks 64").exits(0)
	for _, name := range []string{csvName, pageName, chartName} {
		require.NoError(t, os.Remove(m.path("out", name)))
	}
	assert.Contains(t, m.do("report out --format text").exits(0).stdout, "Use block 64")
	assert.Equal(t, list(results.FileName), m.files("out"))
}

func TestResumeRunsAgainWhatWasEditedOrLost(t *testing.T) {
	m := suiteMachine(t)
	m.with("STANDIN_WRONG=96:3").do("run suite.yaml --out out").exits(1)
	m.do("run suite.yaml --out out --resume").exits(1, "3 of 3 sweeps kept")
	m.write("suite.yaml", strings.Replace(smallSuite, "[96, 256]", "[128]", 1))
	require.NoError(t, os.Truncate(m.path("out", small1, results.FileName), 100))
	m.do("run suite.yaml --out out --resume").exits(0, "integrate threads=100 has been edited", "1 of 3 sweeps kept")
	assert.Equal(t, 128, m.suite("out").Sweeps[2].Run.Points[0].Block)
}

func TestAllDevicesShareTheSweepsAndNoCurve(t *testing.T) {
	m := suiteMachine(t, "STANDIN_FAULT=96:1")
	m.do("run suite.yaml --out out --device ALL").exits(1)
	var gpus, contexts []int
	for _, s := range m.suite("out").Sweeps {
		gpus = append(gpus, s.Run.Device.Index)
	}
	assert.Equal(t, []int{0, 1, 0}, gpus)
	contexts = []int{len(m.logLines("context 0")), len(m.logLines("context 1"))}
	assert.Equal(t, 2, contexts[0], "one worker served both sweeps until it faulted, and was replaced")
	assert.Equal(t, 1, contexts[1], "on its own GPU")
}

func TestShardsMergeAndTheMissingAreNamed(t *testing.T) {
	m := suiteMachine(t)
	m.do("run suite.yaml --shard 1/4 --out night/1 --baseline none").exits(0)
	m.do("run suite.yaml --shard 3/4 --out night/3").exits(0)
	o := m.do("report night/1 night/3 --out merged").exits(1, "missing: shard 2/4, shard 4/4")
	assert.Contains(t, o.prose(), "Not here: shards 2, 4 of 4, with saxpy threads=2000.")
	assert.Equal(t, list("ok not-run ok"), m.states("merged"))
	m.do("report night").exits(1)
	assert.Contains(t, m.do("compare none night").exits(1).stdout, "shard 2 of 4 is missing")

	m.do("run suite.yaml --shard 2/4 --out night/2").exits(0)
	m.do("run suite.yaml --shard 4/4 --out night/4").exits(0) // it has no sweep
	m.do("report night").exits(0)
	m.do("report night --out merged").exits(0)
	m.do("report night/1 --out merged").exits(2, "already holds a suite")
	for _, out := range list("night night/1") {
		m.do("report night/1 night/2 --out "+out).exits(2, "would mix a copy")
	}
	m.do("report night --out night/merged").exits(2, "would mix a copy")
	m.do("report night/1 night/2").exits(2, "name one with --out")
	m.do("report night night/2 --out twice").exits(2, "both hold shard 2 of 4")
	m.do("run suite.yaml --shard 1/2 --out other").exits(0)
	m.do("report night/2 other --out mixed").exits(2, "not shards of one suite")
	require.NoError(t, os.RemoveAll(m.path("night")))
	assert.Equal(t, list("ok ok ok"), m.states("merged"))
	assert.Contains(t, m.files("merged", small2), chartName)
}

func TestAnIndexCannotPointOutsideItsFolder(t *testing.T) {
	m := suiteMachine(t)
	m.do("run suite.yaml --out out").exits(0)
	index := string(m.read("out", results.SuiteFileName))
	for edited, want := range map[string]string{
		strings.Replace(index, `"folder": "`, `"folder": "../`, 1): "no plain name",
		strings.Replace(index, `"id": "`, `"id": "../`, 1):         "no plain name",
		strings.Replace(index, `"format": 1`, `"format": 2`, 1):    "use a newer sweep",
		index[:len(index)/2]: "not a whole suite",
	} {
		m.write("out/"+results.SuiteFileName, edited)
		m.do("report out").exits(2, want)
	}
}
