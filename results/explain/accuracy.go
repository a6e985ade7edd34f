package explain

import (
	"fmt"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// minReliableKernelUS is the kernel time below which the timer's noise is as large as the effects.
const minReliableKernelUS = 50

// modelAccuracyNote says how far the inferred figures can be trusted.
func (c *curve) modelAccuracyNote() string {
	if c.model == nil || len(c.rows) == 1 {
		return ""
	}
	text := "The model was given the times at block " + words.List(words.BlockLabels(c.model.Anchors())) + "."
	if c.run.Axis().FixedBlock {
		text = "The model was given the time of " + c.run.Settings.Vary.PointName(c.model.Anchors()[0]) + "."
	}
	miss := func(r *Row) float64 { return 100 * math.Abs(*r.PredictedUS/r.Measured.MeanUS-1) }
	if others := lists.Filter(c.rows, func(r *Row) bool { return !r.GivenToModel }); len(others) > 0 {
		worst := slices.MaxFunc(others, lists.By(miss))
		text += fmt.Sprintf(" Elsewhere its error is %s at the median and %s at worst (%s).",
			words.Percent(stats.Median(lists.Map(others, miss))), words.Percent(miss(worst)), c.run.Settings.Vary.PointName(worst.Point))
	}
	if len(model.TimedPoints(c.run.PaddedPoints)) < 2 {
		text += " It had no occupancy experiment."
	}
	if !c.model.WorkCounted() && !c.run.Axis().FixedBlock {
		text += " It takes every size to do the same work."
	}
	if slices.ContainsFunc(c.rows, func(r *Row) bool { return r.Point.Activity == nil }) {
		text += " Where achieved occupancy is missing, it cannot see drain."
	}
	return joinSentences(text, c.shortKernelCaveat())
}

func (c *curve) shortKernelCaveat() string {
	if c.model == nil || c.best.Measured.MeanUS >= minReliableKernelUS || !slices.ContainsFunc(c.rows, isNotablySlower) {
		return ""
	}
	return fmt.Sprintf("Below %d µs noise is as large as most causes, so take them as hints.", minReliableKernelUS)
}
