package bench

import (
	"cmp"
	"context"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/ptx"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// A batch takes up to batchUS, so that the few microseconds of its events are lost in it.
	batchUS      = 2000
	mostLaunches = 256
	// shortFloors is the time, in floors of the timer, below which a program's kernel is timed in batches.
	shortFloors = 8
)

// batches is what a sweep has found out about timing its kernel back to back.
type batches struct {
	gpu.BatchSize
	short bool
}

// batchLaunches returns how many launches a timed sample has back to back, or 0 for a single one.
func (s *sweep) batchLaunches() int {
	if s.batches != nil && (s.plan.Timing == results.Batch || s.matchesProgram() && s.batches.short) {
		return s.batches.Launches
	}
	return 0
}

func (s *sweep) matchesProgram() bool {
	return s.plan.workload.Snapshot != nil && s.plan.workload.Snapshot.MatchProgram
}

// planBatches decides once, after the checks, which show what the kernel changes.
func (s *sweep) planBatches(ctx context.Context, e *evaluation) error {
	points, asked := untimed(e.requested), s.plan.Timing == results.Batch || s.plan.Energy
	if s.batches != nil || len(points) == 0 || !asked && !s.matchesProgram() {
		return nil
	}
	us, floorUS, err := s.timeFastest(ctx, points)
	if s.batches = (&batches{short: us < shortFloors*floorUS}); err != nil || !asked && !s.batches.short {
		return err
	}
	toCopy := s.buffersToCopy
	if s.replayed != nil {
		toCopy = s.regionsToCopy
	}
	copied, refused := toCopy()
	if s.batches.Refused = refused; refused != "" {
		return nil
	}
	wanted := min(mostLaunches, 1<<bits.Len(max(2, uint(batchUS/us))/2))
	if s.batches.BatchSize, err = s.client.SizeBatch(ctx, copied, wanted); err != nil || s.batches.Launches == 0 || s.replayed == nil || copied == nil {
		return err
	}
	right, err := s.replayed.RightOnCopies(ctx, s.batches.Launches)
	if !right {
		s.batches.BatchSize = gpu.BatchSize{Refused: "each launch needs its own copy of the memory, and on a copy it gives another result"}
	}
	return err
}

// timeFastest samples the size that its check showed to be fastest, and the floor, since a check's time includes the host's.
func (s *sweep) timeFastest(ctx context.Context, points []*results.Point) (us, floorUS float64, err error) {
	const samples = 5
	p := slices.MinFunc(points, func(a, b *results.Point) int { return cmp.Compare(s.RoughUS(a), s.RoughUS(b)) })
	taken, err := s.client.Time(ctx, slices.Concat(slices.Repeat([]gpu.Launch{gpu.LaunchOf(p)}, samples), slices.Repeat([]gpu.Launch{gpu.Floor}, samples)))
	if worker.KernelFailure(err) != nil { // sampling meets it again, and finds its size
		s.checker.WorkerLost()
		return max(1, s.RoughUS(p)), 0, nil
	} else if err != nil {
		return 0, 0, err
	}
	return stats.Median(taken.TimeUS[:samples]), stats.Median(taken.TimeUS[samples:]), nil
}

func changesVariable(symbol string) string {
	return "it changes the variable " + signature.Variable(symbol) + ", which cannot be restored between launches; pass that in a buffer"
}

// buffersToCopy returns those that are restored, and for a cold cache all. Otherwise it says why a batch would not do the checked work.
func (s *sweep) buffersToCopy() (copied []gpu.Copied, refused string) {
	job := &s.bound.job
	if len(s.checker.Variables) > 0 {
		return nil, changesVariable(s.checker.Variables[0])
	}
	for i, buffer := range job.Buffers {
		if restored := buffer.Restore == workload.Always; restored || s.plan.Cache == results.Cold {
			copied = append(copied, gpu.Copied{Index: i, Restored: restored})
		}
	}
	for _, constant := range job.Constants {
		for _, p := range constant.Pointers {
			if !constant.Array && slices.ContainsFunc(copied, func(c gpu.Copied) bool { return c.Index == p.Buffer }) {
				return nil, "each launch needs its own copy of " + job.Buffers[p.Buffer].Name + ", whose address is in a constant; pass it as an argument"
			}
		}
	}
	return copied, ""
}

// regionsToCopy is buffersToCopy for a snapshot. What a launch changes carries on through a batch if it cannot steer the work.
func (s *sweep) regionsToCopy() (copied []gpu.Copied, refused string) {
	regions, places := s.plan.workload.Snapshot.Regions, s.pointersByRegion()
	var changed []ptx.Place
	for i, r := range regions {
		switch {
		case r.Changes == nil:
		case r.Symbol != "":
			return nil, changesVariable(r.Symbol)
		case places[i] == nil:
			return nil, "it changes memory that it reaches through a pointer, which cannot be copied for each launch"
		default:
			changed = append(changed, places[i]...)
		}
	}
	steers := s.bound.anySteers(changed)
	for i, r := range regions {
		if restored := r.Changes != nil && steers; r.Symbol == "" && (restored || s.plan.Cache == results.Cold) {
			if places[i] == nil {
				return nil, "a cold L2 takes a copy of its memory for each launch, and it reaches some through a pointer; keep its capture with --keep-captures, and sweep that with a warm cache"
			}
			copied = append(copied, gpu.Copied{Index: i, Restored: restored})
		}
	}
	return copied, ""
}

// pointersByRegion finds the words of the arguments that point into each of the snapshot's regions.
func (s *sweep) pointersByRegion() map[int][]ptx.Place {
	places := map[int][]ptx.Place{}
	for parameter, argument := range s.bound.launches[s.bound.job.First].Arguments {
		for offset := 0; offset+8 <= len(argument.Bytes); offset += 8 {
			at := binary.LittleEndian.Uint64(argument.Bytes[offset:])
			if i := slices.IndexFunc(s.plan.workload.Snapshot.Regions, func(r workload.Region) bool { return r.Symbol == "" && at-r.Address < uint64(r.Bytes) }); i >= 0 {
				places[i] = append(places[i], ptx.Place{Parameter: parameter, Offset: offset})
			}
		}
	}
	return places
}

// anySteers is true in doubt, as with no PTX.
func (b *binding) anySteers(places []ptx.Place) bool {
	for _, code := range b.codes {
		steering, err := ptx.Scan(code.PTX).Steering(code.Entry, places)
		if err != nil || slices.ContainsFunc(steering, func(s ptx.Steering) bool { return s != ptx.Steering{} }) {
			return true
		}
	}
	return false
}
