package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// These causes rest on what the counting copy saw.

var quantityNames = map[model.Quantity]string{
	model.Instructions: "instructions", model.RoundTrips: "waits for memory", model.SharedAccesses: "accesses to shared memory",
	model.GlobalRequests: "requests to global memory", model.AtomicSectors: "atomics", model.CacheLines: "cache lines in its requests",
	model.Wavefronts: "passes through L1 and shared memory", model.L2Requests: "requests to L2", model.L2Sectors: "traffic with L2", model.DRAMSectors: "traffic with memory",
}

// countedWorkEvidence quotes the two quantities behind a cause that differ most from the best's. It is empty if none does.
func (l slowerSize) countedWorkEvidence(cause Cause) evidence {
	more := model.CountsAboveBest(cause, l.Point, l.Best)
	slices.SortStableFunc(more, func(a, b model.Evidence) int { return cmp.Compare(b.Ratio(), a.Ratio()) })
	var parts []string
	for _, e := range lists.First(more, 2) {
		name := quantityNames[e.Quantity]
		if e.Simulated {
			name = "simulated " + name
		}
		switch {
		case e.OfBest == 0:
			parts = append(parts, name+" that are not needed")
		case e.Ratio() < 2:
			parts = append(parts, fmt.Sprintf("%.0f%% more %s", 100*(e.Ratio()-1), name))
		default:
			parts = append(parts, fmt.Sprintf("%.1f times the %s", e.Ratio(), name))
		}
	}
	if parts == nil {
		return evidence{}
	}
	return counted.evidencef("against %s, block %s has %s.", l.Best.BlockLabel(), l.Point.BlockLabel(), strings.Join(parts, " and "))
}

func (l slowerSize) extraWorkText() causeText {
	what := "this size executes more for the same result, as with a tile's halo, a block's reduction or a loop's last pass"
	return causeText{what, l.countedWorkEvidence(model.ExtraWork), l.lossShareSentence(), l.adviceTowardsBest()}
}

func (l slowerSize) idleThreadsText() causeText {
	how, do := calculated, "have no element of the problem"
	if c := l.Point.Counts; c != nil && c.UncountedOpcode == "" {
		how, do = counted, "touch no memory"
	}
	return causeText{
		"warps with nothing to do, such as those beyond the problem's edge, hold their slots",
		how.evidencef("at block %s, %.0f%% of the warps %s, against %.0f%% at %s.",
			l.Point.BlockLabel(), 100*(1-model.WarpsWithWorkShare(l.Point)), do, 100*(1-model.WarpsWithWorkShare(l.Best)), l.Best.BlockLabel()),
		l.lossShareSentence(), fmt.Sprintf("Use a block that fits the problem, such as %s.", l.Best.BlockLabel()),
	}
}

func (l slowerSize) l2CacheText() causeText {
	resident := func(p *results.Point) string {
		return count.WithCommas(min(p.Grid, int64(l.run.Device.SMs*p.Occupancy.BlocksPerSM)))
	}
	return causeText{
		"what is read again has left L2 by then", l.countedWorkEvidence(model.L2Cache),
		fmt.Sprintf("Calculated: %s blocks share L2's %s at once, against %s. %s",
			resident(l.Point), count.Bytes(l.run.Device.L2Bytes), resident(l.Best), l.lossShareSentence()),
		l.adviceTowardsBest() + " Keeping a block's data in registers or shared memory may gain more.",
	}
}

// memoryAccessText also quotes the experiment's shapes that are most like this one and the best.
func (l slowerSize) memoryAccessText() causeText {
	a := causeText{"the block decides which addresses are touched together", l.countedWorkEvidence(model.MemoryAccess), l.lossShareSentence(), l.adviceTowardsBest()}
	if slow, fast := l.ShapeEvidence(); slow != nil {
		experiment := measured.evidencef("with as many threads, %s takes %s than %s.",
			slow.BlockLabel(), words.LongerOrLessTime(slow.MeanUS()/fast.MeanUS()), fast.BlockLabel())
		if a.evidence.text == "" {
			a.evidence = experiment
		} else {
			a.details = joinSentences(experiment.String(), a.details)
		}
	}
	switch own, best := l.Point.BlockDim(), l.Best.BlockDim(); {
	case l.Point.Shape == nil:
	case own.X < best.X:
		a.advice = "Make the block wider."
	case own.X > best.X && best.X < occupancy.WarpSize/2:
		a.advice = "Make the block narrower. If threadIdx.x steps through rows, swapping the indices may gain more."
	default:
		a.advice = fmt.Sprintf("Use a shape like %s.", l.Best.BlockLabel())
	}
	return a
}
