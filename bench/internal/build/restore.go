package build

import (
	"slices"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/ptx"
	"github.com/blocksweep/blocksweep/results"
)

// chooseBuffersToRestore decides which outputs get their first content back before every sample, so that a sample does the work that was checked.
// It reads the code and not the times, which would miss a slow drift and could decide otherwise each night.
func (b *Build) chooseBuffersToRestore(added []results.Configuration) {
	for _, c := range slices.SortedFunc(slices.Values(added), func(x, y results.Configuration) int { return dim.Compare(x.Block, y.Block) }) {
		for i, reason := range b.Compiled(b.Launches[c]).restoreReasons {
			if buffer := &b.Job.Buffers[i]; mayNeedRestoring(*buffer) && reason != "" {
				buffer.Restore, b.RestoreReasons[i] = workload.RestoreAlways, reason
			}
		}
	}
}

func mayNeedRestoring(buffer workload.Buffer) bool {
	return buffer.Use != workload.In && buffer.Restore == workload.RestoreIfItDecidesWork
}

// reasonsToRestoreBuffers returns a reason for each buffer, which is empty if the time cannot depend on its content.
// It returns none if the spec leaves nothing to decide.
func reasonsToRestoreBuffers(code *compile.Code, arguments []workload.Value, buffers []workload.Buffer) ([]string, error) {
	if !slices.ContainsFunc(buffers, mayNeedRestoring) {
		return nil, nil
	}
	reasons := make([]string, len(buffers))
	if code.PTX == "" {
		for i, buffer := range buffers {
			if buffer.Use == workload.InOut {
				reasons[i] = "there is no PTX to tell whether its content steers the work"
			}
		}
		return reasons, nil
	}
	places := make([]ptx.PointerPlace, len(buffers))
	for i := range places {
		places[i] = ptx.PointerPlace{ParameterIndex: -1, Offset: i} // unless found below, its address is in a constant
	}
	for parameter, argument := range arguments {
		for _, p := range argument.Pointers {
			places[p.BufferIndex] = ptx.PointerPlace{ParameterIndex: parameter, Offset: p.Offset}
		}
	}
	decides, err := ptx.Parse(code.PTX).ContentEffects(code.EntrySymbol, places)
	for i, s := range decides {
		switch {
		case s.Branch:
			reasons[i] = "its content decides a branch"
		case s.Address:
			reasons[i] = "its content decides an address"
		case s.SlowPath && buffers[i].Use == workload.InOut: // what a kernel reads back from an out buffer, it has just written
			reasons[i] = "its content goes into a division or a root, which is slower for some values"
		}
	}
	return reasons, err
}
