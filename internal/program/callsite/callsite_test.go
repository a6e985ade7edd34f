package callsite

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// pathsOf builds testdata/stacks.cu, and returns the one path of each of its launches.
func pathsOf(t *testing.T, options ...string) [][]Frame { return pathsIn(t, build(t, options...)) }

// build compiles and links in two steps, since nvcc otherwise removes the files of split debug information.
func build(t *testing.T, options ...string) string {
	if os.Getenv("NVCC") == "" {
		t.Skip("set NVCC to an nvcc, as .ci/run does")
	}
	path := filepath.Join(t.TempDir(), "stacks")
	const wrapped = "--wrap=cudaLaunchKernel,--wrap=__cudaPushCallConfiguration,--wrap=__cudaPopCallConfiguration"
	compiling := append([]string{"-c", "-o", path + ".o", "testdata/stacks.cu"}, options...)
	for _, arguments := range [][]string{compiling, {"-Xlinker", wrapped, "-o", path, path + ".o"}} {
		output, err := exec.Command(os.Getenv("NVCC"), arguments...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	return path
}

func pathsIn(t *testing.T, path string) (paths [][]Frame) {
	output, err := exec.Command(path).Output()
	require.NoError(t, err)
	var finder Finder
	for line := range strings.Lines(string(output)) {
		var stack []Address
		for word := range strings.FieldsSeq(line) {
			at, err := strconv.ParseUint(word, 10, 64)
			require.NoError(t, err)
			stack = append(stack, Address{path, at})
		}
		found := finder.CallPaths(stack, "_Z4stepi")
		require.Len(t, found, 1)
		paths = append(paths, found[0])
	}
	return paths
}

func TestAPathHasTheUsersLinesThroughTailCallsAndWrappers(t *testing.T) {
	source, err := os.ReadFile("testdata/stacks.cu")
	require.NoError(t, err)
	lines := strings.Split(string(source), "\n")
	const split = " -Xcompiler -gsplit-dwarf,-gdwarf-"
	for _, level := range []string{"-O0", "-O2", "-O0" + split + "5", "-O2" + split + "5", "-O2" + split + "4"} {
		var got []string
		for _, path := range pathsOf(t, strings.Fields("-g "+level)...) {
			var comments []string
			for _, frame := range path {
				require.Equal(t, "stacks.cu", filepath.Base(frame.File))
				_, comment, _ := strings.Cut(lines[frame.Line-1], "// ")
				comments = append(comments, comment)
			}
			got = append(got, strings.Join(comments, ", "))
		}
		assert.Equal(t, []string{
			"plain", "tail, calls the tail", "wrapper, calls the wrapper", "namesake, calls the namesake", "overload, calls the overload",
		}, got, level)
	}
}

func TestWithNoDebugInformationAPathHasFunctions(t *testing.T) {
	path := pathsOf(t, "-O0")[1]
	require.Len(t, path, 2)
	assert.Equal(t, []string{"last_statement", "main", ""}, []string{path[0].Function, path[1].Function, path[0].FileAndLine()})
}

func TestSplitDebugInformationOfAnotherBuildGivesNoLine(t *testing.T) {
	for _, version := range []string{"4", "5"} {
		split := "-Xcompiler=-gsplit-dwarf,-gdwarf-" + version
		program, other := build(t, "-g", "-O0", split), build(t, "-g", "-O2", split)
		require.NoError(t, os.Rename(other+".dwo", program+".dwo"))
		innermost := pathsIn(t, program)[1][0]
		assert.Equal(t, []string{"last_statement", ""}, []string{innermost.Function, innermost.FileAndLine()}, version)
	}
}
