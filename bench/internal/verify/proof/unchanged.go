package proof

import (
	"fmt"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// unchangedRuns is what the unchanged program does, and what of that varies from run to run.
type unchangedRuns struct {
	ranking program.Outcome
	// later runs have their read-backs, and printed has the lines of those whose output was kept.
	later   []program.Outcome
	printed [][]outputLine
}

func (u *unchangedRuns) add(o program.Outcome) error {
	if err := u.checkEndsLikeFirst(o); err != nil {
		return err
	}
	u.later, u.printed = append(u.later, o), append(u.printed, linesOf(o))
	return checkFilesAreKept(o)
}

func checkFilesAreKept(o program.Outcome) error {
	if o.UnhookedProgram == "" {
		return nil
	}
	return cannotProveError(o.UnhookedProgram + ", so a wrong trial could spoil the files that it writes; profile a command that does without it")
}

// checkEndsLikeFirst is nil for an unchanged run that ends as the first did.
func (u *unchangedRuns) checkEndsLikeFirst(o program.Outcome) error {
	switch {
	case o.Hung:
		return cannotProveError("an unchanged run did not end in time")
	case o.Failure != u.ranking.Failure:
		return cannotProveError(fmt.Sprintf("an unchanged run %s, and the first %s; check that the program can run again, and give it its input from a file", howItEnded(o), howItEnded(u.ranking)))
	case o.Failures > 0 && u.ranking.Failures == 0 && u.failures() == 0:
		return cannotProveError(fmt.Sprintf("a launch failed in an unchanged run (%v), and none in the first; find the cause with compute-sanitizer", o.FirstFailure))
	}
	return nil
}

// anyStoppedByDuration reports whether --duration has stopped an unchanged run.
func (u *unchangedRuns) anyStoppedByDuration() bool {
	return u.ranking.Stopped || slices.ContainsFunc(u.later, func(o program.Outcome) bool { return o.Stopped })
}

// reachesThreeQuarters compares a trial with the shortest of the runs that were stopped. One that falls far behind has hung or given up.
func reachesThreeQuarters[Count int | int64](trial, shortest Count) bool {
	return 4*trial >= 3*shortest
}

func (u *unchangedRuns) fewestLaunches() int64 {
	fewest := u.ranking.Count()
	for _, o := range u.later {
		fewest = min(fewest, o.Count())
	}
	return fewest
}

// lines returns the output of each unchanged run, and then a trial's. Where runs are stopped, that is as much as they all print.
func (u *unchangedRuns) lines(trial ...[]outputLine) [][]outputLine {
	runs, shortest := slices.Concat(u.printed, trial), math.MaxInt
	for i, lines := range runs {
		if u.anyStoppedByDuration() && (i < len(u.printed) || reachesThreeQuarters(len(lines), shortest)) {
			shortest = min(shortest, len(lines))
		}
	}
	for i, lines := range runs {
		runs[i] = lists.First(lines, shortest)
	}
	return runs
}

func (u *unchangedRuns) unseenCopies() (most int64) {
	for _, o := range u.later {
		most = max(most, o.UnseenCopies)
	}
	return most
}

func howItEnded(o program.Outcome) string {
	if o.Failure == "" {
		return "ended well"
	}
	return "failed (" + o.Failure + ")"
}

func (u *unchangedRuns) failures() (most int64) {
	for _, o := range u.later {
		most = max(most, o.Failures)
	}
	return most
}

// allReadBacksRepeat reports whether whole runs show all that the program takes from the GPU.
func (u *unchangedRuns) allReadBacksRepeat() bool {
	learned := learnReadBacks(u.later)
	return len(learned.identical) > 0 && len(learned.identical) == learned.total && u.unseenCopies() == 0
}

// expected leaves out the read-backs for edits that round otherwise, since the library knows only their hashes.
func (u *unchangedRuns) expected(isExact bool) program.UnchangedBehavior {
	expected := program.UnchangedBehavior{Failures: u.failures()}
	for key, copies := range learnReadBacks(u.later).identical {
		for i := 0; i < len(copies) && isExact; i++ {
			expected.ReadBacks = append(expected.ReadBacks, program.ExpectedReadBack{Key: key, Hash: copies[i].Hash})
		}
	}
	return expected
}

// judgeTrial returns no verdict for a run that does as the unchanged ones do. isExact means that its edits left the same bits at single launches.
func (u *unchangedRuns) judgeTrial(o program.Outcome, isExact bool) (_ results.Verdict, detail string) {
	switch {
	case o.Hung, o.Stopped && !u.anyStoppedByDuration():
		return results.Fails, fmt.Sprintf("the program had not ended after %.0f s", o.Seconds)
	case o.Failures > u.failures() && o.FirstFailure.IsFault():
		return results.Fails, fmt.Sprintf("a kernel faults (%v)", o.FirstFailure)
	case o.Failures > u.failures():
		return results.Fails, fmt.Sprintf("a launch fails (%v)", o.FirstFailure)
	}
	copies := learnReadBacks(u.later)
	if differing := copies.firstDiffering(o.ReadBacks, isExact); differing != nil {
		return results.OtherResult, fmt.Sprintf("the program copies other values from the GPU, in a copy of %s", count.Bytes(differing.Bytes))
	}
	otherCount := func(other program.Outcome) bool { return other.Count() != u.ranking.Count() }
	switch missing := copies.countMissing(o.ReadBacks); {
	case o.Abandoned:
		return "", ""
	case o.Failure != u.ranking.Failure:
		return results.Fails, "the program " + howItEnded(o)
	case u.anyStoppedByDuration() && !reachesThreeQuarters(o.Count(), u.fewestLaunches()):
		return results.Fails, fmt.Sprintf("the program gets no further than %s, and unchanged to %s or more", count.Of(o.Count(), "launch"), count.Format(u.fewestLaunches()))
	case !u.anyStoppedByDuration() && otherCount(o) && !slices.ContainsFunc(u.later, otherCount):
		return results.OtherResult, fmt.Sprintf("the number of launches is %s, not %s", count.Format(o.Count()), count.Format(u.ranking.Count()))
	case !u.anyStoppedByDuration() && missing > o.UnseenCopies:
		return results.OtherResult, fmt.Sprintf("the program leaves out %s from the GPU", count.Of(missing, "transfer"))
	}
	runs := u.lines(linesOf(o))
	if detail := learnOutput(runs[:len(runs)-1]).difference(runs[len(runs)-1], isExact); detail != "" {
		return results.OtherResult, detail
	}
	return "", ""
}

// recordComparedCounts says how much whole runs were compared by.
func (u *unchangedRuns) recordComparedCounts(c *results.Checks, isExact bool) {
	copies := learnReadBacks(u.later)
	c.ReadBacks, c.AllReadBacks, c.UnseenCopies = copies.countCompared(isExact), copies.total, u.unseenCopies()
	c.OutputLines, c.AllOutputLines = learnOutput(u.lines()).comparedLines()
}
