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

// Red is a sweep that was worse than its baseline on an earlier night. It stays red until it is accepted, or is judged to be no worse.
// Otherwise an edit to its problem, or a night on a busy GPU, would turn it green.
type Red struct {
	ID      string    `json:"id"`
	GPU     string    `json:"gpu"`
	Verdict Verdict   `json:"verdict"` // Slower or Failed
	Since   time.Time `json:"since"`
}

// stillRed drops those whose baseline is gone, or has since been replaced.
func stillRed(red []Red, baseline *results.Suite) []Red {
	return slices.DeleteFunc(append([]Red{}, red...), func(r Red) bool {
		held := lists.Filter(cmp.Or(baseline, &results.Suite{}).Sweeps, func(old results.Sweep) bool { return old.ID == r.ID && old.Digest != nil })
		replaces := func(old results.Sweep) bool { return old.Digest.GPU == r.GPU && !old.Digest.Started.Before(r.Since) }
		return held == nil || slices.ContainsFunc(held, replaces)
	})
}

// bearsOn is true on its own model of GPU, and on one that has no baseline for the sweep.
func (r Red) bearsOn(s Sweep) bool {
	return r.ID == s.ID && s.New != nil && (r.GPU == s.New.Device.Name || s.Old == nil || s.Old.Device.Name != s.New.Device.Name)
}

// cannotClear is true if tonight's times cannot be set against the baseline's, may still be slower, or are of other values.
func (s Sweep) cannotClear() bool {
	return s.Verdict == New || s.Verdict == NotJudged || s.MayBeSlower() || s.OutputChanged()
}

func (s *Sweep) carryRed(earlier []Red) {
	i := slices.IndexFunc(earlier, func(r Red) bool { return r.bearsOn(*s) })
	if i < 0 || s.Verdict == Failed || s.Verdict == Slower || !s.cannotClear() {
		return
	}
	s.Verdict, s.StillRed = Slower, true
	if earlier[i].Verdict == Failed {
		s.Verdict = Failed
	}
	why := cmp.Or(s.Reason, s.NotJudgedBecause, "it computes other values")
	s.Reason = fmt.Sprintf("it has been red since %s, nobody has accepted that, and tonight's run cannot clear it (%s)", words.Date(earlier[i].Since), why)
}

// Red returns the sweeps that are red after this comparison, for Options.Red on the next night.
func (c *Comparison) Red() []Red {
	red := append([]Red{}, c.earlier...)
	for _, s := range c.Sweeps {
		if s.New == nil || s.StillRed {
			continue
		}
		here := func(r Red) bool { return r.ID == s.ID && r.GPU == s.New.Device.Name }
		// A kernel that is wrong fails every night by itself, whatever the baseline.
		worse := len(s.With(Slower)) > 0 || s.Verdict == Failed && !s.New.Failed() && !s.New.Partial
		switch {
		case worse && !slices.ContainsFunc(red, here):
			verdict := Failed
			if len(s.With(Slower)) > 0 {
				verdict = Slower
			}
			red = append(red, Red{ID: s.ID, GPU: s.New.Device.Name, Verdict: verdict, Since: s.New.Started})
		case !worse && s.Verdict != Failed && !s.cannotClear():
			red = slices.DeleteFunc(red, here)
		}
	}
	return red
}
