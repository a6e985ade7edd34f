// Package extent finds the parts of its allocations that a program's paused launch uses. A copy of the kernel runs on copies of them,
// with every address checked, so the program is left as it was.
package extent

import (
	"errors"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/rewrite/bounds"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite/counting"
	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/program"
)

// Find returns nil if it cannot tell. The parts may overlap.
func Find(paused *program.Paused, launch capture.PoolLaunch) (parts []capture.Span, err error) {
	// It holds for the copies of the memory too, since the same arguments are pointers there.
	copied, err := bounds.NewExtentsCopy(launch.PTX, launch.Symbol, counting.RegisterCapFor(paused.Registers),
		boundsAt(launch, lists.Map(launch.Allocations, func(s capture.Span) uint64 { return s.Start })))
	if err != nil {
		return nil, nil //nolint:nilerr // such a kernel gets whole allocations
	}
	snapshot, err := paused.SnapshotMemory(launch.Allocations, launch.Allocations, 0)
	if errors.Is(err, program.ErrNoRoom) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	extents, err := measure(paused, copied, launch.Symbol, boundsAt(launch, snapshot.CopyAddresses))
	return lists.Map(extents, func(e bounds.Extent) capture.Span {
		start := launch.Allocations[e.Allocation].Start
		return capture.Span{Start: start + e.StartOffset, End: start + e.EndOffset}
	}), err
}

// boundsAt moves the allocations to these addresses.
func boundsAt(launch capture.PoolLaunch, addresses []uint64) bounds.Bounds {
	allowed := bounds.Bounds{Arguments: lists.Map(launch.Arguments, slices.Clone)}
	for i, span := range launch.Allocations {
		capture.MovePointers(allowed.Arguments, span, addresses[i], launch.Allocations)
		allowed.Allocations = append(allowed.Allocations, bounds.Allocation{Start: addresses[i], Bytes: span.End - span.Start})
	}
	return allowed
}

func measure(paused *program.Paused, copied bounds.ExtentsCopy, symbol string, allowed bounds.Bounds) ([]bounds.Extent, error) {
	module, functions, err := paused.LoadPTX(copied.PTX, symbol)
	if _, isRefused := errors.AsType[program.DriverError](err); isRefused { // as for PTX that is newer than the driver
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	counters, countersErr := paused.VariableIn(module, bounds.VariableName)
	extents, extentsErr := paused.VariableIn(module, bounds.ExtentsVariableName)
	if err := errors.Join(countersErr, extentsErr); err != nil || extents.Start == 0 {
		return nil, err
	}
	if err := paused.Write(counters.Start, copied.EncodeBounds(allowed)); err != nil {
		return nil, err
	}
	err = paused.TryLaunch(functions[symbol], paused.NoChange(), allowed.Arguments)
	if _, isRefused := errors.AsType[program.RefusedError](err); isRefused {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	counts, err := paused.ReadBytes(counters.Start, copied.ReadbackBytes())
	if err != nil || bounds.FirstOverrun(copied.Overruns(allowed, counts)).Threads > 0 {
		return nil, err
	}
	reached, err := paused.ReadBytes(extents.Start, copied.ExtentsBytes())
	if err != nil {
		return nil, err
	}
	return copied.Extents(allowed, reached), nil
}
