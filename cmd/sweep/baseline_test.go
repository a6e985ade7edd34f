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
	"github.com/blocksweep/blocksweep/results/compare"
)

func (m machine) taking(us float64) machine { return m.with(fmt.Sprintf("STANDIN_TIME=256:%g", us)) }

func (m machine) verdicts(dir string) (verdicts []string) {
	var c compare.Comparison
	require.NoError(m.t, json.Unmarshal(m.read(dir, comparisonFolder, "comparison.json"), &c))
	for _, s := range c.Sweeps {
		verdicts = append(verdicts, string(s.Verdict))
	}
	return verdicts
}

const night = "run suite.yaml --out out --force --baseline pinned "

func TestThePinnedBaselineCatchesACreepUntilItIsAccepted(t *testing.T) {
	m := suiteMachine(t)
	assert.Contains(t, m.do(night).exits(0, "no baseline at pinned yet").stdout, "No baseline yet")
	m.do(night+"--require-baseline").exits(2, "there are no results at pinned")
	m.do("accept out pinned").exits(0)
	pinned := m.read("pinned", results.SuiteFileName)

	m.taking(102).do(night).exits(0)
	m.do("accept out pinned --only-new").exits(0)
	m.taking(104).do(night).exits(4, "Regression: 2 slower, 1 same")
	assert.Equal(t, list("slower slower same"), m.verdicts("out"), "integrate has its own threshold")
	assert.Contains(t, m.files("out", comparisonFolder), "compare-"+small1+".png")
	assert.Equal(t, pinned, m.read("pinned", results.SuiteFileName))
	m.do("compare pinned out --threshold 5%").exits(0)
	m.do("compare --threshold 5 --threshold integrate=3 pinned out").exits(4)
	assert.Equal(t, list("same same slower"), m.verdicts("out"))

	m.do("accept out pinned --kernel " + small1).exits(0)
	m.do("compare pinned out").exits(4, "1 slower")
	m.do("accept out pinned").exits(0)
	m.do("compare pinned out").exits(0)
	assert.Len(t, m.files("pinned"), 4, "the replaced records are gone")

	m.do("run suite.yaml --out out --force").exits(0)
	assert.NotContains(t, m.files("out"), comparisonFolder, "it belonged to the run before")
}

func TestWhatNoLongerRunsIsAFailureUntilAccepted(t *testing.T) {
	m := suiteMachine(t)
	m.do(night).exits(0)
	m.do("accept out pinned").exits(0)
	assert.Contains(t, m.with("STANDIN_SET=largest_block:128").do(night).exits(1).stdout, "block 256 used to run")

	m.write("suite.yaml", strings.Replace(smallSuite, "2000", "3000", 1))
	m.do(night).exits(1)
	assert.Equal(t, list("same new same failed"), m.verdicts("out"))
	m.do("accept out pinned --only-new").exits(0)
	m.do("compare pinned out").exits(1)
	assert.Contains(t, m.do("accept out pinned").exits(0).stdout, "dropped  "+small2)
	m.do("compare pinned out").exits(0)
}

func TestAFailedSweepIsNeverAccepted(t *testing.T) {
	m := suiteMachine(t)
	m.do(night).exits(0)
	m.do("accept out pinned").exits(0)
	m.taking(200).with("STANDIN_WRONG=96:3").do(night).exits(1)
	assert.Contains(t, m.do("accept out pinned").exits(1, "1 sweep could not be accepted").stdout, "refused  "+small3)
	m.taking(200).do(night).exits(4)
	assert.Equal(t, list("same same slower"), m.verdicts("out"))
}

func TestABaselineAndResultsAreNeverTakenForEachOther(t *testing.T) {
	m := suiteMachine(t)
	m.do(night).exits(0)
	m.do("accept out pinned").exits(0)
	m.do("accept pinned out").exits(2, "is no baseline")
	m.do("accept out out/"+small1).exits(2, "no baseline")
	m.do("accept out .").exits(2)
	m.do("accept out pinned --kernel saxpi").exits(2, `no kernel or sweep "saxpi"`)
	m.do("run suite.yaml --out pinned --force").exits(2, "only `sweep accept` changes")
	m.do("report out --out pinned --force").exits(2, "only `sweep accept` changes")
	m.do("compare pinned out --out out").exits(2, "holds a suite")
	m.do("compare out pinned").exits(2, "comes first")
	m.write("renamed.yaml", smallSuite)
	m.do("run renamed.yaml --out renamed").exits(0)
	m.do("accept renamed pinned").exits(0)
	m.write("other.yaml", "kernels: {kernel: saxpy, sizes: 7, blocks: 32}")
	m.do("run other.yaml --out other").exits(0)
	m.do("accept other pinned").exits(2, `the baseline of "renamed"`)
	m.do("accept other pinned --force").exits(0)
	m.do("compare pinned other").exits(0)

	require.NoError(t, os.RemoveAll(m.path("pinned", m.suite("pinned").Sweeps[0].Folder)))
	m.do("compare pinned out").exits(2, "lost or damaged")
}

func TestWhatIsNewIsPinnedWithoutMovingTheRest(t *testing.T) {
	m := suiteMachine(t)
	pinning := func(m machine, suite string, code int) {
		m.write("suite.yaml", suite)
		m.do(night).exits(code)
		m.do("accept out pinned --only-new").exits(0)
	}
	wider := strings.Replace(smallSuite, "[64, 256]", "[64, 256, 512]", 1)
	pinning(m, smallSuite, 0)
	pinning(m.taking(102), wider, 0)
	assert.Contains(t, string(m.read("out", comparisonFolder, summaryName)), "no baseline yet at 1 size")
	pinning(m.with("STANDIN_TIME=512:200"), wider, 4)
	pinning(m.taking(104), wider, 4)
	pinning(m, smallSuite, 1)
	pinning(m.taking(200), wider+"cache: warm", 0)
	pinning(m.taking(200), wider, 4)
	pinning(m.taking(300), wider+"cache: warm", 4)
	assert.Len(t, m.suite("pinned").Sweeps, 3+2+3)
	m.do("accept out pinned").exits(0)
	assert.Len(t, m.files("pinned"), 1+3)
}

func TestOtherPeoplesFilesAreKept(t *testing.T) {
	m := suiteMachine(t)
	m.sweep("--blocks 32 --out mine/" + small1).exits(0)
	m.do("run suite.yaml --out mine").exits(2, small1+"/result.json that belongs to no suite")
	m.do("run suite.yaml --out out").exits(0)
	m.write("mine/"+summaryName, "notes")
	m.do("compare out out --out mine").exits(2, "summary.md that belongs to no comparison")
	m.do("report out --out mine").exits(2, "belongs to no suite")
	m.do("compare out out").exits(0)
	m.write("out/comparison/compare-mine.png", "")
	m.do("compare none out").exits(0)
	assert.Equal(t, list("compare-mine.png comparison.csv comparison.json junit.xml report.html summary.md"), m.files("out", comparisonFolder))
	m.write("suite.yaml", "kernels: lost.yaml")
	m.do("run suite.yaml --out out --force").exits(2, "the earlier suite in out is kept")
}

func TestABaselineHoldsEachModelOfGPU(t *testing.T) {
	m := suiteMachine(t)
	m.do(night).exits(0)
	m.do("accept out pinned").exits(0)
	assert.Contains(t, m.taking(300).do(night+"--device 1").exits(0).stdout, "Nothing was judged")
	m.do("compare pinned out --judge-all").exits(4)
	m.do("accept out pinned --only-new").exits(0)
	m.taking(300).do(night + "--device 1").exits(0)
	assert.Equal(t, list("same same same"), m.verdicts("out"))
	m.taking(300).do(night).exits(4)
}

func TestASingleRunAgainstItsBaseline(t *testing.T) {
	m := suiteMachine(t)
	const flags = "--blocks 64,256 --repeats 3 --force --baseline pinned "
	m.sweep(flags).exits(0, "no baseline at pinned yet")
	m.do("accept out pinned").exits(0)
	o := m.with("STANDIN_SET=registers:64").sweep(flags+"--json").exits(4, "Likely cause: registers rose from")
	assert.True(t, json.Valid([]byte(o.stdout)))
	assert.Equal(t, list("compare.png comparison.csv comparison.json junit.xml report.html summary.md"), m.files("out", comparisonFolder))

	assert.Contains(t, m.taking(200).sweep(flags+"--threads 6000").exits(0).stdout, "n is 6000, and in the baseline 5000")
	m.do("accept out pinned").exits(0)
	m.taking(200).sweep(flags + "--threads 6000").exits(0)
	m.taking(200).sweep(flags).exits(4)

	m.do("run suite.yaml --out suite").exits(0)
	m.taking(200).sweep(flags+"--threads 2000 --baseline suite").exits(4, "saxpy")
	assert.Equal(t, list("slower"), m.verdicts("out"))
	m.do("compare suite out --threshold " + small2 + "=200%").exits(0)
	m.do("accept suite pinned --force").exits(0)
	m.do("accept out pinned").exits(0)
	m.do("compare pinned suite").exits(0, "Saved")
	assert.Equal(t, list("same faster same"), m.verdicts("suite"))
	m.sweep("--threads 2000 --blocks 64 --force").exits(0)
	assert.Contains(t, m.do("accept out pinned").exits(1).stdout, "lacks some of the sizes")
}

func TestHistoryOfRunsAndSuites(t *testing.T) {
	m := newMachine(t)
	for i, us := range []float64{100, 100, 100, 110, 110} {
		m.taking(us).sweep(fmt.Sprintf("--blocks 256 --repeats 2 --out nights/%d", i)).exits(0)
	}
	m.write("nights/result.json", "{")
	o := m.without("libcuda.so.1").do("history nights --chart svg").exits(0, "passed over nights/result.json")
	assert.Contains(t, o.stdout, "+10.0% to 110.0 µs")
	assert.Subset(t, m.files("nights"), list("history-Stand-in_GPU_0.png history-Stand-in_GPU_0.svg history.csv history.html"))
	assert.Contains(t, m.do("history nights --threshold 20%").exits(0).stdout, "no level changed in 5 runs")
	m.do("history none").exits(2, "no folder")
}
