// Package snapshot decides which launches of a captured kernel do the program's work, by replaying them on its saved memory.
// docs/profile.md gives its rules.
package snapshot

import (
	"fmt"
	"sync"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/build"
	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/ptx"
	"github.com/blocksweep/blocksweep/results"
)

// Subject takes a workload that has a snapshot.
func Subject(w *workload.Workload) (_ engine.Subject, isOwn bool) {
	saved := w.Snapshot
	if saved == nil {
		return engine.Subject{}, false
	}
	var early func(code *compile.Code) []gpu.Copy
	if saved.Registers > 0 {
		early = func(code *compile.Code) []gpu.Copy { return copiesForProfile(saved, code) }
	}
	return engine.Subject{NewVerifier: newVerifier, Subject: build.Subject{
		KnownGoodBlock: saved.Launch.Block, CopiesToAssembleEarly: early,
		BaseJob: gpu.Job{
			AddressesToReserve: replay.Reservations(saved), OnlyFindsCandidates: saved.MatchProgramTiming,
			ExactStackAndHeap: true, JITOptions: saved.Attributes.JITOptions, Caches: saved.Attributes.Caches, // so that a replay times what the program runs
			NoSuggestedBlock: true, // a size that nobody asked for could cost a fault
		},
		GridIsFinal: func(code *compile.Code) bool { return code.EntryProperties.GridCountsClusters },
		AcceptCode: func(code *compile.Code, forWorker *gpu.Code, mismatch error) error {
			if mismatch != nil {
				return fmt.Errorf("the parameters of %s are not those that were captured, in number or in size; "+
					"undo that edit, or profile the program again", code.Name)
			}
			forWorker.Variables = nil // the snapshot restores them
			for _, region := range saved.Regions {
				forWorker.RegionSymbols = append(forWorker.RegionSymbols, code.MatchingVariableSymbol(region.Symbol))
			}
			return nil
		},
	}}, true
}

// copiesForProfile starts with the one that checks addresses, which the first trials wait for. Only a kernel with much of the time is likely to need the others.
func copiesForProfile(saved *workload.Snapshot, code *compile.Code) []gpu.Copy {
	if !code.EntryProperties.ReadsBlockDim && !code.EntryProperties.ReadsGridDim {
		return nil
	}
	copies := []gpu.Copy{gpu.CopyFor(gpu.ToCheckBounds, saved.Registers)}
	if saved.Effort.Time >= time.Second {
		copies = append(copies, gpu.Copy{Purpose: gpu.ToRecordWarps}, gpu.CopyFor(gpu.ToCount, saved.Registers))
	}
	return copies
}

// verifier puts a Replayer at a sweep's service.
type verifier struct {
	engine.VerifierDefaults
	*Replayer
	sweep  *engine.Sweep
	grids  gridScaler
	record results.Replay
	early  earlyChecks

	faultedSizeChanges []sizeChange
	// outOfBounds are the points that would be right with a bounds check, until they have been timed.
	outOfBounds           []*results.Point
	surplusGridIsHarmless *bool // nil until it is tried
	skipsSharing          func() (bool, error)
}

func newVerifier(s *engine.Sweep) engine.Verifier {
	job := &s.Build.Job
	s.Batches.UseIfKernelIsShort, s.Effort = job.Snapshot.MatchProgramTiming, job.Snapshot.Effort
	return &verifier{
		Replayer: NewReplayer(s.Worker, job), sweep: s, grids: gridScaler{build: s.Build},
		record: results.Replay{InProgramUS: job.Snapshot.LaunchInProgramUS}, early: earlyChecks{byLaunch: map[gpu.Launch]gpu.BoundsResult{}},
		skipsSharing: sync.OnceValues(func() (bool, error) {
			code := s.Build.CodeOf(job.FirstConfig)
			return ptx.Parse(code.PTX).BoundsCheckSkipsSharing(code.EntrySymbol)
		}),
	}
}

// isOwnOrPadded is true of a point that makes the program's own launch, or repeats another with unused shared memory.
func (v *verifier) isOwnOrPadded(p *results.Point) bool {
	return p.BlockAndTunedOnly() == v.job.FirstConfig && p.GridFormula.IsZero() || p.Padded()
}

func (*verifier) HasOutputWithoutReference() bool { return true }

func (v *verifier) Record(run *results.Run) {
	run.Replay, run.Kernel.CheckedAgainst = new(v.record), results.ProgramResult
}
