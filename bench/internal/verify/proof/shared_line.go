package proof

import (
	"slices"

	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/results"
)

// An edit of a line that launches several kernels stands or falls as a whole.

// takeVerdictsFromOthers rules out a candidate for all of an edit's kernels once it is out for one.
func takeVerdictsFromOthers(edits []*program.Edit) {
	for _, e := range edits {
		for i, c := range e.Candidates {
			for _, sibling := range e.OthersOnSameLine {
				if other := sibling.Candidates[i]; c.Verdict == results.NotTried && other.Verdict != results.NotTried {
					c.Verdict, c.Detail = other.Verdict, "for "+sibling.KernelName+", "+other.Detail
				}
			}
		}
		passVerdictsToOthers(e)
	}
}

func passVerdictsToOthers(e *program.Edit) {
	for _, sibling := range e.OthersOnSameLine {
		for i, c := range sibling.Candidates {
			c.Verdict, c.Detail, c.Gain = e.Candidates[i].Verdict, e.Candidates[i].Detail, e.Candidates[i].Gain
		}
	}
}

// withOthersOnSameLine has a trial for each kernel that these change.
func withOthersOnSameLine(trials ...trial) (all []trial) {
	for _, t := range trials {
		i := slices.Index(t.edit.Candidates, t.Candidate)
		for _, e := range t.edit.WithOthersOnSameLine() {
			all = append(all, trial{e, e.Candidates[i], t.turns})
		}
	}
	return all
}
