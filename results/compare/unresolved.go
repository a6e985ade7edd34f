package compare

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// UnresolvedRegression is a sweep that was worse than its baseline on an earlier night. It stays red until it is accepted, or is judged to be no worse.
// Otherwise an edit to its problem, or a night on a busy GPU, would turn it green.
type UnresolvedRegression struct {
	ID      string    `json:"id"`
	GPU     string    `json:"gpu"`
	Verdict Verdict   `json:"verdict"` // Slower or Failed
	Since   time.Time `json:"since"`
}

// stillUnresolved drops those whose baseline is gone, or has since been replaced.
func stillUnresolved(red []UnresolvedRegression, baseline *results.Suite) []UnresolvedRegression {
	return slices.DeleteFunc(append([]UnresolvedRegression{}, red...), func(r UnresolvedRegression) bool {
		held := lists.Filter(cmp.Or(baseline, &results.Suite{}).Sweeps, func(old results.Sweep) bool { return old.ID == r.ID && old.Digest != nil })
		replaces := func(old results.Sweep) bool { return old.Digest.GPU == r.GPU && !old.Digest.Started.Before(r.Since) }
		return held == nil || slices.ContainsFunc(held, replaces)
	})
}

// appliesTo is true on its own model of GPU, and on one that has no baseline for the sweep.
func (r UnresolvedRegression) appliesTo(s Sweep) bool {
	return r.ID == s.ID && s.New != nil && (r.GPU == s.New.Device.Name || s.Old == nil || !sameGPUModel(s.Old, s.New))
}

// cannotClearRegression is true if tonight's times cannot be set against the baseline's, may still be slower, or are of other values.
func (s Sweep) cannotClearRegression() bool {
	return s.Verdict == New || s.Verdict == NotJudged || s.MayBeSlower() || s.OutputChanged()
}

func (s *Sweep) carryOverRegression(earlier []UnresolvedRegression) {
	i := slices.IndexFunc(earlier, func(r UnresolvedRegression) bool { return r.appliesTo(*s) })
	if i < 0 || s.Verdict.isRegression() || !s.cannotClearRegression() {
		return
	}
	s.Verdict, s.VerdictCarriedOver = Slower, true
	if earlier[i].Verdict == Failed {
		s.Verdict = Failed
	}
	why := cmp.Or(s.Reason, s.NotJudgedBecause, "it computes other values")
	s.Reason = fmt.Sprintf("it has been red since %s, nobody has accepted that, and tonight's run cannot clear it (%s)", words.Date(earlier[i].Since), why)
}

// UnresolvedRegressions returns the sweeps that are red after this comparison, for Options.Unresolved on the next night.
func (c *Comparison) UnresolvedRegressions() []UnresolvedRegression {
	red := append([]UnresolvedRegression{}, c.earlierRegressions...)
	for _, s := range c.Sweeps {
		if s.New == nil || s.VerdictCarriedOver {
			continue
		}
		here := func(r UnresolvedRegression) bool { return r.ID == s.ID && r.GPU == s.New.Device.Name }
		// A kernel that is wrong fails every night by itself, whatever the baseline.
		worse := len(s.With(Slower)) > 0 || s.Verdict == Failed && !s.New.Failed() && !s.New.Partial
		switch {
		case worse && !slices.ContainsFunc(red, here):
			verdict := Failed
			if len(s.With(Slower)) > 0 {
				verdict = Slower
			}
			red = append(red, UnresolvedRegression{ID: s.ID, GPU: s.New.Device.Name, Verdict: verdict, Since: s.New.Started})
		case !worse && s.Verdict != Failed && !s.cannotClearRegression():
			red = slices.DeleteFunc(red, here)
		}
	}
	return red
}
