package engine

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/build"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/sampler"
	"github.com/blocksweep/blocksweep/bench/internal/telemetry"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/grid"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// Settings are how to measure. They are those of a bench.Plan.
type Settings struct {
	Vary              results.Axis
	Timing            results.TimingMode
	Seed              uint64
	Repeats           int
	Timeout           time.Duration
	OnlyDividingSizes bool
	Energy, Counters  bool
}

// Parts are what a sweep is put together from.
type Parts struct {
	Settings
	NewVerifier func(s *Sweep) Verifier // the Subject's
	Strategy    Strategy
	Measurers   []Measurer
	Worker      *worker.Client
}

// GPUTurn is what a sweep learns once the GPU is its own.
type GPUTurn struct {
	GPU               results.Device
	Started           time.Time
	ReportProgress    func(stage string, share float64)
	ShowStatus        func(line string) // may be nil
	WaitForCompilers  func()            // until nothing else is being compiled
	PreviousSteadyMHz float64           // the steady clock of the sweep before; 0 if there was none
}

// Sweep is one plan under way.
type Sweep struct {
	Parts
	GPUTurn
	Build    *build.Build
	Verifier Verifier
	Facts    gpu.DriverFacts
	Fits     map[*results.Point]gpu.Fit // what the driver said, beyond what the record holds

	// These go into the record.
	Points, Padded, Regridded []*results.Point
	Suggested                 *results.Point // may be among Points too
	MaxGridThreads            int64          // the most that a whole grid has
	Sampling                  sampler.Outcome

	RestedMHz []float64
	Batches   Batches
	// NothingToExplain means that there can be no loss, so that no evidence is gathered. A Verifier may set it.
	NothingToExplain bool
	// Effort bounds what the measurers spend. A Verifier may set it.
	Effort workload.Effort
	// OtherGrids is nil unless a Verifier has found that the kernel may take them.
	OtherGrids *OtherGrids
	// ActivityCopyFailed means that the instrumented copy has failed. Each further try could cost a new worker and a timeout.
	ActivityCopyFailed bool

	describedPoints  map[results.Configuration]*results.Point
	boundsCopyFailed bool
	warnings         map[results.WarningCode]string
}

// OtherGrids is what is known of a kernel that strides over its grid.
type OtherGrids struct {
	// Search asks for the fastest grids. Those that are Given are timed in any case.
	Search bool
	Given  []grid.Choice

	Arguments    [][]byte
	SizeArgument int   // as in a grid.Formula; 0 if none seems to be the problem's size
	MostElements int64 // that any of its arrays can have
	BlockIsSafe  func(dim.Dim) bool
}

// Batches is what is known of timing the kernel back to back.
type Batches struct {
	// UseIfKernelIsShort asks for them if the kernel is too short for single launches. A Verifier may set it.
	UseIfKernelIsShort bool
	Planned            bool
	gpu.BatchSize
	// LaunchesPerSample is how many launches a timed sample has, or 0 for a single one.
	LaunchesPerSample int
}

// New does all that needs no worker.
func New(ctx context.Context, parts Parts, plan build.Plan, t build.Toolchain) (*Sweep, error) {
	if err := parts.Strategy.Prepare(ctx, plan, t); err != nil {
		return nil, err
	}
	s := &Sweep{Parts: parts, warnings: map[results.WarningCode]string{}}
	return s, s.build(ctx, plan, t)
}

func (s *Sweep) build(ctx context.Context, plan build.Plan, t build.Toolchain) (err error) {
	if s.Build, err = s.Strategy.Build(ctx, plan, t); err != nil {
		return err
	}
	s.Verifier = s.NewVerifier(s)
	s.ForgetDescribed()
	return nil
}

// Run returns no record if it fails before the first point is proposed.
func (s *Sweep) Run(ctx context.Context, turn GPUTurn) (*results.Run, error) {
	ctx, s.GPUTurn = s.Build.Plan.WithCompileTimeout(ctx), turn
	if err := s.Strategy.Start(ctx, s); err != nil {
		return nil, err
	}
	if err := s.loadJobInWorker(ctx); err != nil {
		return nil, err
	}
	recorder := telemetry.Start(s.GPU.UUID, s.Started)
	err := s.Verifier.Start(ctx)
	if err == nil {
		err = s.Strategy.Run(ctx, s)
	}
	stopping := time.Now()
	log := recorder.Stop()
	waited := time.Since(stopping) // for NVML, which is no part of the sweep
	for _, m := range s.Measurers {
		if m.AfterRounds != nil && err == nil {
			err = m.AfterRounds(ctx, s)
		}
	}
	wall := time.Since(s.Started) - waited
	run := s.Record(log)
	if len(run.Points) == 0 {
		return nil, err
	}
	for _, m := range s.Measurers {
		if m.Finish != nil && err == nil {
			err = m.Finish(ctx, s, run)
		}
	}
	run.WallSeconds, run.Partial = wall.Round(time.Millisecond).Seconds(), err != nil
	run.Warnings = append(listWarnings(s, run.Curve(), log.Err), run.Warnings...)
	return run, err
}

// loadJobInWorker blames the input for code that the driver refuses, unless that is known to be good.
func (s *Sweep) loadJobInWorker(ctx context.Context) (err error) {
	s.Facts, err = s.Worker.LoadJob(ctx, s.GPU.UUID, &s.Build.Job, s.Timeout)
	if failure, ok := errors.AsType[*worker.Failure](err); !ok || !failure.BadInput || s.Build.Plan.Workload.IsBuiltinCode {
		return err
	}
	// A driver loads the cubins of any toolkit up to its own major version.
	if compiler := s.Build.CodeOf(s.Build.Job.FirstConfig).Compiler; majorVersion(compiler) > majorVersion(s.GPU.CUDAVersion) {
		return fmt.Errorf("%s is too new for this driver, which supports CUDA %s; update the driver, or name an older nvcc with --compiler (%w)",
			compiler, s.GPU.CUDAVersion, err)
	}
	return build.BlameInput(err)
}

// majorVersion reads 13 from "13.0" or "nvcc 13.0.88", and 0 from "".
func majorVersion(version string) int {
	text, _, _ := strings.Cut(version[strings.LastIndex(version, " ")+1:], ".")
	major, _ := strconv.Atoi(text)
	return major
}
