package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

// withCapture has profiled one kernel into the folder "profile".
func withCapture(t *testing.T, kernel string) (_ machine, path string) {
	m := withProgram(t)
	m.do("profile --keep-captures --out profile -- ./app " + kernel).exits(0)
	return m, "profile/captures/" + kernel
}

func TestACaptureIsAKernel(t *testing.T) {
	m, path := withCapture(t, "scale_unchecked")
	o := m.do("--out out --kernel " + path).exits(0)
	assert.Equal(t, list("32 64 128 256 512 1024"), m.column("block"), "the sizes that passed")
	assert.Contains(t, o.stdout, "Block 64 saves 50% against block 256, which is in use")
	assert.Equal(t, results.ProgramResult, m.record().Kernel.CheckedAgainst)

	m.do("--out out --force --blocks 96,128 --cache warm --repeats 3 --kernel "+path).exits(1, "block 96")
	assert.Equal(t, list("wrong ok ok"), m.column("status"))
	assert.Contains(t, m.column("reason")[0], "writes to memory outside its allocations")
	assert.Equal(t, results.Warm, m.record().Settings.Cache)
	m.do("--out out --force --vary occupancy --kernel " + path).exits(0)

	for flags, message := range map[string]string{"--threads 5": "whose problem is the program's own", "-DN=1": "--source", "--vary grid": "the program's own problem"} {
		m.do("--kernel "+path+" "+flags).exits(2, message)
	}
	m.do("--kernel profile/captures").exits(2, "a folder with no capture.json")
	m.do("--kernel saxpy --source a.cu").exits(2, "is no capture")

	m.write("suite.yaml", "kernels: ["+path+", {kernel: saxpy, sizes: [4096], blocks: [64], current: 256}]\n").do("run suite.yaml --out night").exits(0)
	m.do("accept night baseline").exits(0)
	m.do("run suite.yaml --out second --baseline baseline").exits(0)
	m.with("STANDIN_TIME=64:80").do("run suite.yaml --out third --baseline baseline").exits(4)
}

func TestAKilledReplaySaysNothingOfTheCode(t *testing.T) {
	m, path := withCapture(t, "scale")
	m.with("STANDIN_CRASH=64:1").do("--out out --blocks 64 --kernel "+path).exits(1, "signal: killed")
	assert.True(t, m.record().Points[0].MachineAtFault)
}

func TestACaptureRunsCodeFromItsSource(t *testing.T) {
	m, path := withCapture(t, "scale")
	source, err := os.ReadFile(filepath.Join(root, "bench", "testdata", "captured.cu"))
	require.NoError(t, err)
	m = m.withNVCC().with("TMPDIR="+t.TempDir()).write("same.cu", string(source)).write("other.cu", `extern "C" __global__ void scale(int n, float *x) {}`)
	command := "--out out --force --blocks 64 --kernel " + path + " --source "
	m.do(command + "same.cu").exits(0)
	assert.Contains(t, m.record().Kernel.Compiler, "nvcc")
	m.with("STANDIN_WRONG=256:7").do(command+"same.cu").exits(1, "does not give the program's result")
	m.do(command+"other.cu").exits(2, "not those that were captured")
}

func TestACaptureIsPrivate(t *testing.T) {
	m, _ := withCapture(t, "with_variables")
	require.NoError(t, filepath.Walk(m.path("profile", "captures"), func(path string, info fs.FileInfo, err error) error {
		assert.Zero(t, info.Mode().Perm()&0o077, path)
		return err
	}))
	assert.Equal(t, "*\n", string(m.read("profile", "captures", ".gitignore")))
	run, err := results.Load(m.path("profile", "with_variables"))
	require.NoError(t, err)
	assert.Empty(t, run.Outputs, "they would hold samples of the program's data")
}

func TestADamagedCaptureIsBadInput(t *testing.T) {
	m, path := withCapture(t, "scale")
	m = m.without("libcuda.so.1")
	m.do("--kernel "+path).exits(3, "no GPU found")
	for _, name := range m.files(path) {
		whole := m.read(path, name)
		flipped := []byte(string(whole))
		flipped[len(flipped)/2] ^= 1
		if name == "capture.json" {
			flipped = []byte(strings.Replace(string(whole), `"x": 16`, `"x": 15`, 1))
		}
		for _, content := range [][]byte{nil, whole[:len(whole)/2], flipped} {
			m.write(filepath.Join(path, name), string(content)).do("--kernel "+path).exits(2, "is damaged", "sweep profile")
		}
		require.NoError(t, os.Remove(m.path(path, name)))
		m.do("--kernel "+path).exits(2, name)
		m.write(filepath.Join(path, name), string(whole))
	}
	manifest := string(m.read(path, "capture.json"))
	m.write(path+"/capture.json", "\ufeff"+strings.ReplaceAll(manifest, "\n", "\r\n")).do("--kernel "+path).exits(3, "no GPU found")
	m.write(path+"/capture.json", strings.Replace(manifest, `"format": 1`, `"format": 2`, 1)).do("--kernel "+path).exits(2, "use a newer sweep")
}

func TestTheSizeInUseIsMeasuredAndMarked(t *testing.T) {
	m := newMachine(t, "STANDIN_TIME=64:50,96:200,256:100,512:50.1")
	o := m.sweep("--blocks 64,256 --current 96").exits(0)
	assert.Equal(t, list("64 96 256"), m.column("block"))
	assert.Equal(t, list("false true false"), m.column("current"))
	assert.Regexp(t, regexp.MustCompile(`(?m)^in use +96 `), o.stdout)
	assert.Contains(t, o.stdout, "Block 64 saves 75% against block 96, which is in use: 50.00 µs, not 200.0 µs.")
	assert.InDelta(t, 75, *m.record().Summarize().GainPct, 1e-6)

	assert.Contains(t, m.sweep("--force --blocks 64,256 --current 512").exits(0).stdout, "No size is faster than block 512, which is in use")
	assert.Contains(t, m.sweep("--force --blocks 64 --current 2048").exits(0).stdout, "Block 2048, which is in use, has no time")
	m.sweep("--force --current 512 --vary occupancy").exits(0)
	assert.Equal(t, "512", m.column("block")[0])
	m.sweep("--force --current big").exits(2, "--current")

	m.write("spec.yaml", "file: "+filepath.Join(root, "bench", "testdata", "own.ptx")+"\nentry: twice\nthreads: 5000\nblocks: [64]\ncurrent: 256\narguments:\n"+
		"  - {name: n, type: i32, value: 5000}\n  - {name: x, type: f32, length: 5000}\n  - {name: y, type: f32, length: 5000, use: out}\n")
	assert.Contains(t, m.do("--kernel spec.yaml --out out --force").exits(0).stdout, "Block 64 saves 50% against block 256")
}
