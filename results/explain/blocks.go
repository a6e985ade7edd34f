package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// maxBriefCauses is how many causes the short text gives, and maxBriefSizes how many sizes or ranges it lists for each.
const maxBriefCauses, maxBriefSizes = 3, 4

// causeWordings has a paragraph for each main cause, or for a part of the sizes that have it.
var causeWordings = []struct {
	cause Cause
	about func(example slowerSize) causeText
	only  func(slowerSize) bool
}{
	{model.Dispatch, slowerSize.dispatchText, nil},
	{model.PartialWarps, slowerSize.partialWarpsText, nil},
	{model.IdleThreads, slowerSize.idleThreadsText, nil},
	{model.ExtraWork, slowerSize.extraWorkText, nil},
	{model.MemoryAccess, slowerSize.memoryAccessText, nil},
	{model.L2Cache, slowerSize.l2CacheText, nil},
	{model.Occupancy, slowerSize.occupancyText, cannotFillSM}, // these need other advice than blocks that fit badly
	{model.Occupancy, slowerSize.occupancyText, func(l slowerSize) bool { return !cannotFillSM(l) }},
	{model.Contention, slowerSize.contentionText, nil},
	{model.Imbalance, slowerSize.imbalanceText, nil},
	{model.Drain, slowerSize.drainText, nil},
	{model.Unexplained, slowerSize.modelMissText, func(l slowerSize) bool { return l.PredictionFarOff }},
	{model.Unexplained, slowerSize.cancellingCausesText, func(l slowerSize) bool { return l.CausesCancel }},
	{model.Unexplained, slowerSize.unexplainedText, func(l slowerSize) bool { return !l.PredictionFarOff && !l.CausesCancel }},
}

func cannotFillSM(l slowerSize) bool {
	return limitedByBlocksPerSM(l.Point.Occupancy.Limiters) || gridTooSmall(l.run.Device, l.Point)
}

// causeGroup is sizes that one account covers.
type causeGroup struct {
	cause Cause
	rows  []*Row
	causeText
}

// groupByCause sorts the sizes that lose by their main cause. The example is the size in use, or else the one that loses most to it.
func (c *curve) groupByCause() (groups []causeGroup) {
	lossOf := func(r *Row) slowerSize { return slowerSize{r, r.versusBest, c.run, c.model} }
	for _, kind := range causeWordings {
		rows := lists.Filter(c.rows, func(r *Row) bool {
			return r.MainCause == kind.cause && isNotablySlower(r) && (kind.only == nil || kind.only(lossOf(r)))
		})
		if len(rows) == 0 {
			continue
		}
		example := slices.MaxFunc(rows, lists.By(func(r *Row) float64 { return r.LossPct[kind.cause] }))
		if slices.Contains(rows, c.current) {
			example = c.current
		}
		groups = append(groups, causeGroup{kind.cause, rows, kind.about(lossOf(example))})
	}
	return groups
}

// explainBlockSizes gives a paragraph to each main cause, and a line to the few that matter most.
func explainBlockSizes(c *curve) (findings []string) {
	c.predictAndSplitLosses()
	if len(c.rows) == 1 {
		return nil
	}
	slices.SortFunc(c.rows, func(a, b *Row) int { return dim.Compare(a.Point.BlockDim(), b.Point.BlockDim()) })
	if !slices.ContainsFunc(c.rows, isNotablySlower) {
		c.briefFindings = []string{c.noDifferenceFinding()}
		return c.briefFindings
	}
	if spreadPct := c.model.WarpLifeSpreadPct(); spreadPct > 0 {
		findings = append(findings, fmt.Sprintf("Measured: this kernel's warps run for very different times (their standard deviation is %.0f%% of the mean), "+
			"so single launches vary, and the model is less sure.", spreadPct))
	}
	groups := c.groupByCause()
	for _, g := range groups {
		heading := fmt.Sprintf("%s (%s): %s.", words.List(c.sizeRanges(g.rows)), g.cause, g.description)
		findings = append(findings, joinSentences(heading, g.evidence.String(), g.details, g.advice))
	}
	if small := lists.Filter(c.rows, func(r *Row) bool { return !r.Tied && !isNotablySlower(r) }); len(small) > 0 {
		findings = append(findings, fmt.Sprintf("%s: within %d%% of the best.", words.List(c.sizeRanges(small)), negligiblePct))
	}

	slices.SortStableFunc(groups, func(a, b causeGroup) int { return cmp.Compare(c.groupPriority(b), c.groupPriority(a)) })
	for _, g := range lists.First(groups, maxBriefCauses) {
		sizes := c.sizeRanges(g.rows)
		list := words.List(sizes)
		if len(sizes) > maxBriefSizes {
			list = words.List(sizes[:maxBriefSizes-1]) + " and others"
		}
		form := "Blocks %s, up to %s slower (%s): %s"
		if len(g.rows) == 1 {
			form = "Block %s, %s slower (%s): %s"
		}
		c.briefFindings = append(c.briefFindings, fmt.Sprintf(form, list, words.Percent(slices.MaxFunc(g.rows, compareLoss).Measured.SlowerThanBestPct), g.cause, g.evidence.text))
	}
	return findings
}

// groupPriority puts the cause of the size in use first, and then those that lose most.
func (c *curve) groupPriority(g causeGroup) (total float64) {
	const first = 1e12
	if slices.Contains(g.rows, c.current) {
		return first
	}
	for _, r := range g.rows {
		total += r.Measured.SlowerThanBestPct
	}
	return total
}

// sizeRanges lists some sizes, three or more neighbours as "32–160".
func (c *curve) sizeRanges(chosen []*Row) (parts []string) {
	for first := 0; first < len(c.rows); first++ {
		if !slices.Contains(chosen, c.rows[first]) {
			continue
		}
		last := first
		for last+1 < len(c.rows) && slices.Contains(chosen, c.rows[last+1]) {
			last++
		}
		part := c.rows[first].Point.BlockLabel()
		if last-first >= 2 && c.best.Point.Shape == nil {
			part, first = part+"–"+c.rows[last].Point.BlockLabel(), last
		}
		parts = append(parts, part)
	}
	return parts
}

// noDifferenceFinding is for a run in which no size is known to lose much.
func (c *curve) noDifferenceFinding() string {
	const tellingSizes = 4 // fewer say little of the others
	const leastShownPct = 0.1
	most := max(leastShownPct, slices.MaxFunc(c.rows, compareLoss).Measured.SlowerThanBestPct)
	switch {
	case most > negligiblePct:
		return fmt.Sprintf("The sizes differ by up to %s, but noise or the timer's floor could account for that. Use more threads or more --repeats.", words.Percent(most))
	case c.run.Partial || c.run.Failed() || len(c.rows) < tellingSizes:
		return fmt.Sprintf("Of the %d sizes that have a time, none is more than %s slower than the best.", len(c.rows), words.Percent(most))
	}
	return fmt.Sprintf("None of the %d sizes is more than %s slower than the best: the block size does not matter here.",
		len(c.rows), words.Percent(most))
}
