package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// slowerSize is one size that is slower than the best. Its methods put the causes into words.
type slowerSize struct {
	*Row
	model.Comparison
	run   *results.Run
	model *model.Model
}

// causeText is what is said of a cause, with one size as the example. The short text has only the evidence.
type causeText struct {
	description     string
	evidence        evidence
	details, advice string
}

// evidenceBasis is how a statement is known.
type evidenceBasis string

const (
	measured   evidenceBasis = "Measured"
	calculated evidenceBasis = "Calculated"
	counted    evidenceBasis = "Counted"
	inferred   evidenceBasis = "Inferred"
)

type evidence struct {
	basis evidenceBasis
	text  string // may be empty
}

func (b evidenceBasis) evidencef(format string, values ...any) evidence {
	return evidence{b, fmt.Sprintf(format, values...)}
}

func (e evidence) String() string {
	if e.text == "" {
		return ""
	}
	return string(e.basis) + ": " + e.text
}

// lossShareText says how much of the loss goes to its main cause.
func (l slowerSize) lossShareText() string {
	part, loss := l.LossPct[l.MainCause], l.Measured.SlowerThanBestPct
	amount := strings.TrimSuffix(words.Percent(part), "%") + " percentage points"
	whole := part >= 0.95*loss || words.Percent(part) == words.Percent(loss)
	switch {
	case part > 1.05*loss && l.MainCause != model.Unexplained:
		amount = "more than all"
	case whole && l.MainCause == model.Unexplained:
		return fmt.Sprintf("block %s's %s loss", l.Point.BlockLabel(), words.Percent(loss))
	case whole:
		amount = "all"
	}
	return fmt.Sprintf("%s of block %s's %s loss", amount, l.Point.BlockLabel(), words.Percent(loss))
}

func (l slowerSize) lossShareSentence() string {
	return "Inferred: that accounts for " + l.lossShareText() + "."
}

// adviceTowardsBest never advises a direction in which the best does not lie.
func (l slowerSize) adviceTowardsBest() string {
	switch {
	case l.Best.Block > l.Block:
		return "Use larger blocks."
	case l.Best.Block < l.Block:
		return "Use smaller blocks."
	}
	return fmt.Sprintf("Use a shape like %s.", l.Best.BlockLabel())
}

func (l slowerSize) dispatchText() causeText {
	return causeText{
		description: "starting the blocks takes about as long as running them, or longer",
		evidence: measured.evidencef("block %s takes %s, and an empty kernel on its grid %s.",
			l.Point.BlockLabel(), words.MeanTime(l.Measured), words.Microseconds(model.MeanUS(l.Point.EmptyKernel))),
		advice: l.adviceTowardsBest() + " More work for each block helps too.",
	}
}

func (l slowerSize) partialWarpsText() causeText {
	return causeText{
		"lanes stand empty",
		calculated.evidencef("block %s fills %d of its %d lanes, so the same threads need %.2f times as many warps.",
			l.Point.BlockLabel(), l.Block, occupancy.WarpsIn(l.Block)*occupancy.WarpSize, 1/model.FilledLaneShare(l.Block)),
		l.lossShareSentence(), fmt.Sprintf("Use a multiple of %d.", occupancy.WarpSize),
	}
}

func (l slowerSize) occupancyText() causeText {
	perSM := l.run.Device.Limits.WarpsPerSM * occupancy.WarpSize
	a := causeText{description: "too few warps are resident to hide latency", details: joinSentences(l.paddingEvidence().String(), l.lossShareSentence()), advice: l.adviceOnOccupancy()}
	blocks, why := l.Point.Occupancy.BlocksPerSM, "an SM holds only"
	if gridTooSmall(l.run.Device, l.Point) {
		blocks, why, a.advice = int(model.BusiestSMLoadOf(l.run.Device, l.Point).Blocks), "the grid gives an SM only", l.adviceTowardsBest()+" A larger grid helps too."
	}
	a.evidence = calculated.evidencef("at block %s %s %s, which is %d of its %d threads.",
		l.Point.BlockLabel(), why, count.Of(blocks, "block"), blocks*l.Block, perSM)
	return a
}

// gridTooSmall reports whether the grid leaves room on the SMs.
func gridTooSmall(d results.Device, p *results.Point) bool {
	return model.BusiestSMLoadOf(d, p).Blocks < int64(p.Occupancy.BlocksPerSM)
}

// paddingEvidence quotes the experiment between a size's resident warps and the best's.
func (l slowerSize) paddingEvidence() evidence {
	from, to := l.EnclosingPaddedLevels()
	if from == to {
		return evidence{}
	} else if from.Occupancy.Percent < to.Occupancy.Percent {
		from, to = to, from
	}
	return measured.evidencef("block %s padded from %.0f%% down to %.0f%% occupancy takes %s.",
		from.BlockLabel(), from.Occupancy.Percent, to.Occupancy.Percent, words.LongerOrLessTime(to.MeanUS()/from.MeanUS()))
}

// limitedByBlocksPerSM reports whether the SM has run out of room for blocks, with warps to spare.
func limitedByBlocksPerSM(limiters []occupancy.Resource) bool {
	return !slices.Contains(limiters, occupancy.Warps) && (slices.Contains(limiters, occupancy.Blocks) || slices.Contains(limiters, occupancy.Barriers))
}

func (l slowerSize) adviceOnOccupancy() string {
	advice := fmt.Sprintf("Use a size that fills the SM better, such as %s.", l.Best.BlockLabel())
	switch limiters := l.Point.Occupancy.Limiters; {
	case limitedByBlocksPerSM(limiters):
		return "The SM can hold no more blocks. " + l.adviceTowardsBest()
	case slices.Contains(limiters, occupancy.Warps):
		return advice
	case slices.Contains(limiters, occupancy.Registers):
		return advice + " Registers are the limit, so --vary registers may find more."
	case slices.Contains(limiters, occupancy.SharedMemory):
		return advice + " Shared memory is the limit, so using less of it may gain more."
	}
	return advice
}

func (l slowerSize) contentionText() causeText {
	return causeText{
		"more warps are resident than is good for this kernel, as when they evict each other's data", l.paddingEvidence(), l.lossShareSentence(),
		fmt.Sprintf("Use a size with fewer resident warps, such as %s (%.0f%% occupancy). --vary occupancy shows the whole curve.",
			l.Best.BlockLabel(), l.Best.Occupancy.Percent),
	}
}

func (l slowerSize) imbalanceText() causeText {
	p, sms := l.Point, int64(l.run.Device.SMs)
	load := model.BusiestSMLoadOf(l.run.Device, p)
	shape := fmt.Sprintf("the busiest gets %s (%s) against a mean of %.1f",
		count.WithCommas(load.Blocks), count.Of(load.Blocks*int64(occupancy.WarpsIn(p.Block)), "warp"), float64(p.Grid)/float64(sms))
	if p.Grid < sms {
		shape = count.WithCommas(sms-p.Grid) + " get none"
	} else if wave := sms * int64(p.Occupancy.BlocksPerSM); p.Grid > wave && p.Grid%wave != 0 {
		shape += fmt.Sprintf(", and the last of %.0f waves is %.0f%% full", load.FullWaves+1, 100*float64(p.Grid%wave)/float64(wave))
	}
	return causeText{
		"the work does not divide evenly", calculated.evidencef("block %s makes %s for %d SMs, so %s.", p.BlockLabel(), count.Of(p.Grid, "block"), sms, shape),
		l.lossShareSentence(), fmt.Sprintf("Use a size that divides it better, such as %s.", l.Best.BlockLabel()),
	}
}

func (l slowerSize) drainText() causeText {
	p, best := l.Point, l.Best
	a := causeText{description: "a block's warps start together, and their slots stand idle until its last one ends", details: l.lossShareSentence(), advice: l.adviceTowardsBest()}
	switch l.SignOfDrain() {
	case model.LowerAchievedOccupancy:
		kept := func(p *results.Point) float64 {
			return min(100, model.AchievedOccupancyPct(p)*float64(l.run.Device.Limits.WarpsPerSM)/model.BusiestSMLoadOf(l.run.Device, p).WarpsPerFullWave)
		}
		a.evidence = measured.evidencef("on average block %s keeps %.0f%% of its warp slots filled, against %.0f%% at %s.",
			p.BlockLabel(), kept(p), kept(best), best.BlockLabel())
	case model.FewerBusyWarps:
		busy, _ := model.BusyWarpShare(p)
		bestBusy, _ := model.BusyWarpShare(best)
		a.evidence = measured.evidencef("at block %s, %.0f%% of the resident warp slots are at work, against %.0f%% at %s.",
			p.BlockLabel(), 100*busy, 100*bestBusy, best.BlockLabel())
		if p.Activity.BarrierWaitPct >= best.Activity.BarrierWaitPct+1 {
			a.details = fmt.Sprintf("Its warps spend %.0f%% of their time at barriers, against %.0f%%. %s", p.Activity.BarrierWaitPct, best.Activity.BarrierWaitPct, a.details)
		}
	default:
		large, small := l.EqualOccupancyPair()
		a.evidence = measured.evidencef("with both padded to about %.0f%% occupancy, block %s takes %s than block %s.",
			large.Occupancy.Percent, large.BlockLabel(), words.LongerOrLessTime(large.MeanUS()/small.MeanUS()), small.BlockLabel())
	}
	return a
}
