package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/results"
)

// These are proofs in programs that use more of the driver than launches in one stream.

func TestABlockThatNeedsAHigherLimitOfSharedMemoryIsNoAdvice(t *testing.T) {
	m := withProgram(t, "STANDIN_TIME=512:20,1024:10,64:30")
	m.profile("", "large reverse_in_shared:10").exits(0).stdoutHas("it needs 128 KiB of shared memory, and the kernel's limit is 48 KiB")
	assert.Equal(t, "64", m.cells("reverse_in_shared", "best_block"), "the fastest that fits")
	assert.LessOrEqual(t, m.profiled("reverse_in_shared").Best.DynamicSharedBytes, 48<<10)
}

func TestALaunchDuringACaptureDoesNotCountAsChecked(t *testing.T) {
	o := withProgram(t).profile("--match length", "seeded up_to_a_length:30 with_variables:100 capturing up_to_a_length:2").exits(0)
	o.stdoutHas("some kinds of its launches could not be checked").keeps("up_to_a_length")
}

func TestACopyThatALaterOneOverwritesIsCompared(t *testing.T) {
	o := withProgram(t).profileScript("[ $run -gt 3 ] && export STANDIN_WRONG=64:7; ./app unread scale:30 frame fill_with_ones frame").exits(0)
	o.stdoutHas("the program copies other values from the GPU").keeps("scale")
}

func TestACopyThatATrialLeavesOutIsMissed(t *testing.T) {
	o := withProgram(t).profileScript(`[ $run = 4 ] && set -- unread; ./app scale:30 "$@" >/dev/null`).exits(0)
	o.stdoutHas("the program leaves out 1 transfer from the GPU").keeps("scale")
}

func TestAnEmptyLaunchCostsNoAdvice(t *testing.T) {
	m := withProgram(t)
	m.profile("", "scale:30 empty").exits(0)
	assert.Equal(t, "64", m.cells("scale", "best_block"))
}

func TestAPauseDoesNotWaitForACopyThatWaitsForItsLaunch(t *testing.T) {
	m := withProgram(t)
	o := m.profileScript("STANDIN_SET=copy_waits:1 ./app copying scale copied scale:30").exits(0)
	assert.Equal(t, "64", m.cells("scale", "best_block"), o.stdout)
}

func TestARunInWhichNoLaunchCanPauseIsNamedAsTheCause(t *testing.T) {
	o := withProgram(t).profileScript(`[ $run = 3 ] && set -- capturing; ./app "$@" scale:30`).exits(0)
	o.stdoutHas("none of its launches could pause").keeps("scale")
}

func TestMemoryThatAnotherProcessCanWriteIsNotPutBack(t *testing.T) {
	for _, how := range []string{"ipc_export", "ipc_import", "pool_export", "pool_import", "external", "handle_export", "handle_import"} {
		t.Run(how, func(t *testing.T) {
			withProgram(t).profile("", "share="+how+" scale:30").exits(0).stdoutHas("memory that another process can open").keeps("scale")
		})
	}
	t.Run("but the rest is", func(t *testing.T) {
		m := withProgram(t)
		m.profile("", "share=another_handle scale:30").exits(0)
		assert.Equal(t, "64", m.cells("scale", "best_block"))
	})
}

func TestAGraphThatIsNotFollowedIsPartOfTheBusyTime(t *testing.T) {
	for _, how := range []string{"", "batch"} {
		t.Run(how, func(t *testing.T) {
			m := withProgram(t)
			o := m.profile("--match ^scale$", how+" scale:30 opaque scale_for_256 scale_for_256").exits(3).stdoutHas("Warning: ")
			k := m.profiled("scale")
			assert.InDelta(t, 100*30*50.0/(230*100), k.ProgramGainPct(), 1, o.stdout)
		})
	}
}

func TestTwoGPUsInTurns(t *testing.T) {
	m := withProgram(t).sharing("calls")
	o := m.profileScript("[ $run = 3 ] && export STANDIN_LOG=calls; ./app both_gpus").exits(0)
	assert.Equal(t, "64", m.cells("scale", "best_block"), o.stdout)
	assert.GreaterOrEqual(t, int64(strings.Count(string(m.read("calls")), "wait for GPU 1")), m.profiled("scale").Candidates[0].Checks.CheckedLaunches, "each pause waits for both")
}

func TestLaunchesOfAThreadThatEndsAreCounted(t *testing.T) {
	m := withProgram(t)
	o := m.profile("", "workers").exits(0)
	assert.Equal(t, results.NoDifference, m.profiled("scale").Candidates[0].Verdict, o.stdout)
}
