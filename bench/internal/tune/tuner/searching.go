package tuner

import (
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/tune/search"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

type searchPhaseState struct {
	*Tuner
	tryFirst []results.Configuration // to try before the searcher chooses
	// timeAfterSearch is how long all that follows the search was expected to take when there were pointsAtEstimate points.
	timeAfterSearch  time.Duration
	pointsAtEstimate int
}

// searchPhase lasts until only what the end needs is left of the budget.
func searchPhase(tuner *Tuner) phase {
	t, fitsCount := &searchPhaseState{Tuner: tuner, tryFirst: slices.Concat(tuner.Favourites, tuner.precompiled)}, tuner.spaceFitsCountBudget()
	return phase{
		inOrder: t.isRepeatable(),
		isOver: func() bool {
			return t.Budget.Time > 0 && (len(t.fastestFirst) > 0 && t.searchTimeLeft() <= 0 || t.Spent() >= t.Budget.Time)
		},
		next: func(underWay int) (search.Index, bool) {
			left := t.configurationBudget() - t.Tried - underWay
			if kept := int(curveBudgetShare * float64(t.configurationBudget())); left <= 0 || !fitsCount && left <= kept && left <= len(t.untriedBlocksAtBest()) {
				return 0, false
			}
			if i, ok := t.takeFromTryFirst(); ok {
				return i, true
			}
			if i, ok := t.takeSlowestToCompile(); ok {
				return i, true
			}
			timeLeft := t.searchTimeLeft()
			return t.searcher.Next(func(i search.Index) bool {
				return t.Budget.Time == 0 || len(t.fastestFirst) == 0 || t.screenedCount == 0 || t.costs.predict(i) < timeLeft
			})
		},
	}
}

func (t *searchPhaseState) takeFromTryFirst() (search.Index, bool) {
	for len(t.tryFirst) > 0 {
		i, inSpace := t.space.index(t.tryFirst[0])
		t.tryFirst = t.tryFirst[1:]
		if inSpace && t.searcher.IsUntried(i) {
			t.searcher.MarkInFlight(i)
			return i, true
		}
	}
	return 0, false
}

// takeSlowestToCompile is for a space that will surely be measured whole, where all that matters is that the cores finish together.
func (t *searchPhaseState) takeSlowestToCompile() (search.Index, bool) {
	const surely = 0.7
	left := t.searcher.UntriedCombinations(maxCostsCompared)
	if !t.spaceFitsCountBudget() || len(left) == 0 || t.screenedCount == 0 {
		return 0, false
	}
	if t.Budget.Time > 0 && (len(left) == maxCostsCompared || float64(t.timeToScreen(left)) > surely*float64(t.searchTimeLeft())) {
		return 0, false
	}
	i := slices.MaxFunc(left, lists.By(t.costs.predict))
	t.searcher.MarkInFlight(i)
	return i, true
}

// searchTimeLeft is what a budget of time has left, less what the end will take.
func (t *searchPhaseState) searchTimeLeft() time.Duration {
	if t.Budget.Time == 0 || len(t.fastestFirst) == 0 {
		return t.Budget.Time
	}
	if t.pointsAtEstimate != len(t.Points) { // it is asked for far more often than it changes
		const margin = 1.25
		filling := time.Duration(min(margin*float64(t.timeToScreen(t.untriedBlocksAtBest())), curveBudgetShare*float64(t.Budget.Time)))
		t.pointsAtEstimate, t.timeAfterSearch = len(t.Points), t.timeToMeasure(t.finalists())+filling+t.timeToFinish(t.fastestFirst[0].Configuration)
	}
	return t.Budget.Time - t.Spent() - min(t.timeAfterSearch, t.Budget.Time/2)
}

func (t *searchPhaseState) untriedBlocksAtBest() []search.Index {
	if len(t.fastestFirst) == 0 {
		return nil
	}
	return t.untriedBlocksAt(t.fastestFirst[0].Tuned)
}
