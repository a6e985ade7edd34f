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

// account is what is said of a cause, with one size as the example. The short text has only the evidence, which starts with a label.
type account struct{ what, evidence, more, advice string }

// share says how much of a row's loss goes to its main cause.
func share(r *Row) string {
	part, loss := r.LossPct[r.MainCause], r.Measured.VersusBestPct
	amount := strings.TrimSuffix(words.Percent(part), "%") + " percentage points"
	whole := part >= 0.95*loss || words.Percent(part) == words.Percent(loss)
	switch {
	case part > 1.05*loss && r.MainCause != Unexplained:
		amount = "more than all"
	case whole && r.MainCause == Unexplained:
		return fmt.Sprintf("block %s's %s loss", r.Point.Label(), words.Percent(loss))
	case whole:
		amount = "all"
	}
	return fmt.Sprintf("%s of block %s's %s loss", amount, r.Point.Label(), words.Percent(loss))
}

func cost(r *Row) string { return "Inferred: that accounts for " + share(r) + "." }

// towardsBest never advises a direction in which the best does not lie.
func (n *narrator) towardsBest(r *Row) string {
	switch {
	case n.best.Block > r.Block:
		return "Use larger blocks."
	case n.best.Block < r.Block:
		return "Use smaller blocks."
	}
	return fmt.Sprintf("Use a shape like %s.", n.best.Point.Label())
}

func (n *narrator) dispatch(r *Row) account {
	return account{
		what: "starting the blocks takes about as long as running them, or longer",
		evidence: fmt.Sprintf("Measured: block %s takes %s, and an empty kernel on its grid %s.",
			r.Point.Label(), words.Microseconds(r.Measured.MeanUS), words.Microseconds(model.MeanUS(r.Point.Empty))),
		advice: n.towardsBest(r) + " More work for each block helps too.",
	}
}

func (n *narrator) partialWarps(r *Row) account {
	return account{
		"lanes stand empty",
		fmt.Sprintf("Calculated: block %s fills %d of its %d lanes, so the same threads need %.2f times as many warps.",
			r.Point.Label(), r.Block, occupancy.WarpsIn(r.Block)*occupancy.WarpSize, 1/model.LanesFilled(r.Block)),
		cost(r), fmt.Sprintf("Use a multiple of %d.", occupancy.WarpSize),
	}
}

func (n *narrator) occupancy(r *Row) account {
	o, perSM := r.Point.Occupancy, n.run.Device.Limits.WarpsPerSM*occupancy.WarpSize
	a := account{what: "too few warps are resident to hide latency", more: sentences(n.padding(r), cost(r)), advice: n.moreOccupancy(r)}
	blocks, why := o.BlocksPerSM, "an SM holds only"
	if n.gridTooSmall(r) {
		blocks, why, a.advice = int(model.LoadOf(n.run.Device, r.Point).Blocks), "the grid gives an SM only", n.towardsBest(r)+" A larger grid helps too."
	}
	a.evidence = fmt.Sprintf("Calculated: at block %s %s %s, which is %d of its %d threads.", r.Point.Label(), why, count.Of(blocks, "block"), blocks*r.Block, perSM)
	return a
}

// gridTooSmall reports whether the grid leaves room on the SMs.
func (n *narrator) gridTooSmall(r *Row) bool {
	return model.LoadOf(n.run.Device, r.Point).Blocks < int64(r.Point.Occupancy.BlocksPerSM)
}

// padding quotes the experiment between a size's resident warps and the best's.
func (n *narrator) padding(r *Row) string {
	from, to := n.model.Padding(r.Point, n.best.Point)
	if from == to {
		return ""
	} else if from.Occupancy.Percent < to.Occupancy.Percent {
		from, to = to, from
	}
	return fmt.Sprintf("Measured: block %s padded from %.0f%% down to %.0f%% occupancy takes %s.",
		from.Label(), from.Occupancy.Percent, to.Occupancy.Percent, words.Change(model.MeanUS(to.Samples)/model.MeanUS(from.Samples)))
}

// tooSmall reports whether the SM has run out of room for blocks, with warps to spare.
func tooSmall(limiters []occupancy.Resource) bool {
	return !slices.Contains(limiters, occupancy.Warps) && (slices.Contains(limiters, occupancy.Blocks) || slices.Contains(limiters, occupancy.Barriers))
}

func (n *narrator) moreOccupancy(r *Row) string {
	advice := fmt.Sprintf("Use a size that fills the SM better, such as %s.", n.best.Point.Label())
	switch limiters := r.Point.Occupancy.Limiters; {
	case tooSmall(limiters):
		return "The SM can hold no more blocks. " + n.towardsBest(r)
	case slices.Contains(limiters, occupancy.Warps):
		return advice
	case slices.Contains(limiters, occupancy.Registers):
		return advice + " Registers are the limit, so --vary registers may find more."
	case slices.Contains(limiters, occupancy.SharedMemory):
		return advice + " Shared memory is the limit, so using less of it may gain more."
	}
	return advice
}

func (n *narrator) contention(r *Row) account {
	return account{
		"more warps are resident than is good for this kernel, as when they evict each other's data", n.padding(r), cost(r),
		fmt.Sprintf("Use a size with fewer resident warps, such as %s (%.0f%% occupancy). --vary occupancy shows the whole curve.", n.best.Point.Label(), n.best.Point.Occupancy.Percent),
	}
}

func (n *narrator) imbalance(r *Row) account {
	p, sms := r.Point, int64(n.run.Device.SMs)
	l := model.LoadOf(n.run.Device, p)
	shape := fmt.Sprintf("the busiest gets %s (%s) against a mean of %.1f",
		count.Format(l.Blocks), count.Of(l.Blocks*int64(occupancy.WarpsIn(p.Block)), "warp"), float64(p.Grid)/float64(sms))
	if p.Grid < sms {
		shape = count.Format(sms-p.Grid) + " get none"
	} else if wave := sms * int64(p.Occupancy.BlocksPerSM); p.Grid > wave && p.Grid%wave != 0 {
		shape += fmt.Sprintf(", and the last of %.0f waves is %.0f%% full", l.FullWaves+1, 100*float64(p.Grid%wave)/float64(wave))
	}
	return account{
		"the work does not divide evenly", fmt.Sprintf("Calculated: block %s makes %s for %d SMs, so %s.", p.Label(), count.Of(p.Grid, "block"), sms, shape),
		cost(r), fmt.Sprintf("Use a size that divides it better, such as %s.", n.best.Point.Label()),
	}
}

func (n *narrator) drain(r *Row) account {
	p, best := r.Point, n.best.Point
	a := account{what: "a block's warps start together, and their slots stand idle until its last one ends", more: cost(r), advice: n.towardsBest(r)}
	switch n.model.SignOfDrain(p, best) {
	case model.LowerAchieved:
		kept := func(p *results.Point) float64 {
			return min(100, model.AchievedPct(p)*float64(n.run.Device.Limits.WarpsPerSM)/n.model.Resident(p))
		}
		a.evidence = fmt.Sprintf("Measured: on average block %s keeps %.0f%% of its warp slots filled, against %.0f%% at %s.", p.Label(), kept(p), kept(best), best.Label())
	case model.FewerAtWork:
		busy, _ := model.BusyShare(p)
		bestBusy, _ := model.BusyShare(best)
		a.evidence = fmt.Sprintf("Measured: at block %s, %.0f%% of the resident warp slots are at work, against %.0f%% at %s.", p.Label(), 100*busy, 100*bestBusy, best.Label())
		if p.Activity.BarrierPct >= best.Activity.BarrierPct+1 {
			a.more = fmt.Sprintf("Its warps spend %.0f%% of their time at barriers, against %.0f%%. %s", p.Activity.BarrierPct, best.Activity.BarrierPct, a.more)
		}
	default:
		large, small := n.model.PaddedAlike(p, best)
		a.evidence = fmt.Sprintf("Measured: with both padded to about %.0f%% occupancy, block %s takes %s than block %s.",
			large.Occupancy.Percent, large.Label(), words.Change(model.MeanUS(large.Samples)/model.MeanUS(small.Samples)), small.Label())
	}
	return a
}
