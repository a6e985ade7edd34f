package main

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

// The marker is of letters that make ordinary floats, so that a kernel can compute on it.
const marker = "HUSHAAAA"

// filesWith looks into a PDF's text too. A PNG is drawn from the same text as the SVG.
func (m machine) filesWith(folder, text string) (found []string) {
	require.NoError(m.t, filepath.WalkDir(m.path(folder), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if filepath.Ext(path) == ".pdf" {
			data = append(data, m.exec("pdftotext", path, "-").stdout...)
		}
		if bytes.Contains(data, []byte(text)) || strings.Contains(path, text) {
			found = append(found, strings.TrimPrefix(path, m.dir+"/"))
		}
		return err
	}))
	return found
}

func TestNoFileHoldsTheProgramsArgumentsEnvironmentOrData(t *testing.T) {
	m := withProgram(t, "TOKEN="+marker)
	temporary := filepath.Join(shortTempDir(t), marker)
	require.NoError(t, os.Mkdir(temporary, 0o700))
	m = m.with("TMPDIR="+temporary, "XDG_CACHE_HOME="+m.path("out", "cache"))
	command := "--chart svg,pdf -- env DB=" + marker + " ./app text=" + marker + " scale:9 scale_for_256:3 by_the_clock"
	o := m.do("profile --out out " + command).exits(0)
	assert.Contains(t, o.stdout, "\nprogram: a new block size for 1 kernel")
	assert.Contains(t, o.prose(), "profile again with --keep-captures, and sweep captures/scale_for_256")
	assert.NotContains(t, o.stderr, "keep it out of")
	m.do("choose out").exits(0)
	for _, format := range list("text markdown html json csv") {
		assert.NotContains(t, m.do("report out --format "+format).exits(0).stdout, marker)
	}
	assert.Empty(t, m.filesWith("out", marker))
	assert.NoDirExists(t, m.path("out", "captures"))
	assert.NoError(t, os.Remove(temporary), "it is empty")

	m = m.with("TMPDIR=" + shortTempDir(t))
	m.do("profile --keep-captures --out kept "+command).exits(0, "keep it out of what you share")
	assert.Contains(t, m.filesWith("kept", marker), "kept/captures/scale/before.bin", "so the search above could have found it")
	m.do("profile --force --out kept " + command).exits(0)
	assert.NoDirExists(t, m.path("kept", "captures"))
}

func TestALabelNamesAProfile(t *testing.T) {
	m := withProgram(t)
	const label = `<b>=batch "64" | ../x`
	o := m.run("profile", "--confirm=false", "--label", label, "--", "./app", "scale").exits(0)
	assert.Contains(t, o.stdout, "\n"+label+": another block size")
	folders := m.files("results", "runs")
	require.Len(t, folders, 1)
	assert.Contains(t, folders[0], "batch")
	assert.NotContains(t, string(m.read("results", "runs", folders[0], pageName)), "<b>=")
	for _, bad := range []string{"two\nlines", strings.Repeat("x", 101)} {
		m.run("profile", "--label", bad, "--", "./app").exits(2, "--label")
	}
}

func TestAnOlderProfilesCommandLineIsNotShown(t *testing.T) {
	m := newMachine(t)
	require.NoError(t, os.CopyFS(m.path("out"), os.DirFS(filepath.Join(root, "testdata", "format-1", "profile"))))
	var record map[string]any
	require.NoError(t, json.Unmarshal(m.read("out", results.ProfileFileName), &record))
	record["command"] = []string{"/home/" + marker + "/app", "--token", marker}
	data, err := json.Marshal(record)
	require.NoError(t, err)
	m.write("out/profile.json", string(data))
	for _, format := range list("text markdown html json csv") {
		assert.NotContains(t, m.do("report out --format "+format).exits(0).stdout, marker)
	}
	assert.Contains(t, m.do("report out --chart svg").exits(0).stdout, "\napp: ")
	assert.Equal(t, []string{"out/profile.json"}, m.filesWith("out", marker))
}
