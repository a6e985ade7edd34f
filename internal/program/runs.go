package program

import (
	"cmp"
	"slices"
	"time"
)

// This file has the kinds of run. The first two show the program's output and leave its files; the others do neither.

// TimeKernels runs the program, and times its kernels. It comes before the other kinds.
func (p *Program) TimeKernels() (Outcome, error) {
	outcome, err := p.runWith(runSetup{runPlan: runPlan{Purpose: rankingRun}})
	p.hasUnseenProcesses = outcome.ProgramsWithoutPreload != nil || outcome.RemoteLaunchers != nil
	if outcome.StoppedLeftover != "" { // as it will be in each run
		p.leftoverIdleWait = time.Second + 2*outcome.longestLeftoverIdle
	}
	for _, g := range outcome.Groups {
		p.ranked = append(p.ranked, rankedRow{g.key, uint64(g.Launches), g.TotalUS / float64(g.Launches)})
	}
	slices.SortFunc(p.ranked, func(a, b rankedRow) int { return cmp.Compare(a.Key, b.Key) })
	return outcome, err
}

// PauseAtTypicalLaunches runs the program, and holds it once at each group's typical launch while visit runs. One that is not reached gets no visit.
func (p *Program) PauseAtTypicalLaunches(groups []*LaunchGroup, visit func(*LaunchGroup, *Paused)) (Outcome, error) {
	s, wanted := runSetup{runPlan: runPlan{Purpose: savingRun}, extremeArgumentsFor: groups}, slices.Clone(groups)
	for _, g := range groups {
		s.orders = append(s.orders, launchOrder{
			Key: g.key, Ordinal: g.typicalOrdinal, Grid: toDim3(g.Typical.Grid), Block: toDim3(g.Typical.Block), Shared: uint32(g.Typical.SharedBytes),
		})
	}
	s.onPause = func(paused *Paused) (mayGoOn bool) {
		if i := slices.IndexFunc(wanted, func(g *LaunchGroup) bool { return g.key == paused.description.Key }); i >= 0 {
			g := wanted[i]
			wanted = slices.Delete(wanted, i, i+1)
			visit(g, paused)
		}
		return true
	}
	return p.runWith(s)
}

// PauseAtEditLaunches runs the program unchanged, and holds it at the edits' launches while visit runs: at all of them if that takes
// less than the budget for each edit, and otherwise at a sample. If visit returns false, the run is abandoned.
func (p *Program) PauseAtEditLaunches(edits []*Edit, budget, limit time.Duration, visit func(*Edit, *Paused) (mayGoOn bool)) (Outcome, error) {
	s := runSetup{runPlan: runPlan{Purpose: checkingRun}, hangTimeout: limit}
	for _, e := range edits {
		s.orders = append(s.orders, Replacement{Edit: e}.orders(budget)...)
	}
	s.onPause = func(paused *Paused) bool {
		i := slices.IndexFunc(edits, func(e *Edit) bool { return uint64(e.Kernel) == paused.description.Key })
		return i < 0 || visit(edits[i], paused)
	}
	return p.runWith(s)
}

// UnchangedBehavior is what unchanged runs do. A run with replacements is abandoned as soon as it does otherwise, before the program can act on that.
type UnchangedBehavior struct {
	LaunchFailures int64
	ReadBacks      []ExpectedReadBack
}

// ExpectedReadBack is a content that a read-back may have.
type ExpectedReadBack = expectedReadBack

// TimeWithEdits runs the program with these launches replaced, and measures when its GPU is busy.
func (p *Program) TimeWithEdits(replacements []Replacement, usual UnchangedBehavior, limit time.Duration) (Outcome, error) {
	s := runSetup{runPlan: runPlan{Purpose: timingRun, UsualFailures: uint64(usual.LaunchFailures)}, hangTimeout: limit}
	s.expectedReadBacks = slices.SortedFunc(slices.Values(usual.ReadBacks), func(a, b ExpectedReadBack) int { return cmp.Compare(a.Key, b.Key) })
	for _, r := range replacements {
		s.orders = append(s.orders, r.orders(0)...)
	}
	return p.runWith(s)
}
