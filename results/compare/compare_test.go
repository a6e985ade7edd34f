package compare

import (
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

func load(t *testing.T, path string) *results.Run {
	run, err := results.Load(path)
	require.NoError(t, err)
	return run
}

func saxpy(t *testing.T) *results.Run { return load(t, "../examples/saxpy") }

func eachSample(run *results.Run, change func(us float64) float64) *results.Run {
	for _, p := range run.Points {
		for i, us := range p.Samples.TimeUS {
			p.Samples.TimeUS[i] = change(us)
		}
	}
	return run
}

func scaled(run *results.Run, factor float64) *results.Run {
	return eachSample(run, func(us float64) float64 { return factor * us })
}

func runs(old, run *results.Run, options Options) Sweep {
	return Suites(results.SuiteOf(old), results.SuiteOf(run), options).Sweeps[0]
}

func TestRecordingsOfUnchangedCodeAreNoRegression(t *testing.T) {
	for _, kernel := range []string{"saxpy", "reduce", "moveout"} {
		paths, err := filepath.Glob("testdata/" + kernel + "-*.json")
		require.NoError(t, err)
		require.Greater(t, len(paths), 1)
		for _, old := range paths {
			for _, now := range paths {
				s := runs(load(t, old), load(t, now), Options{})
				assert.Contains(t, []Verdict{Same, Inconclusive}, s.Verdict, "%s, %s", old, now)
				if s.Old.Device.UUID == s.New.Device.UUID {
					assert.Equal(t, Slower, runs(load(t, old), scaled(load(t, now), 1.05), Options{}).Verdict, "%s, %s", old, now)
					assert.Contains(t, []Verdict{Same, Inconclusive}, runs(load(t, old), load(t, now), Options{ThresholdPct: 0.1}).Verdict, "noise holds a tiny threshold back")
				}
			}
		}
	}
}

func TestVerdicts(t *testing.T) {
	otherCard := func(run *results.Run) { run.Device.UUID = "GPU-other" }
	lowClock := func(run *results.Run) {
		for _, p := range run.Points {
			for i := range p.Samples.SMMHz {
				p.Samples.SMMHz[i] *= 0.9
			}
		}
	}
	shared := func(run *results.Run) { run.Warnings = []results.Warning{{Code: results.WarnSharedGPU}} }
	otherModel := func(run *results.Run) { run.Device.Name, run.Device.UUID = "NVIDIA L4", "GPU-other" }
	otherSize := func(run *results.Run) { run.Kernel.Parameters["n"] = 1000 }
	for name, c := range map[string]struct {
		factor  float64
		change  func(*results.Run)
		options Options
		want    Verdict
		reason  string
	}{
		"below the threshold":    {factor: 1.02, want: Same},
		"two nights of creep":    {factor: 1.02 * 1.02, want: Slower, reason: "unknown"},
		"faster":                 {factor: 0.95, want: Faster},
		"a wider threshold":      {factor: 1.05, options: Options{ThresholdPct: 6}, want: Same},
		"the kernel's own":       {factor: 1.05, options: Options{ThresholdPct: 6, ThresholdPctBySweep: map[string]float64{"saxpy": 4}}, want: Slower},
		"another card":           {factor: 1.02, change: otherCard, want: Same},
		"another card, 4%":       {factor: 1.04, change: otherCard, want: Inconclusive, reason: "another card"},
		"another card, 6%":       {factor: 1.06, change: otherCard, want: Slower, reason: "the card changed"},
		"cards that are alike":   {factor: 1.04, change: otherCard, options: Options{CardNoisePct: new(0.0)}, want: Slower},
		"a low clock":            {factor: 1.1, change: lowClock, want: Inconclusive, reason: "SM clock"},
		"beyond the clock":       {factor: 1.2, change: lowClock, want: Slower},
		"faster despite a clock": {factor: 0.95, change: lowClock, want: Faster},
		"a shared GPU":           {factor: 1.5, change: shared, want: Inconclusive, reason: "another process"},
		"another model":          {factor: 2, change: otherModel, want: NotJudged, reason: "NVIDIA L4"},
		"another model, asked":   {factor: 2, change: otherModel, options: Options{JudgeAcrossGPUsAndProblems: true}, want: Slower, reason: "gpu"},
		"another size":           {factor: 2, change: otherSize, want: NotJudged, reason: "n is 1000"},
		"another size, asked":    {factor: 2, change: otherSize, options: Options{JudgeAcrossGPUsAndProblems: true}, want: Slower},
		"a warm cache":           {factor: 0.5, change: func(run *results.Run) { run.Settings.Cache = results.Warm }, want: NotJudged},
		"other threads":          {factor: 2, change: func(run *results.Run) { run.Points[0].Grid *= 2 }, want: NotJudged, reason: "thread count"},
		"a new parameter":        {factor: 2, change: func(run *results.Run) { run.Kernel.Parameters["tile"] = 4 }, want: Slower},
		"more work a thread":     {factor: 2, change: func(run *results.Run) { run.Points[0].Grid /= 4; run.Kernel.SpecYAML = "edited" }, want: Slower, reason: "spec"},
		"a new driver":           {factor: 1.1, change: func(run *results.Run) { run.Device.DriverVersion = new("600.1") }, want: Slower, reason: "to 600.1"},
		"new code":               {factor: 1.1, change: func(run *results.Run) { run.Kernel.SHA256 = "abc" }, want: Slower, reason: "the code changed"},
		"a size left out":        {factor: 1, change: func(run *results.Run) { run.Points = run.Points[1:] }, want: Failed, reason: "block 32 used to run"},
		"a size skipped":         {factor: 1, change: func(run *results.Run) { run.Points[15].Status = results.Skipped }, want: Failed, reason: "block 992"},
		"skipped on another GPU": {factor: 1, change: func(run *results.Run) { otherModel(run); run.Points[15].Status = results.Skipped }, want: NotJudged},
		"wrong on another GPU":   {factor: 1, change: func(run *results.Run) { otherModel(run); run.Points[2].Status = results.Wrong }, want: Failed},
		"stopped early":          {factor: 1, change: func(run *results.Run) { run.Partial = true }, want: Failed, reason: "stopped early"},
		"one sample": {factor: 2, want: Inconclusive, reason: "one sample", change: func(run *results.Run) {
			for i := range run.Points {
				run.Points[i].Samples = results.Samples{TimeUS: run.Points[i].Samples.TimeUS[:1]}
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			run := scaled(saxpy(t), c.factor)
			if c.change != nil {
				c.change(run)
			}
			s := runs(saxpy(t), run, c.options)
			assert.Equal(t, c.want, s.Verdict)
			assert.Contains(t, s.Reason, c.reason)
		})
	}
}

func TestTheFloorIsAllowedFor(t *testing.T) {
	at := func(us, floorUS float64) *results.Run {
		run := eachSample(saxpy(t), func(float64) float64 { return us })
		run.Timing.EmptyKernel.TimeUS = []float64{floorUS}
		return run
	}
	s := runs(at(4, 3), at(4.2, 3), Options{})
	assert.Equal(t, Inconclusive, s.Verdict)
	assert.Contains(t, s.Reason, "floor hides")
	assert.Equal(t, Slower, runs(at(4, 3), at(5, 3), Options{}).Verdict)
	assert.Contains(t, runs(at(20, 2), at(21, 3), Options{}).Reason, "floor moved")
}

func TestManyNoisySizesSeldomRaiseAnAlarm(t *testing.T) {
	const nights, sizes = 60, 150
	random, template := rand.New(rand.NewPCG(1, 2)), saxpy(t)
	night := func() *results.Run {
		run := *template
		run.Points = make([]results.Point, sizes)
		for i := range run.Points {
			p := results.Point{Block: i + 1, Grid: 1, WorkingThreads: 1, Status: results.OK}
			for range 10 {
				p.Samples.TimeUS = append(p.Samples.TimeUS, 500*(1+0.03*random.NormFloat64()))
			}
			run.Points[i] = p
		}
		return &run
	}
	alarms, beyondThreshold := 0, 0
	for range nights {
		s := runs(night(), night(), Options{})
		if s.Verdict == Slower {
			alarms++
		}
		if slices.ContainsFunc(s.Sizes, func(size Size) bool { return math.Abs(*size.ChangePct) > stats.DefaultThresholdPct }) {
			beyondThreshold++
		}
	}
	assert.Greater(t, beyondThreshold, nights*9/10, "the threshold alone would cry wolf")
	assert.LessOrEqual(t, alarms, 1)
}

func TestRegistersAreNamedWithTheExperiment(t *testing.T) {
	before, after := load(t, "../examples/hoard-before"), load(t, "../examples/hoard-after")
	s := runs(before, after, Options{})
	assert.Regexp(t, `^registers rose from 14 to 56 .* from 100% to 50%\. There it takes \d\d% longer; .* padded down to 50%, took \d\d% longer`, s.Reason)
	assert.Equal(t, NonTimingChange{Registers, "14", "56"}, s.Changes[0])
	var aspects []Aspect
	for _, change := range s.Changes {
		aspects = append(aspects, change.Aspect)
	}
	assert.Equal(t, []Aspect{Registers, Occupancy, Code, Spec, BestSize}, aspects)
	assert.Equal(t, Same, s.Sizes[0].Verdict, "dispatch hides it at block 32")
	assert.Equal(t, Registers, runs(after, before, Options{}).With(Faster)[0].Cause)

	run := scaled(saxpy(t), 1.1)
	run.Kernel.SHA256 = "abc"
	for i := range run.Points {
		run.Points[i].Registers += 2
	}
	assert.Contains(t, runs(saxpy(t), run, Options{}).Reason, "the occupancy held")
}

func TestEveryRecordingIsTheSameAsItself(t *testing.T) {
	paths, err := filepath.Glob("../examples/*/" + results.FileName)
	require.NoError(t, err)
	for _, path := range paths {
		s := runs(load(t, path), load(t, path), Options{})
		assert.Contains(t, []Verdict{Same, Inconclusive}, s.Verdict, path)
		assert.Empty(t, s.Changes, path)
		screened := slices.DeleteFunc(slices.Clone(s.New.Points), func(p results.Point) bool { return !p.BrieflyTimed })
		assert.Len(t, s.Sizes, len(s.New.Points)-countSkipped(s.New)-len(screened), path)
		assert.Equal(t, Slower, runs(load(t, path), scaled(load(t, path), 1.3), Options{}).Verdict, path)
	}
}

func countSkipped(run *results.Run) (n int) {
	for _, p := range run.Points {
		if p.Status == results.Skipped {
			n++
		}
	}
	return n
}

func TestAnotherKernelWithOtherParametersIsNotJudged(t *testing.T) {
	saxpy, saxpyErr := results.Load("testdata/saxpy-1.json")
	reduce, reduceErr := results.Load("testdata/reduce-1.json")
	require.NoError(t, errors.Join(saxpyErr, reduceErr))
	reduce.Kernel.Parameters["n"] = saxpy.Kernel.Parameters["n"]
	s := runs(saxpy, reduce, Options{})
	assert.Equal(t, NotJudged, s.Verdict)
	assert.Equal(t, "the kernel is reduce, and in the baseline saxpy", s.Reason)
}
