package proof

import (
	"errors"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/results"
)

// This file has the whole runs, with a candidate and without it.

// prove goes on to the next candidate only if one was wrong. One that is no faster shows that replays mislead for this kernel.
func (p *prover) prove(e *program.Edit) error {
	for _, c := range untriedCandidates(e) {
		if err := p.timeInTurns(trial{e, c}); err != nil || c.Gain != nil {
			return err
		}
	}
	return nil
}

// timeInTurns runs the program with the candidate and without it, in turns, until the difference is clear.
func (p *prover) timeInTurns(t trial) error {
	// With older runs alone on one side, a GPU that warms up would seem to show a gain.
	p.provedBusyIntervals = p.provedBusyIntervals[max(0, len(p.provedBusyIntervals)-1):]
	var runs []program.BusyIntervals
	var last program.Outcome
	for t.Verdict == results.NotTried {
		if len(p.provedBusyIntervals) < max(1, len(runs)) {
			revoked, err := p.runWithProvedEdits()
			if err != nil {
				return err
			}
			if revoked {
				runs = nil
			}
		} else {
			r, err := p.runCandidate(t)
			if err != nil {
				return err
			}
			if r.isRight() {
				runs, last = append(runs, r.Busy), r.Outcome
			}
		}
		if t.Verdict == results.NotTried && len(runs) >= leastRuns && len(p.provedBusyIntervals) >= len(runs) {
			p.judgeGain(t, runs)
		}
	}
	if t.Verdict == results.Proved {
		p.provedTrials, p.provedBusyIntervals, p.lastProvedRun = append(p.provedTrials, t), runs, &last
	}
	if t.Gain != nil {
		for _, each := range withOthersOnSameLine(t) {
			p.baseline.recordComparedCounts(each.Checks, areBitExact(append(slices.Clone(p.provedTrials), t)))
		}
	}
	return nil
}

func (p *prover) judgeGain(t trial, runs []program.BusyIntervals) {
	launches := fewestLaunches(slices.Concat(p.unchangedBusyIntervals, p.provedBusyIntervals, runs))
	if launches == 0 {
		t.Verdict, t.Detail = results.CannotBeChecked, "none of the program's launches was seen to end"
		return
	}
	wholeUS := mean(busyUS(p.unchangedBusyIntervals, launches))
	gain := gainOf(busyUS(p.provedBusyIntervals, launches), busyUS(runs, launches), wholeUS)
	if t.Verdict = verdictOnGain(gain, 100*t.ReplaySavedUS/p.RankingRun.TotalUS(), wholeUS); t.Verdict != results.NotTried {
		t.Gain = &gain
	}
}

// runCandidate adds it to the edits so far. If that goes wrong, they stay proved only if it also goes wrong alone.
func (p *prover) runCandidate(t trial) (trialRun, error) {
	r, err := p.runTrial(append(slices.Clone(p.provedTrials), t))
	if r.verdict == "" {
		return r, err
	}
	if len(p.provedTrials) == 0 || r.verdict == results.CannotBeChecked {
		t.Verdict, t.Detail = r.verdict, r.detail
		return r, err
	}
	var alone trialRun
	if err == nil {
		alone, err = p.runTrial([]trial{t})
	}
	if alone.verdict == "" {
		p.withdrawEdits(r)
	} else {
		t.Verdict, t.Detail = alone.verdict, alone.detail
	}
	return r, err
}

// runWithProvedEdits reports whether the edits so far have turned out wrong after all.
func (p *prover) runWithProvedEdits() (revoked bool, err error) {
	if len(p.provedTrials) == 0 {
		return false, p.runUnchanged()
	}
	r, err := p.runTrial(p.provedTrials)
	if r.verdict != "" {
		p.withdrawEdits(r)
	} else if err == nil && r.isRight() {
		p.provedBusyIntervals = append(p.provedBusyIntervals, r.Busy)
	}
	return r.verdict != "", err
}

// withdrawEdits takes back all the edits of a run that went wrong.
func (p *prover) withdrawEdits(r trialRun) {
	if len(r.trials) > 1 {
		r.verdict = results.CannotBeChecked
		r.detail = fmt.Sprintf("with new blocks for %d kernels %s, and any of them may be the cause; profile each alone with --match", len(r.trials), r.detail)
	}
	for _, t := range r.trials {
		t.Verdict, t.Detail, t.Gain = r.verdict, r.detail, nil
	}
	p.provedTrials, p.provedBusyIntervals, p.lastProvedRun = nil, nil, nil
}

func (p *prover) runUnchanged() error {
	if err := p.checkRunLimit(); err != nil {
		return err
	}
	p.countAndAnnounceRun("unchanged")
	outcome, err := p.program.TimeWithEdits(nil, program.UnchangedBehavior{}, p.hangTimeout())
	if err != nil || p.ctx.Err() != nil {
		return errors.Join(err, p.ctx.Err())
	}
	if err := p.baseline.add(outcome); err != nil {
		return err
	}
	p.unchangedBusyIntervals = append(p.unchangedBusyIntervals, outcome.Busy)
	if len(p.provedTrials) == 0 {
		p.provedBusyIntervals = append(p.provedBusyIntervals, outcome.Busy)
	}
	return nil
}

// trialRun is a run with some edits in place. It has a verdict if it went wrong.
type trialRun struct {
	program.Outcome
	trials  []trial
	verdict results.Verdict
	detail  string
}

// isRight is also false for a run that was killed over something that then turned out to vary by itself.
func (r trialRun) isRight() bool { return r.verdict == "" && r.NotAbandonedOrHung() }

func areBitExact(trials []trial) bool {
	return !slices.ContainsFunc(withOthersOnSameLine(trials...), func(t trial) bool { return !t.Checks.BitExact })
}

// runTrial can return a verdict along with an error.
func (p *prover) runTrial(trials []trial) (r trialRun, err error) {
	if err := p.checkRunLimit(); err != nil {
		return r, err
	}
	replacements := lists.Map(withOthersOnSameLine(trials...), func(t trial) program.Replacement {
		return program.Replacement{Edit: t.edit, Change: t.edit.ChangeFor(t.Candidate)}
	})
	newest, isExact := trials[len(trials)-1], areBitExact(trials)
	p.countAndAnnounceRun(fmt.Sprintf("with block %s for %s", newest.Launch.Choice(), newest.edit.KernelName))
	r.trials = trials
	r.Outcome, err = p.program.TimeWithEdits(replacements, p.baseline.expectedBehavior(isExact), p.hangTimeout())
	if err != nil || p.ctx.Err() != nil {
		return r, errors.Join(err, p.ctx.Err())
	}
	r.verdict, r.detail = p.baseline.judgeTrial(r.Outcome, isExact)
	if r.verdict == results.ChangesResult { // the runs so far may have agreed by chance
		if err := p.runUnchanged(); err != nil {
			return r, err
		}
		r.verdict, r.detail = p.baseline.judgeTrial(r.Outcome, isExact)
	}
	if r.isRight() && newest.edit.TallyIn(r.Launches).Replaced == 0 {
		r.verdict, r.detail = results.CannotBeChecked, "a run of the program made none of these launches"
	}
	return r, nil
}
