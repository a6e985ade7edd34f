package gpu

import (
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// Launch is one way to start the workload's kernel, or the empty kernel in its place.
type Launch struct {
	SetupKey      results.Configuration // a key of Job.Setups
	Block, Grid   dim.Dim
	SharedBytes   int // dynamic
	CarveOutPct   int // 0 for the job's, which is mostly the driver's choice
	RegisterCap   int // 0 for none
	EmptyKernel   bool
	BatchLaunches int // launches back to back in a sample; 0 for a single one
}

// LaunchOf returns the launch that a point describes.
func LaunchOf(p *results.Point) Launch {
	return Launch{SetupKey: p.BlockAndTunedOnly(), Block: p.BlockDim(), Grid: p.GridDim(), SharedBytes: p.DynamicSharedBytes, CarveOutPct: p.CarveOutPct, RegisterCap: p.RegisterCap}
}

// WithEmptyKernel returns the empty kernel in the same geometry.
func (l Launch) WithEmptyKernel() Launch {
	l.RegisterCap, l.EmptyKernel = 0, true
	return l
}

// InBatch returns the launch as a batch of this many, or for 0 alone.
func (l Launch) InBatch(launches int) Launch {
	l.BatchLaunches = launches
	return l
}

// EmptyLaunch is the launch that shows what the timer reads for no work.
var EmptyLaunch = Launch{Block: dim.Of(occupancy.WarpSize), Grid: dim.Of(1), EmptyKernel: true}

// readyLaunch is a launch that is ready to be queued.
type readyLaunch struct {
	stream   cuda.Stream
	code     *loadedCode
	geometry cuda.Geometry
	args     []cuda.Arg
}

func (p readyLaunch) queue() error {
	p.code.hasRun = true
	return p.stream.Launch(p.code.function, p.geometry, p.args...)
}

// onBufferCopy returns the launch with its pointers into one of the copies.
func (p readyLaunch) onBufferCopy(copies *memory.Copies, nth int) readyLaunch {
	if p.args != nil {
		p.args = copies.Redirect(p.args, nth)
	}
	return p
}

// prepare restores the module's variables. setup gives the launch its arguments and its kind.
func (s *Session) prepare(v variant, l Launch, setup workload.Launch) (readyLaunch, error) {
	c, err := s.modules.code(v)
	if err == nil && c.variables == nil {
		if err = s.memory.SetConstants(c.module, c.source.ConstantSymbols, s.job.Constants); err == nil {
			c.variables, err = s.memory.SaveVariables(c.module, c.source.Variables)
		}
		if err == nil {
			err = s.data.findVariables(c)
		}
	}
	if err == nil {
		err = c.variables.QueueRestore()
	}
	if err != nil {
		return readyLaunch{}, err
	}
	if l.EmptyKernel {
		setup = workload.Launch{}
	}
	args := lists.Map(s.arguments(setup), func(argument []byte) cuda.Arg { return argument })
	geometry := cuda.Geometry{Grid: l.Grid, Block: l.Block, DynamicSharedBytes: l.SharedBytes, Cluster: setup.Cluster, Cooperative: setup.IsCooperative()}
	if w := s.job.Caches.Window; !l.EmptyKernel {
		geometry.AccessWindow = cuda.AccessWindow{At: cuda.Address(w.Address), Bytes: w.Bytes, HitRatio: w.HitRatio, OnHit: w.OnHit, OnMiss: w.OnMiss}
	}
	if cluster := setup.Cluster; c.source.Needs.GridCountsClusters && cluster.X > 0 {
		geometry.Grid, geometry.Cluster = dim.Of(l.Grid.X/cluster.X, l.Grid.Y/cluster.Y, l.Grid.Z/cluster.Z), dim.Dim{}
	}
	return readyLaunch{s.context.kernels.Stream, c, geometry, args}, c.setSharedMemory(l)
}

func (s *Session) arguments(setup workload.Launch) [][]byte {
	return lists.Map(setup.Arguments, s.memory.EncodeWithAddresses)
}

// runOnce waits for the launch. It returns a rough time, and the variables that changed.
func (s *Session) runOnce(v variant, l Launch, setup workload.Launch) (us float64, changed []memory.ChangedVariable, err error) {
	launch, err := s.prepare(v, l, setup)
	if err == nil {
		us, err = s.context.timer.RoughTimeUS(launch.queue)
	}
	if err == nil {
		changed, err = launch.code.variables.FindChanged()
	}
	return us, changed, err
}

// prepareRestored is prepare for a launch that is not checked, which gets the input that the checked one had.
func (s *Session) prepareRestored(v variant, l Launch) (readyLaunch, error) {
	launch, err := s.prepare(v, l, s.job.Setups[l.SetupKey].Launch)
	if err == nil && !l.EmptyKernel {
		err = s.data.queueRestore(launch.code)
	}
	return launch, err
}

func (s *Session) runRestored(v variant, l Launch) error {
	launch, err := s.prepareRestored(v, l)
	if err != nil {
		return err
	}
	return lists.RunUntilError(launch.queue, launch.stream.Synchronize)
}

// LaunchForProfiler runs the kernel for a profiler to watch.
type LaunchForProfiler struct {
	Launch       Launch
	UnprofiledUS float64 // that it takes with no profiler
}

func (q LaunchForProfiler) run(s *Session) (Done, error) {
	return Done{}, s.runRestored(s.job.variantOf(q.Launch), q.Launch)
}
