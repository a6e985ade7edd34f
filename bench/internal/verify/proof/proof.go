// Package proof decides in the program itself whether an edit of its launches is right, and whether it is faster.
// docs/proof.md gives the method.
package proof

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/internal/program/isolation"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// Program is the part of program.Program that a proof uses.
type Program interface {
	PauseAtEditLaunches(edits []*program.Edit, budget, limit time.Duration, visit func(*program.Edit, *program.Paused) bool) (program.Outcome, error)
	TimeWithEdits(replacements []program.Replacement, usual program.UnchangedBehavior, limit time.Duration) (program.Outcome, error)
}

type prover struct {
	program.ProofRequest
	ctx       context.Context
	program   Program
	baseline  unchangedRuns
	record    results.Proof
	editsDone int

	// overlaps means that the program's streams or processes have been seen to run side by side.
	overlaps bool
	// provedTrials are the edits so far, and provedBusyIntervals the latest runs that have all of them in place.
	provedTrials        []trial
	provedBusyIntervals []program.BusyIntervals
	lastProvedRun       *program.Outcome // nil if none had them all in place throughout
}

// trial is an edit with one of its candidates.
type trial struct {
	edit *program.Edit
	*results.Candidate
	turns program.Turns
}

// cannotProveError ends the whole proof. It completes "it cannot be proved, since …".
type cannotProveError string

func (r cannotProveError) Error() string { return string(r) }

// Run gives each candidate that is NotTried its verdict, as far as it gets. It also returns a run that had all the advice in place throughout, if there is any.
func Run(ctx context.Context, running Program, request program.ProofRequest) (results.Proof, *program.Outcome, error) {
	p := &prover{ProofRequest: request, ctx: ctx, program: running, baseline: unchangedRuns{rankingRun: request.RankingRun, laterRuns: []program.Outcome{request.SavingRun}}}
	err := p.checkLaunches()
	for ; p.editsDone < len(p.Edits) && err == nil; p.editsDone++ {
		err = p.prove(p.Edits[p.editsDone])
	}
	if _, isRefusal := errors.AsType[cannotProveError](err); isRefusal || errors.Is(err, isolation.ErrUnprotected) {
		for _, e := range p.Edits {
			markCannotBeChecked(e, err.Error())
		}
		err = nil
	}
	for _, e := range p.Edits {
		passVerdictsToOthers(e)
	}
	return p.record, p.lastProvedRun, err
}

// prove goes on to the next candidate only if one was wrong. One that is no faster shows that replays mislead for this kernel.
func (p *prover) prove(e *program.Edit) error {
	for _, c := range untriedCandidates(e) {
		t := trial{edit: e, Candidate: c}
		var err error
		if p.canTakeTurns(e) {
			err = p.timeLaunchesInTurns(t)
		}
		if err == nil && c.Verdict == results.NotTried {
			err = p.timeRunsInTurns(t)
		}
		if err != nil {
			return err
		}
		if c.Gain == nil {
			continue
		}
		for _, each := range withOthersOnSameLine(t) {
			p.baseline.recordComparedCounts(each.Checks, areBitExact(p.provedTrialsAnd(t)))
		}
		if c.Verdict == results.Proved {
			p.provedTrials = append(p.provedTrials, t)
		}
		break
	}
	return nil
}

func (p *prover) provedTrialsAnd(t trial) []trial { return append(slices.Clone(p.provedTrials), t) }

// noteBusyTime takes the busy time with the edits so far in place, and returns that of the unchanged program.
func (p *prover) noteBusyTime(us float64) float64 {
	if len(p.provedTrials) == 0 {
		p.record.BusyUS = us
	}
	return us / (1 - lists.Sum(p.provedTrials, func(t trial) float64 { return t.Gain.Pct })/100)
}

// hopedPct is the gain that the replays promise.
func (p *prover) hopedPct(t trial) float64 { return 100 * t.ReplaySavedUS / p.RankingRun.TotalUS() }

func untriedCandidates(e *program.Edit) []*results.Candidate {
	return lists.Filter(e.Candidates, func(c *results.Candidate) bool { return c.Verdict == results.NotTried })
}

// markCannotBeChecked is for an edit whose remaining candidates cannot be checked.
func markCannotBeChecked(e *program.Edit, detail string) {
	for _, c := range untriedCandidates(e) {
		c.Verdict, c.Detail = results.CannotBeChecked, detail
	}
}

// fewestRunsLeft is how many more it takes before any edit is proved, or else 1.
func (p *prover) fewestRunsLeft() int {
	runs := fewestRunsWithoutTurns
	if slices.ContainsFunc(p.Edits, p.canTakeTurns) {
		runs = program.FewestProofRuns
	}
	return max(1, runs-p.record.Runs)
}

func (p *prover) countAndAnnounceRun(purpose string) {
	waiting := lists.Count(p.Edits[min(p.editsDone+1, len(p.Edits)):], func(e *program.Edit) bool { return untriedCandidates(e) != nil })
	p.AnnounceRun(purpose, p.fewestRunsLeft()+waiting)
	p.record.Runs++
}

// timeLeftAfterRuns is what the budget has left after so many more runs.
func (p *prover) timeLeftAfterRuns(runs int) time.Duration {
	if p.Deadline.IsZero() {
		return math.MaxInt64
	}
	return time.Until(p.Deadline) - time.Duration(runs)*p.RankingRun.WallTime()
}

const errBudgetSpent = cannotProveError("the budget has no time left for the runs that it takes; raise --budget")

func (p *prover) checkRunLimit() error {
	if p.record.Runs >= limit.ProofRuns {
		return cannotProveError(fmt.Sprintf("the program has had its %d runs; name fewer kernels with --match", limit.ProofRuns))
	}
	if p.timeLeftAfterRuns(p.fewestRunsLeft()) < 0 {
		return errBudgetSpent
	}
	return p.ctx.Err()
}

// hangTimeout is how long a run may take before it counts as hung.
func (p *prover) hangTimeout() time.Duration {
	const times, beside = 4, 5 * time.Second
	return beside + times*p.RankingRun.WallTime()
}

// checkLaunches tries the candidates at single launches, in runs that go on with the program's own results.
func (p *prover) checkLaunches() error {
	// Where whole runs cannot be compared bit for bit, these checks are all that there is.
	const leastBudget, thorough = 500 * time.Millisecond, 20
	budget := max(leastBudget, p.RankingRun.WallTime())
	checks, err := p.checkUntilRunCompletes(budget)
	coversTheRest := func() bool {
		return p.baseline.allReadBacksRepeat() && checks.candidatesAreBitExact() && !checks.anyUsesHostMemory()
	}
	if err == nil && checks.skippedSomeLaunches() && !coversTheRest() {
		checks, err = p.checkUntilRunCompletes(min(thorough*budget, max(budget, p.timeLeftAfterRuns(fewestRunsWithoutTurns)/2)))
	}
	if err == nil {
		checks.recordChecks(coversTheRest())
		takeVerdictsFromOthers(p.Edits)
	}
	return err
}

// checkUntilRunCompletes starts again whenever a candidate has spoilt the run. That candidate is then out.
func (p *prover) checkUntilRunCompletes(budget time.Duration) (*launchChecker, error) {
	for {
		takeVerdictsFromOthers(p.Edits)
		c, err := newChecker(slices.Concat(lists.Map(p.Edits, (*program.Edit).WithOthersOnSameLine)...), p.hangTimeout())
		if err != nil || len(c.underCheck) == 0 {
			return c, err
		}
		if err := p.checkRunLimit(); err != nil {
			return nil, err
		}
		p.countAndAnnounceRun("trying " + count.Of(c.untriedCandidateCount(), "other block") + " on the memory of the program's launches")
		edits := lists.Map(c.underCheck, func(s *editUnderCheck) *program.Edit { return s.Edit })
		c.outcome, err = p.program.PauseAtEditLaunches(edits, budget/time.Duration(len(c.underCheck)), p.hangTimeout(), func(e *program.Edit, paused *program.Paused) bool {
			return p.timeLeftAfterRuns(0) > 0 && c.checkPaused(e, paused)
		})
		if err != nil || p.ctx.Err() != nil {
			return nil, errors.Join(err, p.ctx.Err())
		}
		if !c.outcome.Abandoned {
			return c, p.baseline.add(c.outcome)
		}
	}
}
