package words

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// GainReferenceName names what a tuned run's gain is stated against.
func GainReferenceName(run *results.Run) string {
	if run.Settings.CurrentBlock != nil && len(run.Tuning.NamesWithAssumedValue) == 0 {
		return "the one in use"
	}
	return "the untuned kernel"
}

// TunedFinding is the answer in one line. A search's winner is only the best that was found.
func TunedFinding(run *results.Run, summary results.Summary) string {
	best := summary.Best()
	if best == nil {
		return "no configuration has a time"
	}
	among := "best of all " + count.Of(run.Tuning.Tried, "configuration")
	if !run.Tuning.TriedAll() {
		among = "best of " + count.WithCommas(run.Tuning.Tried) + " tried"
	}
	switch time := MeanTime(best.Measured); {
	case best == summary.Current():
		return fmt.Sprintf("%s is tied for the %s: %s", GainReferenceName(run), among, time)
	case summary.GainPct == nil:
		return fmt.Sprintf("the %s takes %s", among, time)
	default:
		return fmt.Sprintf("the %s takes %s, %s less than %s", among, time, Percent(*summary.GainPct), GainReferenceName(run))
	}
}

// SearchCoverage says how much of the space was tried.
func SearchCoverage(t *results.Tuning) string {
	if t.TriedAll() {
		return "the whole space of " + count.Of(t.SpaceSize, "configuration")
	}
	if t.SizeEstimated && int64(t.Tried) >= t.SpaceSize*9/10 { // so the estimate was only what had been found
		return count.Of(t.Tried, "configuration") + " (the constraints may allow more than could be found)"
	}
	size, share := count.WithCommas(t.SpaceSize), 100*float64(t.Tried)/float64(max(1, t.SpaceSize))
	if t.SizeEstimated {
		size = fmt.Sprintf("about %.1e", float64(t.SpaceSize))
	}
	pct := Percent(min(share, 99))
	if share < 0.1 {
		pct = "under 0.1%"
	}
	return fmt.Sprintf("%s of %s configurations (%s)", count.WithCommas(t.Tried), size, pct)
}

// Budget prints a tuning's budget.
func Budget(t *results.Tuning) string {
	if t.BudgetConfigurations > 0 {
		return count.Of(t.BudgetConfigurations, "configuration")
	}
	return fmt.Sprintf("%g s", t.BudgetSeconds)
}

// NotableEffects returns each name's, and the few interactions that are large and rest on enough comparisons.
func NotableEffects(run *results.Run) (alone, together []results.Effect) {
	const notablePct, fewestComparisons, most = 5, 4, 5
	all := results.Effects(run)
	alone = lists.Filter(all, func(e results.Effect) bool { return len(e.Names) == 1 })
	together = slices.DeleteFunc(all[len(alone):], func(e results.Effect) bool {
		return e.TimeChangePct < notablePct || e.Comparisons < fewestComparisons && !run.Tuning.TriedAll()
	})
	return alone, lists.First(together, most)
}

// EffectName joins an interaction's two names.
func EffectName(e results.Effect) string { return strings.Join(e.Names, " × ") }
