package explain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// unitName is the part's, where the unit has several.
func unitName(b model.Bound) string {
	return cmp.Or(map[model.SubUnit]string{
		model.L1: "L1", model.L2: "L2", model.InstructionIssue: "instruction issue", model.Integer: "the integer pipe",
		model.SpecialFunction: "the special-function unit", model.FP64: "the FP64 pipe",
	}[b.SubUnit], map[results.Unit]string{
		results.UnitDRAM: "memory", results.UnitCache: "the caches", results.UnitSharedMemory: "shared memory",
		results.UnitArithmetic: "arithmetic", results.UnitAtomics: "atomics",
	}[b.BusiestUnit], string(b.BusiestUnit))
}

// adviceOnBound says what would ask less of the busiest unit.
func adviceOnBound(b model.Bound, c *results.Counts) string {
	c = cmp.Or(c, &results.Counts{})
	const scatteredLines = 4 // a request of 16 bytes a lane has this many
	switch {
	case b.BusiestUnit == results.UnitDRAM:
		return "move fewer bytes"
	case b.BusiestUnit == results.UnitCache && c.GlobalCacheLines > scatteredLines*c.GlobalRequests:
		return fmt.Sprintf("make a warp touch neighbouring addresses (a request now touches %.0f lines)", float64(c.GlobalCacheLines)/float64(c.GlobalRequests))
	case b.BusiestUnit == results.UnitCache && c.LocalWrittenSectors > c.GlobalSectors:
		return "keep arrays out of local memory"
	case b.BusiestUnit == results.UnitCache:
		return "keep what is read again in registers or shared memory"
	case b.BusiestUnit == results.UnitSharedMemory && 4*c.BankConflictWavefronts > c.SharedWavefronts:
		return fmt.Sprintf("remove the bank conflicts, which are %.0f%% of its passes", 100*float64(c.BankConflictWavefronts)/float64(c.SharedWavefronts))
	case b.BusiestUnit == results.UnitSharedMemory:
		return "keep what is read again in registers"
	case b.BusiestUnit == results.UnitAtomics:
		return "combine values in a warp or a block first"
	case b.SubUnit == model.SpecialFunction:
		return "use fewer divisions, roots and conversions"
	case b.SubUnit == model.FP64:
		return "use fewer operations on doubles"
	case 4*c.LaneInstructions < 3*32*c.Instructions:
		return fmt.Sprintf("keep a warp's lanes together (on average %.0f of 32 are active)", float64(c.LaneInstructions)/float64(c.Instructions))
	}
	return "execute fewer instructions"
}

// boundFinding says what limits the best launch, and what to try next.
func boundFinding(run *results.Run, best *Row) string {
	p := best.Point
	b := model.BoundOf(run, p)
	ceiling := "this GPU's measured ceiling"
	if b.FromCounters {
		ceiling = "its peak, by Nsight Compute"
	}
	busiest := fmt.Sprintf("%s, at %.0f%% of %s", unitName(b), b.BusyPct, ceiling)
	switch floorUS := model.MeanUS(run.Timing.EmptyKernel); {
	case b.Unit == "" && b.AllWorkSeen:
		return fmt.Sprintf("The bound is not known: the busiest unit is only %s, yet half the warps are nearly as fast.", busiest)
	case b.Unit == "":
		return boundFindingFromRates(run, best)
	case b.Unit == results.UnitDispatch && floorUS > best.Measured.MeanUS/2:
		return fmt.Sprintf("Bound by dispatch: any launch takes %s here, which is most of its time. Give one launch more to do.", words.Microseconds(floorUS))
	case b.Unit == results.UnitDispatch:
		return fmt.Sprintf("Bound by dispatch: the best takes %s, and an empty kernel on its grid %s. Use fewer blocks, with more work for each.",
			words.MeanTime(best.Measured), words.Microseconds(model.MeanUS(p.EmptyKernel)))
	case b.Unit == results.UnitLatency:
		return fmt.Sprintf("Bound by latency: the warps mostly wait, and the busiest unit is %s. %s", busiest, adviceOnLatency(run.Device, p))
	case b.BusyPct >= model.NearCeilingPct:
		return fmt.Sprintf("Bound by %s. Only less work for it can gain much: %s.", busiest, adviceOnBound(b, p.Counts))
	case b.Unit == results.UnitDRAM:
		return fmt.Sprintf("Bound mostly by %s. To gain more, keep more loads in flight, as with float4, or %s.", busiest, adviceOnBound(b, p.Counts))
	}
	return fmt.Sprintf("Bound mostly by %s. To gain more, %s.", busiest, adviceOnBound(b, p.Counts))
}

func adviceOnLatency(d results.Device, p *results.Point) string {
	switch {
	case model.FilledLaneShare(p.Block) < model.NearlyFullLaneShare:
		return "It leaves lanes empty: try a multiple of 32."
	case d.Limits.WarpsPerSM > 2*int(model.BusiestSMLoadOf(d, p).WarpsPerFullWave) && gridTooSmall(d, p):
		return "The grid leaves most of the GPU empty: split the work among more threads."
	}
	return "To gain more, give each thread loads or sums that do not wait for each other."
}

// boundFindingFromRates is all that can be said with no counts, or with part of the work missing from them.
func boundFindingFromRates(run *results.Run, best *Row) string {
	if run.DescribeImpossibleRate(best.Row) != "" {
		return "No ceiling is given, because the spec's work in that time is more than this GPU can do."
	}
	s, d := best.Measured, run.Device
	var rates []string
	var bandwidthPct, arithmeticPct float64
	if s.PeakBandwidthPct != nil {
		bandwidthPct = *s.PeakBandwidthPct
		rates = append(rates, fmt.Sprintf("%s of the memory's peak bandwidth (%s of %s GB/s)", words.Percent(bandwidthPct), words.Rate(*s.GBPerS), words.Rate(*d.PeakGBPerS)))
	}
	if s.SMMHz != nil && *s.SMMHz > 0 && s.GFLOPPerS != nil {
		peak := d.FP32PeakGFLOPPerS(*s.SMMHz)
		arithmeticPct = 100 * *s.GFLOPPerS / peak
		rates = append(rates, fmt.Sprintf("%s of the FP32 peak (%s of %s GFLOP/s)", words.Percent(arithmeticPct), words.Rate(*s.GFLOPPerS), words.Rate(peak)))
	}
	why := "The other units' work was not counted"
	switch c := best.Point.Counts; {
	case c != nil && c.UncountedOpcode != "":
		why = fmt.Sprintf("The work of the kernel's %s instructions cannot be counted", c.UncountedOpcode)
	case c != nil && run.Ceilings.AllPlausible():
		why = "More work was counted than this GPU can do in that time"
	case c != nil:
		why = "This GPU's ceilings were not measured"
	case len(rates) == 0:
		return ""
	}
	advice := joinSentences(why+", so the bound is not known.", countersFlagHint(run))
	switch {
	case len(rates) == 0:
		return advice
	case bandwidthPct > 100:
		advice = "Part of the data stays in the cache, so that peak is no limit here."
	case arithmeticPct > 100:
		advice = "Only tensor cores or 16-bit arithmetic pass that peak; if the kernel uses neither, check the spec's `flops`."
	case bandwidthPct >= max(model.NearCeilingPct, arithmeticPct):
		advice = "No launch can gain much: move fewer bytes."
	case arithmeticPct >= model.NearCeilingPct:
		advice = "No launch can gain much: do less arithmetic."
	}
	return fmt.Sprintf("The best reaches %s. %s", strings.Join(rates, " and "), advice)
}
