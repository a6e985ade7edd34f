package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

const (
	// saturatedPct is the share of the best throughput from which more blocks count as no longer helping.
	saturatedPct   = 90
	maxDropsListed = 3
)

func pctOfBestThroughput(r *Row) float64 { return 100 / (1 + r.Measured.SlowerThanBestPct/100) }

// gridCurve has its rows from the smallest grid up.
type gridCurve struct {
	*curve
	sms, schedulersPerSM, waveBlocks int64 // a wave is in blocks
}

func explainGridSizes(c *curve) []string {
	c.predictAndSplitLosses()
	slices.SortFunc(c.rows, lists.By(func(r *Row) int64 { return r.Point.Grid }))
	sms, perSM := int64(c.run.Device.SMs), c.best.Point.Occupancy.BlocksPerSM
	g := gridCurve{c, sms, int64(c.run.Device.Limits.SchedulersPerSM()), sms * int64(perSM)}
	return []string{
		fmt.Sprintf("Calculated: a wave is %s, %d on each of %d SMs.", count.Of(g.waveBlocks, "block"), perSM, sms),
		g.saturationFinding(), g.newWaveFinding(), g.dropWithinWaveFinding(), g.adviceOnGrid(),
	}
}

func (g gridCurve) isMultipleOfSMs(r *Row) bool { return r.Point.Grid%g.sms == 0 }

func (g gridCurve) saturationFinding() string {
	one := slices.IndexFunc(g.rows, func(r *Row) bool { return r.Point.Grid == g.sms })
	if one < 0 || one == len(g.rows)-1 {
		return ""
	}
	enough := g.rows[slices.IndexFunc(g.rows, func(r *Row) bool {
		return r == g.best || g.isMultipleOfSMs(r) && pctOfBestThroughput(r) >= saturatedPct
	})]
	text := fmt.Sprintf("Measured: one block on each SM gives %.0f%% of the best throughput", pctOfBestThroughput(g.rows[one]))
	if enough.Point.Grid <= g.sms {
		return text + ", so more blocks add little."
	}
	why := "an SM with few warps has nothing to run while they wait"
	if g.rows[one].MainCause == model.LaunchCost {
		why = "a small grid is over so soon that the launch's fixed cost weighs most"
	}
	return fmt.Sprintf("%s, and it first passes %d%% with %.3g on each. Inferred: %s.",
		text, saturatedPct, float64(enough.Point.Grid)/float64(g.sms), why)
}

func throughputDropPct(before, after *Row) float64 {
	return 100 * (1 - pctOfBestThroughput(after)/pctOfBestThroughput(before))
}

func describeDrop(before, after *Row) string {
	return fmt.Sprintf("%s from %s to %s blocks (%s to %s)", words.Percent(throughputDropPct(before, after)), count.WithCommas(before.Point.Grid), count.WithCommas(after.Point.Grid),
		words.MeanTime(before.Measured), words.MeanTime(after.Measured))
}

// dropWithinWaveFinding tells of the deepest drop between two even grids that the waves do not account for.
func (g gridCurve) dropWithinWaveFinding() string {
	even := lists.Filter(g.rows, g.isMultipleOfSMs)
	var before, after *Row
	for i := 1; i < len(even); i++ {
		if even[i-1].Point.Grid%g.waveBlocks != 0 && (before == nil || throughputDropPct(even[i-1], even[i]) > throughputDropPct(before, after)) {
			before, after = even[i-1], even[i]
		}
	}
	if before == nil || throughputDropPct(before, after) <= negligiblePct {
		return ""
	}
	text := "Measured: within a wave, throughput drops " + describeDrop(before, after) + "."
	if warps := after.Point.Grid / g.sms * int64(occupancy.WarpsIn(after.Block)); warps%g.schedulersPerSM != 0 {
		text += fmt.Sprintf(" Inferred: %d warps do not divide among an SM's %d schedulers, and the busiest sets the time.", warps, g.schedulersPerSM)
	}
	return text
}

func (g gridCurve) adviceOnGrid() string {
	const most = 5
	good := lists.Filter(g.rows, func(r *Row) bool { return r == g.best || g.isMultipleOfSMs(r) && !isNotablySlower(r) })
	grids := words.IntList(lists.Map(lists.First(good, most), func(r *Row) int { return int(r.Point.Grid) }))
	return fmt.Sprintf("Use a grid within %d%% of the best throughput, such as %s, or a grid of many waves.", negligiblePct, grids)
}

// newWaveFinding tells what the first block of each new wave costs.
func (g gridCurve) newWaveFinding() string {
	var steps []string
	deepest := 0.0
	for i, r := range g.rows[1:] {
		before := g.rows[i]
		if before.Point.Grid%g.waveBlocks == 0 && r.Point.Grid == before.Point.Grid+1 && len(steps) < maxDropsListed {
			deepest, steps = max(deepest, throughputDropPct(before, r)), append(steps, describeDrop(before, r))
		}
	}
	switch {
	case len(steps) == 0:
		return "No grid here starts a second wave; raise --blocks-per-sm to see one."
	case deepest <= negligiblePct:
		return fmt.Sprintf("Measured: starting a new wave costs at most %s of the throughput, so the grid need not be a whole number of waves.", words.Percent(deepest))
	}
	return "One block beyond a whole wave must wait for a place. Measured: throughput drops " + strings.Join(steps, ", ") + "."
}
