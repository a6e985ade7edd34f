package bench_test

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
)

// shell runs commands as a reader of the manual would, with sweep and nvcc on PATH.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func newShell(t *testing.T, unavailable func(why string)) shell {
	nvcc, err := exec.LookPath(cmp.Or(os.Getenv("NVCC"), "nvcc"))
	if err != nil || os.Getenv("SWEEP") == "" {
		unavailable("this needs nvcc on PATH or in NVCC, and the sweep binary in SWEEP, as .ci/run and make test-gpu give")
	}
	bin := t.TempDir()
	require.NoError(t, os.Symlink(os.Getenv("SWEEP"), filepath.Join(bin, "sweep")))
	return shell{t, t.TempDir(), append(os.Environ(), "PATH="+bin+":"+filepath.Dir(nvcc)+":"+os.Getenv("PATH"),
		"XDG_CACHE_HOME="+t.TempDir(), "CUDA_HOME="+filepath.Dir(filepath.Dir(nvcc)))}
}

// run returns the result that the command saved, if any.
func (s shell) run(command string) (code int, output string, run *results.Run) {
	require.NoError(s.t, os.RemoveAll(filepath.Join(s.dir, "results")))
	cmd := exec.CommandContext(s.t.Context(), "sh", "-c", command)
	cmd.Dir, cmd.Env = s.dir, s.env
	text, _ := cmd.CombinedOutput()
	if charts, _ := filepath.Glob(filepath.Join(s.dir, "results/runs/*/chart.png")); charts != nil {
		var err error
		run, err = results.Load(filepath.Dir(charts[0]))
		require.NoError(s.t, err)
	}
	return cmd.ProcessState.ExitCode(), command + "\n" + string(text), run
}

// follow writes the files of docs/kernels.md, which name themselves in their first line, and hands over each command.
func (s shell) follow(each func(command string)) {
	page, err := os.ReadFile("docs/kernels.md") // make test-gpu runs in the root
	if err != nil {
		page, err = os.ReadFile("../docs/kernels.md")
	}
	require.NoError(s.t, err)
	blocks := regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	require.Greater(s.t, len(blocks), 20)
	for _, block := range blocks {
		if block[1] != "sh" {
			require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, strings.Fields(block[2])[1]), []byte(block[2]), 0o600))
			continue
		}
		for command := range strings.Lines(block[2]) {
			each(strings.TrimSpace(command))
		}
	}
}

func TestGPUTheManualsExamples(t *testing.T) {
	needGPU(t)
	s := newShell(t, func(why string) { skipOrFail(t, why) })
	runs := map[string]*results.Run{}
	s.follow(func(command string) {
		code, output, run := s.run(command)
		assert.Equal(t, strings.Count(command, "# exits 1"), code, output)
		if strings.HasPrefix(command, "sweep init") || !assert.NotNil(t, run, output) {
			return
		}
		runs[command] = run
		assert.NotEmpty(t, explain.Run(run).Findings, output)
		for _, code := range []results.WarningCode{results.WarnNoAchieved, results.WarnNoOutput, results.WarnNotFinite, results.WarnExperiment, results.WarnOccupancy, results.WarnSpec} {
			assert.False(t, warned(run, code), output)
		}
	})
	require.False(t, t.Failed())

	assertAllOK(t, runs["sweep --kernel add.cu"])
	assert.True(t, warned(runs["sweep --kernel softmax.yaml"], results.WarnThreadsVary))
	norm := runs["sweep --kernel norm.yaml"].Points
	assert.Equal(t, results.OK, norm[6].Status)
	assert.Equal(t, 56<<10, norm[6].SharedBytes)
	assert.Contains(t, norm[31].Reason, "needs 262,144 bytes of shared memory")
	assert.Contains(t, runs["sweep --kernel norm.yaml --compiler nvrtc"].Kernel.Compiler, "NVRTC")
	for _, p := range runs["sweep --kernel negate.cu  # exits 1"].Points {
		assert.Equal(t, 1<<24%p.Block != 0, strings.Contains(p.Reason, "--exact"), p.Block)
	}

	code, output, run := s.run("nvcc -cubin -arch=native add.cu && sweep --kernel add.cubin")
	require.Zero(t, code, output)
	assertAllOK(t, run)
	assert.Nil(t, run.Points[0].Activity)
	assert.Contains(t, output, "achieved occupancy is left empty")
}

// With no GPU, sweep still compiles and checks the arguments, and only then exits 3.
func TestTheManualsExamplesCompile(t *testing.T) {
	if _, err := bench.Devices(t.Context()); !errors.Is(err, bench.ErrNoGPU) {
		t.Skip("this machine has a GPU, so TestGPUTheManualsExamples runs them")
	}
	t.Parallel()
	s := newShell(t, func(why string) { t.Skip(why) })
	s.follow(func(command string) {
		code, output, _ := s.run(command)
		if strings.HasPrefix(command, "sweep init") {
			assert.Zero(t, code, output)
		} else {
			assert.Contains(t, output, "sweep: no GPU found")
		}
	})
	code, output, _ := s.run("sweep --kernel total.yaml --entry 'total<float>'")
	assert.Equal(t, 2, code, output)
}
