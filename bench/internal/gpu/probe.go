package gpu

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/internal/instrument"
	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/results"
)

// Probed is the outcome of running the instrumented copy. It holds no time, because the copy is slower.
type Probed struct {
	Activity   results.Activity
	MostBlocks int    // seen at once on an SM; counted only for a padded launch
	Refused    string // why there is no Activity
}

// readers is how many launches' records are summed up at once, while the GPU runs the next.
const readers = 8

// makeRecords returns the host's memory for the records of one launch after another. It fills the channel in the background,
// since the first write to new memory takes longer than a launch.
func makeRecords(d results.Device) chan *instrument.Records {
	spare := make(chan *instrument.Records, readers)
	go func() {
		for range readers {
			r := &instrument.Records{}
			r.Resize(instrument.MostBytes(d.SMs * d.Limits.WarpsPerSM))
			spare <- r
		}
	}()
	return spare
}

// probes are the launches of instrumented copies since the last FinishProbes.
type probes struct {
	results []*Probed
	reading sync.WaitGroup

	records      cuda.Address // that a copy writes
	recordsBytes int64
}

func (p *probes) reserve(arena *memory.Arena, bytes int64) (err error) {
	if bytes <= p.recordsBytes {
		return nil
	}
	const unit = 2 << 20 // what the driver takes anyway
	p.recordsBytes = (bytes + unit - 1) / unit * unit
	if err = arena.Free(p.records); err == nil {
		p.records, err = arena.Alloc(p.recordsBytes)
	}
	return err
}

// StartProbe runs the instrumented copy once, after a flush as a sample would. Another thread sums up its records.
// cubin is the copy with no register cap. If it is nil, the driver compiles that.
func (s *Session) StartProbe(l Launch, cubin []byte) error {
	s.instrumented[variant{code: s.variantOf(l).code, probe: true}] = cubin
	p, probed := &s.probes, &Probed{}
	p.results = append(p.results, probed)
	fits, err := s.Fit([]Launch{l})
	if err != nil {
		return err
	}
	v, l, err := s.matchingCopy(l, fits[0])
	switch {
	case driversFault(err):
		return err
	case err != nil:
		probed.Refused = err.Error()
		return nil
	case l.Grid.Count() > math.MaxInt32:
		probed.Refused = "the instrumented copy counts blocks in 32 bits"
		return nil
	}
	d := s.context.Device
	sampling := instrument.NewSampling(int64(l.Grid.Count()), d.SMs, fits[0].BlocksPerSM, occupancy.WarpsIn(l.Block.Count()))
	records := <-s.context.spareRecords
	records.Resize(sampling.Bytes())
	if err := s.record(v, l, sampling, records.Data); err != nil {
		s.context.spareRecords <- records
		return err
	}
	p.reading.Go(func() {
		defer func() { s.context.spareRecords <- records }()
		var err error
		if probed.Activity, err = sampling.Activity(records, d.Limits.WarpsPerSM); err != nil {
			probed.Refused = err.Error()
		} else if l.CarveOutPct > 0 {
			probed.MostBlocks = sampling.MostBlocks(records)
		}
	})
	return nil
}

// record launches a copy, and reads what its warps stored into data.
func (s *Session) record(v variant, l Launch, sampling instrument.Sampling, data []byte) error {
	constant, _, err := s.codes[v].module.Variable(instrument.Variable)
	if err != nil {
		return err
	}
	p, stream := &s.probes, s.context.kernels.Stream
	if err := p.reserve(&s.memory.Arena, sampling.Bytes()); err != nil {
		return err
	}
	launch, err := s.prepare(v, l, s.job.Setups[l.Setup].Launch)
	if err != nil {
		return err
	}
	for _, step := range []func() error{
		func() error { return constant.Write(sampling.Constant(uint64(p.records))) },
		func() error { return stream.Fill(p.records, 0, sampling.Bytes()/4) },
		func() error { return s.queueRestore(v) },
		s.context.timer.QueueFlush, launch.queue, stream.Synchronize,
		func() error { return p.records.Read(data) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// FinishProbes returns an outcome for each StartProbe since it was last called.
func (s *Session) FinishProbes() (all []Probed) {
	s.probes.reading.Wait()
	for _, probed := range s.probes.results {
		all = append(all, *probed)
	}
	s.probes.results = nil
	return all
}

// matchingCopy finds an instrumented launch with the original's resident blocks.
// A copy that needs more registers is held to the original's, and one that needs fewer is padded.
func (s *Session) matchingCopy(l Launch, original Fit) (variant, Launch, error) {
	for _, registerCap := range []int{l.RegisterCap, original.Usage.Registers} {
		v := variant{code: s.variantOf(l).code, registerCap: registerCap, probe: true}
		c, err := s.code(v)
		if errors.Is(err, errNoPTX) {
			return v, l, err
		} else if err != nil {
			return v, l, fmt.Errorf("the instrumented copy does not compile: %w", err)
		}
		if padded, matches, err := s.withBlocksPerSM(c, l, original.BlocksPerSM); matches || err != nil {
			return v, padded, err
		}
	}
	return variant{}, l, errors.New("the instrumented copy cannot keep the kernel's resident blocks")
}
