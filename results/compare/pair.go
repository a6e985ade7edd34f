package compare

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/results"
)

// baselinesFor returns the baseline's runs for one sweep of a suite. The first is the one to compare with:
// that of the same problem, then of the same model of GPU, and then the oldest. Later ones may have sizes that it lacks.
func baselinesFor(baseline, suite *results.Suite, sweep results.Sweep) (olds []*results.Sweep) {
	if baseline == nil {
		return nil
	}
	for i, old := range baseline.Sweeps {
		if old.Run != nil && isBaselineFor(baseline, suite, old, sweep) {
			olds = append(olds, &baseline.Sweeps[i])
		}
	}
	if sweep.Run == nil || len(olds) == 0 {
		return olds
	}
	rank := func(old *results.Sweep) (distance int) {
		// A single run has no ID, so only its sizes tell a suite's ranges apart.
		otherRange := baseline.Name != "" && suite.Name == "" && !sameConfigurations(old.Run, sweep.Run)
		otherProblem := results.ProblemDifference(old.Run, sweep.Run) != ""
		for _, differs := range []bool{otherProblem, !sameGPUModel(old.Run, sweep.Run), otherRange} {
			if distance *= 2; differs {
				distance++
			}
		}
		return distance
	}
	slices.SortStableFunc(olds, lists.By(rank))
	first := olds[0]
	olds = slices.DeleteFunc(olds, func(old *results.Sweep) bool { return old.ID != first.ID })
	// Among one ID's, the oldest leads whatever its sizes.
	slices.SortStableFunc(olds, func(a, b *results.Sweep) int {
		return cmp.Or(rank(a)/2-rank(b)/2, a.Digest.Started.Compare(b.Digest.Started))
	})
	return olds
}

// isBaselineFor goes by the ID where both have one from a suite. A single run has only its kernel and its problem.
func isBaselineFor(baseline, suite *results.Suite, old, sweep results.Sweep) bool {
	switch {
	case baseline.SingleRun() != nil && suite.SingleRun() != nil:
		return true
	case baseline.Name != "" && suite.Name != "":
		return old.ID == sweep.ID
	case sweep.Run == nil || old.Run.Kernel.Name != sweep.Run.Kernel.Name:
		return false
	}
	return suite.SingleRun() != nil || results.ProblemDifference(old.Run, sweep.Run) == ""
}

func sameConfigurations(old, run *results.Run) bool {
	return slices.EqualFunc(old.Points, run.Points, func(a, b results.Point) bool { return a.BlockAndTunedOnly() == b.BlockAndTunedOnly() })
}

func sameGPUModel(old, run *results.Run) bool { return old.Device.Name == run.Device.Name }

// whyNotComparable says why two runs are not judged unless that is asked for. It is empty if they are alike.
func whyNotComparable(old, run *results.Run) string {
	if !sameGPUModel(old, run) {
		return fmt.Sprintf("the GPU is %s, and the baseline's is %s", run.Device.Name, old.Device.Name)
	}
	return results.ProblemDifference(old, run)
}

var rulesByKind = map[results.Kind]struct {
	pair   func(old, run *results.Run) []Size
	answer func(*results.Run) []*results.Point // those that a baseline must have
}{
	results.Plain: {pairPoints, func(run *results.Run) []*results.Point { return model.TimedPoints(run.Points) }},
	results.Tuned: {pairTunedConfigurations, func(run *results.Run) []*results.Point { return []*results.Point{winnerOf(run)} }},
}

// pairSizes returns what is to be judged. old may be nil.
func pairSizes(old, run *results.Run) []Size {
	return rulesByKind[max(cmp.Or(old, run).Kind(), run.Kind())].pair(old, run)
}

// pairPoints lists the run's points in order, and then those that only the baseline has.
func pairPoints(old, run *results.Run) []Size {
	var sizes []Size
	places := map[results.Configuration]int{}
	place := func(run *results.Run, p *results.Point) *Size {
		key := p.Configuration(run.Settings.Vary)
		if _, known := places[key]; !known {
			places[key], sizes = len(sizes), append(sizes, Size{Name: run.Settings.Vary.PointName(p), configuration: key})
		}
		return &sizes[places[key]]
	}
	for i := range run.Points {
		place(run, &run.Points[i]).New = &run.Points[i]
	}
	if old != nil {
		for i := range old.Points {
			place(old, &old.Points[i]).Old = &old.Points[i]
		}
	}
	return sizes
}
