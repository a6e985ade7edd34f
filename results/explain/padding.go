package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

func explainOccupancy(c *curve) []string {
	levels := lists.Filter(c.rows, func(r *Row) bool { return r.Point.Padded() })
	plain := c.rows[0]
	if plain.Point.Padded() || len(levels) < 2 || levels[0].Point.Occupancy.BlocksPerSM != plain.Point.Occupancy.BlocksPerSM {
		for _, r := range c.rows {
			r.splitLossByCause(nil)
		}
		if plain.Point.Occupancy.BlocksPerSM == 1 && !plain.Point.Padded() {
			return []string{"Only one block of this size fits on an SM, so padding cannot lower the occupancy. Use a smaller block."}
		}
		return []string{"Too few levels have a time to draw the kernel's curve against occupancy."}
	}
	control := levels[0]
	for _, r := range c.rows {
		r.splitLossByCause(model.PaddingLogFactors(r.Point, c.best.Point, plain.Point, control.Point))
	}
	ratio := control.Measured.MeanUS / plain.Measured.MeanUS
	text := "Measured: the control, padded without losing a block, takes " + words.LongerOrLessTime(ratio)
	finding, advice := occupancyCurveFinding(levels)
	if gridTooSmall(c.run.Device, plain.Point) {
		blocks := count.Of(model.BusiestSMLoadOf(c.run.Device, plain.Point).Blocks, "block")
		advice = "But this grid puts at most " + blocks + " on an SM, so the levels above that remove nothing. Use more threads."
	}
	if 100*math.Abs(ratio-1) <= negligiblePct {
		return []string{text + ", so padding itself does little and the curve shows occupancy alone.", finding + " " + advice}
	}
	return []string{text + ". Inferred: the padding changes how much L1 cache this kernel gets, which can hide part of what occupancy does. " +
		"A larger block needs less padding.", finding}
}

// occupancyCurveFinding compares the levels with the control.
func occupancyCurveFinding(levels []*Row) (finding, advice string) {
	control := levels[0]
	versusControl := func(r *Row) float64 { return r.Measured.MeanUS / control.Measured.MeanUS }
	percent := func(r *Row) float64 { return r.Point.Occupancy.Percent }
	lower, full := levels[1:], percent(control)
	half := slices.MinFunc(lower, func(a, b *Row) int {
		return cmp.Or(cmp.Compare(math.Abs(percent(a)-full/2), math.Abs(percent(b)-full/2)), cmp.Compare(percent(a), percent(b)))
	})
	text := fmt.Sprintf("Measured: from %.0f%% down to %.0f%% occupancy, the kernel takes %s than the control.",
		full, percent(half), words.LongerOrLessTime(versusControl(half)))
	knee := slices.IndexFunc(lower, func(r *Row) bool { return 100*(versusControl(r)-1) > negligiblePct })
	if knee == 0 {
		if lower[0] != half {
			text += fmt.Sprintf(" Even at %.0f%% it takes %s.", percent(lower[0]), words.LongerOrLessTime(versusControl(lower[0])))
		}
		return text, "Keep the occupancy high: the kernel needs the warps to hide its latency."
	}
	if knee < 0 {
		knee = len(lower)
	}
	return fmt.Sprintf("%s It stays within %d%% down to %.0f%%.", text, negligiblePct, percent(lower[knee-1])),
		"Occupancy above that buys little, so it may be spent on registers or shared memory."
}
