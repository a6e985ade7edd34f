package proof

import (
	"slices"

	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/results"
)

// An edit of a line that launches several kernels stands or falls as a whole.

// takeVerdictsFromFollowers rules out a candidate for all of an edit's kernels once it is out for one.
func takeVerdictsFromFollowers(edits []*program.Edit) {
	for _, e := range edits {
		for i, c := range e.Candidates {
			for _, follower := range e.Followers {
				if other := follower.Candidates[i]; c.Verdict == results.NotTried && other.Verdict != results.NotTried {
					c.Verdict, c.Detail = other.Verdict, "for "+follower.KernelName+", "+other.Detail
				}
			}
		}
		passVerdictsToFollowers(e)
	}
}

func passVerdictsToFollowers(e *program.Edit) {
	for _, follower := range e.Followers {
		for i, c := range follower.Candidates {
			c.Verdict, c.Detail, c.Gain = e.Candidates[i].Verdict, e.Candidates[i].Detail, e.Candidates[i].Gain
		}
	}
}

// withFollowers has a trial for each kernel that these change.
func withFollowers(trials ...trial) (all []trial) {
	for _, t := range trials {
		i := slices.Index(t.edit.Candidates, t.Candidate)
		for _, e := range t.edit.WithFollowers() {
			all = append(all, trial{e, e.Candidates[i]})
		}
	}
	return all
}
