package gpu

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// mostCopyBytes is fixed, so that a batch has the same length whatever else is in the GPU's memory.
	mostCopyBytes = 2 << 30
	// A batch that is cut to a sixteenth of the wanted length, or to 8 launches, still spreads the events' cost thin.
	mostCut, enoughLaunches = 16, 8
	// mostGraphs bounds the driver's memory for them. A sweep with more makes them again in each round.
	mostGraphs = 256
)

// Copied is a buffer, or an allocation of the snapshot, of which each launch of a batch gets its own copy.
type Copied struct {
	Index    int // into Job.Buffers, or the snapshot's Regions
	Restored bool
}

// BatchSize is how many launches a batch can have, or why there can be none.
type BatchSize struct {
	Launches int
	Refused  string
}

func (s *Session) rangesOf(copied []Copied) (ranges []memory.Range) {
	for _, c := range copied {
		r := memory.Range{Restored: c.Restored}
		if snapshot := s.job.Snapshot; snapshot != nil {
			r.At, r.Bytes = cuda.Address(snapshot.Regions[c.Index].Address), snapshot.Regions[c.Index].Bytes
		} else {
			r.At, r.Bytes = s.memory.Buffers[c.Index].Live, s.memory.Buffers[c.Index].AllocatedBytes()
		}
		ranges = append(ranges, r)
	}
	return ranges
}

// SizeBatch takes what is to be copied, and returns the largest power of two of launches, up to wanted, for which the copies fit.
func (s *Session) SizeBatch(copied []Copied, wanted int) (BatchSize, error) {
	s.job.Copied = copied
	ranges := s.rangesOf(copied)
	each := memory.CopyBytes(ranges)
	if each == 0 {
		return BatchSize{Launches: wanted}, nil
	}
	if holder, err := s.memory.HolderOfPointers(ranges); err != nil {
		return BatchSize{}, err
	} else if holder != nil {
		return BatchSize{Refused: "each launch needs its own copy of the buffers, and " + holder.Name + " holds pointers to the originals"}, nil
	}
	free, err := s.context.freeBytes()
	room, least := min(mostCopyBytes, free/2), min(max(2, wanted/mostCut), enoughLaunches)
	refusal := "a cold L2 takes a copy of its %s for each launch, and %d do not fit in %s; sweep it with a warm cache"
	if l2 := s.context.Device.L2Bytes; s.job.Cache == results.Warm {
		room, refusal = min(room, l2/2), "each launch needs its own copy of the %s that are restored, and %d do not stay warm in %s of L2; sweep it with a cold cache"
	}
	if room/each < int64(least) {
		return BatchSize{Refused: fmt.Sprintf(refusal, count.Bytes(each), least, count.Bytes(room))}, err
	}
	return BatchSize{Launches: min(wanted, 1<<(bits.Len64(uint64(room/each))-1))}, err
}

// batchSample is the sample of a launch whose Batch is set. It makes the copies and the graph on first use, which must not be behind a gate.
func (s *Session) batchSample(l Launch) (launch func() error, err error) {
	v, stream := s.variantOf(l), s.context.kernels.Stream
	k, err := s.prepare(v, l, s.job.Setups[l.Setup].Launch)
	if err == nil && !l.Empty {
		if err = s.queueRestore(v); err == nil {
			err = s.fillCopies(l.Batch)
		}
	}
	if _, made := s.graphs[l]; !made && err == nil {
		s.graphs[l], err = stream.Capture(func() (err error) {
			for nth := 0; nth < l.Batch && err == nil; nth++ {
				err = k.on(s.copies, nth).queue()
			}
			return err
		})
	}
	return func() error { return stream.LaunchGraph(s.graphs[l]) }, err
}

func (s *Session) fillCopies(launches int) (err error) {
	if s.copies == nil || s.copies.Count < launches {
		s.copies, err = s.memory.NewCopies(s.rangesOf(s.job.Copied), launches)
		return err
	}
	return s.copies.QueueFill(false)
}

func (s *Session) destroyGraphs() (err error) {
	for _, graph := range s.graphs {
		err = cmp.Or(err, graph.Destroy())
	}
	clear(s.graphs)
	return err
}

// TryOnCopies makes the program's launch on a batch's last copy. That fails to give its result if pointers in the data lead back to the originals.
func (s *Session) TryOnCopies(launches int, rules replay.Rules) (replay.Trial, error) {
	l := s.job.OwnLaunch()
	own, err := s.replayOf(l, 0)
	if err != nil {
		return replay.Trial{}, err
	}
	own.Run = func() (float64, error) {
		k, err := s.prepare(s.variantOf(l), l, s.job.Setups[l.Setup].Launch)
		if err == nil {
			err = s.fillCopies(launches)
		}
		if err != nil {
			return 0, err
		}
		return 0, cmp.Or(k.on(s.copies, launches-1).queue(), s.copies.QueueCopyBack(launches-1))
	}
	return s.replay.Try(own, rules)
}
