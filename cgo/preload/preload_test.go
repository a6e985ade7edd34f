package preload

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABIMatchesNVIDIAsHeader(t *testing.T) {
	include := os.Getenv("SWEEP_CUDA13_INCLUDE")
	if include == "" {
		t.Skip("set SWEEP_CUDA13_INCLUDE to the folder of CUDA 13.0's cuda.h, as .ci/run does")
	}
	header, err := files.ReadFile("library/driver.h")
	require.NoError(t, err)
	for _, planted := range []struct{ from, to, complaint string }{
		{}, {"IS_MANAGED, 8", "IS_MANAGED, 7", "value of POINTER_ATTRIBUTE_IS_MANAGED"}, {"(void *event))", "(void *event, int))", "prototype of cuEventDestroy_v2"},
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "driver.h"), []byte(strings.Replace(string(header), planted.from, planted.to, 1)), 0o600))
		output, err := exec.Command("g++", "-std=c++17", "-fsyntax-only", "-I", include, "-I", dir, "testdata/abi_check.cpp").CombinedOutput()
		assert.Equal(t, planted.complaint == "", err == nil, "%s", output)
		assert.Contains(t, string(output), planted.complaint)
	}
}

func TestABinaryWithNoLibraryCompilesIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), libraryName)
	require.NoError(t, compile(t.Context(), filepath.Dir(path)))
	cmd := exec.Command("grep", "-c", libraryName, "/proc/self/maps")
	cmd.Env = []string{"LD_PRELOAD=" + path}
	assert.NoError(t, cmd.Run(), "it loads into a program with no driver")

	t.Setenv("PATH", "")
	assert.ErrorContains(t, compile(t.Context(), t.TempDir()), "Install gcc, or build sweep with `make install`")
}

// madeLibrary returns the file that make would build with these settings.
func madeLibrary(t *testing.T, settings ...string) string {
	cmd := exec.Command("make", append([]string{"-C", "../..", "--dry-run", "--always-make", "build"}, settings...)...)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	match := regexp.MustCompile(`-o (\S+\.so) `).FindSubmatch(output)
	require.NotNil(t, match, "%s", output)
	return string(match[1])
}

func matches(t *testing.T, pattern, path string) bool {
	matched, err := filepath.Match(pattern, path)
	require.NoError(t, err)
	return matched
}

func TestAnotherArchitectureOrCompilerGetsALibraryOfItsOwn(t *testing.T) {
	own, foreign := madeLibrary(t, "CC=gcc"), madeLibrary(t, "CC=gcc", "GOARCH=ppc64le")
	assert.NotEqual(t, own, foreign)
	assert.NotEqual(t, own, madeLibrary(t, "CC=g++"))
	assert.True(t, matches(t, "cgo/preload/"+prebuiltLibraryGlob(), own))
	assert.False(t, matches(t, "cgo/preload/"+prebuiltLibraryGlob(), foreign))
}

func TestABuiltLibraryStaysOutOfDockersContext(t *testing.T) {
	ignored, err := os.ReadFile("../../.dockerignore")
	require.NoError(t, err)
	built := madeLibrary(t)
	assert.True(t, slices.ContainsFunc(strings.Fields(string(ignored)), func(pattern string) bool { return matches(t, pattern, built) }))
}

// A file depends on the headers that it includes, and on the files whose functions and variables it uses.
func TestTheLibrarysFilesDependOneWay(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, files))
	cmd := exec.Command("sh", "-c", "cc @compile_flags.txt -O0 -c *.c")
	cmd.Dir = filepath.Join(dir, "library")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)

	var pairs strings.Builder
	definers, users := map[string]string{}, map[string][]string{}
	paths, _ := filepath.Glob(filepath.Join(cmd.Dir, "*.[ch]"))
	for _, path := range paths {
		name := filepath.Base(path)
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(`#include "(.+)"`).FindAllSubmatch(text, -1) {
			fmt.Fprintf(&pairs, "%s %s\n", name, match[1])
		}
		for _, symbol := range symbolsOf(t, path) {
			if symbol.Section == elf.SHN_UNDEF {
				users[symbol.Name] = append(users[symbol.Name], name)
			} else if elf.ST_VISIBILITY(symbol.Other) == elf.STV_HIDDEN { // the others are hooks, such as open
				definers[symbol.Name] = name
			}
		}
	}
	require.NotEmpty(t, definers)
	for symbol, definer := range definers {
		for _, user := range users[symbol] {
			fmt.Fprintln(&pairs, user, definer)
		}
	}
	var circles strings.Builder
	tsort := exec.Command("tsort")
	tsort.Stdin, tsort.Stderr = strings.NewReader(pairs.String()), &circles
	assert.NoError(t, tsort.Run(), "%s", &circles)
}

// symbolsOf reads those of a compiled source. A header has none.
func symbolsOf(t *testing.T, source string) []elf.Symbol {
	stem, isCompiled := strings.CutSuffix(source, ".c")
	if !isCompiled {
		return nil
	}
	object, err := elf.Open(stem + ".o")
	require.NoError(t, err)
	defer func() { _ = object.Close() }()
	symbols, err := object.Symbols()
	require.NoError(t, err)
	return symbols
}

func TestGoHasTheLayoutOfSharedH(t *testing.T) {
	fresh, err := exec.Command("./godefs.sh").Output()
	require.NoError(t, err)
	committed, err := os.ReadFile("../../internal/program/shared.go")
	require.NoError(t, err)
	assert.Equal(t, string(fresh), string(committed), "run make shared")
}
