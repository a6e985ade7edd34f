package bench_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/internal/scratch"
	"github.com/blocksweep/blocksweep/internal/testkit/standin"
	"github.com/blocksweep/blocksweep/results"
)

// buildPrograms compiles files of testdata/programs, and returns each program by its name. Only -arch=sm_NN embeds PTX.
func buildPrograms(t *testing.T, withPTX bool, names ...string) map[string]string {
	needTool(t, "nvcc")
	devices, err := bench.Devices(t.Context())
	require.NoError(t, err)
	arch := "-arch=native"
	if withPTX {
		arch = "-arch=" + devices[0].Limits.Arch()
	}
	var building errgroup.Group
	building.SetLimit(runtime.NumCPU())
	programs := map[string]string{}
	for _, name := range names {
		programs[name] = filepath.Join(t.TempDir(), filepath.Base(name))
		cmd := exec.CommandContext(t.Context(), "nvcc", "-O2", "-g", arch, fmt.Sprint("-rdc=", strings.HasSuffix(name, "rdc")), "-o", programs[name], sourceOf(t, name))
		building.Go(func() error {
			if output, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, output)
			}
			return nil
		})
	}
	require.NoError(t, building.Wait())
	return programs
}

func sourceOf(t *testing.T, name string) string {
	return filepath.Join(repository(t), "bench", "testdata", "programs", name+".cu")
}

// profiled is the profile of one such program, with the kernel that has the most time.
type profiled struct {
	*results.Profile
	kernel          *results.ProgramKernel
	program, output string
}

func profiledOnGPU(t *testing.T, command ...string) profiled {
	p, _, output := profileOnGPU(t, command...)
	return profiled{p, &p.Kernels[0], command[0], output}
}

func (p profiled) verdicts() (verdicts []results.Verdict) {
	for _, c := range p.kernel.Candidates {
		verdicts = append(verdicts, c.Verdict)
	}
	return verdicts
}

var checksumPattern = regexp.MustCompile(`checksum (.*) time (\S+) ms`)

type expectation func(*testing.T, profiled)

// keeps is for a program that gets no advice, with these verdicts among its candidates'.
func keeps(verdicts ...results.Verdict) expectation {
	return func(t *testing.T, p profiled) {
		assert.Zero(t, p.GainPct(), p.output)
		assert.NotContains(t, p.output, "Change <<<")
		assert.Subset(t, p.verdicts(), verdicts, p.output)
	}
}

func advisesOnly(isSafe func(block results.Dim) bool) expectation {
	return func(t *testing.T, p profiled) {
		if advice := p.kernel.Advice(); advice != nil {
			assert.True(t, isSafe(advice.Launch.Block), p.output)
		}
	}
}

// gains applies the advice with the program's own switch, and holds it to the program's checksum and clock.
func gains(t *testing.T, p profiled) {
	advice := p.kernel.Advice()
	require.NotNil(t, advice, p.output)
	spell := func(d results.Dim) string { return fmt.Sprintf("%dx%dx%d", d.X, d.Y, d.Z) }
	run := func(variables ...string) (checksum string, ms float64) {
		found := checksumPattern.FindStringSubmatch(command(t, 0, "env", append(variables, p.program)...))
		_, err := fmt.Sscan(found[2], &ms)
		require.NoError(t, err)
		return found[1], ms
	}
	before, beforeMS := run()
	after, afterMS := run(p.kernel.Name + "=" + spell(advice.Launch.Grid) + "," + spell(advice.Launch.Block))
	assert.Equal(t, before, after)
	assert.Less(t, afterMS, beforeMS)
}

// names expects an edit of each line that has this text, and of no other.
func names(name, text string) expectation {
	return func(t *testing.T, p profiled) {
		source, err := os.ReadFile(sourceOf(t, name))
		require.NoError(t, err)
		var want, got []string
		for i, line := range strings.Split(string(source), "\n") {
			if strings.Contains(line, text) {
				want = append(want, fmt.Sprintf("%s:%d", sourceOf(t, name), i+1))
			}
		}
		for _, k := range p.Kernels {
			for _, site := range k.Sites {
				if k.Advice() != nil && site.NeedsEdit {
					got = append(got, site.Line)
					assert.Contains(t, p.output, "at "+site.Line)
				}
			}
		}
		assert.ElementsMatch(t, want, got, p.output)
	}
}

func counts(launches int64) expectation {
	return func(t *testing.T, p profiled) {
		assert.Equal(t, launches, p.kernel.Launches)
		assert.Empty(t, p.Warnings)
	}
}

func missesNothing(t *testing.T, p profiled) {
	alone := checksumPattern.FindStringSubmatch(command(t, 0, p.program))[1]
	assert.Contains(t, alone, "missed=0")
	assert.Equal(t, 2, strings.Count(p.output, "checksum "+alone+" time"), p.output)
}

func isFixed(t *testing.T, p profiled) {
	assert.Equal(t, results.BlockIsFixed, p.kernel.Status, p.output)
}

func TestGPUProgramsDoAsTheirFirstCommentSays(t *testing.T) {
	cases := map[string][]expectation{
		"later": {keeps()}, "variants/later": {keeps()},
		"rare": {keeps()}, "variants/rare": {keeps()},
		"ragged": {keeps(results.NeedsBoundsCheck)}, "variants/ragged": {keeps(results.NeedsBoundsCheck)},
		"overread": {keeps(results.NeedsBoundsCheck)}, "variants/overread": {keeps(results.NeedsBoundsCheck)},
		"branches": {keeps(results.Slower)}, "variants/branches": {keeps(results.Slower)},
		"overlap": {keeps(results.Slower)}, "variants/overlap": {keeps(results.Slower)},
		"smallstep": {isFixed}, "variants/smallstep": {isFixed},
		"handoff": {missesNothing}, "variants/handoff": {missesNothing},
		"edited": {counts(60), gains}, "variants/edited": {counts(44), gains},
		"rdc": {gains}, "variants/rdc": {gains},

		"aspect":             {advisesOnly(func(b results.Dim) bool { return b.Y >= 16 })},
		"variants/aspect":    {advisesOnly(func(b results.Dim) bool { return b.Y >= 31 })},
		"warpslots":          {advisesOnly(func(b results.Dim) bool { return b.Count() <= 256 })},
		"variants/warpslots": {advisesOnly(func(b results.Dim) bool { return b.Count() <= 64 })},
		"sites":              {names("sites", "axpy<<<"), gains},
		"variants/sites":     {names("variants/sites", "// named"), gains},
		"wrapper":            {names("wrapper", "for_each(scale")},
		"variants/wrapper":   {names("variants/wrapper", "// named")},
	}
	expectOfEach(t, true, cases)
}

func TestGPUCodeWithNoPTXGetsOnlySafeAdvice(t *testing.T) {
	expectOfEach(t, false, map[string][]expectation{
		"overread": {keeps()}, "ragged": {keeps()}, "rare": {keeps()}, "warpslots": {keeps(results.NeedsPTX)}, "sites": {gains},
	})
}

func expectOfEach(t *testing.T, withPTX bool, cases map[string][]expectation) {
	names := slices.Sorted(maps.Keys(cases))
	programs := buildPrograms(t, withPTX, names...)
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			p := profiledOnGPU(t, programs[name])
			for _, expect := range cases[name] {
				expect(t, p)
			}
		})
	}
}

func TestGPUATrialThatGoesWrongCostsThatCandidateOnly(t *testing.T) {
	const name = "../cases/trouble"
	path := buildPrograms(t, true, name)[name]
	killsFirstTrial := `echo >>"$1"; [ $(wc -l <"$1") = 4 ] && kill -KILL $$; exec "$0" none`
	for detail, command := range map[string][]string{
		"it changes 1 value": {path, "differs"}, "it faults": {path, "traps"}, "it does not end": {path, "hangs"},
		"signal: killed": {"sh", "-c", killsFirstTrial, path, standin.SharedFile(t)},
	} {
		t.Run(detail, func(t *testing.T) {
			p := profiledOnGPU(t, command...)
			require.NotNil(t, p.kernel.Advice(), p.output)
			assert.Contains(t, p.kernel.Candidates[0].Detail, detail, p.output)
			assert.Contains(t, strings.Join(strings.Fields(p.output), " "), detail)
			if command[0] == path {
				assert.Equal(t, 64, p.kernel.Advice().Launch.Block.X)
			}
		})
	}
}

func TestGPUMemoryThatAnotherProcessWritesIsLeftAlone(t *testing.T) {
	const name = "../cases/two_processes"
	p := profiledOnGPU(t, buildPrograms(t, true, name)[name])
	keeps()(t, p)
	assert.Contains(t, strings.Join(strings.Fields(p.output), " "), "memory that another process can open")
	assert.Equal(t, 2, strings.Count(p.output, "lost 0 additions"), p.output)
}

func TestGPUTheCurrentLaunchIsProvedNoFaster(t *testing.T) {
	names := []string{"sites", "overlap", "branches", "edited", "variants/warpslots"}
	verdicts := map[results.Verdict]int{}
	for _, path := range buildPrograms(t, true, names...) {
		out := t.TempDir()
		command(t, 0, "sweep", "profile", "--confirm=false", "--keep-captures", "--out", out, "--", path)
		p, err := results.LoadProfile(out)
		require.NoError(t, err)
		k := p.Kernels[0]
		saved, err := capture.Load(filepath.Join(out, "captures", k.Folder))
		require.NoError(t, err)

		folder, err := scratch.New()
		require.NoError(t, err)
		t.Cleanup(folder.Remove)
		running, err := program.New(t.Context(), []string{path}, 0, folder, func(string) {})
		require.NoError(t, err)
		request := program.ProofRequest{AnnounceRun: func(string, int) {}}
		request.RankingRun, err = running.TimeKernels()
		require.NoError(t, err)
		request.SavingRun, err = running.PauseAtTypicalLaunches(nil, nil)
		require.NoError(t, err)
		g := request.RankingRun.Groups[0]
		for range 10 {
			c := &results.Candidate{Launch: k.Current, Verdict: results.NotTried, ReplaySavedUS: 0.05 * k.TotalUS}
			request.Edits = []*program.Edit{{
				Kernel: g.Kernel, OriginalBlock: k.Current.Block, Callers: g.Callers, Rule: saved.FirstSweep.Rule, Capture: saved, ReplayRun: k.Run, Candidates: []*results.Candidate{c},
			}}
			_, _, err := bench.Prove(t.Context(), running, request)
			require.NoError(t, err)
			require.NotNil(t, c.Gain, "%s: %s", c.Verdict, c.Detail)
			verdicts[c.Verdict]++
		}
	}
	t.Log(verdicts)
	assert.Zero(t, verdicts[results.Proved])
}

func TestGPUASpecThatLeavesItsBoundsIsWrong(t *testing.T) {
	const beside = "file: beside.cu\nparameters: {n: 65536}\nthreads: n\n" +
		"arguments: [{name: x, type: i32, length: n, indices: [0, n]}, {name: y, type: i32, length: n, use: out}, {name: mask, type: i32, value: 0}]\n"
	for spec, want := range map[string]string{
		beside + "entry: past_constant":        "reads outside the constant array taps",
		beside + "entry: past_local":           "reads outside its local arrays",
		beside + "entry: past_passed_constant": "reads outside its arrays",
		beside + "entry: past_passed_local":    "reads outside its arrays",
		beside + "entry: past_parameter":       "reads outside its local arrays",
		"file: " + sourceOf(t, "overread") + "\nparameters: {n: 64 * 1001}\nthreads: n\n" +
			"arguments: [{name: x, type: f32, length: n}, {name: y, type: f32, length: n, use: out}, {name: n, type: i32, value: n}]": "reads outside x",
		"file: slots.cu\nparameters: {n: 65536}\nthreads: n\n" +
			"arguments: [{name: x, type: f32, length: n}, {name: y, type: f32, length: n, use: out}]": "outside the shared array first",
	} {
		run := sweepOnGPU(t, casePlan(t, spec))
		statuses, reasons := outcomes(run)
		assert.Equal(t, "ok wrong wrong", statuses, "%s: %s", spec, reasons)
		assert.Contains(t, run.Points[1].Reason, want)
	}
}
