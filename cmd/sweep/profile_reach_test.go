package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/internal/lists"
)

func TestPinnedMemoryIsReplayed(t *testing.T) {
	for _, how := range []string{"pinned", "pinned_output"} {
		t.Run(how, func(t *testing.T) {
			m := withProgram(t)
			o := m.profile("--keep-captures", how+" scale:5").exits(0)
			assert.Equal(t, "swept 64", m.cells("scale", "status best_block"), o.stdout)
			assert.NotEmpty(t, m.logLines("map host memory"))
			m.do("--kernel out/captures/scale --out again").exits(0)
		})
	}
	t.Run("and a wrong block shows in its copy", func(t *testing.T) {
		o := withProgram(t).profileScript("[ $run = 3 ] && export STANDIN_WRONG=64:7; ./app pinned_output unread scale:5").exits(0)
		o.stdoutHas("Block 64 changes the program's result: at launch 1").keeps("scale")
	})
	t.Run("but no trial reaches it through a pointer", func(t *testing.T) {
		o := withProgram(t).profile("", "pinned through_pointers:5").exits(0)
		o.stdoutHas("pinned host memory through a pointer in memory").keeps("through_pointers")
	})
	t.Run("nor is it put back for a graph", func(t *testing.T) {
		withProgram(t).profile("", "pinned graph scale scale").exits(0).stdoutHas("it is part of a graph, and may use pinned host memory")
	})
}

func TestAReplayKeepsTheCarveOutAndTheAccessPolicy(t *testing.T) {
	m := withProgram(t)
	m.profile("--confirm=false --keep-captures", "caching scale").exits(0)
	lines := []string{"carve-out 0", "limit 6 1048576", "attribute 1 "}
	before := lists.Map(lines, func(line string) int { return len(m.logLines(line)) })
	m.do("--kernel out/captures/scale --out again").exits(0)
	for i, line := range lines {
		assert.Greater(t, len(m.logLines(line)), before[i], line)
	}

	m.profile("--confirm=false --keep-captures --force", "prefers_shared scale").exits(0)
	assert.Contains(t, string(m.read("out", "captures", "scale", "capture.json")), `"carve_out_pct": 100`)
}

func TestOneWorkerReplaysAllTheKernels(t *testing.T) {
	m := withProgram(t)
	m.profile("--confirm=false", "scale:3 fill_with_ones:3 with_variables:3").exits(0)
	assert.Len(t, m.logLines("reserve"), 1)
	assert.Equal(t, "swept", m.cells("with_variables", "status"))
}

func TestAWorkerThatCannotUnmapIsReplaced(t *testing.T) {
	m := withProgram(t, "STANDIN_FAIL=cuMemUnmap:999")
	m.profile("--confirm=false", "scale:3 with_variables:3").exits(0)
	assert.Len(t, m.logLines("reserve"), 2)
	assert.Equal(t, "swept", m.cells("with_variables", "status"))
}

func TestSmallKernelsAreExaminedUntilTheyAddUp(t *testing.T) {
	small := list("scale_in_strides scale_a_row_a_block fill_with_ones with_variables through_pointers sum_of_all scale_unchecked scale_for_256 " +
		"add_for_256 fill_for_256 scale_a_tile")
	m := withProgram(t)
	m.profile("--confirm=false", "scale:100 "+strings.Join(small, " ")).exits(0)
	minor := lists.Count(small, func(kernel string) bool { return m.cells(kernel, "status") == "minor" })
	assert.Equal(t, 5, minor, "each has 0.9% of the time")
	assert.NotContains(t, m.do("report out").exits(0).stdout, "== sum_of_all", "which has nothing to say")
}

func TestKernelsOfOneLineGetOneEdit(t *testing.T) {
	t.Run("which adds up their gains", func(t *testing.T) {
		m := withProgram(t)
		o := m.profile("", "together scale:200 fill_with_ones:1 with_variables:1").exits(0)
		o.stdoutHas("a new block size for 3 kernels", "The edit also changes ", "That is part of the edit for scale")
		assert.NotContains(t, o.stderr, "run 6")
		assert.Regexp(t, `^64 4\d`, m.cells("scale", "best_block program_gain_pct"))
		assert.Equal(t, "64 0 "+programLine(t, ": plain(function"), m.cells("with_variables", "best_block program_gain_pct site"))
		assert.EqualValues(t, 1, m.profiled("with_variables").Confirmed.ReplacedLaunches)
		assert.InDelta(t, 50, m.profiled("with_variables").Confirmed.TotalUS, 5)
	})
	t.Run("unless the larger ones have nothing to gain", func(t *testing.T) {
		m := withProgram(t, "STANDIN_TIME=256:50")
		m.profile("", "together scale:200 fill_with_ones:1").exits(0).stdoutHas("launches 2 kernels. No one launch for them all saves 1%")
		assert.Equal(t, "swept minor", m.cells("scale", "status")+" "+m.cells("fill_with_ones", "status"))
	})
	t.Run("or one keeps its block", func(t *testing.T) {
		withProgram(t).profile("", "together scale:3 scale_for_256:3").exits(0).stdoutHas("No one edit suits them all, since scale_for_256 is fixed")
	})
	t.Run("of the grid", func(t *testing.T) {
		m := withProgram(t, eightBlocksAreBest...)
		m.profile("", "together few scale_in_strides:5 strides_for_256:3").exits(0)
		assert.Equal(t, "4 * sms 4 * sms", m.cells("scale_in_strides", "best_grid_formula")+" "+m.cells("strides_for_256", "best_grid_formula"))
	})
	t.Run("which must be right for the least of them", func(t *testing.T) {
		m := withProgram(t, twoCandidates)
		o := m.profile("", "together scale:300 sums_and_a_late_small_one:8 with_variables:60 sums_and_a_late_small_one:1").exits(0)
		o.stdoutHas("Block 64 changes the program's result: for sums_and_a_late_small_one, at launch ")
		assert.Equal(t, "128 128", m.cells("scale", "best_block")+" "+m.cells("with_variables", "best_block"))
	})
}

func TestABudgetIsKept(t *testing.T) {
	t.Run("with no time for a second run", func(t *testing.T) {
		m := withProgram(t)
		o := m.profile("--budget 1ms", "scale:3").exits(0).stdoutHas("the budget of 1ms did not reach 1 kernel, with 100% of the GPU time")
		assert.NotContains(t, o.stderr, "run 2")
		assert.Equal(t, "not-replayed", m.cells("scale", "status"))
	})
	t.Run("with no time for a proof", func(t *testing.T) {
		o := withProgram(t).run("profile", "--budget", "20s", "--out", "out", "--", "sh", "-c", "sleep 4; ./app scale:3").exits(0)
		o.stdoutHas("cannot be proved: the budget has no time left").keeps("scale")
		assert.NotContains(t, o.stderr, "run 3")
	})
	withProgram(t).profile("--budget soon", "scale").exits(2, "--budget")
}

func TestALongLaunchGetsFewSizes(t *testing.T) {
	m := withProgram(t, "STANDIN_TIME=64:300000,128:400000,256:470000,512:600000")
	m.profile("--confirm=false", "scale").exits(0)
	assert.Equal(t, "64", m.profiled("scale").Candidates[0].Launch.Block.String())
	points := m.profiled("scale").Run.Points
	assert.Len(t, points, 4)
	assert.Len(t, points[0].Samples.TimeUS, 1)
}
