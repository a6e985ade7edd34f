package compare

import (
	"cmp"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// Acceptance is a baseline after it has taken new results.
type Acceptance struct {
	Baseline *results.Suite
	Pinned   []results.Sweep
	Dropped  []results.Sweep // they have left the suite
	Refused  []results.Sweep // each with its Reason; their earlier baseline stays
	// KeptOnOtherGPUs are the baseline's runs of the pinned sweeps on other models of GPU, which were not replaced.
	KeptOnOtherGPUs []results.Sweep
	Unresolved      []UnresolvedRegression // what is red after this
}

// Accept pins the sweeps that have one of these kernels or IDs, or with no names all of them. It changes neither suite, and a nil baseline starts one.
// With onlyNew it only adds, and only runs that have a size with no baseline for their GPU and problem, are not red, and were measured fairly.
// red are the sweeps that were red on earlier nights.
func Accept(baseline, suite *results.Suite, red []UnresolvedRegression, names []string, onlyNew bool) Acceptance {
	if baseline == nil {
		baseline = &results.Suite{
			Format: results.FormatVersion, ToolVersion: suite.ToolVersion, Name: suite.Name, Started: suite.Started,
			IsBaseline: true, ShardCount: 1, HeldShards: []int{1}, Sweeps: []results.Sweep{},
		}
	}
	next := *baseline
	next.Name, next.Sweeps = cmp.Or(suite.Name, baseline.Name), slices.Clone(baseline.Sweeps)
	tonight := Suites(baseline, suite, Options{Unresolved: red, OnlyHeldShards: true})
	a := Acceptance{Baseline: &next, Unresolved: tonight.UnresolvedRegressions()}
	chosen := func(s results.Sweep) bool {
		return len(names) == 0 || slices.Contains(names, s.Kernel) || slices.Contains(names, s.ID)
	}
	for _, s := range suite.Sweeps {
		olds := slices.DeleteFunc(baselinesFor(baseline, suite, s), func(old *results.Sweep) bool { return s.Run != nil && whyNotComparable(old.Run, s.Run) != "" })
		if !chosen(s) || onlyNew && len(olds) > 0 && (s.Run == nil || requiredPointsTimedIn(s.Run, olds...)) {
			continue
		}
		byHand := suite.SingleRun() != nil && baseline.Name != ""
		if s.Reason = whyNotPinned(s, olds, byHand, onlyNew); s.Reason == "" && onlyNew {
			s.Reason = a.whyNotAutoPinned(s, tonight)
		}
		if s.Reason != "" {
			a.Refused = append(a.Refused, s)
			continue
		}
		if suite.SingleRun() != nil && len(olds) > 0 {
			s.ID, s.Kernel, s.ProblemSize, s.BlockRangeName, s.ThresholdPct = olds[0].ID, olds[0].Kernel, olds[0].ProblemSize, olds[0].BlockRangeName, olds[0].ThresholdPct
		}
		a.addToBaseline(s, !onlyNew)
	}
	if onlyNew {
		return a
	}
	a.setKeptOnOtherGPUs()
	left := func(old results.Sweep) bool {
		return suite.SingleRun() == nil && chosen(old) && !suite.HasSweep(old.ID)
	}
	a.Dropped = lists.Filter(next.Sweeps, left)
	next.Sweeps = slices.DeleteFunc(next.Sweeps, left)
	a.Unresolved = stillUnresolved(a.Unresolved, a.Baseline)
	return a
}

// whyNotPinned is empty for a sweep that may be pinned. byHand means a single run that is to take a suite's sweep's place.
func whyNotPinned(s results.Sweep, olds []*results.Sweep, byHand, onlyNew bool) string {
	switch {
	case s.State != results.Finished:
		return cmp.Or(s.Reason, "it did not run")
	case s.Run == nil:
		return notLoadedReason
	case byHand && len(olds) == 0:
		return "the baseline's suite has no such sweep on this GPU"
	case byHand && !onlyNew && slices.ContainsFunc(olds, func(old *results.Sweep) bool { return !requiredPointsTimedIn(old.Run, &s) }):
		return "it lacks some of the sizes that the baseline's suite has"
	}
	return ""
}

// whyNotAutoPinned says why a sweep is not pinned by itself, or is empty.
func (a *Acceptance) whyNotAutoPinned(s results.Sweep, tonight *Comparison) string {
	var own Sweep
	if i := slices.IndexFunc(tonight.Sweeps, func(t Sweep) bool { return t.ID == s.ID }); i >= 0 {
		own = tonight.Sweeps[i]
	}
	why := whyUnfitAsBaseline(s.Run)
	switch {
	case own.Verdict.isRegression():
		why = "it is red"
	case slices.ContainsFunc(a.Baseline.Sweeps, func(held results.Sweep) bool { return held.Kernel == s.Kernel && a.hasUnresolvedRegression(held.ID, s) }):
		why = "its kernel is red in another sweep"
	case why != "":
	case slices.ContainsFunc(tonight.Sweeps, func(t Sweep) bool { return t.outputChangedBeyondRounding() && isOfKernel(tonight.New, t.ID, s.Kernel) }):
		why = "its kernel computes other values than in the baseline"
	case own.MayBeSlower():
		why = "it may be slower"
	case own.Verdict == NotJudged && own.batchingRefusedInOneRun():
		why = "it could not be timed as its baseline was, which could hide a slowdown"
	case own.Verdict == NotJudged && own.slowedMoreThanThreadsGrew():
		why = "its problem has changed and it takes longer, which could hide a slowdown"
	}
	if why == "" {
		return ""
	}
	return why + ", so it is pinned only when asked for"
}

func isOfKernel(suite *results.Suite, id, kernel string) bool {
	return slices.ContainsFunc(suite.Sweeps, func(s results.Sweep) bool { return s.ID == id && s.Kernel == kernel })
}

func (a *Acceptance) hasUnresolvedRegression(id string, on results.Sweep) bool {
	return slices.ContainsFunc(a.Unresolved, func(r UnresolvedRegression) bool { return r.ID == id && r.GPU == on.Digest.GPU })
}

func (a *Acceptance) setKeptOnOtherGPUs() {
	for _, held := range a.Baseline.Sweeps {
		same := func(s results.Sweep) bool { return s.ID == held.ID && s.Digest.GPU == held.Digest.GPU }
		if slices.ContainsFunc(a.Pinned, func(s results.Sweep) bool { return s.ID == held.ID }) && !slices.ContainsFunc(a.Pinned, same) && !slices.ContainsFunc(a.KeptOnOtherGPUs, same) {
			a.KeptOnOtherGPUs = append(a.KeptOnOtherGPUs, held)
		}
	}
}

// requiredPointsTimedIn reports whether each point of a run's answer has a time in one of the others.
func requiredPointsTimedIn(run *results.Run, others ...*results.Sweep) bool {
	timed := map[*results.Point]bool{}
	for _, other := range others {
		for _, size := range pairSizes(other.Run, run) {
			timed[size.New] = timed[size.New] || size.Old != nil && size.Old.Status == results.OK
		}
	}
	return !slices.ContainsFunc(rulesByKind[run.Kind()].answer(run), func(p *results.Point) bool { return !timed[p] })
}

// addToBaseline names the folder after the run's time, so that it can be written beside those that it replaces.
func (a *Acceptance) addToBaseline(s results.Sweep, replace bool) {
	s.Shard, s.Fingerprint, s.Folder = 1, "", s.ID+"@"+s.Digest.Started.UTC().Format("20060102-150405.000")
	replaced := func(held results.Sweep) bool { return replace && held.ID == s.ID && held.Digest.GPU == s.Digest.GPU }
	place := slices.IndexFunc(a.Baseline.Sweeps, replaced)
	sweeps := slices.DeleteFunc(a.Baseline.Sweeps, replaced)
	if place < 0 {
		place = len(sweeps)
	}
	a.Baseline.Sweeps, a.Pinned = slices.Insert(sweeps, place, s), append(a.Pinned, s)
	a.Baseline.Started, a.Baseline.ToolVersion = s.Digest.Started, s.Digest.ToolVersion
}
