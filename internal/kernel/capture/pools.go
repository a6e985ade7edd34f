package capture

import (
	"slices"

	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// A pool is one allocation that holds many of a program's arrays. Only the parts that a launch uses are saved.

const (
	leastPoolBytes = 32 << 20
	// longestPoolLaunchUS bounds the wait for the copy that finds the parts, which can be 200 times as slow.
	longestPoolLaunchUS = 3000
)

// PoolLaunch is a launch with an argument that points into a pool.
type PoolLaunch struct {
	PTX, Symbol string
	Arguments   [][]byte
	Allocations []Span // that the arguments point into
}

// findPoolParts returns all the memory that the launch uses, or nil if that is whole allocations or not known.
func (t *captureWriter) findPoolParts(find func(PoolLaunch) ([]Span, error), ptx func() string) ([]Span, error) {
	if find == nil || t.program.InGraph() || t.Attributes.Cluster.Count() > 1 || t.LaunchInProgramUS > longestPoolLaunchUS {
		return nil, nil
	}
	var allocations spans
	hasPool := false
	for _, argument := range t.WithUnreadWordsZeroed(t.Arguments) {
		for _, address := range pointersIn(argument, t.addressSpace) {
			a, err := t.program.Allocation(address)
			if err != nil || a.OnHost || a.UnsupportedMemoryKind != "" {
				return nil, err
			}
			if a.End > a.Start && !allocations.contains(address) {
				allocations.add(a.Span)
			}
			hasPool = hasPool || a.bytes() >= leastPoolBytes && address > a.Start
		}
	}
	if !hasPool || ptx() == "" {
		return nil, nil
	}
	parts, err := find(PoolLaunch{PTX: ptx(), Symbol: t.Symbol, Arguments: t.Arguments, Allocations: allocations})
	if parts == nil {
		return nil, err
	}
	if parts = joinParts(parts, allocations); slices.Equal(parts, allocations) {
		return nil, nil
	}
	return parts, nil
}

// joinParts keeps an allocation whole if it is small or mostly used, since its length is then likely an array's.
func joinParts(parts []Span, allocations spans) (all []Span) {
	slices.SortFunc(parts, lists.By(func(s Span) uint64 { return s.Start }))
	for _, allocation := range allocations {
		var joined []Span
		for _, part := range lists.Filter(parts, func(s Span) bool { return spans{allocation}.contains(s.Start) }) {
			if last := len(joined) - 1; last >= 0 && part.Start <= joined[last].End {
				joined[last].End = max(joined[last].End, part.End)
			} else {
				joined = append(joined, part)
			}
		}
		if bytes := allocation.bytes(); bytes < leastPoolBytes || 2*lists.Sum(joined, Span.bytes) > bytes {
			joined = []Span{allocation}
		}
		all = append(all, joined...)
	}
	return all
}

func (t *captureWriter) savePoolParts(parts []Span) error {
	t.hasPoolParts, t.addressSpace = true, nil // the kernel follows no pointer in memory
	for _, part := range parts {
		if err := t.addRegion(&regionBeingSaved{span: part, Region: workload.Region{Address: part.Start}}); err != nil {
			return err
		}
	}
	return t.saveMemoryAroundLaunch()
}
