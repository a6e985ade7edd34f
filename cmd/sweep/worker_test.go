package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASuiteKeepsItsWorkerAndLeavesNothingInIt(t *testing.T) {
	m := suiteMachine(t, "STANDIN_SET=trace:1")
	m.do("run suite.yaml --out out").exits(0)
	assert.Len(t, m.logLines("call cuInit"), 1)
	assert.Len(t, m.logLines("context"), 1)
	assert.Len(t, m.logLines("release"), 1)

	// The limit is read when the context is made, and again after each sweep that another follows.
	counts, unloaded := map[string]int{}, 0
	for _, line := range m.driverLog() {
		if counts[line]++; strings.HasPrefix(line, "call cuCtxGetLimit") && counts["allocate"] > 0 {
			unloaded++
			assert.Equal(t, counts["allocate"], counts["free"])
			assert.Equal(t, counts["load ptx"]-1, counts["unload"], "all but the helpers")
		}
	}
	assert.Equal(t, 2, unloaded)
}

func TestAWorkerThatCannotUnloadIsReplaced(t *testing.T) {
	for _, env := range list("STANDIN_FAIL=cuModuleUnload:999 STANDIN_FAIL=cuMemFree_v2:700 STANDIN_SET=stack_bytes:4096") {
		t.Run(env, func(t *testing.T) {
			m := suiteMachine(t, env)
			m.do("run suite.yaml --out out").exits(0)
			assert.Len(t, m.logLines("context"), 3)
			assert.Len(t, m.logLines("release"), 3)
			assert.Zero(t, m.workersAlive())
		})
	}
}

func TestASweepThatDoesNotFitSpoilsNoOther(t *testing.T) {
	m := newMachine(t).write("suite.yaml", "blocks: 64\nrepeats: 1\nkernels: {kernel: saxpy, sizes: [100, 2^30, 200]}")
	m.do("run suite.yaml --out out").exits(3, "of GPU memory")
	assert.Equal(t, list("ok error ok"), m.states("out"))
}

func TestAGateThatWasGivenUpIsTriedAgainInTheNextSweep(t *testing.T) {
	m := suiteMachine(t, "STANDIN_FAIL_ONCE=cuStreamWaitValue32_v2:1")
	m.do("run suite.yaml --out out").exits(0)
	var gated []bool
	for _, s := range m.suite("out").Sweeps {
		gated = append(gated, s.Run.Timing.QueuedAhead)
	}
	assert.Equal(t, []bool{false, true, true}, gated)
}

func TestTheCopiesOfASourceAreAssembledByNVCC(t *testing.T) {
	m := newMachine(t).withNVCC().write("twice.cu", twiceSource)
	m.sweep("--kernel twice.cu -DSIZE=block --blocks 64,256").exits(0)
	assert.Len(t, m.logLines("load assembled copy"), 2)
	assert.NotContains(t, m.column("achieved_occupancy_pct"), "")
	m.with("STANDIN_SET=probe_error:218").sweep("--kernel twice.cu -DSIZE=block --blocks 64,256 --force").exits(0, "the instrumented copy does not compile")
}

func TestACopyThatFailsLateKeepsTheEarlierOnes(t *testing.T) {
	m := newMachine(t, "STANDIN_SET=probe_fault_at:512")
	m.sweep("--blocks 64,256,512,1024").exits(0, "the instrumented copy failed at block 512")
	achieved := m.column("achieved_occupancy_pct")
	assert.NotContains(t, achieved[:2], "")
	assert.Equal(t, []string{"", ""}, achieved[2:])
}

func TestResumeDrawsWhatAKillLeftUndrawn(t *testing.T) {
	m := suiteMachine(t)
	m.do("run suite.yaml --out out").exits(0)
	chart := m.read("out", small2, chartName)
	require.NoError(t, os.Remove(m.path("out", small2, chartName)))
	m.do("run suite.yaml --out out --resume").exits(0, "3 of 3 sweeps kept")
	assert.True(t, slices.Equal(chart, m.read("out", small2, chartName)))
}
