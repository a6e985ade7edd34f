package compare

import (
	"fmt"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/results"
)

// byChance is the share of elements that may look unwritten because their new value happens to be their old one.
const byChance = 0.01

// outputPair is one buffer in both runs.
type outputPair struct{ old, now results.Output }

func pairOutputs(old, run *results.Run) (pairs []outputPair) {
	for _, now := range run.Outputs {
		if i := slices.IndexFunc(old.Outputs, func(o results.Output) bool { return o.Name == now.Name }); i >= 0 {
			pairs = append(pairs, outputPair{old.Outputs[i], now})
		}
	}
	return pairs
}

// sameInputs reports whether two runs should write the same.
func sameInputs(old, run *results.Run) bool {
	return otherProblem(old, run) == "" && old.Settings.Seed == run.Settings.Seed
}

// lostOutput says how a kernel has stopped writing or turned to NaN, or is empty. Its times are then of other work.
func lostOutput(old, run *results.Run) string {
	for _, p := range pairOutputs(old, run) {
		if lost := p.lost(sameInputs(old, run)); lost != "" {
			return lost
		}
	}
	// A record that does not describe its outputs still has these warnings.
	for _, w := range run.Warnings {
		if (w.Code == results.WarnNoOutput || w.Code == results.WarnNotFinite && old.Outputs == nil) && !old.Warned(w.Code) {
			return "unlike in the baseline, " + w.Message
		}
	}
	return ""
}

// countsAlike reports whether both launches had the same elements to write.
func (p outputPair) countsAlike() bool {
	return p.old.Elements == p.now.Elements && p.old.InPlace == p.now.InPlace && p.now.Check != "none" && (p.now.Check == "elements" || p.old.Block == p.now.Block)
}

func (p outputPair) lost(sameInputs bool) string {
	old, now, alike := p.old, p.now, sameInputs && p.countsAlike()
	slack := int64(byChance * float64(old.Written))
	if t, _ := element.Parse(now.Type); !now.InPlace && now.Check == "elements" && (t.Scalar.Float() || t.Scalar.Bytes() >= 4) {
		slack = 0 // no kernel writes their poison
	}
	switch {
	case now.Written == 0 && old.Written > 0:
		return fmt.Sprintf("the kernel has stopped writing %s, of which it wrote %s in the baseline", now.Name, count.Of(old.Written, "value"))
	case alike && now.Written < old.Written-slack:
		return fmt.Sprintf("the kernel writes only %s of %s, and wrote %s in the baseline", count.Of(now.Written, "value"), now.Name, count.Format(old.Written))
	case alike && now.NotFinite > old.NotFinite, now.MostlyNotFinite() && !old.MostlyNotFinite(), now.Check != "none" && now.NotFinite > 0 && old.NotFinite == 0:
		return fmt.Sprintf("%s now has %s that are NaN or infinite, and had %s in the baseline", now.Name, count.Of(now.NotFinite, "value"), count.Format(old.NotFinite))
	}
	return ""
}

// OutputChanged reports whether the kernel now computes other values.
func (s Sweep) OutputChanged() bool {
	return slices.ContainsFunc(s.Changes, func(c Change) bool { return c.Aspect == Output })
}

// addOutputs notes the outputs that hold other values, or are no longer checked as they were.
func (l *changeList) addOutputs(old, run *results.Run) {
	if run.Outputs == nil || !sameInputs(old, run) {
		return
	}
	for _, before := range old.Outputs {
		if !slices.ContainsFunc(run.Outputs, func(o results.Output) bool { return o.Name == before.Name }) {
			l.add(Output, before.Name, "no longer an output")
		}
	}
	for _, p := range pairOutputs(old, run) {
		if before, now := p.change(); now != "" {
			l.add(Output, p.now.Name+before, now)
		}
	}
}

func (p outputPair) change() (before, after string) {
	old, now := p.old, p.now
	tolerance := max(old.Tolerance, now.Tolerance)
	differ := func(a, b *float64, scale float64) bool {
		return (a == nil) != (b == nil) || a != nil && math.Abs(*a-*b) > tolerance*(scale+min(math.Abs(*a), math.Abs(*b)))
	}
	switch {
	case old.Check != now.Check || old.Type != now.Type:
		return fmt.Sprintf(", %s with `check: %s`", old.Type, old.Check), fmt.Sprintf("%s with `check: %s`", now.Type, now.Check)
	case old.Reduced != nil && now.Reduced != nil && differ(old.Reduced, now.Reduced, min(old.Typical, now.Typical)):
		return fmt.Sprintf(" with the %s %.7g", old.Check, *old.Reduced), fmt.Sprintf("other values, with the %s %.7g", now.Check, *now.Reduced)
	case now.Check != "elements" || old.Elements != now.Elements || len(old.Sample) != len(now.Sample), old.Checksum != "" && old.Checksum == now.Checksum:
		return "", ""
	}
	// One sampled value may be a sum that cancels.
	var changed []int
	for i := range now.Sample {
		if differ(old.Sample[i], now.Sample[i], 0) {
			changed = append(changed, i)
		}
	}
	const typicalStep = 1e-4 // it is worked out from 16 bits of each value
	switch {
	case len(changed) > len(now.Sample)/8:
		return " with a value such as " + spell(old.Sample[changed[0]]), "other values, such as " + spell(now.Sample[changed[0]]) + " there"
	case differ(&old.Typical, &now.Typical, 0) && math.Abs(now.Typical-old.Typical) > typicalStep*old.Typical:
		return fmt.Sprintf(" with values of about %.5g", old.Typical), fmt.Sprintf("other values, of about %.5g", now.Typical)
	case old.Checksum != "" && now.Checksum != "" && old.Block == now.Block:
		return "", "other values in a few elements, or only in their rounding"
	}
	return "", ""
}

func spell(v *float64) string {
	if v == nil {
		return "NaN or infinity"
	}
	return fmt.Sprintf("%.7g", *v)
}
