package compare

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/blocksweep/blocksweep/results"
)

// slowAt gives every size so many samples, from those recorded, and slows the chosen ones.
func slowAt(run *results.Run, samples int, factor float64, chosen func(i int) bool) *results.Run {
	for n := range run.Points {
		p := &run.Points[n]
		recorded := p.Samples
		p.Samples = results.Samples{}
		for i := range samples {
			us := recorded.TimeUS[i%len(recorded.TimeUS)]
			if chosen(i) {
				us *= factor
			}
			p.Samples.TimeUS = append(p.Samples.TimeUS, us)
		}
	}
	return run
}

func every(n int) func(int) bool { return func(i int) bool { return i%n == n-1 } }

func TestLaunchesThatAreSlowNowAndThen(t *testing.T) {
	never := every(1000)
	for name, c := range map[string]struct {
		samples       int
		factor        float64
		before, after func(int) bool
		slower        bool
	}{
		"every fifth":              {50, 5, never, every(5), true},
		"every fifth of ten":       {10, 5, never, every(5), true},
		"every third":              {12, 2, never, every(3), true},
		"every other":              {10, 1.5, never, every(2), true},
		"every twentieth":          {100, 5, never, every(20), true},
		"more often than before":   {100, 5, every(50), every(4), true},
		"as often as before":       {50, 5, every(5), every(5), false},
		"one stray":                {10, 100, never, every(10), false},
		"two strays":               {50, 100, never, every(25), false},
		"too little for the mean":  {100, 1.2, never, every(20), false},
		"slow only in the old run": {50, 5, every(5), never, false},
	} {
		s := runs(slowAt(saxpy(t), c.samples, c.factor, c.before), slowAt(saxpy(t), c.samples, c.factor, c.after), Options{})
		assert.Equal(t, c.slower, s.Verdict == Slower, "%s: %s, %s", name, s.Verdict, s.Reason)
		if c.slower {
			assert.Contains(t, s.Reason, "launches were slow", name)
		} else {
			assert.False(t, s.MayBeSlower(), name)
		}
	}
}

func TestSlowLaunchesGiveTheMeanOfAll(t *testing.T) {
	s := runs(slowAt(saxpy(t), 50, 1, every(5)), slowAt(saxpy(t), 50, 5, every(5)), Options{})
	assert.InDelta(t, 80, *s.Sizes[0].ChangePct, 1)
	assert.Contains(t, s.Sizes[0].Reason, "10 of 50 launches were slow")
}

func TestABaselineThatDescribesNoOutputsStillShowsALostOne(t *testing.T) {
	for code, lost := range map[results.WarningCode]bool{results.WarnWritesNothing: true, results.WarnNotFinite: true, results.WarnTimerFloor: false} {
		old, run := load(t, "testdata/saxpy-1.json"), load(t, "testdata/saxpy-1.json")
		assert.Empty(t, old.Outputs)
		run.Warnings = append(run.Warnings, results.Warning{Code: code, Message: "so it says"})
		assert.Equal(t, lost, runs(old, run, Options{}).Verdict == Failed, code)
		run.Timing.Mode = results.Batch
		assert.Equal(t, lost, runs(old, run, Options{}).Verdict == Failed, "%s, with another kind of timing", code)
	}
}
