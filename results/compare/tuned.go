package compare

import (
	"cmp"
	"slices"

	"github.com/blocksweep/blocksweep/results"
)

// pairTunedConfigurations pairs the winners, and then the configurations that both runs timed at the end. A search tries others each time,
// so one that is missing from either run means nothing. old may be nil.
func pairTunedConfigurations(old, run *results.Run) []Size {
	winners := Size{Name: "the winner", Old: winnerOf(old), New: winnerOf(run)}
	if winners.New == nil {
		winners.New = &run.Points[0] // for its status
	}
	sizes := []Size{winners}
	if old == nil {
		return sizes
	}
	tonight := map[results.Configuration]*results.Point{}
	for i := range run.Points {
		tonight[run.Points[i].BlockAndTunedOnly()] = &run.Points[i]
	}
	for i := range old.Points {
		before, now := &old.Points[i], tonight[old.Points[i].BlockAndTunedOnly()]
		isPaired := before == winners.Old && now == winners.New
		// The baseline's winner may be in the user's code by now, so it counts even with few samples.
		if now != nil && hasTime(before) && !before.BrieflyTimed && !isPaired && (!now.BrieflyTimed || !hasTime(now) || before == winners.Old) {
			sizes = append(sizes, Size{Name: run.Settings.Vary.PointName(now), Old: before, New: now, configuration: now.BlockAndTunedOnly()})
		}
	}
	return sizes
}

func winnerOf(run *results.Run) *results.Point {
	if run == nil {
		return nil
	}
	return cmp.Or(run.Summarize().Best(), &results.Row{}).Point
}

// winnersDiffer reports whether the pair is of two configurations.
func (s *Size) winnersDiffer() bool {
	return s.Old != nil && s.New != nil && s.Old.BlockAndTunedOnly() != s.New.BlockAndTunedOnly()
}

// excuseUntriedWinner does not blame the kernel for a search that had less luck.
func (s *Size) excuseUntriedWinner(run *results.Run) {
	isOldWinner := func(p results.Point) bool { return p.BlockAndTunedOnly() == s.Old.BlockAndTunedOnly() }
	if s.Verdict != Slower || !s.winnersDiffer() || run.TuningOrEmpty().TriedAll() || slices.ContainsFunc(run.Points, isOldWinner) {
		return
	}
	s.setInconclusive(oldWinnerNotTried, "")
	s.MayBeSlower = true
}
