package bench_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/testkit/manual"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/explain"
)

// shell runs commands as a reader of the manual would, with sweep and nvcc on PATH.
type shell struct {
	t         *testing.T
	root, dir string
	env       []string
}

func repository(t *testing.T) string {
	root, err := filepath.Abs(".") // where make test-gpu runs
	require.NoError(t, err)
	if filepath.Base(root) == "bench" {
		return filepath.Dir(root)
	}
	return root
}

func newShell(t *testing.T) shell {
	nvcc, err := exec.LookPath(cmp.Or(os.Getenv("NVCC"), "nvcc"))
	if err != nil || os.Getenv("SWEEP") == "" {
		skipOrFail(t, "this needs nvcc on PATH or in NVCC, and the sweep binary in SWEEP, as make test-gpu gives")
	}
	bin := t.TempDir()
	require.NoError(t, os.Symlink(os.Getenv("SWEEP"), filepath.Join(bin, "sweep")))
	return shell{t, repository(t), t.TempDir(), append(os.Environ(), "PATH="+bin+":"+filepath.Dir(nvcc)+":"+os.Getenv("PATH"),
		"XDG_CACHE_HOME="+t.TempDir(), "CUDA_HOME="+filepath.Dir(filepath.Dir(nvcc)))}
}

// run returns the result that the command saved, if any.
func (s shell) run(command string) (code int, output string, run *results.Run) {
	require.NoError(s.t, os.RemoveAll(filepath.Join(s.dir, "results")))
	cmd := exec.CommandContext(s.t.Context(), "sh", "-c", command)
	cmd.Dir, cmd.Env = s.dir, s.env
	text, _ := cmd.CombinedOutput()
	folder := "results/runs/*"
	if _, out, found := strings.Cut(command, "--out "); found {
		folder = strings.Fields(out)[0]
	}
	if charts, _ := filepath.Glob(filepath.Join(s.dir, folder, "chart.png")); charts != nil {
		var err error
		run, err = results.Load(filepath.Dir(charts[0]))
		require.NoError(s.t, err)
	}
	return cmd.ProcessState.ExitCode(), command + "\n" + string(text), run
}

// follow writes the manual's example files, and hands over each of its single sweeps once.
func (s shell) follow(each func(command string)) {
	files, blocks, err := manual.Read(s.root)
	require.NoError(s.t, err)
	for name, text := range files {
		require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, filepath.Base(name)), []byte(text), 0o600))
	}
	require.NoError(s.t, os.CopyFS(filepath.Join(s.dir, "captures"), os.DirFS(filepath.Join(s.root, "testdata", "format-1", "profile", "captures"))))
	seen := map[string]bool{}
	for _, block := range blocks {
		for _, command := range block.Commands {
			if command, _, _ = strings.Cut(command, "   #"); strings.Contains("&& "+command, "&& sweep --kernel") && !seen[strings.TrimSpace(command)] {
				seen[strings.TrimSpace(command)] = true
				each(strings.TrimSpace(command))
			}
		}
	}
}

func TestGPUTheWalkthrough(t *testing.T) {
	needGPU(t)
	s := newShell(t)
	s.follow(func(string) {})
	_, blocks, err := manual.Read(s.root)
	require.NoError(t, err)
	for _, block := range slices.DeleteFunc(blocks, func(b manual.Block) bool { return b.Page != "walkthrough.md" || b.Inline }) {
		for _, command := range block.Commands {
			code, output, _ := s.run(command)
			require.Zero(t, code, output)
			t.Log(output[:min(len(output), 2500)])
		}
	}
	kernelUS := func(folder string) float64 {
		p, err := results.LoadProfile(filepath.Join(s.dir, folder))
		require.NoError(t, err)
		return *p.RankingRun.KernelUS
	}
	assert.Less(t, kernelUS("after"), 0.8*kernelUS("profile"))
	code, output, _ := s.run(`test "$(./app)" = "$(./faster)"`)
	assert.Zero(t, code, output)
}

func TestGPUTheManualsExamples(t *testing.T) {
	needGPU(t)
	s := newShell(t)
	runs := map[string]*results.Run{}
	s.follow(func(command string) {
		code, output, run := s.run(command)
		assert.Equal(t, strings.Count(command, "# exits 1"), code, output)
		if !assert.NotNil(t, run, output) {
			return
		}
		runs[command] = run
		assert.NotEmpty(t, explain.Run(run).Findings, output)
		for _, code := range []results.WarningCode{results.WarnNoAchievedOccupancy, results.WarnWritesNothing, results.WarnNotFinite, results.WarnPaddedLaunchFailed, results.WarnOccupancyMismatch, results.WarnDoubtfulSpec} {
			assert.False(t, warned(run, code), output)
		}
	})
	require.False(t, t.Failed())

	assertAllOK(t, runs["sweep --kernel add.cu"])
	assert.True(t, warned(runs["sweep --kernel softmax.yaml"], results.WarnThreadsVary))
	norm := runs["sweep --kernel norm.yaml"].Points
	assert.Equal(t, results.OK, norm[6].Status)
	assert.Equal(t, 56<<10, norm[6].DynamicSharedBytes)
	assert.Contains(t, norm[31].Reason, "needs 262,144 bytes of shared memory")
	assert.Contains(t, runs["sweep --kernel norm.yaml --compiler nvrtc"].Kernel.Compiler, "NVRTC")
	for _, p := range runs["sweep --kernel negate.cu  # exits 1"].Points {
		assert.Equal(t, 1<<24%p.Block != 0, strings.Contains(p.Reason, "--exact"), p.Block)
	}

	assert.Greater(t, *runs["sweep --kernel blur.yaml"].Summarize().GainPct, 20.0)
	assert.True(t, runs["sweep --kernel blur.json"].Tuning.TriedAll())
	assert.Greater(t, runs["sweep --kernel blur.yaml --tune TILE=1..40:1 --budget 60 --out tuned --resume"].Tuning.ResumedPoints, 23)
	assert.Equal(t, "entry=copy4", runs["sweep --kernel copy.yaml"].Summarize().Best().Point.Tuned.String())
	ragged := runs["sweep --kernel copy.yaml --set n=16_777_219  # exits 1"]
	assert.Equal(t, "entry=copy", ragged.Summarize().Best().Point.Tuned.String())
	assert.Len(t, ragged.FailedPoints(), 5)

	code, output, run := s.run("nvcc -cubin -arch=native add.cu && sweep --kernel add.cubin")
	require.Zero(t, code, output)
	assertAllOK(t, run)
	assert.Nil(t, run.Points[0].Activity)
	assert.Contains(t, output, "achieved occupancy is left empty")
}
