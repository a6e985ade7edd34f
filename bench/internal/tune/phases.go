package tune

import (
	"cmp"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/tune/search"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// curveShare is the most of a budget that is kept for the block sizes that the search has not tried at the winning values.
	curveShare = 0.2
	// mostCompared bounds the configurations among which the slowest to compile is looked for.
	mostCompared = 512
)

// searchPhase lasts until only what the end needs is left of the budget.
func (t *Tuner) searchPhase() phase {
	fitsCount, first := t.fitsCount(), slices.Concat(t.Favourites, t.opening)
	return phase{
		inOrder: t.isRepeatable(),
		over:    func() bool { return t.Budget.Time > 0 && len(t.ranking) > 0 && t.leftToSearch() <= 0 || t.isTimeUp() },
		next: func(underWay int) (search.Index, bool) {
			left := t.mostTried() - t.Tried - underWay
			if kept := int(curveShare * float64(t.mostTried())); left <= 0 || !fitsCount && left <= kept && left <= len(t.missingAtBest()) {
				return 0, false
			}
			if i, ok := t.takeFirstOpen(&first); ok {
				return i, true
			}
			if i, ok := t.takeSlowestToCompile(); ok {
				return i, true
			}
			timeLeft := t.leftToSearch()
			return t.searcher.Next(func(i search.Index) bool {
				return t.Budget.Time == 0 || len(t.ranking) == 0 || t.screens == 0 || t.costs.of(i) < timeLeft
			})
		},
	}
}

// isRepeatable holds for a search under a count, which the same seed and times must repeat.
func (t *Tuner) isRepeatable() bool { return t.Budget.Configurations > 0 && !t.fitsCount() }

func (t *Tuner) fitsCount() bool { return t.searcher.Listed && t.searcher.Size <= int64(t.mostTried()) }

// Opening chooses up to n configurations to try first, so that they can compile before the GPU is ready.
// In a small space some are those that may compile the longest, which would otherwise keep all the rest waiting at the end.
func (t *Tuner) Opening(n int) []results.Configuration {
	const small = 8 // configurations for each core
	list := t.searcher.Left(max(n, small*t.Cores))
	if t.fitsCount() && t.searcher.Size <= int64(small*t.Cores) {
		slowest := slices.SortedStableFunc(slices.Values(list), func(a, b search.Index) int { return cmp.Compare(t.costs.of(b), t.costs.of(a)) })[:min(len(list), t.Cores/4)]
		list = slices.Concat(slowest, slices.DeleteFunc(list, func(i search.Index) bool { return slices.Contains(slowest, i) }))
	} else if t.Budget.Configurations > 0 {
		n = min(n, search.Ahead(0), t.Budget.Configurations)
	}
	for _, i := range list[:max(0, min(n, len(list)))] {
		t.opening = append(t.opening, t.space.configuration(i))
	}
	return t.opening
}

func (t *Tuner) isTimeUp() bool { return t.Budget.Time > 0 && t.Spent() >= t.Budget.Time }

func (t *Tuner) takeFirstOpen(list *[]results.Configuration) (search.Index, bool) {
	for len(*list) > 0 {
		i, inSpace := t.space.index((*list)[0])
		if *list = (*list)[1:]; inSpace && t.searcher.Open(i) {
			t.searcher.Take(i)
			return i, true
		}
	}
	return 0, false
}

// takeSlowestToCompile is for a space that will surely be measured whole, where all that matters is that the cores finish together.
func (t *Tuner) takeSlowestToCompile() (search.Index, bool) {
	const surely = 0.7
	left := t.searcher.Left(mostCompared)
	if !t.fitsCount() || len(left) == 0 || t.screens == 0 {
		return 0, false
	}
	if t.Budget.Time > 0 && (len(left) == mostCompared || float64(t.timeToScreen(left)) > surely*float64(t.leftToSearch())) {
		return 0, false
	}
	i := slices.MaxFunc(left, func(a, b search.Index) int { return cmp.Compare(t.costs.of(a), t.costs.of(b)) })
	t.searcher.Take(i)
	return i, true
}

// timeToScreen is that of the cores or of the GPU, whichever is longer.
func (t *Tuner) timeToScreen(list []search.Index) time.Duration {
	var sum, longest time.Duration
	for _, i := range list {
		sum, longest = sum+t.costs.of(i), max(longest, t.costs.of(i))
	}
	return max(longest, sum/time.Duration(t.Cores), t.gpuTime*time.Duration(len(list))/time.Duration(max(1, t.screens)))
}

// leftToSearch is what a budget of time has left, less what the end will take.
func (t *Tuner) leftToSearch() time.Duration {
	if t.Budget.Time == 0 || len(t.ranking) == 0 {
		return t.Budget.Time
	}
	if t.endAt != len(t.Points) { // it is asked for far more often than it changes
		const margin = 1.25
		filling := time.Duration(min(margin*float64(t.timeToScreen(t.missingAtBest())), curveShare*float64(t.Budget.Time)))
		t.endAt, t.endTakes = len(t.Points), t.timeToTime(t.finalists())+filling+t.timeToFinish(t.ranking[0].Configuration)
	}
	return t.Budget.Time - t.Spent() - min(t.endTakes, t.Budget.Time/2)
}

func (t *Tuner) missingAtBest() []search.Index {
	if len(t.ranking) == 0 {
		return nil
	}
	return t.missingAt(t.ranking[0].Tuned)
}

// missingAt returns the block sizes that are open at these values, in an order whose every start is spread over them all.
func (t *Tuner) missingAt(values tuning.Values) (missing []search.Index) {
	for _, block := range spread(t.space.Blocks) {
		if i, inSpace := t.space.index(results.Configuration{Block: block, Tuned: values}); inSpace && t.searcher.Open(i) {
			missing = append(missing, i)
		}
	}
	return missing
}

// spread takes every 2^k-th item for falling k.
func spread[T any](list []T) (ordered []T) {
	taken := make([]bool, len(list))
	for step := 1 << 12; step > 0; step /= 2 {
		for i := 0; i < len(list); i += step {
			if !taken[i] {
				ordered, taken[i] = append(ordered, list[i]), true
			}
		}
	}
	return ordered
}

// curvePhase tries the other block sizes at the winning values, as far as the budget goes.
func (t *Tuner) curvePhase(winner results.Configuration) phase {
	missing, finishing := t.missingAt(winner.Tuned), min(t.timeToFinish(winner), t.Budget.Time/4)
	timeLeft := func() time.Duration { return t.Budget.Time - t.Spent() - finishing }
	return phase{
		inOrder: t.isRepeatable(),
		over:    func() bool { return t.Budget.Time > 0 && timeLeft() <= 0 },
		next: func(underWay int) (search.Index, bool) {
			missing = slices.DeleteFunc(missing, func(i search.Index) bool { return t.Budget.Time > 0 && t.costs.of(i) > timeLeft() })
			if len(missing) == 0 || t.Tried+underWay >= t.mostTried() {
				return 0, false
			}
			i := missing[0]
			missing = missing[1:]
			t.searcher.Take(i)
			return i, true
		},
	}
}
