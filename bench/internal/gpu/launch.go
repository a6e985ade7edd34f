package gpu

import (
	"time"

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
	Batch       int // launches back to back in a sample; 0 for a single one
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

// InBatch returns the launch as a batch of this many, or for 0 alone.
func (l Launch) InBatch(launches int) Launch {
	l.Batch = launches
	return l
}

// Floor is the launch that shows what the timer reads for no work.
var Floor = Launch{Block: dim.Of(occupancy.WarpSize), Grid: dim.Of(1), Empty: true}

// prepared is a launch that is ready to be queued.
type prepared struct {
	stream   cuda.Stream
	code     *code
	geometry cuda.Geometry
	args     []cuda.Arg
}

func (p prepared) queue() error {
	p.code.hasRun = true
	return p.stream.Launch(p.code.function, p.geometry, p.args...)
}

// on returns the launch with its pointers into one of the copies.
func (p prepared) on(copies *memory.Copies, nth int) prepared {
	if p.args != nil {
		p.args = copies.Redirect(p.args, nth)
	}
	return p
}

// prepare restores the module's variables. setup gives the launch its arguments and its kind.
func (s *Session) prepare(v variant, l Launch, setup workload.Launch) (prepared, error) {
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
		return prepared{}, err
	}
	if l.Empty {
		setup = workload.Launch{}
	}
	var args []cuda.Arg
	for _, argument := range s.arguments(setup) {
		args = append(args, argument)
	}
	geometry := cuda.Geometry{Grid: l.Grid, Block: l.Block, DynamicSharedBytes: l.SharedBytes, Cluster: setup.Cluster, Cooperative: setup.IsCooperative()}
	if cluster := setup.Cluster; c.from.Needs.GridCountsClusters && cluster.X > 0 {
		geometry.Grid, geometry.Cluster = dim.Of(l.Grid.X/cluster.X, l.Grid.Y/cluster.Y, l.Grid.Z/cluster.Z), dim.Dim{}
	}
	return prepared{s.context.kernels.Stream, c, geometry, args}, c.configure(l)
}

func (s *Session) arguments(setup workload.Launch) (all [][]byte) {
	for _, argument := range setup.Arguments {
		all = append(all, s.memory.Encode(argument))
	}
	return all
}

// runOnce waits for the launch. It returns a rough time, and the variables that changed.
func (s *Session) runOnce(v variant, l Launch, setup workload.Launch) (us float64, changed []memory.ChangedVariable, err error) {
	launch, err := s.prepare(v, l, setup)
	if err == nil {
		us, err = s.context.timer.Once(launch.queue)
	}
	if err == nil {
		changed, err = s.codes[v].variables.NoteChanged()
	}
	return us, changed, err
}

func (s *Session) trial(l Launch) check.Launch {
	setup := s.job.Setups[l.Setup]
	return check.Launch{Setup: l.Setup, Lengths: setup.Lengths, Run: func() (float64, []memory.ChangedVariable, error) {
		return s.runOnce(s.variantOf(l), l, setup.Launch)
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
		if l.Batch > 0 {
			return s.batchSample(l)
		}
		launch, err := s.prepare(s.variantOf(l), l, s.job.Setups[l.Setup].Launch)
		if err == nil && !l.Empty {
			err = s.queueRestore(s.variantOf(l))
		}
		return launch.queue, err
	}
}

// warmUp takes a sample unless its function, or its graph, has run before.
func (s *Session) warmUp(l Launch) error {
	_, hasGraph := s.graphs[l]
	if c := s.codes[s.variantOf(l)]; hasGraph || l.Batch == 0 && c != nil && c.hasRun {
		return nil
	}
	return s.context.timer.WarmUp(s.sample(l))
}

// Time takes one sample of each of up to clock.MaxGroup launches. A batch's time is that of all its launches.
func (s *Session) Time(launches []Launch) (clock.Group, error) {
	if len(s.graphs) > mostGraphs {
		if err := s.destroyGraphs(); err != nil {
			return clock.Group{}, err
		}
	}
	samples := make([]clock.Sample, len(launches))
	for i, l := range launches {
		if err := s.warmUp(l); err != nil {
			return clock.Group{}, err
		}
		samples[i] = s.sample(l)
	}
	return s.context.timer.Time(samples)
}

// Sustain is clock.Timer.Sustain. With withoutKernel, only what surrounds the launch is run.
func (s *Session) Sustain(l Launch, duration time.Duration, withoutKernel bool) (clock.Sustained, error) {
	if err := s.warmUp(l); err != nil {
		return clock.Sustained{}, err
	}
	sample := s.sample(l)
	return s.context.timer.Sustain(func() (launch func() error, err error) {
		if launch, err = sample(); withoutKernel {
			launch = func() error { return nil }
		}
		return launch, err
	}, duration)
}
