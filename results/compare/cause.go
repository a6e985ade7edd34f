package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// causeOf blames a resource only where it moved the occupancy, or the spills, the way that the time moved.
func causeOf(size Size) Aspect {
	quick, slow := size.Old, size.New
	if size.Verdict == Faster {
		quick, slow = slow, quick
	}
	switch fewer, limiters := slow.Occupancy.BlocksPerSM < quick.Occupancy.BlocksPerSM, slow.Occupancy.Limiters; {
	case size.winnersDiffer(): // whose resources would differ anyway
	case fewer && slow.Registers > quick.Registers && slices.Contains(limiters, occupancy.Registers):
		return Registers
	case fewer && slices.Contains(limiters, occupancy.SharedMemory):
		return SharedMemory
	case fewer:
		return Occupancy
	case slow.LocalBytes > quick.LocalBytes:
		return LocalMemory
	}
	for _, aspect := range []Aspect{GPUModel, Problem, RestoredBuffers, Code, Spec, Compiler, Driver, MemoryClock, PowerLimit, SMClock, CardUUID, ToolVersion} {
		if slices.ContainsFunc(size.changes, func(c NonTimingChange) bool { return c.Aspect == aspect }) {
			return aspect
		}
	}
	return Unknown
}

// describeCause words the cause that most of the slower sizes have.
func describeCause(slower []Size) string {
	byCause := map[Aspect][]Size{}
	var most []Size
	for _, size := range slower {
		if byCause[size.Cause] = append(byCause[size.Cause], size); len(byCause[size.Cause]) > len(most) {
			most = byCause[size.Cause]
		}
	}
	// The size that was padded has an experiment to show; otherwise the one that was fastest matters most.
	example := slices.MinFunc(most, func(a, b Size) int {
		return cmp.Or(len(baselinePaddingSeries(b))-len(baselinePaddingSeries(a)), cmp.Compare(*a.OldUS, *b.OldUS))
	})
	before, now := example.Old, example.New
	lowered := fmt.Sprintf("occupancy fell at %d of the %d slower sizes, at %s from %.0f%% to %.0f%%%s",
		len(most), len(slower), example.Name, before.Occupancy.Percent, now.Occupancy.Percent, paddingEvidence(example))
	switch example.Cause {
	case Registers:
		return fmt.Sprintf("registers rose from %d to %d a thread, so %s", before.Registers, now.Registers, lowered)
	case SharedMemory:
		return "a block takes more shared memory, so " + lowered
	case Occupancy:
		return lowered
	case LocalMemory:
		return fmt.Sprintf("local memory, which holds spills, rose from %d to %d bytes a thread", before.LocalBytes, now.LocalBytes)
	case Unknown:
		return "unknown, since the code, the driver, the card and the clocks are the same"
	}
	change := example.changes[slices.IndexFunc(example.changes, func(c NonTimingChange) bool { return c.Aspect == example.Cause })]
	text := fmt.Sprintf("the %s changed, from %s to %s", change.Aspect, change.Old, change.New)
	if now.Registers > before.Registers {
		text += fmt.Sprintf("; registers rose from %d to %d, but at %s the occupancy held", before.Registers, now.Registers, example.Name)
	}
	return text
}

// baselinePaddingSeries returns the timed points of the baseline's occupancy experiment at a size, the control first.
func baselinePaddingSeries(size Size) []results.Point {
	return lists.Filter(size.oldRun.PaddedPoints, func(p results.Point) bool {
		return p.Status == results.OK && p.BlockAndTunedOnly() == size.Old.BlockAndTunedOnly() && p.RegisterCap == size.Old.RegisterCap
	})
}

// paddingEvidence says what the baseline's code lost when only its occupancy was lowered about as far.
func paddingEvidence(size Size) string {
	series := baselinePaddingSeries(size)
	if len(series) < 2 || series[0].Occupancy.BlocksPerSM != size.Old.Occupancy.BlocksPerSM || size.oldRun.Axis().WorkFollowsGrid {
		return ""
	}
	distance := func(p results.Point) float64 { return math.Abs(p.Occupancy.Percent - size.New.Occupancy.Percent) }
	nearest := slices.MinFunc(series[1:], lists.By(distance))
	ratio := nearest.MeanUS() / series[0].MeanUS()
	return fmt.Sprintf(". There it takes %s; the baseline's code, padded down to %.0f%%, took %s",
		words.LongerOrLessTime(*size.NewUS / *size.OldUS), nearest.Occupancy.Percent, words.LongerOrLessTime(ratio))
}
