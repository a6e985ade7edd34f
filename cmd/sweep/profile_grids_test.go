package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// eightBlocksAreBest is four on each of the stand-in's SMs, and the block in use is the fastest.
var eightBlocksAreBest = []string{"STANDIN_SET=best_grid:8", "STANDIN_TIME=256:100"}

func TestAKernelThatStridesGetsAnotherGrid(t *testing.T) {
	for _, words := range []string{"scale_in_strides:5", "strides_for_256:5", "graph scale_in_strides scale_in_strides"} {
		t.Run(words, func(t *testing.T) {
			m := withProgram(t, eightBlocksAreBest...)
			o := m.profile("", "few "+words).exits(0)
			kernel, _, _ := strings.Cut(words[strings.LastIndex(words, " ")+1:], ":")
			assert.Equal(t, "swept 256 8 4 * sms", m.cells(kernel, "status best_block best_grid best_grid_formula"), o.stdout)
			assert.Regexp(t, `^7[2-5]`, m.cells(kernel, "program_gain_pct"))
			o.stdoutHas("a new launch for 1 kernel", "Change <<<2, 256>>> to <<<4 * sms, 256>>>", "sms is cudaDevAttrMultiProcessorCount: 2 here",
				"The grid in use is too small: it has 2 blocks, and the GPU holds 16 of them at once.")
			assert.Len(t, distinctSums(o), 1)
		})
	}
}

func TestTheGridAndTheBlockChangeTogether(t *testing.T) {
	m := withProgram(t, "STANDIN_SET=best_grid:32")
	m.profile("", "few scale_in_strides:5").exits(0).stdoutHas("to <<<16 * sms, 64>>>")
	assert.NotContains(t, m.do("choose out").exits(0).stdout, "block 64", "which is proved only on that grid")
}

func TestAGridBetweenTwoStepsOfTheSearchIsFound(t *testing.T) {
	m := withProgram(t, "STANDIN_SET=best_grid:12", "STANDIN_TIME=256:100")
	m.profile("", "few scale_in_strides:5").exits(0).stdoutHas("to <<<6 * sms, 256>>>")
}

func TestAGridCanFollowTheProblemsSize(t *testing.T) {
	m := withProgram(t, "STANDIN_SET=best_grid:5", "STANDIN_TIME=256:50")
	m.profile("", "few strides_for_256:5:4096:3000").exits(0).stdoutHas("to <<<std::min<size_t>(n / 1024 + 1, 262144), 256>>>", "n is its argument 1, which makes 5 blocks here")
	assert.NotEmpty(t, m.logLines("launch strides_for_256 3 256"), "the last launch has a smaller n")
}

func TestAGridStaysWhereItIsNotFree(t *testing.T) {
	for kernel, want := range map[string]string{"two_steps": "swept", "scale": "swept", "sums_for_each_block": "fixed"} {
		t.Run(kernel, func(t *testing.T) {
			m := withProgram(t, eightBlocksAreBest...)
			m.profile("", kernel+":3").exits(0)
			assert.Equal(t, want, m.cells(kernel, "status"))
			assert.False(t, m.profiled(kernel).Run.Replay.Strides)
			assert.Empty(t, m.cells(kernel, "best_grid_formula"))
			assert.Equal(t, want == "fixed", strings.Contains(m.cells(kernel, "reason"), "it leaves a result for each block"))
		})
	}
}

func TestANewGridMustBeHarmlessOnASmallerProblem(t *testing.T) {
	o := withProgram(t, "STANDIN_SET=best_grid:8,unguarded:1", "STANDIN_TIME=256:100").profile("", "few strides_for_256:5").exits(0)
	o.stdoutHas("needs a bounds check").keeps("strides_for_256")
}

func TestSurplusThreadsOfANewGridMayAddNothing(t *testing.T) {
	m := withProgram(t, eightBlocksAreBest...)
	m.profile("", "few strides_from_a_clamped_start:5").exits(0).stdoutHas("needs a bounds check")
	assert.Empty(t, m.cells("strides_from_a_clamped_start", "best_grid_formula"))
}

func TestANewGridMayNotMakeAnEmptyLaunchRun(t *testing.T) {
	o := withProgram(t, eightBlocksAreBest...).profile("", "few scale_in_strides:5 empty=scale_in_strides").exits(0)
	o.stdoutHas("one of its launches has an empty grid")
	assert.Empty(t, o.cells("scale_in_strides", "best_grid_formula"))
}

func TestANewGridIsProvedInTheProgram(t *testing.T) {
	m := withProgram(t, eightBlocksAreBest...)
	m.profileScript("[ $run -gt 3 ] && export STANDIN_SET=best_grid:8,wrong_grid:8; ./app few strides_for_256:5").exits(0).
		stdoutHas("Block 256 on a grid of 4 * sms changes the program's result")
	assert.NotEqual(t, "8", m.cells("strides_for_256", "best_grid"))
}
