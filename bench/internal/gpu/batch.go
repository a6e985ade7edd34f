package gpu

import (
	"fmt"
	"math/bits"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// maxBatchCopyBytes is fixed, so that a batch has the same length whatever else is in the GPU's memory.
	maxBatchCopyBytes = 2 << 30
	// A batch that is cut to a sixteenth of the wanted length, or to 8 launches, still spreads the events' cost thin.
	maxBatchShrinkFactor, enoughLaunchesPerBatch = 16, 8
	// maxGraphs bounds the driver's memory for them. A sweep with more makes them again in each round.
	maxGraphs = 256
)

// CopiedBuffer is a buffer, or an allocation of the snapshot, of which each launch of a batch gets its own copy.
type CopiedBuffer struct {
	Index              int // into Job.Buffers, or the snapshot's Regions
	RestoredEachSample bool
}

// BatchSize is how many launches a batch can have, or why there can be none.
type BatchSize struct {
	Launches int
	Refused  string
}

func (s *Session) rangesOf(copied []CopiedBuffer) []memory.Range {
	return lists.Map(copied, func(c CopiedBuffer) memory.Range {
		at, bytes := s.data.allocation(c.Index)
		return memory.Range{At: at, Bytes: bytes, RestoredEachSample: c.RestoredEachSample}
	})
}

// FindBatchSize finds the largest power of two of launches, up to MaxLaunches, for which the copies fit.
type FindBatchSize struct {
	Copied      []CopiedBuffer
	MaxLaunches int
}

func (q FindBatchSize) run(s *Session) (BatchSize, error) {
	s.job.CopiedForBatch = q.Copied
	ranges, wanted := s.rangesOf(q.Copied), q.MaxLaunches
	each := memory.BytesPerCopy(ranges)
	if each == 0 {
		return BatchSize{Launches: wanted}, nil
	}
	if holder, err := s.memory.BufferPointingTo(ranges); err != nil {
		return BatchSize{}, err
	} else if holder != nil {
		return BatchSize{Refused: "each launch needs its own copy of the buffers, and " + holder.Name + " holds pointers to the originals"}, nil
	}
	free, err := s.context.freeBytes()
	room, least := min(maxBatchCopyBytes, free/2), min(max(2, wanted/maxBatchShrinkFactor), enoughLaunchesPerBatch)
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
func batchSample(s *Session, l Launch) (launch func() error, err error) {
	stream := s.context.kernels.Stream
	k, err := s.prepareRestored(s.job.variantOf(l), l)
	if err == nil && !l.EmptyKernel {
		err = s.fillBatchCopies(l.BatchLaunches)
	}
	if _, made := s.graphs[l]; !made && err == nil {
		s.graphs[l], err = stream.Capture(func() (err error) {
			for nth := 0; nth < l.BatchLaunches && err == nil; nth++ {
				err = k.onBufferCopy(s.batchCopies, nth).queue()
			}
			return err
		})
	}
	return func() error { return stream.LaunchGraph(s.graphs[l]) }, err
}

func (s *Session) fillBatchCopies(launches int) (err error) {
	if s.batchCopies == nil || s.batchCopies.Count < launches {
		s.batchCopies, err = s.memory.NewCopies(s.rangesOf(s.job.CopiedForBatch), launches)
		return err
	}
	return s.batchCopies.QueueFill(false)
}

func (s *Session) destroyGraphs() error {
	defer clear(s.graphs)
	for _, graph := range s.graphs {
		if err := graph.Destroy(); err != nil {
			return err
		}
	}
	return nil
}
