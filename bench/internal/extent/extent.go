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
	defer paused.FreeScratch() // the program's own launch may need the room
	snapshot, err := paused.SnapshotMemory(launch.Allocations, launch.Allocations, 0)
	if errors.Is(err, program.ErrNoRoom) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	allowed := bounds.Bounds{Arguments: lists.Map(launch.Arguments, slices.Clone)}
	// An allocation can end where the copies start, and a pointer to those must not move again.
	neighbours := append(slices.Clone(launch.Allocations), capture.Span{Start: snapshot.CopyAddresses[0]})
	for i, span := range launch.Allocations {
		capture.MovePointers(allowed.Arguments, span, snapshot.CopyAddresses[i], neighbours)
		allowed.Allocations = append(allowed.Allocations, bounds.Allocation{Start: snapshot.CopyAddresses[i], Bytes: span.End - span.Start})
	}
	extents, err := measure(paused, launch, allowed)
	return lists.Map(extents, func(e bounds.Extent) capture.Span {
		start := launch.Allocations[e.Allocation].Start
		return capture.Span{Start: start + e.StartOffset, End: start + e.EndOffset}
	}), err
}

func measure(paused *program.Paused, launch capture.PoolLaunch, allowed bounds.Bounds) ([]bounds.Extent, error) {
	copied, err := bounds.NewExtentsCopy(launch.PTX, launch.Symbol, counting.RegisterCapFor(paused.Registers), allowed)
	if err != nil {
		return nil, nil //nolint:nilerr // such a kernel gets whole allocations
	}
	module, functions, err := paused.LoadPTX(copied.PTX, launch.Symbol)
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
	err = paused.TryLaunch(functions[launch.Symbol], paused.NoChange(), allowed.Arguments)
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
