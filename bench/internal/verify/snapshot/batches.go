package snapshot

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/ptx"
	"github.com/blocksweep/blocksweep/results"
)

// BuffersToCopyForBatch lets what a launch changes carry on through a batch, if that cannot decide the work.
func (v *verifier) BuffersToCopyForBatch() (copied []gpu.CopiedBuffer, refused string) {
	regions, places := v.job.Snapshot.Regions, v.pointersByRegion()
	var changed []ptx.PointerPlace
	for i, r := range regions {
		switch {
		case r.Changes == nil:
		case r.Symbol != "":
			return nil, engine.ChangedVariableReason(r.Symbol)
		case places[i] == nil:
			return nil, "it changes memory that it reaches through a pointer, which cannot be copied for each launch"
		default:
			changed = append(changed, places[i]...)
		}
	}
	decides := contentsMayDecideWork(v.sweep.Build.Codes, changed)
	for i, r := range regions {
		if restored := r.Changes != nil && decides; r.Symbol == "" && (restored || v.job.Cache == results.Cold) {
			if r.OnHost {
				return nil, "each launch needs its own copy of the memory, and a copy of pinned host memory would lie on the GPU"
			}
			if places[i] == nil {
				return nil, "a cold L2 takes a copy of its memory for each launch, and it reaches some through a pointer; keep its capture with --keep-captures, and sweep that with a warm cache"
			}
			copied = append(copied, gpu.CopiedBuffer{Index: i, RestoredEachSample: restored})
		}
	}
	return copied, ""
}

// pointersByRegion finds the words of the arguments that point into each of the snapshot's regions.
func (v *verifier) pointersByRegion() map[int][]ptx.PointerPlace {
	places := map[int][]ptx.PointerPlace{}
	for parameter, argument := range v.sweep.Build.Launches[v.job.FirstConfig].Arguments {
		for offset := 0; offset+8 <= len(argument.Bytes); offset += 8 {
			at := binary.LittleEndian.Uint64(argument.Bytes[offset:])
			if i := slices.IndexFunc(v.job.Snapshot.Regions, func(r workload.Region) bool { return r.Symbol == "" && at-r.Address < uint64(r.Bytes) }); i >= 0 {
				places[i] = append(places[i], ptx.PointerPlace{ParameterIndex: parameter, Offset: offset})
			}
		}
	}
	return places
}

// contentsMayDecideWork is true in doubt, as with no PTX.
func contentsMayDecideWork(codes []*compile.Code, places []ptx.PointerPlace) bool {
	for _, code := range codes {
		decides, err := ptx.Parse(code.PTX).ContentEffects(code.EntrySymbol, places)
		if err != nil || slices.ContainsFunc(decides, func(s ptx.ContentEffects) bool { return s != ptx.ContentEffects{} }) {
			return true
		}
	}
	return false
}

// IsRightOnBatchCopies reports whether the program's launch gives its result on the copies that a batch of this many takes.
func (v *verifier) IsRightOnBatchCopies(ctx context.Context, launches int) (bool, error) {
	return falseOnKernelFailure(worker.Call(ctx, v.worker, gpu.TryOnBatchCopy{Launches: launches, Rules: v.rules}))
}
