package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// reliableUS is the kernel time below which the timer's noise is as large as the effects.
const reliableUS = 50

// accuracy says how far the inferred figures can be trusted.
func (n *narrator) accuracy() string {
	if n.model == nil || len(n.rows) == 1 {
		return ""
	}
	text := "The model was given the times at block " + words.List(words.Labels(n.model.Anchors())) + "."
	if n.run.Settings.Vary == results.VaryGrid {
		text = "The model was given the time of " + results.VaryGrid.Name(n.model.Base) + "."
	}
	miss := func(r *Row) float64 { return 100 * math.Abs(*r.PredictedUS/r.Measured.MeanUS-1) }
	if others := filter(n.rows, func(r *Row) bool { return !r.Anchor }); len(others) > 0 {
		var misses []float64
		for _, r := range others {
			misses = append(misses, miss(r))
		}
		worst := slices.MaxFunc(others, func(a, b *Row) int { return cmp.Compare(miss(a), miss(b)) })
		text += fmt.Sprintf(" Elsewhere its error is %s at the median and %s at worst (%s).",
			words.Percent(stats.Median(misses)), words.Percent(miss(worst)), n.run.Settings.Vary.Name(worst.Point))
	}
	if len(model.Timed(n.run.Padded)) < 2 {
		text += " It had no occupancy experiment."
	}
	if !n.model.Counted && n.run.Settings.Vary == results.VaryBlock {
		text += " It takes every size to do the same work."
	}
	if slices.ContainsFunc(n.rows, func(r *Row) bool { return r.Point.Activity == nil }) {
		text += " Where achieved occupancy is missing, it cannot see drain."
	}
	return sentences(text, n.tooShort())
}

func (n *narrator) tooShort() string {
	if n.model == nil || n.best.Measured.MeanUS >= reliableUS || !slices.ContainsFunc(n.rows, matters) {
		return ""
	}
	return fmt.Sprintf("Below %d µs noise is as large as most causes, so take them as hints.", reliableUS)
}
