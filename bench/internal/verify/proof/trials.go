package proof

import (
	"errors"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/results"
)

// This file has the runs with edits in place, and what follows if one goes wrong.

// runCandidate adds it to the edits so far. If that goes wrong, they stay proved only if it also goes wrong alone.
func (p *prover) runCandidate(t trial) (trialRun, error) {
	r, err := p.runTrial(p.provedTrialsAnd(t))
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

// runUntilJudged repeats a run that was killed over something that then turned out to vary by itself.
func (p *prover) runUntilJudged(t trial) (trialRun, error) {
	for {
		if r, err := p.runCandidate(t); err != nil || r.isRight() || t.Verdict != results.NotTried {
			return r, err
		}
	}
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
		return program.Replacement{Edit: t.edit, Change: t.edit.ChangeFor(t.Candidate), Turns: t.turns}
	})
	newest, isExact := trials[len(trials)-1], areBitExact(trials)
	purpose := fmt.Sprintf("with block %s for %s", newest.Launch.Choice(), newest.edit.KernelName)
	if newest.turns.LaunchesEach > 0 {
		purpose += ", in turns with its own"
	}
	p.countAndAnnounceRun(purpose)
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
	if r.isRight() && newest.edit.TallyIn(r.Launches).Launches == 0 {
		r.verdict, r.detail = results.CannotBeChecked, "a run of the program made none of these launches"
	}
	return r, nil
}
