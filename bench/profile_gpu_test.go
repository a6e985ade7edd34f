package bench_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

// command runs a program that must exit with this code, and returns what it printed.
func command(t *testing.T, code int, program string, args ...string) string {
	t.Helper()
	if program == "sweep" {
		if program = os.Getenv("SWEEP"); program == "" {
			skipOrFail(t, "set SWEEP to the sweep binary, as make test-gpu does")
		}
	}
	cmd := exec.CommandContext(t.Context(), program, args...)
	output, _ := cmd.CombinedOutput()
	require.Equal(t, code, cmd.ProcessState.ExitCode(), "%s", output)
	return string(output)
}

func profileOnGPU(t *testing.T, program ...string) (p *results.Profile, out, output string) {
	out = t.TempDir()
	output = command(t, 0, "sweep", append([]string{"profile", "--keep-captures", "--out", out, "--"}, program...)...)
	p, err := results.LoadProfile(out)
	require.NoError(t, err)
	return p, out, output
}

func TestGPUProfileOfTheRuntime(t *testing.T) {
	needTool(t, "nvcc")
	source := filepath.Join(repository(t), "bench", "testdata", "cases", "application.cu")
	build := func(flags ...string) string {
		path := filepath.Join(t.TempDir(), "application")
		command(t, 0, "nvcc", append(flags, "-O3", "-g", "-arch=native", "-o", path, source)...)
		return path
	}
	static := build()
	text, err := os.ReadFile(source)
	require.NoError(t, err)
	line := 1 + slices.IndexFunc(strings.Split(string(text), "\n"), func(line string) bool { return strings.HasSuffix(line, "the launch to find") })
	nvcc, _ := exec.LookPath("nvcc")
	shared := build("--cudart=shared", "--default-stream=per-thread", "-Xlinker", "-rpath="+filepath.Join(filepath.Dir(nvcc), "..", "lib64"))

	for name, c := range map[string]struct {
		program  []string
		launches []int64
	}{
		"the static runtime": {[]string{static, "plain"}, []int64{20}}, "the shared runtime and a stream for each thread": {[]string{shared, "plain"}, []int64{20}},
		"a graph": {[]string{static, "graph"}, []int64{80, 40}}, "a pool": {[]string{static, "pool"}, []int64{20}}, "threads": {[]string{static, "threads"}, []int64{40}},
	} {
		t.Run(name, func(t *testing.T) {
			p, _, output := profileOnGPU(t, c.program...)
			assert.Equal(t, 2, strings.Count(output, "PASS"))
			require.Len(t, p.Kernels, len(c.launches))
			for i, k := range p.Kernels {
				require.NotNil(t, k.Advice(), output)
				assert.Equal(t, []int64{c.launches[i], c.launches[i]}, []int64{k.Launches, k.Confirmed.ReplacedLaunches})
				assert.Greater(t, *k.ReplayGainPct(), 30.0)
				assert.Less(t, k.Confirmed.TotalUS, 0.7*k.TotalUS)
			}
			if c.program[1] == "plain" {
				assert.Equal(t, source+":"+strconv.Itoa(line), p.Kernels[0].MainSiteLine)
			}
		})
	}
	t.Run("sums and lists in another order", func(t *testing.T) {
		p, _, _ := profileOnGPU(t, static, "orders")
		require.Len(t, p.Kernels, 3)
		for _, k := range p.Kernels[1:] {
			assert.Equal(t, []string{"swept", "equivalent"}, []string{string(k.Status), string(k.Replay)}, k.Name+k.Reason)
		}
	})
	t.Run("a cooperative launch, clusters and a heap", func(t *testing.T) {
		for job, kept := range map[string]func(*results.Run) bool{
			"cooperative": func(run *results.Run) bool { return run.Kernel.Cooperative },
			"clusters":    func(run *results.Run) bool { return run.Points[0].Cluster.X == 2 },
			"heap":        func(run *results.Run) bool { return run.Kernel.HeapBytes == 256<<20 },
		} {
			p, _, output := profileOnGPU(t, static, job)
			require.Equal(t, results.Swept, p.Kernels[0].Status, output)
			assert.True(t, kept(p.Kernels[0].Run), job)
			assert.NotContains(t, output, "FAIL")
		}
	})
	t.Run("a short kernel", func(t *testing.T) {
		p, _, output := profileOnGPU(t, static, "short")
		k := p.Kernels[0]
		assert.Equal(t, results.Batch, k.Run.TimingMode(), output)
		c := k.LeadingCandidate()
		require.NotNil(t, c.Gain, output)
		assert.InEpsilon(t, float64(k.Launches)*(*k.Current.US-*c.Launch.US), c.ReplaySavedUS, 0.25, output)
		assert.Less(t, k.SavedUS(), 1.25*c.ReplaySavedUS, "the host may not launch them as fast as they run")
	})
	t.Run("a texture", func(t *testing.T) {
		p, _, _ := profileOnGPU(t, static, "texture")
		assert.Equal(t, results.NotReplayed, p.Kernels[0].Status)
		assert.Contains(t, p.Kernels[0].Reason, "textures")
	})
	t.Run("a macro, and an edit", func(t *testing.T) {
		p, out, _ := profileOnGPU(t, static, "macro")
		assert.Equal(t, results.BlockIsFixed, p.Kernels[0].Status)
		again := []string{"--kernel", filepath.Join(out, "captures", "by_macro"), "--source", source, "--force", "--out", t.TempDir(), "--blocks", "256"}
		assert.Regexp(t, `Block 256 saves \d\d% against block 32`, command(t, 0, "sweep", append(again, "-DBLOCK=block")...))
		assert.Contains(t, command(t, 1, "sweep", append(again, "-DBLOCK=block", "-DFACTOR=3")...), "does not give the program's result")
	})
	t.Run("a macro, and a block for each row", func(t *testing.T) {
		_, out, _ := profileOnGPU(t, static, "rows")
		output := command(t, 0, "sweep", "--kernel", filepath.Join(out, "captures", "by_rows"), "--source", source, "-DBLOCK=block", "--blocks", "64,256", "--out", t.TempDir())
		assert.Regexp(t, `Block 256 saves \d\d% against block 32`, output)
	})
}

// The stand-in runs the same kernels in cmd/sweep's tests.
func TestGPUProfileFindsEachRule(t *testing.T) {
	needTool(t, "gcc")
	data, program := filepath.Join(repository(t), "bench", "testdata"), filepath.Join(t.TempDir(), "program")
	command(t, 0, "gcc", "-pthread", "-I", filepath.Join(repository(t), "cgo", "cuda"), "-o", program, filepath.Join(data, "program.c"), "-ldl")
	want := map[string]string{
		"scale_a_row_a_block": "swept grid", "scale_a_tile": "swept threads", "scale_for_256": "fixed", "fill_for_256": "fixed", "add_for_256": "fixed",
		"through_pointers": "swept threads", "with_variables": "swept threads", "traps_above_256": "swept threads", "by_the_clock": "not-replayed",
		"scale_unchecked": "swept threads",
	}
	args := []string{program, filepath.Join(data, "captured.ptx"), "fill_for_256"}
	for name := range want {
		if name != "fill_for_256" && name != "by_the_clock" {
			args = append(args, name)
		}
	}
	p, _, _ := profileOnGPU(t, append(args, "by_the_clock")...)
	got := map[string]string{}
	for _, k := range p.Kernels {
		if got[k.Name] = string(k.Status); k.Status == results.Swept {
			got[k.Name] += " " + k.Run.Replay.GridRule
		}
	}
	assert.Equal(t, want, got)

	p, _, _ = profileOnGPU(t, args[0], args[1], "sums_and_a_small_one:3")
	for _, point := range p.Kernels[0].Run.Points {
		assert.Equal(t, point.Block == 64, point.Status == results.Skipped, "block %d, and sums that cancel: %s", point.Block, point.Reason)
	}

	p, _, _ = profileOnGPU(t, args[0], args[1], "first_of_row:200:32:128")
	assert.Equal(t, 1, p.Kernels[0].Run.Replay.CheckedArgumentSets)
	for _, point := range p.Kernels[0].Run.Points {
		assert.Equal(t, point.Block%128 != 0, point.Status == results.Skipped, "block %d, and rows of 128: %s", point.Block, point.Reason)
	}
}
