package t1

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/formula"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/spec"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/testkit/mutants"
	"github.com/blocksweep/blocksweep/internal/tuning"
)

const problem = `{"ConfigurationSpace": {"TuningParameters": [
  {"Name": "x", "Values": "[32, 64]", "Default": 64}, {"Name": "a", "Values": "range(1, 6)", "Default": 2}, {"Name": "b", "Values": "[1, 2, 4]", "Default": [1]},
  {"Name": "width", "Values": "[5]"}, {"Name": "kind", "Values": "['float', 'half']", "Default": "half"}, {"Name": "loop_unroll_factor", "Values": "[0]"}],
  "Conditions": [{"Expression": "True"}]},
"KernelSpecification": {"Language": "CUDA", "KernelName": "k", "KernelFile": "k.cu", "LocalSize": {"X": "x", "Y": "1"}, "ProblemSize": [1000, 3], "GridDivX": ["x", "a"],
  "Arguments": [{"Name": "y", "Type": "float", "MemoryType": "Vector", "AccessType": "WriteOnly", "Size": "ProblemSize[0] * max(a)"},
    {"Name": "w", "Type": "double2", "MemoryType": "Vector", "MemType": "Constant", "FillType": "Random", "Size": "width"}]}}`

func convert(t testing.TB, text string) (*workload.Workload, error) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "k.cu"), []byte("x a b width kind loop_unroll_factor grid_size_x"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "p.json"), []byte(text), 0o600))
	yaml, err := ConvertToSpec(t.Context(), filepath.Join(dir, "p.json"), dir, &compile.Compiler{}, nil)
	if err != nil {
		return nil, err
	}
	s, err := spec.Parse(yaml, filepath.Join(dir, "p.json"))
	if err != nil {
		return nil, err
	}
	return s.Kernel().NewWorkload(workload.ProblemOptions{Tune: s.Kernel().Description().Tune})
}

func TestAProblemBecomesTheLaunchThatKernelTunerMakes(t *testing.T) {
	w, err := convert(t, problem)
	require.NoError(t, err)
	assert.Equal(t, "a=2 b=1 kind=half", w.Tuning.UntunedValues.String())
	l, err := w.Tuning.LaunchAt(tuning.ValuesOf(map[string]string{"a": "3", "b": "4", "kind": "float"}), dim.Of(32), dim.Dim{})
	require.NoError(t, err)
	assert.Equal(t, dim.Of(11, 3), l.Grid)
	assert.Equal(t, []int64{5000, 5, 5}, l.BufferLengths)
	assert.ElementsMatch(t, strings.Fields("x=32 a=3 b=4 width=5 kind=float loop_unroll_factor=0 grid_size_x=11 kernel_tuner=1"), l.Source.Defines)
	assert.Equal(t, w.Buffers[1].Fill, w.Buffers[2].Fill, "the constant has the argument's content")

	w, err = convert(t, strings.NewReplacer(`"X": "x"`, `"X": "x * b"`, `"ProblemSize": [1000, 3],`, `"GlobalSize": {"X": "1000 // a"},`, "ProblemSize[0]", "9").Replace(problem))
	require.NoError(t, err)
	values := map[string]string{"x": "32", "a": "3", "b": "4", "kind": "float"}
	assert.False(t, w.Tuning.MeetsConstraints(values, dim.Of(64)))
	l, err = w.Tuning.LaunchAt(tuning.ValuesOf(values), dim.Of(128), dim.Dim{})
	require.NoError(t, err)
	assert.Equal(t, dim.Of(333), l.Grid)

	w, err = convert(t, strings.Replace(problem, "True", "a != 2", 1))
	require.NoError(t, err)
	assert.Contains(t, w.Tuning.AssumedNames, "a", "its default breaks the condition")
}

func runPython(t *testing.T, program string) string {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("python3 is not on PATH; .ci/run installs it")
	}
	output, err := exec.Command("python3", "-c", program).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return strings.TrimSpace(string(output))
}

func TestConditionsMeanWhatTheyDoInPython(t *testing.T) {
	for _, condition := range []string{
		"2 < a * b <= 8", "not a == 2 or b > 2", "not (a > 1 and b > 1)", "a - (b - 1) > 1", "a / (b * 2) >= 0.5", "x // a // b % 2 == 0", "(a - 4) % 3 == 2", "-b ** 2 + a > -3",
		"2 ** a ** 2 > 100", "a in [1, 4] or b not in (1, 2)", "(a if b > 1 else 1 << b) == 2", "x >> a == 8", "kind == 'half' or a > width - 2", "min(a, b) == max(b, 2)",
		"(a > 2) == (b > 1)", "a * (x % 5) % 3 != 1", "a - -b > 4", "(2 ** b) ** 2 > a * 8", "x / b ** 2 > 4", "int((a - 4) / 2) == 0", "a % -3 == -1",
	} {
		w, err := convert(t, strings.Replace(problem, "True", condition, 1))
		require.NoError(t, err, condition)
		got := ""
		for i := range 30 {
			values := map[string]string{"a": fmt.Sprint(i/6 + 1), "b": fmt.Sprint(1 << (i / 2 % 3)), "kind": []string{"float", "half"}[i%2]}
			l, err := w.Tuning.LaunchAt(tuning.ValuesOf(values), dim.Of(32), dim.Dim{})
			require.NoError(t, err, condition)
			got += fmt.Sprint(int(formula.OneIf(l.RefusedReason == "")))
		}
		assert.Equal(t, runPython(t, "x, width = 32, 5\nprint(''.join(str(int("+condition+")) for a in range(1, 6) for b in (1, 2, 4) for kind in ('float', 'half')))"), got, condition)
	}
}

func TestListsAreThoseOfPython(t *testing.T) {
	for _, text := range []string{
		"[16*i for i in range(1,9)]", "[1, 2] + list(range(32, 128+1, 32))", "[1] + [2**i for i in range(6) if i % 2]", "range(9, 0, -4)", "(0.5, 1e-05, -1,)", "[i // 2 for i in [-3, 7]]",
		"[2]*3", "2 * [1, 4]", "(2,) * 2", "([1] + [2]) * 2 + [3] * 0", "[5] + [2] * -1", "[max([2] * 3), ([7] * 2)[1], (2) * 3]", "[1] * 2 * 2",
	} {
		n, err := parsePython(text)
		require.NoError(t, err)
		e := evaluator{}
		assert.Equal(t, runPython(t, "print(*"+text+")"), strings.Join(e.evalList(n, nil), " "), text)
		require.NoError(t, e.err)
	}
}

func TestAListIsNeverTakenForItsOneItem(t *testing.T) {
	for _, text := range []string{"[2] - 1", "[2] + 3", "3 + [2]", "-[2]", "[2] * [3]", "[2] * 1.5", "range(2, 3) * 3", "abs([2])", "[2] * 10**9"} {
		n, err := parsePython(text)
		require.NoError(t, err)
		e := evaluator{}
		e.evalList(n, nil)
		assert.Error(t, e.err, text)
	}
}

func TestARepeatedListIsAProblemsSidesOrOneValue(t *testing.T) {
	w, err := convert(t, strings.NewReplacer("[1000, 3]", `"[64] * 2"`, "[1, 2, 4]", "[1] * 3 + [4]").Replace(problem))
	require.NoError(t, err)
	l, err := w.Tuning.LaunchAt(tuning.ValuesOf(map[string]string{"a": "1", "b": "4", "kind": "float"}), dim.Of(32), dim.Dim{})
	require.NoError(t, err)
	assert.Equal(t, dim.Of(2, 64), l.Grid)
}

func TestWhatCannotBeConvertedIsNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"CUDA", "OpenCL", "only CUDA"}, {"k.cu", "gone.cu", "gone.cu"}, {"True", "__import__('os').system('x')", "does not understand the ."}, {"True", "c > 1", "c has no single value"},
		{"range(1, 6)", "range(10**12)", "too long"}, {"range(1, 6)", "[1, 2", "ends too soon"}, {"range(1, 6)", "[]", "lacks a value"}, {"double2", "custom", "Type of w"},
		{"range(1, 6)", "[max([max([i for i in range(999)]) for j in range(999)]) for k in range(999)]", "too long"}, {"Random", "Script", "FillType of w"},
		{"True", strings.Repeat("(-a % ", 200) + "1" + strings.Repeat(")", 200), "more than 1000"}, {"True", strings.Repeat("(", 40) + "a" + strings.Repeat(" - 1) % 2", 40), "more than 1000"},
		{`"x",`, `"x",,`, "line 2"}, {"[32, 64]", "[2048]", "no block"},
	} {
		_, err := convert(t, strings.Replace(problem, c[0], c[1], 1))
		assert.ErrorContains(t, err, c[2], c[1])
	}
}

func FuzzT1(f *testing.F) {
	mutants.Add(f, 200, []byte(problem))
	f.Fuzz(func(t *testing.T, data []byte) {
		if w, err := convert(t, string(data)); err == nil {
			assert.NotEmpty(t, w.Source.Path)
		}
	})
}

func TestANegativeValueLeavesPythonsRemainder(t *testing.T) {
	w, err := convert(t, strings.NewReplacer("range(1, 6)", "[-4, -3, 2]", `"GridDivX": ["x", "a"]`, `"GridDivX": ["x"]`, "True", "a % 3 == 2").Replace(problem))
	require.NoError(t, err)
	for a, isAllowed := range map[string]bool{"-4": true, "-3": false, "2": true} {
		l, err := w.Tuning.LaunchAt(tuning.ValuesOf(map[string]string{"a": a, "b": "1", "kind": "half"}), dim.Of(32), dim.Dim{})
		require.NoError(t, err)
		assert.Equal(t, isAllowed, l.RefusedReason == "", a)
	}
}
