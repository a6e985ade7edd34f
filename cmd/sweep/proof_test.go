package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/results"
)

// A variable that a script exports reaches the program's stand-in, and not the replay's. Run 3 checks single launches, and run 4 is the first trial.
// A kernel with under 8 launches is timed in whole runs, of which run 4 is an unchanged one.

// timeForEveryCheck starts a script. The checks get as long as run 1 took, so a busy machine too checks every launch, and adds no run.
const timeForEveryCheck = "[ $run = 1 ] && sleep 10; "

// twoCandidates has block 64 as the fastest, and 128 as the next.
const twoCandidates = "STANDIN_TIME=64:50,128:70"

func (o outcome) keeps(kernel string) {
	o.t.Helper()
	assert.Equal(o.t, "256 0 0", o.cells(kernel, "best_block gain_pct program_gain_pct"), o.stdout)
	assert.NotContains(o.t, o.stdout, "Change")
}

func TestWithNoProofNothingIsAdvice(t *testing.T) {
	m := withProgram(t)
	o := m.profile("--confirm=false", "scale:30").exits(0, "will run the program twice")
	o.keeps("scale")
	assert.NotContains(t, o.stderr, "run 3")
	assert.Contains(t, o.prose(), "another block size may suit 1 kernel, but is not proved")
	assert.Contains(t, o.prose(), "Not proved: <<<64, 64>>> is faster than <<<16, 256>>> in a replay")
}

func TestDataThatChangesLateRulesABlockOut(t *testing.T) {
	for _, how := range []string{"", "seeded", "unread"} {
		t.Run(how, func(t *testing.T) {
			m := withProgram(t, twoCandidates)
			o := m.profile("--match length", how+" up_to_a_length:30 with_variables:100 up_to_a_length:2").exits(0)
			assert.Equal(t, "128", m.cells("up_to_a_length", "best_block"), o.stdout)
			assert.Contains(t, o.prose(), "Block 64 changes the program's result: at launch ")
		})
	}
}

func TestASmallValueAmongSumsIsHeldToItsOwnSizeAtEachLaunch(t *testing.T) {
	m := withProgram(t, twoCandidates)
	o := m.run("profile", "--match", "sums", "--out", "out", "--", "sh", "-c",
		countsRuns+timeForEveryCheck+"./app sums_and_a_late_small_one:5 with_variables:60 sums_and_a_late_small_one:1").exits(0)
	assert.Equal(t, "128", m.cells("sums_and_a_late_small_one", "best_block"), o.stdout)
	assert.Contains(t, o.prose(), "Block 64 changes the program's result: at launch 6")
}

func TestASmallUpdateIsHeldToItsOwnSize(t *testing.T) {
	m := withProgram(t)
	m.profile("", "small_step:3 adds_in_another_order:3").exits(0).stdoutHas("the same result but for rounding")
	assert.Equal(t, "fixed 256", m.cells("small_step", "status best_block"))
	assert.Equal(t, "swept 64", m.cells("adds_in_another_order", "status best_block"))
}

func (o outcome) stdoutHas(texts ...string) outcome {
	o.t.Helper()
	for _, text := range texts {
		assert.Contains(o.t, o.prose(), text)
	}
	return o
}

func TestASideThatIsNeverReadStays(t *testing.T) {
	m := withProgram(t)
	m.profile("", "only_along_y:3").exits(0)
	k := m.profiled("only_along_y")
	assert.Equal(t, "1x64", k.Best.Block.String())
	for _, p := range k.Run.Points {
		assert.Equal(t, 1, p.BlockDim().X)
	}
}

func TestSurplusThreadsMustBeHarmless(t *testing.T) {
	const larger = "STANDIN_TIME=512:50" // which divides this problem, and not every one that 256 does
	t.Run("with a bounds check", func(t *testing.T) {
		m := withProgram(t, larger)
		m.profile("", "scale:3").exits(0)
		assert.Equal(t, "512", m.cells("scale", "best_block"))
	})
	t.Run("against another block of the same line", func(t *testing.T) {
		withProgram(t, "STANDIN_SET=unguarded:1").profile("", "narrowest scale:5").exits(0).stdoutHas("needs a bounds check").keeps("scale")
	})
	for kernel, env := range map[string]string{"scale": "STANDIN_SET=unguarded:1", "scale_unchecked": ""} {
		t.Run(kernel, func(t *testing.T) {
			o := withProgram(t, larger, env).profile("", kernel+":3").exits(0)
			o.stdoutHas("The kernel needs a bounds check, and would then save about 50% of the GPU time").keeps(kernel)
		})
	}
}

func TestAReadOutOfBoundsIsSeen(t *testing.T) {
	t.Run("in a replay", func(t *testing.T) {
		withProgram(t, "STANDIN_OVERREAD=64:5").profile("", "scale:3").exits(0).stdoutHas("needs a bounds check").keeps("scale")
	})
	t.Run("in the program", func(t *testing.T) {
		o := withProgram(t).profileScript("STANDIN_OVERREAD=64:5 ./app scale:3").exits(0)
		o.stdoutHas("Block 64 goes out of bounds: at launch 1 of those checked, whose grid is 16, it reads outside the memory of argument").keeps("scale")
	})
	t.Run("or there is no advice", func(t *testing.T) {
		o := withProgram(t).profileScript("STANDIN_SET=bounds_error:2 ./app scale:3").exits(0)
		o.stdoutHas("the copy that checks its addresses could not be loaded").keeps("scale")
	})
	t.Run("in a spec", func(t *testing.T) {
		m := newMachine(t, "STANDIN_OVERREAD=256:128").withPTX().write("k.yaml", twiceSpec)
		m.do("--kernel k.yaml --blocks 64,256 --out out").exits(1).stdoutHas("the kernel reads outside x, in 128 threads; the grid has 128 threads to spare")
		assert.Equal(t, list("ok wrong"), m.column("status"))
	})
}

func TestATrialThatGoesWrongCostsThatCandidateOnly(t *testing.T) {
	for name, c := range map[string]struct{ script, detail string }{
		"a fault at one launch":  {"export STANDIN_FAULT=64:2", "it faults (CUDA error 700, illegal address)"},
		"a hang at one launch":   {"export STANDIN_HANG=64:2", "it does not end"},
		"killed at one launch":   {"export STANDIN_CRASH=64:2", "the program is killed"},
		"a fault in a whole run": {"[ $run -gt 3 ] && export STANDIN_FAULT=64:2", "a kernel faults (CUDA error 700, illegal address)"},
		"a hang in a whole run":  {"[ $run -gt 3 ] && export STANDIN_HANG=64:2", "the program had not ended after"},
		"killed in a whole run":  {"[ $run -gt 3 ] && export STANDIN_CRASH=64:2", "the program failed (signal: killed)"},
		"another value":          {"[ $run -gt 3 ] && export STANDIN_WRONG=64:7", "the program copies other values from the GPU"},
		"another exit code":      {"[ $run = 4 ] && set -- exit:3", "the program failed (exit status 3)"},
		"another line":           {"[ $run = 4 ] && echo FAIL", "line 1 of the program's output differs"},
		"more launches":          {"[ $run = 4 ] && set -- scale", "the number of launches is 11, not 10"},
	} {
		t.Run(name, func(t *testing.T) {
			m := withProgram(t, twoCandidates)
			o := m.profileScript(c.script + `; exec ./app log scale:10 "$@"`).exits(0).stdoutHas(c.detail)
			assert.Equal(t, "128", m.cells("scale", "best_block"))
			assert.Len(t, distinctSums(o), 1)
			assert.NotContains(t, o.stdout, "FAIL")
			assert.Equal(t, distinctSums(o), distinctSums(outcome{stdout: string(m.read("log"))}), "no wrong result reaches a file")
			assert.Zero(t, m.workersAlive())
		})
	}
}

func TestALaunchThatVariesByItselfIsNotProved(t *testing.T) {
	for name, set := range map[string]string{"with its addresses checked": "", "with none checked": "bounds_error:218"} {
		t.Run(name, func(t *testing.T) {
			m := withProgram(t, twoCandidates, "STANDIN_SET="+set)
			o := m.profileScript("[ $run = 3 ] && export STANDIN_VARY=7; ./app scale:3").exits(0)
			o.stdoutHas("the program's own block leaves other values each time").keeps("scale")
			assert.Len(t, m.read("runs"), 3)
		})
	}
}

func TestATrialThatHangsIsNotTakenForStopped(t *testing.T) {
	m := withProgram(t)
	o := m.run("profile", "--duration", "2s", "--out", "out", "--", "sh", "-c",
		countsRuns+"[ $run -gt 3 ] && export STANDIN_HANG=64:10; exec ./app scale:30")
	o.exits(0).stdoutHas("the program had not ended after").keeps("scale")
}

func TestTheSecondKernelIsTimedInTurnsToo(t *testing.T) {
	m := withProgram(t)
	m.profileScript("a=50 b=100; [ $run -ge 8 ] && a=45 b=90; STANDIN_TIME=64:$a,256:$b ./app scale:6; " +
		"STANDIN_TIME=64:$((b+5)),256:$b ./app scale:1 scale_for_256 scale_in_strides:3").exits(0)
	assert.Equal(t, "256", m.cells("scale_in_strides", "best_block"), "the GPU got faster, and this block is slower")
}

func TestARunWithSeveralEditsThatGoesWrong(t *testing.T) {
	const first, second = "./app scale:30", "./app scale:1 scale_for_256 scale_in_strides:10" // scale_for_256 keeps one edit from serving both
	wrongLater := func(command string) string { return "([ $run -ge 5 ] && export STANDIN_WRONG=64:7; " + command + ")" }
	t.Run("through the earlier edit costs both", func(t *testing.T) {
		o := withProgram(t).profileScript(timeForEveryCheck + wrongLater(first) + "; " + second).exits(0)
		o.stdoutHas("with new blocks for 2 kernels the program copies other values").keeps("scale")
	})
	t.Run("through the later edit costs only that", func(t *testing.T) {
		m := withProgram(t)
		m.profileScript(first + "; " + wrongLater(second)).exits(0)
		assert.Equal(t, "64", m.cells("scale", "best_block"))
		assert.Equal(t, results.ChangesResult, m.profiled("scale_in_strides").Candidates[0].Verdict)
	})
}

func TestAKernelsOwnFolderGivesNoRefutedBlock(t *testing.T) {
	m := withProgram(t)
	m.profileScript("[ $run -gt 3 ] && export STANDIN_WRONG=64:7; ./app scale:30").exits(0).keeps("scale")
	m.do("choose out/scale").exits(0).stdoutHas("block 256")
	assert.Contains(t, m.do("report out/scale").exits(0).stderr, "this is a replay of one launch, and no advice")
}

func TestTheGainIsTheProgramsOwn(t *testing.T) {
	for us, want := range map[string]struct {
		verdict results.Verdict
		says    string
	}{
		"150": {results.Slower, "in the program the GPU is busy 4"},
		"100": {results.NoDifference, "in the program it makes no difference beyond noise"},
		"80":  {results.Proved, "That saves 1"},
	} {
		for launches, inTurns := range map[string]bool{"30": true, "7": false} {
			t.Run(us+" µs in "+launches, func(t *testing.T) {
				m := withProgram(t)
				o := m.profileScript("STANDIN_TIME=64:" + us + " ./app scale:" + launches).exits(0).stdoutHas(want.says)
				c := m.profiled("scale").Candidates[0]
				assert.Equal(t, inTurns, c.Gain.InTurns != nil)
				if assert.Equal(t, want.verdict, c.Verdict); want.verdict != results.Proved {
					o.keeps("scale")
				}
			})
		}
	}
}

func TestOnlyAnEditThatLeavesNoDoubtGoesWithoutAWholeRun(t *testing.T) {
	for name, c := range map[string]struct{ script, changed string }{
		"the same bits":     {timeForEveryCheck + "./app scale:20", "about half of those launches"},
		"another rounding":  {"./app adds_in_another_order:10", "every launch"},
		"too many to check": {"./app scale:20000", "every launch"},
	} {
		t.Run(name, func(t *testing.T) {
			withProgram(t).profileScript(c.script).exits(0).stdoutHas("turns with it", "With "+c.changed+" changed")
		})
	}
	t.Run("which can still refute it", func(t *testing.T) {
		o := withProgram(t).profileScript(timeForEveryCheck + "[ $run = 5 ] && export STANDIN_FAULT=64:20; ./app adds_in_another_order:20").exits(0)
		o.stdoutHas("a kernel faults").keeps("adds_in_another_order")
	})
}

func TestATinyGainIsListedAndNotOffered(t *testing.T) {
	o := withProgram(t).profile("--match scale", "scale:3 scale_for_256:300").exits(0)
	o.stdoutHas("block 64 saves under 1%").keeps("scale")
	assert.Contains(t, o.cells("scale", "reason"), "block 64 saves only 0.5% of the GPU time, which is not worth an edit")
	assert.NotContains(t, o.stderr, "run 3")
}

func TestTheGainsOfSeveralKernelsAddUp(t *testing.T) {
	m := withProgram(t)
	m.profileScript(timeForEveryCheck + "./app scale:60 scale_for_256 scale_in_strides:20").exits(0)
	p, err := results.LoadProfile(m.path("out"))
	require.NoError(t, err)
	assert.InDelta(t, 3, p.Kernels[0].ProgramGainPct()/p.Kernels[1].ProgramGainPct(), 0.3)
	assert.InDelta(t, 100*(60+20)*50/p.Proof.BusyUS, p.GainPct(), 2)
	assert.Equal(t, 3, p.Proof.Runs)
}

func TestAProgramThatDoesNotRepeatItsLaunchesIsNotProved(t *testing.T) {
	for name, c := range map[string]struct{ script, detail string }{
		"it fails":          {"[ $run = 4 ] && exit 3", "an unchanged run failed (exit status 3), and the first ended well"},
		"its launches fail": {"[ $run = 4 ] && exec ./app empty scale:5", "a launch failed in an unchanged run"},
		"another kernel":    {"[ $run = 3 ] && exec ./app fill_with_ones:30", "a run of the program made none of these launches"},
	} {
		t.Run(name, func(t *testing.T) {
			withProgram(t).profileScript(c.script + "; ./app scale:5").exits(0).stdoutHas("cannot be proved: " + c.detail).keeps("scale")
		})
	}
}

func TestAdviceNamesALineThatLaunchesNoOtherKernel(t *testing.T) {
	t.Run("the caller", func(t *testing.T) {
		m := withProgram(t)
		m.profile("", "scale:3 scale_for_256:3").exits(0).stdoutHas("Pass the new block from the caller")
		assert.Equal(t, programLine(t, "// the first caller"), m.cells("scale", "site"))
		assert.Contains(t, m.cells("scale", "reason"), "the launch at "+programLine(t, ": plain(function")+" is also that of scale_for_256")
	})
	t.Run("with all its blocks", func(t *testing.T) {
		m := withProgram(t)
		m.profile("", "narrower scale:5").exits(0).stdoutHas("with other blocks too; put the new one in the place of each")
		assert.EqualValues(t, 5, m.profiled("scale").Confirmed.ReplacedLaunches)
	})
	t.Run("none", func(t *testing.T) {
		withProgram(t).profile("", "together scale:3 scale_for_256:3").exits(0).stdoutHas("no line launches this kernel alone").keeps("scale")
	})
	t.Run("with no debug information", func(t *testing.T) {
		m := withProgram(t)
		m.exec("strip", "--strip-debug", "-o", "bare", standinDir+"/program").exits(0)
		m.profileScript("./bare " + root + "/bench/testdata/captured.ptx scale:3").exits(0).stdoutHas("Build with -g to get the line")
		assert.Equal(t, "64 ", m.cells("scale", "best_block site"))
	})
}
