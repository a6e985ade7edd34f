package engine

import (
	"context"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/build"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/strategy"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/results"
)

// AxisStrategy is the Strategy of a plain sweep.
type AxisStrategy struct{ Choices strategy.AxisOptions }

//revive:disable:exported Strategy and strategy.Engine describe them.

func (AxisStrategy) Prepare(context.Context, build.Plan, build.Toolchain) error { return nil }
func (AxisStrategy) Start(context.Context, *Sweep) error                        { return nil }
func (AxisStrategy) Record(*results.Run)                                        {}

func (AxisStrategy) Build(ctx context.Context, plan build.Plan, t build.Toolchain) (*build.Build, error) {
	return build.New(ctx, plan, t)
}

func (a AxisStrategy) Run(ctx context.Context, s *Sweep) error {
	return s.Build.Plan.Axis.Sweep(ctx, s, a.Choices)
}

func (s *Sweep) Device() results.Device { return s.GPU }
func (s *Sweep) IsCooperative() bool {
	return s.Build.Launches[s.Build.Job.FirstConfig].IsCooperative()
}

func (s *Sweep) ResizeProblem(ctx context.Context, threads int64) (err error) {
	plan := s.Build.Plan
	if plan.Workload, err = plan.Workload.WithThreads(threads); err != nil {
		return build.BlameInput(err)
	}
	if err := s.build(ctx, plan, s.Build.Toolchain); err != nil {
		return err
	}
	return s.loadJobInWorker(ctx)
}

// SuggestedBlock is for one code and one dimension.
func (s *Sweep) SuggestedBlock() (results.Configuration, bool) {
	c := results.Configuration{Block: dim.Of(s.Facts.SuggestedBlock)}
	_, isBuilt := s.Build.Job.Setups[c]
	return c, (isBuilt || slices.Contains(s.Build.SuggestableSizes, c)) && !s.Build.Plan.MultiDimBlocks && !s.Build.CodePerSize(s.Build.Job.FirstConfig)
}

func (s *Sweep) LastTimeUS(p *results.Point) float64 {
	return float64(s.Worker.EstimateLaunchTime(gpu.LaunchOf(p))) / float64(time.Microsecond)
}

func (s *Sweep) DispatchUS(ctx context.Context, p *results.Point) (float64, error) {
	group, err := s.Worker.Time(ctx, []gpu.Launch{gpu.EmptyLaunch, gpu.LaunchOf(p).WithEmptyKernel()})
	if err != nil {
		return 0, err
	}
	return group.TimeUS[1] - group.TimeUS[0], nil
}
