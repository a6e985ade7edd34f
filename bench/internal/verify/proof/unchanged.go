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
	rankingRun program.Outcome
	// laterRuns have their read-backs, and printed has the lines of those whose output was kept.
	laterRuns []program.Outcome
	printed   [][]outputLine
}

func (u *unchangedRuns) add(o program.Outcome) error {
	if err := u.checkEndsLikeFirst(o); err != nil {
		return err
	}
	u.laterRuns, u.printed = append(u.laterRuns, o), append(u.printed, stdoutLinesOf(o))
	return nil
}

// checkEndsLikeFirst is nil for an unchanged run that ends as the first did.
func (u *unchangedRuns) checkEndsLikeFirst(o program.Outcome) error {
	var what string
	next := "check that the program can run again, and give it its input from a file"
	switch {
	case o.Hung:
		what = "did not end in time"
	case o.Failure != u.rankingRun.Failure:
		what = fmt.Sprintf("%s, and the first %s", howItEnded(o), howItEnded(u.rankingRun))
	case o.LaunchFailures > 0 && u.rankingRun.LaunchFailures == 0 && u.mostLaunchFailures() == 0:
		return cannotProveError(fmt.Sprintf("a launch failed in an unchanged run (%v), and none in the first; find the cause with compute-sanitizer", o.FirstFailure))
	case o.CutOffFrom != "" && u.launchesOtherwise(o):
		what = fmt.Sprintf("made %s, and the first %s", count.Of(o.Count(), "launch"), count.WithCommas(u.rankingRun.Count()))
	default:
		return nil
	}
	if o.CutOffFrom != "" {
		next = "like a trial, it was kept from " + o.CutOffFrom + ". If it needs that, set that up in the same command, or let it use a file"
	}
	return cannotProveError("an unchanged run " + what + "; " + next)
}

// launchesOtherwise reports whether the unchanged runs so far agree on the number of launches, and this run does not.
func (u *unchangedRuns) launchesOtherwise(o program.Outcome) bool {
	otherCount := func(other program.Outcome) bool { return other.Count() != u.rankingRun.Count() }
	return !u.anyStoppedByDuration() && otherCount(o) && !slices.ContainsFunc(u.laterRuns, otherCount)
}

// anyStoppedByDuration reports whether --duration has stopped an unchanged run.
func (u *unchangedRuns) anyStoppedByDuration() bool {
	return u.rankingRun.StoppedAtDuration || slices.ContainsFunc(u.laterRuns, func(o program.Outcome) bool { return o.StoppedAtDuration })
}

// reachesThreeQuarters compares a trial with the shortest of the runs that were stopped. One that falls far behind has hung or given up.
func reachesThreeQuarters[Count int | int64](trial, shortest Count) bool {
	return 4*trial >= 3*shortest
}

func (u *unchangedRuns) fewestLaunches() int64 {
	fewest := u.rankingRun.Count()
	for _, o := range u.laterRuns {
		fewest = min(fewest, o.Count())
	}
	return fewest
}

// comparableLines returns the output of each unchanged run, and then a trial's. Where runs are stopped, that is as much as they all print.
func (u *unchangedRuns) comparableLines(trial ...[]outputLine) [][]outputLine {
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

func (u *unchangedRuns) mostUnseenCopies() (most int64) {
	for _, o := range u.laterRuns {
		most = max(most, o.UnseenReadBacks)
	}
	return most
}

func howItEnded(o program.Outcome) string {
	if o.Failure == "" {
		return "ended well"
	}
	return "failed (" + o.Failure + ")"
}

func (u *unchangedRuns) mostLaunchFailures() (most int64) {
	for _, o := range u.laterRuns {
		most = max(most, o.LaunchFailures)
	}
	return most
}

// allReadBacksRepeat reports whether whole runs show all that the program takes from the GPU.
func (u *unchangedRuns) allReadBacksRepeat() bool {
	learned := learnReadBacks(u.laterRuns)
	return len(learned.identical) > 0 && len(learned.identical) == learned.keyCount && u.mostUnseenCopies() == 0
}

// expectedBehavior leaves out the read-backs for edits that round otherwise, since the library knows only their hashes.
func (u *unchangedRuns) expectedBehavior(isExact bool) program.UnchangedBehavior {
	expected := program.UnchangedBehavior{LaunchFailures: u.mostLaunchFailures()}
	for key, copies := range learnReadBacks(u.laterRuns).identical {
		for i := 0; i < len(copies) && isExact; i++ {
			expected.ReadBacks = append(expected.ReadBacks, program.ExpectedReadBack{Key: key, Hash: copies[i].Hash})
		}
	}
	return expected
}

// judgeTrial returns no verdict for a run that does as the unchanged ones do. isExact means that its edits left the same bits at single launches.
func (u *unchangedRuns) judgeTrial(o program.Outcome, isExact bool) (_ results.Verdict, detail string) {
	switch {
	case o.Hung, o.StoppedAtDuration && !u.anyStoppedByDuration():
		return results.Fails, fmt.Sprintf("the program had not ended after %.0f s", o.WallSeconds)
	case o.LaunchFailures > u.mostLaunchFailures() && o.FirstFailure.IsFault():
		return results.Fails, fmt.Sprintf("a kernel faults (%v)", o.FirstFailure)
	case o.LaunchFailures > u.mostLaunchFailures():
		return results.Fails, fmt.Sprintf("a launch fails (%v)", o.FirstFailure)
	}
	copies := learnReadBacks(u.laterRuns)
	if differing := copies.firstDiffering(o.ReadBacks, isExact); differing != nil {
		return results.ChangesResult, fmt.Sprintf("the program copies other values from the GPU, in a copy of %s", count.Bytes(differing.Bytes))
	}
	switch missing := copies.countMissing(o.ReadBacks); {
	case o.Abandoned:
		return "", ""
	case o.Failure != u.rankingRun.Failure:
		return results.Fails, "the program " + howItEnded(o)
	case u.anyStoppedByDuration() && !reachesThreeQuarters(o.Count(), u.fewestLaunches()):
		return results.Fails, fmt.Sprintf("the program gets no further than %s, and unchanged to %s or more", count.Of(o.Count(), "launch"), count.WithCommas(u.fewestLaunches()))
	case u.launchesOtherwise(o):
		return results.ChangesResult, fmt.Sprintf("the number of launches is %s, not %s", count.WithCommas(o.Count()), count.WithCommas(u.rankingRun.Count()))
	case !u.anyStoppedByDuration() && missing > o.UnseenReadBacks:
		return results.ChangesResult, fmt.Sprintf("the program leaves out %s from the GPU", count.Of(missing, "transfer"))
	}
	runs := u.comparableLines(stdoutLinesOf(o))
	if detail := learnUsualStdout(runs[:len(runs)-1]).difference(runs[len(runs)-1], isExact); detail != "" {
		return results.ChangesResult, detail
	}
	return "", ""
}

// recordComparedCounts says how much whole runs were compared by.
func (u *unchangedRuns) recordComparedCounts(c *results.Checks, isExact bool) {
	copies := learnReadBacks(u.laterRuns)
	c.ComparedReadBacks, c.AllReadBacks, c.UnseenCopies = copies.countCompared(isExact), copies.keyCount, u.mostUnseenCopies()
	c.ComparedOutputLines, c.AllOutputLines = learnUsualStdout(u.comparableLines()).countComparedLines()
}
