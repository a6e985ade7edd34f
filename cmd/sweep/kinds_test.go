package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACooperativeGridMustBeResident(t *testing.T) {
	m := newMachine(t).withPTX().write("k.yaml", twiceSpec+"cooperative: true")
	o := m.do("--kernel k.yaml --set n=4096 --blocks 32,64,256 --out out").exits(0)
	assert.Equal(t, list("skipped ok ok"), m.column("status"))
	assert.Contains(t, o.stdout, "a cooperative launch needs all 128 blocks resident at once, and this GPU holds 64")
	assert.Contains(t, o.stdout, "Launched cooperatively.")
	assert.Len(t, m.logLines("attribute 2 1"), len(m.logLines("launch twice"))+len(m.logLines("probe"))+len(m.logLines("count"))+len(m.logLines("bounds")))
}

func TestAGridGrowsToWholeClusters(t *testing.T) {
	m := newMachine(t).withPTX().write("k.yaml", twiceSpec+"cluster: 4")
	assert.Contains(t, m.do("--kernel k.yaml --blocks 64,256 --out out").exits(0).stdout, "Launched in clusters of 4 blocks.")
	assert.Equal(t, list("12 4"), m.column("grid"))
	assert.Equal(t, list("640 640"), m.column("threads"))
	assert.NotEmpty(t, m.logLines("attribute 4 4"))

	m.write("k.yaml", twiceSpec+"cluster: 2\ngrid: ceil(n / block)").do("--kernel k.yaml --blocks 64,256 --out out --force").exits(0)
	assert.Equal(t, []string{"", "its grid is not a whole number of clusters of 2 blocks"}, m.column("reason"))
	m.with("STANDIN_GPU=pascal").do("--kernel k.yaml --blocks 64 --out out --force").exits(1, "clusters need compute capability 9.0")
}

func TestOnlyGridsThatSuitTheLaunchAreVaried(t *testing.T) {
	m := newMachine(t).withPTX()
	for key, grids := range map[string]string{"cluster: 4": "4 8 12 16 20 24 28 32 36 40 44 48 52", "cooperative: true": "1 2 4 6 8 10 12 14 15 16"} {
		m.write("k.yaml", twiceSpec+key).do("--kernel k.yaml --vary grid --blocks 256 --out out --force").exits(0)
		assert.Equal(t, list(grids), m.column("grid"))
		assert.NotContains(t, m.column("status"), "skipped")
	}
}

func TestTheCodeSetsItsOwnCluster(t *testing.T) {
	m := newMachine(t).withPTX()
	ptx := string(m.read("own.ptx"))
	with := func(directives string) machine {
		at := strings.Index(ptx, ".entry twice(")
		return m.write("own.ptx", ptx[:at]+strings.Replace(ptx[at:], "{", directives+"\n{", 1))
	}
	with(".reqnctapercluster 4, 1, 1").write("k.yaml", twiceSpec).do("--kernel k.yaml --blocks 64,256 --out out").exits(0)
	assert.Equal(t, list("12 4"), m.column("grid"))
	m.write("other.yaml", twiceSpec+"cluster: 2").do("--kernel other.yaml").exits(2, "requires a cluster of 4, not 2")
	with(".explicitcluster").do("--kernel k.yaml").exits(2, "add `cluster` to the spec")
	assert.Contains(t, m.do("init own.ptx --entry twice --out -").exits(0).stdout, "cluster: 2  # TODO")
}

func TestTheStackAndTheHeapAreSetAndTheirWorkerIsNotKept(t *testing.T) {
	m := newMachine(t).withPTX().write("k.yaml", twiceSpec+"stack: 2^13\nheap: 2^16 * n").write("suite.yaml", "blocks: 64\nkernels: [k.yaml, {kernel: saxpy, sizes: 64}]")
	assert.Contains(t, m.do("--kernel k.yaml --blocks 64 --out out").exits(0).stdout, "Launched with a stack of 8 KiB a thread, with a heap of 40 MiB.")
	assert.Equal(t, []string{"limit 0 8192", "limit 2 41943040"}, m.logLines("limit"))
	m.do("run suite.yaml --out night").exits(0)
	assert.Len(t, m.logLines("context"), 3)
	m.with("STANDIN_FAIL=cuCtxSetLimit:2").do("--kernel k.yaml").exits(3, "takes 32 MiB; lower `stack`")
	for key, complaint := range map[string]string{"stack: 2^20": "must be from 1 to 524,288", "heap: block": "cannot depend on block", "cluster: 0": "must be from 1 to", "cluster: [2, 2]": "more sides than `threads`"} {
		m.write("bad.yaml", twiceSpec+key).do("--kernel bad.yaml").exits(2, complaint)
	}
}

func TestAKernelThatSyncsItsGridNeedsNoSpec(t *testing.T) {
	m := newMachine(t).withCases()
	assert.Contains(t, m.do("init coop.cu --out -").exits(0).stdout, "n: 512 * sms")
	assert.NotContains(t, m.do("--kernel coop.cu").exits(3).stderr, "needs a spec")
}

func TestACooperativeCaptureIsSweptCooperatively(t *testing.T) {
	m := withProgram(t)
	m.profile("--confirm --keep-captures", "cooperative scale").exits(0)
	assert.Equal(t, "swept", m.cells("scale", "status"))
	assert.Contains(t, string(m.read("out", "scale", csvName)), "resident at once")
	assert.Contains(t, string(m.read("out", "captures", "scale", "capture.json")), `"heap_bytes": 8388608`)
	assert.Greater(t, len(m.logLines("attribute 2 1")), 100)
}
