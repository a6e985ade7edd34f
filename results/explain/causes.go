package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// share says how much of a row's loss goes to its main cause.
func share(r *Row) string {
	part, loss := r.LossPct[r.MainCause], r.Measured.VersusBestPct
	amount := strings.TrimSuffix(words.Percent(part), "%") + " points"
	if part >= 0.95*loss {
		amount = "all"
	}
	return fmt.Sprintf("%s of block %s's %s loss", amount, r.Point.Label(), words.Percent(loss))
}

func cost(r *Row) string { return "Inferred: that accounts for " + share(r) + "." }

func (n *narrator) dispatch(r *Row) string {
	return fmt.Sprintf("starting the blocks takes longer than running them. Measured: an empty kernel on the grid of block %s takes %s of its %s. "+
		"Use larger blocks or more work per thread.",
		r.Point.Label(), words.Microseconds(model.MeanUS(r.Point.Empty)), words.Microseconds(r.Measured.MeanUS))
}

func (n *narrator) partialWarps(r *Row) string {
	return fmt.Sprintf("lanes stand empty. Calculated: block %s fills %d of its %d lanes, so the same threads need %.2f times as many warps. %s Use a multiple of %d.",
		r.Point.Label(), r.Block, occupancy.WarpsIn(r.Block)*occupancy.WarpSize, 1/model.LanesFilled(r.Block), cost(r), occupancy.WarpSize)
}

func (n *narrator) occupancy(r *Row) string {
	o, perSM := r.Point.Occupancy, n.run.Device.Limits.WarpsPerSM*occupancy.WarpSize
	if n.gridTooSmall(r) {
		blocks := model.LoadOf(n.run.Device, r.Point).Blocks
		return fmt.Sprintf("too few warps are resident to hide latency. Calculated: the grid gives an SM only %s, so at block %s it has %d of %d threads. %s%s "+
			"Use larger blocks or a larger grid.", count.Of(blocks, "block"), r.Point.Label(), int(blocks)*r.Block, perSM,
			n.paddedNear(100*float64(int(blocks)*r.Block)/float64(perSM)), cost(r))
	}
	fit := fmt.Sprintf("at %s an SM holds %s", r.Point.Label(), count.Of(o.BlocksPerSM, "block"))
	if i := slices.Index(n.rows, r); i > 0 && n.rows[i-1].Point.Occupancy.Percent > o.Percent {
		before := n.rows[i-1]
		fit = fmt.Sprintf("from %s to %s an SM goes from %d blocks to %d", before.Point.Label(), r.Point.Label(), before.Point.Occupancy.BlocksPerSM, o.BlocksPerSM)
	}
	return fmt.Sprintf("too few warps are resident to hide latency. Calculated: %s, so %d of %d threads are resident (%.0f%%). %s%s %s",
		fit, o.BlocksPerSM*r.Block, perSM, o.Percent, n.paddedNear(o.Percent), cost(r), n.moreOccupancy(o.Limiters))
}

// gridTooSmall reports whether a spec's own grid leaves room on the SMs.
func (n *narrator) gridTooSmall(r *Row) bool {
	return n.model.WorkIsSplit && model.LoadOf(n.run.Device, r.Point).Blocks < int64(r.Point.Occupancy.BlocksPerSM)
}

// paddedNear quotes the level of the occupancy experiment that is nearest to an occupancy, the lower of two as near.
func (n *narrator) paddedNear(occupancyPct float64) string {
	padded := model.Timed(n.run.Padded)
	if len(padded) < 2 {
		return ""
	}
	control, nearest := padded[0], nearestLevel(padded[1:], occupancyPct)
	return fmt.Sprintf("Measured: block %s padded from %.0f%% down to %.0f%% occupancy takes %s. ",
		control.Label(), control.Occupancy.Percent, nearest.Occupancy.Percent, words.Change(model.MeanUS(nearest.Samples)/model.MeanUS(control.Samples)))
}

// tooSmall reports whether the SM has run out of room for blocks, with warps to spare.
func tooSmall(limiters []occupancy.Resource) bool {
	return !slices.Contains(limiters, occupancy.Warps) && (slices.Contains(limiters, occupancy.Blocks) || slices.Contains(limiters, occupancy.Barriers))
}

func (n *narrator) moreOccupancy(limiters []occupancy.Resource) string {
	advice := fmt.Sprintf("Use a size that fills the SM better, such as %s.", n.best.Point.Label())
	switch {
	case tooSmall(limiters):
		return "The SM can hold no more blocks: use larger ones."
	case slices.Contains(limiters, occupancy.Warps):
		return advice
	case slices.Contains(limiters, occupancy.Registers):
		return advice + " Registers are the limit, so --vary registers may find more."
	case slices.Contains(limiters, occupancy.SharedMemory):
		return advice + " Shared memory is the limit, so using less of it may gain more."
	}
	return advice
}

func (n *narrator) imbalance(r *Row) string {
	p, sms := r.Point, int64(n.run.Device.SMs)
	l := model.LoadOf(n.run.Device, p)
	shape := fmt.Sprintf("for %d SMs, so the busiest gets %s (%s) against a mean of %.1f",
		sms, count.Format(l.Blocks), count.Of(l.Blocks*int64(occupancy.WarpsIn(p.Block)), "warp"), float64(p.Grid)/float64(sms))
	if p.Grid < sms {
		shape = fmt.Sprintf("for %d SMs, so %s get none", sms, count.Format(sms-p.Grid))
	} else if wave := sms * int64(p.Occupancy.BlocksPerSM); p.Grid > wave && p.Grid%wave != 0 {
		shape += fmt.Sprintf(", and the last of %.0f waves is %.0f%% full", l.FullWaves+1, 100*float64(p.Grid%wave)/float64(wave))
	}
	return fmt.Sprintf("the work does not divide evenly. Calculated: block %s makes %s %s. %s Use smaller blocks or more threads.",
		p.Label(), count.Of(p.Grid, "block"), shape, cost(r))
}

func (n *narrator) drain(r *Row) string {
	evidence := ""
	busy, measured := model.BusyShare(r.Point)
	if _, uneven := n.model.UnevenWarps(); uneven {
		evidence = fmt.Sprintf("Measured: block %s achieves an occupancy of %.0f%%, against %.0f%% at %s. ", r.Point.Label(), model.AchievedPct(r.Point), model.AchievedPct(n.best.Point), n.best.Point.Label())
	} else if bestBusy, alsoMeasured := model.BusyShare(n.best.Point); measured && alsoMeasured {
		evidence = fmt.Sprintf("Measured: at block %s, %.0f%% of the resident warp slots are at work, against %.0f%% at %s",
			r.Point.Label(), 100*busy, 100*bestBusy, n.best.Point.Label())
		if waiting := r.Point.Activity.BarrierPct; waiting >= 1 {
			evidence += fmt.Sprintf("; its warps spend %.0f%% of their time at barriers, against %.0f%%", waiting, n.best.Point.Activity.BarrierPct)
		}
		evidence += ". "
	}
	inferred := cost(r)
	if n.model.DrainPart(r.Point) > 1 {
		inferred = "Inferred, partly by fitting the anchors: that accounts for " + share(r) + "."
	}
	return "slots stand idle while a block waits for its last warps. " + evidence + inferred + " Use smaller blocks."
}

func (n *narrator) unexplained(r *Row) string {
	text := "the experiments do not account for " + share(r) + "."
	if rest := n.model.UnnamedPart(r.Point); 100*(rest-1) >= r.LossPct[Unexplained]/2 {
		text += " The anchors show that the block size matters even at equal occupancy, but not why."
	}
	if n.run.Kernel.CodePerSize {
		text += " Each size is compiled to its own code, which may do another amount of work: a larger tile, for one, loads each value fewer times."
	}
	return text + fmt.Sprintf(" Compare it with block %s in Nsight Compute.", n.best.Point.Label())
}

func (n *narrator) perThreadWork(r *Row) string {
	return fmt.Sprintf("what every thread or block does once, such as combining partial results, is spread over less work. "+
		"Calculated: block %s splits the same problem among %.1f times as many threads as %s. Inferred by fitting the anchors: that accounts for %s. "+
		"Use smaller blocks, or give each block more to do.", r.Point.Label(), float64(r.Point.Threads)/float64(n.best.Point.Threads), n.best.Point.Label(), share(r))
}

func (n *narrator) l2Cache(r *Row) string {
	return fmt.Sprintf("small blocks keep so much data in use at once that what a block reads again has left the cache. "+
		"Calculated: the resident blocks work on %s at block %s and on %s at %s, and L2 holds %s. Inferred by fitting the anchors: that accounts for %s. "+
		"Use larger blocks, or keep a block's data in registers or shared memory.", count.Bytes(int64(n.model.BytesInFlight(r.Point))), r.Point.Label(),
		count.Bytes(int64(n.model.BytesInFlight(n.best.Point))), n.best.Point.Label(), count.Bytes(n.run.Device.L2Bytes), share(r))
}

// memoryAccess quotes the experiment's shapes that are nearest in width to this one and to the best.
func (n *narrator) memoryAccess(r *Row) string {
	measured := n.model.Shapes()
	nearest := func(to *results.Point) *results.Point {
		return slices.MinFunc(measured, func(a, b *results.Point) int {
			return cmp.Compare(model.ShapeDistance(a, to), model.ShapeDistance(b, to))
		})
	}
	slow, fast := nearest(r.Point), nearest(n.best.Point)
	advice := "Make the block wider, so that a warp reads neighbouring addresses."
	if model.Width(slow) > model.Width(fast) {
		advice = "Make the block narrower."
		if model.Width(fast) < occupancy.WarpSize/2 {
			advice += " If threadIdx.x steps through rows, swapping the indices may gain more."
		}
	}
	return fmt.Sprintf("the shape decides which addresses a warp and a block touch together. Measured: with the same threads and occupancy, %s takes %s than %s. %s %s",
		slow.Label(), words.Change(model.MeanUS(slow.Samples)/model.MeanUS(fast.Samples)), fast.Label(), cost(r), advice)
}
