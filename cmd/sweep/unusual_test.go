package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// buildUnusual compiles bench/testdata/unusual.c.
func (m machine) buildUnusual(name string, options ...string) machine {
	source := filepath.Join(root, "bench", "testdata", "unusual.c")
	common := []string{"-g", "-O2", "-I", filepath.Join(root, "cgo", "cuda"), "-o", name, source, "-ldl"}
	m.exec("gcc", append(common, options...)...).exits(0)
	return m
}

// withUnusual has that program as ./app, which looks for plugins in its own folder, and captured.ptx as k.ptx.
func withUnusual(t *testing.T) machine {
	m := newMachine(t, "STANDIN_TIME=64:50", "TMPDIR="+shortTempDir(t))
	ptx, err := os.ReadFile(filepath.Join(root, "bench", "testdata", "captured.ptx"))
	require.NoError(t, err)
	return m.write("k.ptx", string(ptx)).buildUnusual("app", "-rdynamic", "-Wl,-rpath,$ORIGIN")
}

// advises checks that all the launches were timed, and that the faster block was proved with the program's transfer.
func (m machine) advises(words string) {
	o := m.profile("", words).exits(0)
	require.Equal(m.t, "40 swept 64", m.cells("scale", "launches status best_block"), o.stdout)
	assert.Regexp(m.t, `^(399\d|400\d)`, m.cells("scale", "total_us"))
	assert.Contains(m.t, o.prose(), "its one transfer from the GPU")
}

func TestAProfileFollowsAStreamIntoItsGreenContext(t *testing.T) {
	for _, words := range []string{"green", "green graph"} {
		t.Run(words, func(t *testing.T) { withUnusual(t).advises("k.ptx " + words) })
	}
}

func TestAProfileSeesAPluginThatBindsDeeply(t *testing.T) {
	for name, options := range map[string][]string{"by dlsym": nil, "linked": {"-DLINKED", filepath.Join(standinDir, "libcuda.so.1")}} {
		t.Run(name, func(t *testing.T) {
			withUnusual(t).buildUnusual("plugin.so", append(options, "-shared", "-fPIC", "-DPLUGIN")...).advises("k.ptx plugin=plugin.so")
		})
	}
}

func TestAPluginThatCannotBeHookedCountsAsUnseen(t *testing.T) {
	m := withUnusual(t).buildUnusual("plugin.so", "-shared", "-fPIC", "-DPLUGIN")
	m.write("deny.c", "int mprotect(void) { return -1; }").exec("gcc", "-shared", "-fPIC", "-o", "deny.so", "deny.c").exits(0)
	m.profileScript(`./app k.ptx; LD_PRELOAD="$LD_PRELOAD:$PWD/deny.so" ./app k.ptx plugin=plugin.so`).exits(3, "RTLD_DEEPBIND cannot be seen")
}

func TestAProofLeavesTheFilesOfAPluginThatBindsDeeply(t *testing.T) {
	m := withUnusual(t).write("log.c", `#include <stdio.h>
		__attribute__((constructor)) static void note_run(void) { FILE *log = fopen("log", "a"); fputs("ran\n", log), fclose(log); }`)
	m.buildUnusual("plugin.so", "-shared", "-fPIC", "-DPLUGIN", m.path("log.c")).advises("k.ptx plugin=plugin.so")
	assert.Equal(t, "ran\nran\n", string(m.read("log")))
}

func TestATrialKeepsTheAttributeThatAllowsALargeCluster(t *testing.T) {
	for _, words := range []string{"cluster", "cluster graph"} {
		t.Run(words, func(t *testing.T) { withUnusual(t).advises("k.ptx " + words) })
	}
}

func TestAGraphThatKernelsMayEditIsNotCopied(t *testing.T) {
	m := withUnusual(t)
	m.profile("", "k.ptx graph updatable")
	assert.Len(t, m.logLines("instantiate"), 1)
	assert.Len(t, m.logLines("graph"), 40)
}

func TestAReplayIsCompiledWithTheProgramsJITOptions(t *testing.T) {
	m := withUnusual(t)
	m.advises("k.ptx jit")
	assert.Equal(t, 256, m.profiled("scale").Run.Kernel.LargestBlock)

	m.profile("--force", "k.ptx jit symbols")
	assert.Contains(t, m.cells("scale", "reason"), "CU_JIT_GLOBAL_SYMBOL_NAMES")
}

func TestTileKernelsAreToldApartAndNamedAsSuch(t *testing.T) {
	// A header, an aligned section that has a zero in it, a plain section, and the end.
	const start = "\x7fTileIR\x00\x0d\x01\x00\x00" + "\x82\x02\x08\xcb\x00\x01" + "\x01\x01"
	m := withUnusual(t).write("a.tilebc", start+"a\x00").write("b.tilebc", start+"b\x00")
	m.run("profile", "--out", "out", "--", "sh", "-c", "./app a.tilebc one_thread; ./app b.tilebc one_thread")
	k := m.profiled("scale")
	assert.Contains(t, k.Reason, "Tile IR, whose compiler chooses the block size")
	assert.InEpsilon(t, k.TotalUS/2, k.SimilarLaunchesUS, 0.01, "the two images are two kernels")

	// What is compiled ahead of time requires a block of its own, and is launched with one thread all the same.
	m.write("fixed.ptx", ".version 8.0\n.target sm_90\n.entry scale(.param .u32 n, .param .u64 x, .param .u64 y) .reqntid 128 { ret; }")
	m.profile("--force", "fixed.ptx one_thread")
	assert.Contains(t, m.cells("scale", "reason"), "Tile IR")
}
