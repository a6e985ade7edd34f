package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/spec"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// assertKept finds every value of a stored record in what was written from it, which may have more keys.
func assertKept(t *testing.T, path string, stored, written any) {
	switch old := stored.(type) {
	case map[string]any:
		now, _ := written.(map[string]any)
		for key, value := range old {
			// The summary is computed again, and may be corrected.
			if assert.Contains(t, now, key, path) && key != "summary" {
				assertKept(t, path+"."+key, value, now[key])
			}
		}
	case []any:
		require.Len(t, written, len(old), path)
		for i, value := range old {
			assertKept(t, path, value, written.([]any)[i])
		}
	default:
		assert.Equal(t, stored, written, path)
	}
}

func format1(t *testing.T) machine {
	m := newMachine(t).without("libcuda.so.1")
	require.NoError(t, os.CopyFS(m.dir, os.DirFS(filepath.Join(root, "testdata", "format-1"))))
	return m
}

func TestResultsOfFormat1OpenWhole(t *testing.T) {
	m := format1(t)
	records, _ := filepath.Glob(m.path("*", "*", results.FileName))
	require.Len(t, records, 13)
	records = append(records, m.path("night", results.SuiteFileName), m.path("baseline", results.SuiteFileName))
	for _, path := range append(records, m.path("profile", results.ProfileFileName), m.path("profile-sizes", results.ProfileFileName)) {
		var stored, written any
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(data, &stored))
		if record, _ := stored.(map[string]any); record["command"] != nil { // whose arguments stay in the file, and are not shown
			record["command"] = []any{filepath.Base(record["command"].([]any)[0].(string))}
		}
		require.NoError(t, json.Unmarshal([]byte(m.run("report", path, "--format", "json").exits(0).stdout), &written))
		assertKept(t, path, stored, written)
	}
	m.do("report night").exits(0)
	assert.Contains(t, m.do("report counted/moveout").exits(0).prose(), "Nsight Compute at block 256")
	assert.Contains(t, m.do("report profile-sizes").exits(0).prose(), "problem sizes")
	m.do("history .").exits(0)
	m.with("LD_LIBRARY_PATH=" + standinDir).do("--kernel profile/captures/scale --out replayed").exits(0)
	assert.Contains(t, m.do("compare baseline night").exits(0).stdout, "No regression: 1 same, 4 new")
	m.do("accept night baseline").exits(0)
}

func TestAProfileOfFormat1KeepsWhatSpokeAgainstItsBlock(t *testing.T) {
	for says, edit := range map[string][2]string{
		"the program failed (exit status 3)": {`"confirmation": null`, `"confirmation": {"kernel_us": 10, "failure": "exit status 3"}`},
		"no faster when the program was run": {`"status": "swept"`, `"status": "swept", "confirmed": {"launches": 3, "replaced": 3, "total_us": 450}`},
	} {
		t.Run(says, func(t *testing.T) {
			m := withProgram(t)
			m.profile("--confirm=false", "scale:3").exits(0)
			p, err := results.LoadProfile(m.path("out"))
			require.NoError(t, err)
			k := &p.Kernels[0]
			k.Best, k.Candidates = &k.Candidates[0].Launch, nil // as it was stored before there were proofs
			var text strings.Builder
			require.NoError(t, p.WriteJSON(&text))
			m.write("out/profile.json", strings.Replace(text.String(), edit[0], edit[1], 1))
			m.do("report out").exits(0).stdoutHas(says, "Keep <<<16, 256>>>")
			assert.NotContains(t, m.do("choose out").exits(0).stdout, "Use block 64")
		})
	}
}

func TestARedListOfFormat1KeepsItsSweepRed(t *testing.T) {
	m := format1(t)
	record := filepath.Join("night", "saxpy_threads-2p24_usual", results.FileName)
	m.write(record, strings.ReplaceAll(string(m.read(record)), "H100", "H200")) // so it is not judged
	m.do("compare baseline night").exits(0)
	assert.Contains(t, m.do("compare baseline night --red red.json").exits(4).stdout, "still slower")
}

func TestATuningOfFormat1MeansTheSame(t *testing.T) {
	m := format1(t)
	assert.Equal(t, list("sweep tuned tuned_warm scale"), regexp.MustCompile(`(?m)^\S+`).FindAllString(m.do("run tuned-suite.yaml --list").exits(0).stdout, -1))
	assert.Contains(t, m.do("choose tuned").exits(0).prose(), "block 32x4 with TILE=16")
	m.withNVCC().do("--kernel tuned.yaml").exits(3, "no GPU found")
}

func TestASpecAndASuiteOfFormat1MeanTheSame(t *testing.T) {
	m := format1(t)
	var ids []string
	for _, s := range m.suite("night").Sweeps {
		ids = append(ids, s.ID)
	}
	assert.Equal(t, ids, regexp.MustCompile(`(?m)^\S+`).FindAllString(m.do("run suite.yaml --list").exits(0).stdout, -1)[1:], "baselines go by the IDs")

	spec, err := spec.Load(m.path("spec.yaml"))
	require.NoError(t, err)
	w, err := spec.Kernel().NewWorkload(workload.ProblemOptions{Threads: 5000})
	require.NoError(t, err)
	l, err := w.LaunchAt(dim.Of(256))
	require.NoError(t, err)
	assert.Equal(t, "[96 128 256 512] 20 5000 1024 [SCALE=2 UNUSED] [5120 5120 5120 5120 5120 4 5120 5120 1] 143360 46080 80",
		fmt.Sprint(spec.Kernel().Description().Blocks, l.Grid, l.ThreadsWithWork, l.SharedBytes, l.Source.Defines, l.BufferLengths, l.TrafficBytes, l.FLOPs, w.ReferenceLaunch.Grid))
	m.withNVCC().do("--kernel spec.yaml").exits(3, "no GPU found") // so it compiles, and its arguments fit
}
