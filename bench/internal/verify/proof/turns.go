package proof

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/results"
)

// This file measures a gain within one run, whose launches take turns. They come in pairs, and a coin decides which of the two has the edit.
// The first and the last are in no pair, and have it: one warms up, and the other's result is often the one that the program reads.

const fewestPairs = 3

// canTakeTurns is false for a graph's kernel, whose launch is set when the graph is made.
func (p *prover) canTakeTurns(e *program.Edit) bool {
	edits := e.WithOthersOnSameLine()
	isInAGraph := func(e *program.Edit) bool { return p.RankingRun.IsInAGraph(e.Kernel) }
	return lists.Sum(edits, (*program.Edit).LaunchCount) >= 2*fewestPairs+2 && !p.overlaps && !slices.ContainsFunc(edits, isInAGraph)
}

// timeLaunchesInTurns leaves the candidate NotTried if only whole runs can show its gain.
func (p *prover) timeLaunchesInTurns(t trial) error {
	ranking, edits := p.RankingRun.Launches, t.edit.WithOthersOnSameLine()
	launches := lists.Sum(edits, (*program.Edit).LaunchCount)
	editUS := lists.Sum(edits, func(e *program.Edit) float64 { return e.TallyIn(ranking).TotalUS })
	var measured pairedTurns
	var runs []program.Launches
	for _, turns := range planTurns(launches, editUS, rand.Uint64()) {
		r, err := p.runUntilJudged(trial{t.edit, t.Candidate, turns})
		if err != nil || !r.isRight() {
			return err
		}
		p.overlaps, runs = r.Busy.RunsSideBySide(), append(runs, r.Launches)
		if standForRun := measured.add(turns, r.Busy.TimesOfTurns(), r.Busy.BusyUS()); p.overlaps || !standForRun {
			return nil
		}
		// A problem size that was never timed with the edit could take twice as long with it.
		unknownUS := lists.Sum(edits, func(e *program.Edit) float64 { return e.NeverPairedUS(ranking, runs) })
		gain := measured.gain(p.noteBusyTime(measured.busyWithoutEditUS()), unknownUS)
		if verdict := measured.verdict(gain, p.hopedPct(t)); verdict != results.NotTried {
			return p.settle(t, verdict, gain)
		}
	}
	return nil
}

// settle gives the verdict. Only half of the launches have had the edit, so advice must also hold in a whole run,
// unless it has left the same bits at every single launch.
func (p *prover) settle(t trial, verdict results.Verdict, gain results.Gain) error {
	skippedSome := func(t trial) bool { return t.Checks.CheckedLaunches < t.Checks.ChangedLaunches }
	needsWholeRun := verdict == results.Proved && (!areBitExact(p.provedTrialsAnd(t)) || slices.ContainsFunc(withOthersOnSameLine(t), skippedSome))
	if needsWholeRun {
		r, err := p.runUntilJudged(t)
		if err != nil || !r.isRight() {
			return err
		}
		p.provedBusyIntervals, p.lastProvedRun = []program.BusyIntervals{r.Busy}, &r.Outcome
	} else if verdict == results.Proved {
		p.provedBusyIntervals, p.lastProvedRun = nil, nil
	}
	for _, each := range withOthersOnSameLine(t) {
		each.Checks.OnlyInTurns = !needsWholeRun
	}
	t.Verdict, t.Gain = verdict, &gain
	return nil
}

// planTurns is for two runs. The second has each pair the other way round.
func planTurns(launches int64, editUS float64, coins uint64) [2]program.Turns {
	// Each turn adds two events, which would hold up the launches of a short kernel.
	const wantedUS, wantedTurns = 300, 16
	each := min(int64(math.Ceil(wantedUS*float64(launches)/max(editUS, 1))), launches/wantedTurns)
	each = max(each, 1+launches/program.MostTurns)
	both := [2]program.Turns{{LaunchesEach: each}, {LaunchesEach: each}}
	for first := 1; first+2 < int((launches+each-1)/each); first += 2 {
		coin := coins >> first & 1
		both[coin].Unchanged |= 1 << first
		both[1-coin].Unchanged |= 2 << first
	}
	return both
}

// pairedTurns adds up runs, pair by pair. What makes one turn longer than its neighbour then cancels.
type pairedTurns struct {
	pairs             []turnPair
	runs, pairsInRuns int
	// Over all the runs: the GPU's busy time, and the time in the ranking run of all the edit's launches and of those that were left unchanged.
	busyUS, editRankedUS, unchangedRankedUS float64
}

type turnPair struct {
	savedUS float64
	// replacedUS is the time in the ranking run of the launches that were replaced, and turnUS what their turn took.
	replacedUS, turnUS float64
}

// add is false if the pairs do not stand for the run.
func (m *pairedTurns) add(turns program.Turns, times []program.TurnTime, busyUS float64) bool {
	const warmUpUS, leastPairedShare = 300, 2.0 / 3
	pairs, pairedUS := 0, 0.0
	for first := 1; first+1 < len(times) && turns.HasEdit(first) != turns.HasEdit(first+1); first += 2 {
		with, without := times[first], times[first+1]
		if !turns.HasEdit(first) {
			with, without = without, with
		}
		if pairs == len(m.pairs) {
			m.pairs = append(m.pairs, turnPair{})
		}
		pair := &m.pairs[pairs]
		pair.savedUS += (without.US - without.RankedUS) - (with.US - with.RankedUS) // since the two need not have the same launches
		pair.replacedUS, pair.turnUS = pair.replacedUS+with.EditRankedUS, pair.turnUS+with.US
		m.unchangedRankedUS += without.EditRankedUS
		pairs, pairedUS = pairs+1, pairedUS+with.EditUS+without.EditUS
	}
	m.runs, m.pairsInRuns, m.busyUS = m.runs+1, m.pairsInRuns+pairs, m.busyUS+busyUS
	m.editRankedUS += lists.Sum(times, func(t program.TurnTime) float64 { return t.EditRankedUS })
	allUS := lists.Sum(times, func(t program.TurnTime) float64 { return t.EditUS })
	return pairedUS+warmUpUS >= leastPairedShare*allUS && math.Round(m.effectivePairs()) >= fewestPairs
}

func (m *pairedTurns) replacedUS() float64 {
	return lists.Sum(m.pairs, func(p turnPair) float64 { return p.replacedUS })
}

func (m *pairedTurns) savedUS() float64 {
	return lists.Sum(m.pairs, func(p turnPair) float64 { return p.savedUS })
}

// effectivePairs is fewer than the pairs if a few of them have most of the time.
func (m *pairedTurns) effectivePairs() float64 {
	return m.replacedUS() * m.replacedUS() / lists.Sum(m.pairs, func(p turnPair) float64 { return p.replacedUS * p.replacedUS })
}

func (m *pairedTurns) busyWithoutEditUS() float64 {
	return (m.busyUS + m.savedUS()/m.replacedUS()*(m.editRankedUS-m.unchangedRankedUS)) / float64(m.runs)
}

// gain scales what the replaced launches saved to all of the edit's. Its interval is the jackknife's, widened by unknownUS.
func (m *pairedTurns) gain(wholeUS, unknownUS float64) results.Gain {
	const minStdDevUS = 0.1 // of a turn's events
	savedUS, replacedUS, pairs := m.savedUS(), m.replacedUS(), float64(len(m.pairs))
	rate, editUS := savedUS/replacedUS, m.editRankedUS/float64(m.runs)
	var variance, leastVariance float64
	for _, p := range m.pairs {
		change := (savedUS-p.savedUS)/(replacedUS-p.replacedUS) - rate
		least := max(minRelativeStdDev*p.turnUS, minStdDevUS) / replacedUS
		variance, leastVariance = variance+change*change*(pairs-1)/pairs, leastVariance+2*least*least
	}
	gain := asShareOf(wholeUS, rate*editUS, editUS*marginOf(max(variance, leastVariance), m.effectivePairs()-1)+unknownUS)
	gain.InTurns = &results.GainInTurns{Pairs: m.pairsInRuns, SavedUS: rate * editUS}
	return gain
}

// verdict is NotTried if another run could change it. After the last, that means whole runs.
func (m *pairedTurns) verdict(g results.Gain, hopedPct float64) results.Verdict {
	const widestEarlyMarginPct, fewestEarlyPairs = 5, 8
	marginPct, isLast := g.HighPct-g.Pct, m.runs > 1
	isClearGain := marginPct < g.Pct/2
	switch {
	case !isLast && math.Round(m.effectivePairs()) < fewestEarlyPairs: // so few coins can all favour the shorter of two launches that alternate
		return results.NotTried
	case g.HighPct < 0:
		return results.Slower
	case g.Pct >= results.MinGainPct && (isClearGain && marginPct < widestEarlyMarginPct || isLast && g.LowPct > 0):
		return results.Proved
	case isClearGain && (isLast || g.HighPct < results.MinGainPct):
		return results.GainTooSmall
	case g.Pct < results.MinGainPct/2.0 && g.HighPct < max(results.MinGainPct, hopedPct/2), isLast && g.Pct < max(results.MinGainPct, marginPct/2):
		return results.NoDifference
	}
	return results.NotTried
}
