package proof

import (
	"fmt"
	"hash/maphash"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/results"
)

func usualOf(runs ...program.Outcome) *unchangedRuns {
	u := &unchangedRuns{rankingRun: runs[0], laterRuns: runs}
	for _, o := range runs {
		u.printed = append(u.printed, stdoutLinesOf(o))
	}
	return u
}

func TestOnlyTheStablePartOfTheOutputIsCompared(t *testing.T) {
	for name, c := range map[string]struct {
		first, second, trial string
		rounds, differs      bool
	}{
		"a verdict":                 {"PASS\n", "PASS\n", "FAIL\n", false, true},
		"a line that is missing":    {"a\nPASS\n", "a\nPASS\n", "a\n", false, true},
		"a line too many":           {"step\n", "step\n", "step\nstep\n", false, true},
		"a sum beside a time":       {"sum 7 in 1.5 ms\n", "sum 7 in 1.6 ms\n", "sum 8 in 1.5 ms\n", false, true},
		"a time that was the same":  {"took 0.02\n12 GB/s, 3ms\n", "took 0.02\n12 GB/s, 3ms\n", "took 0.01\n24 GB/s, 1500us\n", false, false},
		"a value before min":        {"max 5 min 0\n", "max 5 min 0\n", "max 9 min 0\n", false, true},
		"a value named s":           {"s = 1\n", "s = 1\n", "s = 2\n", false, true},
		"a count of steps":          {"Performed 12 steps\n", "Performed 12 steps\n", "Performed 13 steps\n", false, true},
		"a seed":                    {"seed 1 ok 5\n", "seed 2 ok 5\n", "seed 3 ok 5\n", false, false},
		"a value beside a seed":     {"seed 1 ok 5\n", "seed 2 ok 5\n", "seed 3 ok 4\n", false, true},
		"words that vary":           {"Mon\nPASS\n", "Tue\nPASS\n", "Wed\nPASS\n", false, false},
		"threads in another order":  {"a 1\nb 2\n", "a 1\nb 2\n", "b 2\na 1\n", false, false},
		"a last digit, if exact":    {"e 1.23456\n", "e 1.23456\n", "e 1.23457\n", false, true},
		"a last digit, if rounding": {"e 1.23456\n", "e 1.23456\n", "e 1.23457\n", true, false},
		"more than rounding":        {"e 1.23456\n", "e 1.23456\n", "e 1.24456\n", true, true},
		"a count, if rounding":      {"n 1000000\n", "n 1000000\n", "n 1000001\n", true, true},
		"a tiny error":              {"error 1e-7\n", "error 1e-7\n", "error 4e-7\n", true, false},
	} {
		verdict, detail := usualOf(program.Outcome{Stdout: c.first}, program.Outcome{Stdout: c.second}).judgeTrial(program.Outcome{Stdout: c.trial}, !c.rounds)
		assert.Equal(t, c.differs, verdict == results.ChangesResult, "%s: %s", name, detail)
	}
}

func BenchmarkLongOutput(b *testing.B) {
	var text strings.Builder
	for step := 0; text.Len() < 4<<20; step++ {
		fmt.Fprintf(&text, "step %d: loss = %g, took %d ms\n", step, 1/float64(step+1), step%7)
	}
	run := program.Outcome{Stdout: text.String()}
	for b.Loop() {
		u := usualOf(run, run, run, run, run)
		for range 5 {
			u.judgeTrial(run, true)
		}
	}
}

func copying(values ...float64) program.Outcome {
	var data []byte
	for range 64 {
		for _, value := range values {
			data = element.F32.AppendEncoded(data, value)
		}
	}
	return program.Outcome{ReadBacks: []program.ReadBack{{Key: 1, Hash: maphash.Bytes(hashSeed, data), Bytes: int64(len(data)), Sample: data}}}
}

func TestOnlyTheStableReadBacksAreCompared(t *testing.T) {
	right, rounded, other := copying(1.1, 2.3), copying(1.100001, 2.3), copying(1.1, 2.4)
	for name, c := range map[string]struct {
		second, trial            program.Outcome
		rounds, repeats, differs bool
	}{
		"the same":                  {right, right, false, true, false},
		"rounding, if exact":        {right, rounded, false, true, true},
		"rounding":                  {right, rounded, true, true, false},
		"another value":             {right, other, true, true, true},
		"beyond their own rounding": {rounded, other, false, false, true},
		"data that varies":          {other, copying(5.5, 6.6), false, false, false},
	} {
		u := usualOf(right, c.second)
		verdict, _ := u.judgeTrial(c.trial, !c.rounds)
		assert.Equal(t, c.differs, verdict == results.ChangesResult, name)
		assert.Equal(t, c.repeats, u.allReadBacksRepeat(), name)
	}
}

func TestAFailedLaunchFailsATrialThatPrintsPass(t *testing.T) {
	passing := program.Outcome{Stdout: "PASS\n"}
	trial := passing
	trial.LaunchFailures = 1
	verdict, detail := usualOf(passing, passing).judgeTrial(trial, true)
	assert.Equal(t, results.Fails, verdict)
	assert.Contains(t, detail, "a launch fails")
}

func TestRunsThatAreStoppedAreComparedAsFarAsTheyAllGet(t *testing.T) {
	stopped := func(launches int64, stdout string) program.Outcome {
		return program.Outcome{StoppedAtDuration: true, Stdout: stdout, Launches: program.Launches{Groups: []*program.LaunchGroup{{Tally: program.Tally{Launches: launches}}}}}
	}
	u := usualOf(stopped(100, "PASS\nstep 1\nstep 2\nstep 3\n"), stopped(120, "PASS\nstep 1\nstep 2\nstep 3\nsaved\n"))
	for name, c := range map[string]struct {
		trial program.Outcome
		want  results.Verdict
	}{
		"further":           {stopped(200, "PASS\nstep 1\nstep 2\nstep 3\nsaved\nstep 4\ndone\n"), ""},
		"a little less far": {stopped(90, "PASS\nstep 1\nstep 2\nste"), ""},
		"another word":      {stopped(100, "FAIL\nstep 1\nstep 2\nstep 3\n"), results.ChangesResult},
		"no output":         {stopped(100, ""), results.ChangesResult},
		"stuck half-way":    {stopped(50, "PASS\nstep 1\nstep 2\nstep 3\n"), results.Fails},
	} {
		verdict, detail := u.judgeTrial(c.trial, true)
		assert.Equal(t, c.want, verdict, "%s: %s", name, detail)
	}
}

func TestReadBacksThatCannotBeComparedAreNotCountedAsCompared(t *testing.T) {
	flag := program.ReadBack{Key: 1, Hash: 1}
	u := usualOf(program.Outcome{ReadBacks: []program.ReadBack{flag, {Key: 2}}}, program.Outcome{ReadBacks: []program.ReadBack{flag, {Key: 3}}})
	assert.False(t, u.allReadBacksRepeat(), "one copy has another size in each run")
	for isExact, compared := range map[bool]int{true: 1, false: 0} {
		var checks results.Checks
		u.recordComparedCounts(&checks, isExact)
		assert.Equal(t, results.Checks{ComparedReadBacks: compared, AllReadBacks: 2}, checks)
	}
}
