package gpu

import (
	"errors"
	"fmt"
	"math"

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

// records is the device memory that the instrumented copy writes, and the host's copy of it.
type records struct {
	address cuda.Address
	host    []byte
}

func (r *records) reserve(arena *memory.Arena, bytes int64) (err error) {
	if bytes <= int64(len(r.host)) {
		return nil
	}
	if err := arena.Free(r.address); err != nil {
		return err
	}
	const unit = 2 << 20 // what the driver takes anyway
	r.host = make([]byte, (bytes+unit-1)/unit*unit)
	r.address, err = arena.Alloc(int64(len(r.host)))
	return err
}

// Probe runs the instrumented copy once, after a flush as a sample would.
func (s *Session) Probe(l Launch) (Probed, error) {
	fits, err := s.Fit([]Launch{l})
	if err != nil {
		return Probed{}, err
	}
	v, l, err := s.matchingCopy(l, fits[0])
	if driversFault(err) {
		return Probed{}, err
	} else if err != nil {
		return Probed{Refused: err.Error()}, nil
	}
	constant, _, err := s.codes[v].module.Variable(instrument.Variable)
	if err != nil {
		return Probed{}, err
	}
	if l.Grid.Count() > math.MaxInt32 {
		return Probed{Refused: "the instrumented copy counts blocks in 32 bits"}, nil
	}
	d := s.Facts.Device
	sampling := instrument.NewSampling(int64(l.Grid.Count()), d.SMs, fits[0].BlocksPerSM, occupancy.WarpsIn(l.Block.Count()))
	if err := s.records.reserve(&s.memory.Arena, sampling.Bytes()); err != nil {
		return Probed{}, err
	}
	launch, err := s.prepare(v, l, s.job.Setups[l.Setup].Arguments)
	if err != nil {
		return Probed{}, err
	}
	data, stream := s.records.host[:sampling.Bytes()], s.context.kernels.Stream
	for _, step := range []func() error{
		func() error { return constant.Write(sampling.Constant(uint64(s.records.address))) },
		func() error { return stream.Fill(s.records.address, 0, sampling.Bytes()/4) },
		s.memory.QueueRestore, s.context.timer.QueueFlush, launch, stream.Synchronize,
		func() error { return s.records.address.Read(data) },
	} {
		if err := step(); err != nil {
			return Probed{}, err
		}
	}
	activity, err := sampling.Activity(data, d.Limits.WarpsPerSM)
	if err != nil {
		return Probed{Refused: err.Error()}, nil
	}
	probed := Probed{Activity: activity}
	if l.CarveOutPct > 0 {
		probed.MostBlocks = sampling.MostBlocks(data)
	}
	return probed, nil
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
		padding, err := s.padding(c, l, original.BlocksPerSM)
		if err != nil {
			return v, l, err
		}
		padded := l
		padded.SharedBytes += padding
		if blocks, err := s.blocksPerSM(c, padded); err != nil || blocks == original.BlocksPerSM {
			return v, padded, err
		}
	}
	return variant{}, l, errors.New("the instrumented copy cannot keep the kernel's resident blocks")
}
