package main

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

func TestEachRunGetsANewFolder(t *testing.T) {
	m := newMachine(t)
	for range 3 {
		m.run(list("--kernel saxpy --threads 100 --blocks 32 --repeats 1")...).exits(0)
	}
	folders := m.files("results", "runs")
	assert.Len(t, folders, 3)
	assert.Regexp(t, `^\d{8}-\d{6}-saxpy$`, folders[0])
}

func TestAnEarlierRunIsKeptUnlessForced(t *testing.T) {
	m := newMachine(t)
	m.sweep("--blocks 32").exits(0)
	before := m.read("out", results.FileName)
	m.sweep("--blocks 64").exits(2, "already holds a run", "--force")
	m.with("STANDIN_FAIL=cuInit:100").sweep("--blocks 64 --force").exits(3)
	// The first 48 readings find the timer's tick.
	m.with("STANDIN_FAIL_ONCE=cuEventElapsedTime:49").sweep("--blocks 64 --force").exits(3, "the earlier run in out is kept")
	assert.Equal(t, before, m.read("out", results.FileName))

	m.sweep("--blocks 64 --force").exits(0)
	assert.Equal(t, list("64"), m.column("block"))
}

func TestAnUnwritableFolderIsFoundBeforeMeasuring(t *testing.T) {
	m := newMachine(t)
	require.NoError(t, os.WriteFile(m.path("file"), nil, 0o600))
	m.sweep("--out file/out").exits(3, "cannot write results", "choose another folder")
	assert.Empty(t, m.logLines("context"))
}

func TestTheTableIsPrintedEvenIfAFileCannotBeSaved(t *testing.T) {
	m := newMachine(t)
	require.NoError(t, os.MkdirAll(m.path("out", chartName, "inside"), 0o700))
	assert.Contains(t, m.sweep("--blocks 64 --force").exits(3, "cannot write out/chart.png").stdout, "Use block 64")
	assert.Equal(t, list("chart.png report.html result.csv result.json"), m.files("out"))
}

func TestAnInterruptDoesNotHideAFailedSave(t *testing.T) {
	m := newMachine(t, "STANDIN_HANG=64:1")
	o := m.start(saxpy("--blocks 64 --timeout 1h")...)
	m.awaitLaunches(1)
	require.NoError(t, os.Remove(m.path("out")))
	o.signal(syscall.SIGINT)
	o.wait().exits(3, "cannot write out/result.json")
}

func TestTwoSweepsDoNotShareAFolder(t *testing.T) {
	m := newMachine(t, "STANDIN_HANG=64:1")
	first := m.start(saxpy("--blocks 64 --timeout 1h")...)
	m.awaitLaunches(1)
	m.sweep("--blocks 32 --force").exits(2, "another sweep is writing into out")
	first.signal(syscall.SIGINT)
	first.wait().exits(130)
	assert.Equal(t, list("64"), m.column("block"))
}

func TestATildeIsTheHome(t *testing.T) {
	m := newMachine(t)
	m.with("HOME=" + m.path("home")).sweep("--blocks 64 --out=~/runs").exits(0)
	assert.Equal(t, list(".cache runs"), m.files("home"))
}

func TestASuitesRunIsNotReplacedFromOutside(t *testing.T) {
	m := suiteMachine(t).write("out/.notes.md20261225", "mine")
	m.do("run suite.yaml --out out").exits(0)
	m.sweep("--force --out out/"+small1).exits(2, "belongs to the suite")
	m.do("report out/"+small3+" --force --out out/"+small1).exits(2, "belongs to the suite")
	m.do("report out/" + small1).exits(0)
	assert.FileExists(t, m.path("out", ".notes.md20261225"))
}
