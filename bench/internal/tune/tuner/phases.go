package tuner

import (
	"cmp"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/tune/search"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// curveBudgetShare is the most of a budget that is kept for the block sizes that the search has not tried at the winning values.
	curveBudgetShare = 0.2
	// maxCostsCompared bounds the configurations among which the slowest to compile is looked for.
	maxCostsCompared = 512
)

// isRepeatable holds for a search under a count, which the same seed and times must repeat.
func (t *Tuner) isRepeatable() bool { return t.Budget.Configurations > 0 && !t.spaceFitsCountBudget() }

func (t *Tuner) spaceFitsCountBudget() bool {
	return t.searcher.CountIsExact && t.searcher.AllowedCount <= int64(t.configurationBudget())
}

// ChooseFirstConfigurations chooses up to n configurations to try first, so that they can compile before the GPU is ready.
// In a small space some are those that may compile the longest, which would otherwise keep all the rest waiting at the end.
func (t *Tuner) ChooseFirstConfigurations(n int) []results.Configuration {
	const small = 8 // configurations for each core
	list := t.searcher.UntriedCombinations(max(n, small*t.Cores))
	if t.spaceFitsCountBudget() && t.searcher.AllowedCount <= int64(small*t.Cores) {
		slowest := slices.SortedStableFunc(slices.Values(list), func(a, b search.Index) int { return cmp.Compare(t.costs.predict(b), t.costs.predict(a)) })[:min(len(list), t.Cores/4)]
		list = slices.Concat(slowest, slices.DeleteFunc(list, func(i search.Index) bool { return slices.Contains(slowest, i) }))
	} else if t.Budget.Configurations > 0 {
		n = min(n, search.MaxInFlight(0), t.Budget.Configurations)
	}
	t.precompiled = lists.Map(list[:max(0, min(n, len(list)))], t.space.configuration)
	return t.precompiled
}

// timeToScreen is that of the cores or of the GPU, whichever is longer.
func (t *Tuner) timeToScreen(list []search.Index) time.Duration {
	var sum, longest time.Duration
	for _, i := range list {
		sum, longest = sum+t.costs.predict(i), max(longest, t.costs.predict(i))
	}
	return max(longest, sum/time.Duration(t.Cores), t.screeningTime*time.Duration(len(list))/time.Duration(max(1, t.screenedCount)))
}

// untriedBlocksAt returns the block sizes that are open at these values, in an order whose every start is spread over them all.
func (t *Tuner) untriedBlocksAt(values tuning.Values) (missing []search.Index) {
	for _, block := range coarseToFineOrder(t.space.Blocks) {
		if i, inSpace := t.space.index(results.Configuration{Block: block, Tuned: values}); inSpace && t.searcher.IsUntried(i) {
			missing = append(missing, i)
		}
	}
	return missing
}

// coarseToFineOrder takes every 2^k-th item for falling k.
func coarseToFineOrder[T any](list []T) (ordered []T) {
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
func curvePhase(t *Tuner, winner results.Configuration) phase {
	missing, finishing := t.untriedBlocksAt(winner.Tuned), min(t.timeToFinish(winner), t.Budget.Time/4)
	timeLeft := func() time.Duration { return t.Budget.Time - t.Spent() - finishing }
	return phase{
		inOrder: t.isRepeatable(),
		isOver:  func() bool { return t.Budget.Time > 0 && timeLeft() <= 0 },
		next: func(underWay int) (search.Index, bool) {
			missing = slices.DeleteFunc(missing, func(i search.Index) bool { return t.Budget.Time > 0 && t.costs.predict(i) > timeLeft() })
			if len(missing) == 0 || t.Tried+underWay >= t.configurationBudget() {
				return 0, false
			}
			i := missing[0]
			missing = missing[1:]
			t.searcher.MarkInFlight(i)
			return i, true
		},
	}
}
