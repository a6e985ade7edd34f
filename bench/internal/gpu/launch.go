package gpu

import (
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/clock"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// Launch is one way to start the workload's kernel, or the empty kernel in its place.
type Launch struct {
	Setup       results.Configuration // a key of Job.Setups
	Block, Grid dim.Dim
	SharedBytes int // dynamic
	CarveOutPct int // 0 for the driver's choice
	RegisterCap int // 0 for none
	Empty       bool
}

// LaunchOf returns the launch that a point describes.
func LaunchOf(p *results.Point) Launch {
	return Launch{Setup: p.Base(), Block: p.BlockDim(), Grid: p.GridDim(), SharedBytes: p.SharedBytes, CarveOutPct: p.CarveOutPct, RegisterCap: p.RegisterCap}
}

// Emptied returns the empty kernel in the same geometry.
func (l Launch) Emptied() Launch {
	l.RegisterCap, l.Empty = 0, true
	return l
}

// Floor is the launch that shows what the timer reads for no work.
var Floor = Launch{Block: dim.Of(occupancy.WarpSize), Grid: dim.Of(1), Empty: true}

// prepare restores the module's variables, and returns a function that queues the launch.
func (s *Session) prepare(v variant, l Launch, arguments []workload.Value) (queue func() error, err error) {
	c, err := s.code(v)
	if err == nil && c.variables == nil {
		if err = s.memory.SetConstants(c.module, c.from.Symbols, s.job.Constants); err == nil {
			c.variables, err = s.memory.SaveVariables(c.module, c.from.Variables)
		}
		if err == nil && s.replay != nil {
			c.replayed, err = s.replay.FindVariables(c.module, c.from.Regions)
		}
	}
	if err == nil {
		err = c.variables.QueueRestore()
	}
	if err != nil {
		return nil, err
	}
	var args []cuda.Arg
	for i := 0; i < len(arguments) && !l.Empty; i++ {
		args = append(args, s.memory.Encode(arguments[i]))
	}
	geometry := cuda.Geometry{Grid: l.Grid, Block: l.Block, DynamicSharedBytes: l.SharedBytes}
	if snapshot := s.job.Snapshot; snapshot != nil && !l.Empty {
		geometry.Cluster, geometry.Cooperative = snapshot.Attributes.Cluster, snapshot.Attributes.Cooperative
	}
	return func() error {
		c.hasRun = true
		return s.context.kernels.Stream.Launch(c.function, geometry, args...)
	}, c.configure(l)
}

// runOnce waits for the launch. It returns a rough time, and the variables that changed.
func (s *Session) runOnce(v variant, l Launch, arguments []workload.Value) (us float64, changed []string, err error) {
	launch, err := s.prepare(v, l, arguments)
	if err == nil {
		us, err = s.context.timer.Once(launch)
	}
	if err == nil {
		changed, err = s.codes[v].variables.NoteChanged()
	}
	return us, changed, err
}

func (s *Session) trial(l Launch) check.Launch {
	setup := s.job.Setups[l.Setup]
	return check.Launch{Setup: l.Setup, Lengths: setup.Lengths, Run: func() (float64, []string, error) {
		return s.runOnce(s.variantOf(l), l, setup.Arguments)
	}}
}

// Try is check.Checker.Try.
func (s *Session) Try(l Launch, compare bool) (check.Trial, error) {
	return s.checker.Try(s.trial(l), compare)
}

// Retry is check.Checker.Retry.
func (s *Session) Retry(l Launch, compare bool) (check.Trial, error) {
	return s.checker.Retry(s.trial(l), compare)
}

// Keep is check.Checker.Keep.
func (s *Session) Keep() error { return s.checker.Keep() }

// Read is check.Checker.Read.
func (s *Session) Read(buffer int, kept bool, spans []memory.Span) (memory.Elements, error) {
	return s.checker.Read(buffer, kept, spans)
}

func (s *Session) sample(l Launch) clock.Sample {
	return func() (func() error, error) {
		launch, err := s.prepare(s.variantOf(l), l, s.job.Setups[l.Setup].Arguments)
		if err == nil && !l.Empty {
			err = s.queueRestore(s.variantOf(l))
		}
		return launch, err
	}
}

// Time takes one sample of each of up to clock.MaxBatch launches.
func (s *Session) Time(launches []Launch) (clock.Batch, error) {
	samples := make([]clock.Sample, len(launches))
	for i, l := range launches {
		samples[i] = s.sample(l)
		if c := s.codes[s.variantOf(l)]; c != nil && c.hasRun {
			continue
		}
		if err := s.context.timer.WarmUp(samples[i]); err != nil {
			return clock.Batch{}, err
		}
	}
	return s.context.timer.Time(samples)
}
