package compare

import (
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/outputs"
)

// unchangedByChanceShare is the share of elements that may look unwritten because their new value happens to be their old one.
const unchangedByChanceShare = 0.01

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

// sameProblemAndSeed reports whether two runs should write the same.
func sameProblemAndSeed(old, run *results.Run) bool {
	return results.ProblemDifference(old, run) == "" && old.Settings.Seed == run.Settings.Seed
}

// describeLostOutput says how a kernel has stopped writing or turned to NaN, or is empty. Its times are then of other work.
func describeLostOutput(old, run *results.Run) string {
	for _, p := range pairOutputs(old, run) {
		if lost := p.describeLostValues(sameProblemAndSeed(old, run)); lost != "" {
			return lost
		}
	}
	// A record that does not describe its outputs still has these warnings.
	for _, w := range run.Warnings {
		if (w.Code == results.WarnWritesNothing || w.Code == results.WarnNotFinite && old.Outputs == nil) && !old.HasWarning(w.Code) {
			return "unlike in the baseline, " + w.Message
		}
	}
	return ""
}

// writeCountsComparable reports whether both launches had the same elements to write.
func (p outputPair) writeCountsComparable() bool {
	return p.old.Elements == p.now.Elements && p.old.InPlace == p.now.InPlace && p.now.Check != "none" && (p.now.Check == "elements" || p.old.BlockLabel == p.now.BlockLabel)
}

func (p outputPair) describeLostValues(sameInputs bool) string {
	old, now, alike := p.old, p.now, sameInputs && p.writeCountsComparable()
	slack := int64(unchangedByChanceShare * float64(old.WrittenElements))
	if t, _ := element.Parse(now.Type); !now.InPlace && now.Check == "elements" && (t.Scalar.IsFloat() || t.Scalar.Bytes() >= 4) {
		slack = 0 // no kernel writes their poison
	}
	switch {
	case now.WrittenElements == 0 && old.WrittenElements > 0:
		return fmt.Sprintf("the kernel has stopped writing %s, of which it wrote %s in the baseline", now.Name, count.Of(old.WrittenElements, "value"))
	case alike && now.WrittenElements < old.WrittenElements-slack:
		return fmt.Sprintf("the kernel writes only %s of %s, and wrote %s in the baseline", count.Of(now.WrittenElements, "value"), now.Name, count.WithCommas(old.WrittenElements))
	case alike && now.NotFiniteElements > old.NotFiniteElements, now.MostlyNotFinite() && !old.MostlyNotFinite(), now.Check != "none" && now.NotFiniteElements > 0 && old.NotFiniteElements == 0:
		return fmt.Sprintf("%s now has %s that are NaN or infinite, and had %s in the baseline", now.Name, count.Of(now.NotFiniteElements, "value"), count.WithCommas(old.NotFiniteElements))
	}
	return ""
}

// OutputChanged reports whether the kernel now computes other values.
func (s Sweep) OutputChanged() bool { return hasOutputChange(s.Changes) }

func hasOutputChange(changes []NonTimingChange) bool {
	return slices.ContainsFunc(changes, func(c NonTimingChange) bool { return c.Aspect == Output })
}

// outputChangedBeyondRounding lets another model of GPU round in its own way.
func (s Sweep) outputChangedBeyondRounding() bool {
	return s.OutputChanged() && (sameGPUModel(s.Old, s.New) ||
		slices.ContainsFunc(pairOutputs(s.Old, s.New), func(p outputPair) bool { return !outputs.Agree(p.old, p.now) }))
}

const fasterWithOtherOutputReason = "it takes less time, but computes other values, so that is no gain; accept it if the new values are right"

func (s Sweep) fasterWithOtherOutput() bool {
	return slices.ContainsFunc(s.Sizes, func(size Size) bool {
		return size.Verdict == NotJudged && hasOutputChange(size.changes) && size.SlowerAbovePct != nil
	})
}

// addOutputs notes the outputs that hold other values, or are no longer checked as they were.
func (l *changeList) addOutputs(old, run *results.Run) {
	if run.Outputs == nil || !sameProblemAndSeed(old, run) {
		return
	}
	for _, before := range old.Outputs {
		if !slices.ContainsFunc(run.Outputs, func(o results.Output) bool { return o.Name == before.Name }) {
			l.add(Output, before.Name, "no longer an output")
		}
	}
	for _, p := range pairOutputs(old, run) {
		if before, now := outputs.DescribeChange(p.old, p.now); now != "" {
			l.add(Output, p.now.Name+before, now)
		}
	}
}
