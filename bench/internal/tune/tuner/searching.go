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
	first []results.Configuration // to try before the searcher chooses
	// endTakes is how long all that follows the search was expected to take when there were endAt points.
	endTakes time.Duration
	endAt    int
}

// searchPhase lasts until only what the end needs is left of the budget.
func searchPhase(tuner *Tuner) phase {
	t, fitsCount := &searchPhaseState{Tuner: tuner, first: slices.Concat(tuner.Favourites, tuner.opening)}, tuner.spaceFitsCountBudget()
	return phase{
		inOrder: t.isRepeatable(),
		over: func() bool {
			return t.Budget.Time > 0 && (len(t.fastest) > 0 && t.leftToSearch() <= 0 || t.Spent() >= t.Budget.Time)
		},
		next: func(underWay int) (search.Index, bool) {
			left := t.configurationBudget() - t.Tried - underWay
			if kept := int(curveShare * float64(t.configurationBudget())); left <= 0 || !fitsCount && left <= kept && left <= len(t.untriedBlocksAtBest()) {
				return 0, false
			}
			if i, ok := t.takeFavouriteOrOpening(); ok {
				return i, true
			}
			if i, ok := t.takeSlowestToCompile(); ok {
				return i, true
			}
			timeLeft := t.leftToSearch()
			return t.searcher.Next(func(i search.Index) bool {
				return t.Budget.Time == 0 || len(t.fastest) == 0 || t.screens == 0 || t.costs.of(i) < timeLeft
			})
		},
	}
}

func (t *searchPhaseState) takeFavouriteOrOpening() (search.Index, bool) {
	for len(t.first) > 0 {
		i, inSpace := t.space.index(t.first[0])
		t.first = t.first[1:]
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
	left := t.searcher.UntriedCombinations(mostCompared)
	if !t.spaceFitsCountBudget() || len(left) == 0 || t.screens == 0 {
		return 0, false
	}
	if t.Budget.Time > 0 && (len(left) == mostCompared || float64(t.timeToScreen(left)) > surely*float64(t.leftToSearch())) {
		return 0, false
	}
	i := slices.MaxFunc(left, lists.By(t.costs.of))
	t.searcher.MarkInFlight(i)
	return i, true
}

// leftToSearch is what a budget of time has left, less what the end will take.
func (t *searchPhaseState) leftToSearch() time.Duration {
	if t.Budget.Time == 0 || len(t.fastest) == 0 {
		return t.Budget.Time
	}
	if t.endAt != len(t.Points) { // it is asked for far more often than it changes
		const margin = 1.25
		filling := time.Duration(min(margin*float64(t.timeToScreen(t.untriedBlocksAtBest())), curveShare*float64(t.Budget.Time)))
		t.endAt, t.endTakes = len(t.Points), t.estimateTimingDuration(t.finalists())+filling+t.timeToFinish(t.fastest[0].Configuration)
	}
	return t.Budget.Time - t.Spent() - min(t.endTakes, t.Budget.Time/2)
}

func (t *searchPhaseState) untriedBlocksAtBest() []search.Index {
	if len(t.fastest) == 0 {
		return nil
	}
	return t.untriedBlocksAt(t.fastest[0].Tuned)
}
