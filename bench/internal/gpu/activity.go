package gpu

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite/activity"
	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// ActivityResult is the outcome of running the instrumented copy. It holds no time, because the copy is slower.
type ActivityResult struct {
	Activity               results.Activity
	ObservedMaxBlocksPerSM int    // seen at once on an SM; counted only for a padded launch
	Refused                string // why there is no Activity
}

// recordReaders is how many launches' records are summed up at once, while the GPU runs the next.
const recordReaders = 8

// newRecordsPool returns the host's memory for the records of one launch after another. It fills the channel in the background,
// since the first write to new memory takes longer than a launch.
func newRecordsPool(d results.Device) chan *activity.Records {
	spare := make(chan *activity.Records, recordReaders)
	go func() {
		for range recordReaders {
			r := &activity.Records{}
			r.Resize(activity.MaxRecordBufferBytes(d.SMs * d.Limits.WarpsPerSM))
			spare <- r
		}
	}()
	return spare
}

// pendingActivities are the launches of instrumented copies since the last FinishActivity.
type pendingActivities struct {
	results []*ActivityResult
	readers sync.WaitGroup
}

// scratch is the GPU memory that a copy of the kernel writes its records to.
type scratch struct {
	at    cuda.Address
	bytes int64
}

func (s *scratch) reserve(allocator *memory.Allocator, bytes int64) (err error) {
	if bytes <= s.bytes {
		return nil
	}
	const unit = 2 << 20 // what the driver takes anyway
	s.bytes = (bytes + unit - 1) / unit * unit
	if err = allocator.Free(s.at); err == nil {
		s.at, err = allocator.Alloc(s.bytes)
	}
	return err
}

// StartActivity runs the instrumented copy once, after a flush as a sample would. Another thread sums up its records.
// The cubin is the copy with no register cap. If this fails, the outcomes of those before it are lost too.
type StartActivity KernelCopyLaunch

func (q StartActivity) run(s *Session) (Done, error) {
	s.modules.cubins[variant{codeIndex: s.job.variantOf(q.Launch).codeIndex, Copy: Copy{Purpose: ToRecordWarps}}] = q.Cubin
	observed := &ActivityResult{}
	s.activities.results = append(s.activities.results, observed)
	return Done{}, startActivity(s, q.Launch, observed)
}

func startActivity(s *Session, l Launch, observed *ActivityResult) error {
	fit, err := s.modules.fit(l)
	if err != nil {
		return err
	}
	v, l, err := s.modules.copyWithSameOccupancy(l, fit)
	switch {
	case isDriverFailure(err):
		return err
	case err != nil:
		observed.Refused = err.Error()
		return nil
	case l.Grid.Count() > math.MaxInt32:
		observed.Refused = "the instrumented copy counts blocks in 32 bits"
		return nil
	}
	d := s.context.Device
	sampling := activity.NewSampling(int64(l.Grid.Count()), d.SMs, fit.BlocksPerSM, occupancy.WarpsIn(l.Block.Count()))
	records := <-s.context.spareRecords
	records.Resize(sampling.RecordBufferBytes())
	if err := recordWarps(s, v, l, sampling, records.Data); err != nil {
		s.context.spareRecords <- records
		return err
	}
	s.activities.readers.Go(func() {
		defer func() { s.context.spareRecords <- records }()
		var err error
		if observed.Activity, err = sampling.Activity(records, d.Limits.WarpsPerSM); err != nil {
			observed.Refused = err.Error()
		} else if l.CarveOutPct > 0 {
			observed.ObservedMaxBlocksPerSM = sampling.MaxBlocksPerSM(records)
		}
	})
	return nil
}

// recordWarps launches a copy, and reads what its warps stored into data.
func recordWarps(s *Session, v variant, l Launch, sampling activity.Sampling, data []byte) error {
	constant, _, err := s.modules.codes[v].module.Variable(activity.VariableName)
	if err != nil {
		return err
	}
	stream := s.context.kernels.Stream
	if err := s.scratch.reserve(&s.memory.Allocator, sampling.RecordBufferBytes()); err != nil {
		return err
	}
	launch, err := s.prepare(v, l, s.job.Setups[l.SetupKey].Launch)
	if err != nil {
		return err
	}
	return lists.RunUntilError(
		func() error { return constant.Write(sampling.EncodeVariable(uint64(s.scratch.at))) },
		func() error { return stream.Fill(s.scratch.at, 0, sampling.RecordBufferBytes()/4) },
		func() error { return s.data.queueRestore(launch.code) },
		s.context.timer.QueueFlush, launch.queue, stream.Synchronize,
		func() error { return s.scratch.at.Read(data) },
	)
}

// FinishActivity returns an outcome for each StartActivity since the last.
type FinishActivity struct{}

func (FinishActivity) run(s *Session) (all []ActivityResult, _ error) {
	s.activities.readers.Wait()
	all = lists.Map(s.activities.results, func(o *ActivityResult) ActivityResult { return *o })
	s.activities.results = nil
	return all, nil
}

// copyWithSameOccupancy finds an instrumented launch with the original's resident blocks.
// A copy that needs more registers is held to the original's, and one that needs fewer is padded.
func (m *modules) copyWithSameOccupancy(l Launch, original Fit) (variant, Launch, error) {
	for _, registerCap := range []int{l.RegisterCap, original.Usage.Registers} {
		v := variant{codeIndex: m.job.variantOf(l).codeIndex, Copy: Copy{Purpose: ToRecordWarps, RegisterCap: registerCap}}
		c, err := m.code(v)
		if errors.Is(err, errNoPTX) {
			return v, l, err
		} else if err != nil {
			return v, l, fmt.Errorf("the instrumented copy does not compile: %w", err)
		}
		if padded, matches, err := c.padToBlocksPerSM(l, original.BlocksPerSM); matches || err != nil {
			return v, padded, err
		}
	}
	return variant{}, l, errors.New("the instrumented copy cannot keep the kernel's resident blocks")
}
