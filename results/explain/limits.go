package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

const (
	// nearPeakPct is about what the best kernels reach.
	nearPeakPct = 80
	// reliableUS is the kernel time below which the timer's noise is as large as the effects.
	reliableUS = 50
)

// ceiling says how much is left to gain, by any means.
func (n *narrator) ceiling() string {
	s, d := n.best.Measured, n.run.Device
	if n.run.ImpossibleRate(n.best.Row) != "" {
		return "No ceiling is given, because the spec's work in that time is more than this GPU can do."
	}
	var rates []string
	var bandwidthPct, arithmeticPct float64
	if s.PeakPct != nil {
		bandwidthPct = *s.PeakPct
		rates = append(rates, fmt.Sprintf("%s of the memory's peak bandwidth (%s of %s GB/s)", words.Percent(bandwidthPct), words.Rate(*s.GBPerS), words.Rate(*d.PeakGBPerS)))
	}
	if s.SMMHz != nil && *s.SMMHz > 0 && s.GFLOPPerS != nil {
		peak := d.FP32PeakGFLOPPerS(*s.SMMHz)
		arithmeticPct = 100 * *s.GFLOPPerS / peak
		rates = append(rates, fmt.Sprintf("%s of the FP32 peak (%s of %s GFLOP/s)", words.Percent(arithmeticPct), words.Rate(*s.GFLOPPerS), words.Rate(peak)))
	}
	if len(rates) == 0 {
		return ""
	}
	advice := "That leaves room for a change to the kernel's code."
	switch {
	case bandwidthPct > 100:
		advice = "Part of the data stays in the cache, so that peak is no limit here."
	case arithmeticPct > 100:
		advice = "Only tensor cores or 16-bit arithmetic pass that peak; if the kernel uses neither, check the spec's `flops`."
	case bandwidthPct >= max(nearPeakPct, arithmeticPct):
		advice = "Stop tuning the launch: only moving fewer bytes can gain much."
	case arithmeticPct >= nearPeakPct:
		advice = "Stop tuning the launch: only less arithmetic can gain much."
	case model.MeanUS(n.run.Timing.Floor) > s.MeanUS/2:
		advice = "The launch's fixed cost is most of its time."
	case model.MeanUS(n.best.Point.Empty) > model.ClearOfDispatch*s.MeanUS:
		advice = "It is itself bound by dispatch: try larger blocks."
	case model.LanesFilled(n.best.Block) < model.NearlyAsFull:
		advice = "It leaves lanes empty: try a multiple of 32."
	}
	return fmt.Sprintf("Ceiling: the best reaches %s. %s", strings.Join(rates, " and "), advice)
}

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
		text += " It had no occupancy experiment, so it blames occupancy for nothing."
	}
	if slices.ContainsFunc(n.rows, func(r *Row) bool { return r.Point.Activity == nil }) {
		text += " Where achieved occupancy is missing, it cannot see drain."
	}
	if n.best.Measured.MeanUS < reliableUS {
		text += fmt.Sprintf(" Below %d µs noise is as large as most causes, so take the inferred figures as hints.", reliableUS)
	}
	return text
}
