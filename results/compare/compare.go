// Package compare says which sizes of a run or a suite are slower than in a baseline, and what changed. docs/comparing.md gives the rules.
package compare

import (
	"cmp"
	"io"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/indented"
)

// Options are the user's choices. The zero value takes every default: a threshold of 3%, and 2% between cards.
type Options struct {
	// ThresholdPct is the smallest change that matters. It overrides the suite's, and ThresholdPctBySweep overrides it.
	ThresholdPct               float64
	ThresholdPctBySweep        map[string]float64     // by a sweep's ID or kernel
	CardNoisePct               *float64               // by which two cards of one model may differ
	JudgeAcrossGPUsAndProblems bool                   // even across models of GPU and problem sizes
	OnlyHeldShards             bool                   // the shards that are not held are for others to compare
	Strict                     bool                   // see Comparison.JobVerdict
	Unresolved                 []UnresolvedRegression // from the last night's Comparison.UnresolvedRegressions
}

// Verdict is the outcome for a size, a sweep or all of them.
type Verdict string

// The verdicts.
const (
	Failed       Verdict = "failed" // it misbehaves, or no longer runs or writes as it did
	Slower       Verdict = "slower"
	Faster       Verdict = "faster"
	Inconclusive Verdict = "inconclusive"
	Same         Verdict = "same"
	NotJudged    Verdict = "not-judged" // another model of GPU, or another problem
	New          Verdict = "new"        // it has no baseline
)

// Verdicts lists them, the gravest first.
func Verdicts() []Verdict {
	return []Verdict{Failed, Slower, Faster, Inconclusive, Same, NotJudged, New}
}

func (v Verdict) isRegression() bool { return v == Failed || v == Slower }

func worseVerdict(a, b Verdict) Verdict {
	if slices.Index(Verdicts(), b) < slices.Index(Verdicts(), a) {
		return b
	}
	return a
}

// Comparison is a suite, or a single run, against its baseline.
type Comparison struct {
	FormatVersion int     `json:"format"`
	Verdict       Verdict `json:"verdict"` // the gravest of the sweeps'
	HasBaseline   bool    `json:"has_baseline"`
	Strict        bool    `json:"strict"`
	MissingShards []int   `json:"missing_shards"`
	Sweeps        []Sweep `json:"sweeps"` // in the new suite's order, and then those that have left it

	New *results.Suite `json:"-"`

	earlierRegressions []UnresolvedRegression
}

// Sweep is one curve against its baseline.
type Sweep struct {
	ID      string  `json:"id"`
	Label   string  `json:"label"`
	Verdict Verdict `json:"verdict"` // the gravest of the sizes'
	Reason  string  `json:"reason"`  // for people: why it failed or was not judged, or the likely cause of a slowdown
	// NotJudgedBecause says in a few words why tonight's run does not show that the sweep is no worse. It is empty if it was judged.
	NotJudgedBecause string `json:"not_judged_because"`
	// VerdictCarriedOver means that the verdict is an earlier night's; see UnresolvedRegression.
	VerdictCarriedOver bool              `json:"still_red"`
	ThresholdPct       float64           `json:"threshold_pct"`
	Changes            []NonTimingChange `json:"changes"`
	Sizes              []Size            `json:"sizes"`

	// Either may be nil.
	Old *results.Run `json:"-"`
	New *results.Run `json:"-"`
}

// Size is one point of a curve.
type Size struct {
	Name      string   `json:"name"` // such as "block 256"
	Verdict   Verdict  `json:"verdict"`
	OldUS     *float64 `json:"old_us"`
	NewUS     *float64 `json:"new_us"`
	ChangePct *float64 `json:"change_pct"`
	// A change above SlowerAbovePct is slower, and one below FasterBelowPct, which is negative, is faster. Both are nil if none could be.
	SlowerAbovePct *float64 `json:"slower_above_pct"`
	FasterBelowPct *float64 `json:"faster_below_pct"`
	Cause          Aspect   `json:"cause"`  // the likely one; empty unless the size is slower or faster
	Reason         string   `json:"reason"` // for people: why it failed or is inconclusive, or which launches are slow
	// MayBeSlower marks an Inconclusive size that has slowed by more than the threshold, or whose baseline could hide that it has.
	MayBeSlower bool `json:"may_be_slower"`

	// Either may be nil.
	Old *results.Point `json:"-"`
	New *results.Point `json:"-"`

	configuration       results.Configuration
	oldRun              *results.Run        // that has Old
	changes             []NonTimingChange   // from that run
	slowLaunchText      string              // if they decided the verdict
	whyInconclusive     *inconclusiveReason // of an Inconclusive size
	reasonWithoutAdvice string              // its Reason, without the advice
}

// WriteJSON writes the verdicts for scripts.
func (c *Comparison) WriteJSON(w io.Writer) error {
	return indented.Write(w, c)
}

// HasComparableCurves reports whether there are two runs to draw, timed in the same way.
func (s Sweep) HasComparableCurves() bool {
	return s.Old != nil && s.New != nil && len(s.Sizes) > 0 && s.Old.TimingMode() == s.New.TimingMode()
}

// With returns the sizes that have this verdict.
func (s Sweep) With(verdict Verdict) []Size {
	return lists.Filter(s.Sizes, func(size Size) bool { return size.Verdict == verdict })
}

// Suites compares results with a baseline, which is nil on a first night. results.SuiteOf makes a run into either.
// Every sweep fails against a baseline that stopped early.
func Suites(baseline, suite *results.Suite, options Options) *Comparison {
	c := &Comparison{FormatVersion: results.FormatVersion, Verdict: New, New: suite, HasBaseline: baseline != nil && len(baseline.Sweeps) > 0, MissingShards: []int{}, Sweeps: []Sweep{}}
	options.Unresolved = stillUnresolved(options.Unresolved, baseline)
	c.Strict, c.earlierRegressions = options.Strict, options.Unresolved
	sweeps := suite.HeldSweeps()
	if !options.OnlyHeldShards {
		sweeps, c.MissingShards = suite.Sweeps, append(c.MissingShards, suite.MissingShards()...)
	}
	j := sweepJudge{Options: options}
	for _, sweep := range sweeps {
		j.sizesInAllSweeps += lists.Count(cmp.Or(sweep.Run, &results.Run{}).Points, func(p results.Point) bool { return !p.BrieflyTimed })
	}
	flaw := whyBaselineUnusable(baseline)
	for _, sweep := range sweeps {
		if flaw != "" {
			sweep.State, sweep.Reason, sweep.Run = results.SetupFailed, flaw, nil
		}
		// One old run says nothing of a suite's other sweeps.
		if olds := baselinesFor(baseline, suite, sweep); olds != nil || baseline == nil || baseline.SingleRun() == nil || sweep.State != results.Finished {
			c.Sweeps = append(c.Sweeps, j.judgeSweep(olds, sweep))
		}
	}
	c.Sweeps = append(c.Sweeps, removedSweeps(baseline, suite, c.Sweeps)...)
	for _, sweep := range c.Sweeps {
		c.Verdict = worseVerdict(c.Verdict, sweep.Verdict)
	}
	return c
}

const notLoadedReason = "only the index is loaded; use results.LoadSuite"

// whyBaselineUnusable says why nothing may pass against a baseline, or is empty.
func whyBaselineUnusable(baseline *results.Suite) string {
	for _, old := range cmp.Or(baseline, &results.Suite{}).Sweeps {
		switch {
		case old.State == results.Stopped || old.State == results.Pending:
			return "the baseline stopped early"
		case old.Digest != nil && old.Run == nil:
			return "of the baseline, " + notLoadedReason
		}
	}
	return ""
}

// removedSweeps returns the baseline's sweeps that ran and are no longer asked for.
func removedSweeps(baseline, suite *results.Suite, compared []Sweep) (gone []Sweep) {
	if baseline == nil || suite.SingleRun() != nil {
		return nil
	}
	for _, old := range baseline.Sweeps {
		listed := func(s Sweep) bool { return s.ID == old.ID || s.Old == old.Run }
		if old.Digest != nil && old.Digest.FastestUS != nil && !suite.HasSweep(old.ID) &&
			!slices.ContainsFunc(compared, listed) && !slices.ContainsFunc(gone, listed) {
			gone = append(gone, Sweep{
				ID: old.ID, Label: old.Label(), Verdict: Failed, Old: old.Run, Changes: []NonTimingChange{}, Sizes: []Size{},
				Reason: "it is in the baseline and no longer in the suite",
			})
		}
	}
	return gone
}

func (o Options) thresholdPct(olds []*results.Sweep, sweep results.Sweep) float64 {
	// A run made by hand has no threshold, so it takes the one of the sweep that it is held against.
	if olds != nil && sweep.Folder == "" {
		sweep.ID, sweep.ThresholdPct = olds[0].ID, olds[0].ThresholdPct
		if o.ThresholdPctBySweep[sweep.Kernel] == 0 {
			sweep.Kernel = olds[0].Kernel
		}
	}
	return cmp.Or(o.ThresholdPctBySweep[sweep.ID], o.ThresholdPctBySweep[sweep.Kernel], o.ThresholdPct, sweep.ThresholdPct, stats.DefaultThresholdPct)
}
