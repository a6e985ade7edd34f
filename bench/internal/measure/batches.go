package measure

import (
	"context"
	"math/bits"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// A batch takes up to maxBatchUS, so that the few microseconds of its events are lost in it.
	maxBatchUS       = 2000
	maxBatchLaunches = 256
	// A graph takes far longer to make than to run.
	maxBatchLaunchesInBudget = 32
	// shortKernelTimerFloors is the time, in floors of the timer, below which a program's kernel is timed in batches.
	shortKernelTimerFloors = 8
)

// PlanBatches decides once, after the checks, which show what the kernel changes.
func PlanBatches(ctx context.Context, s *engine.Sweep, points []*results.Point) error {
	b, isAsked := &s.Batches, s.Timing == results.Batch
	points = engine.PendingPoints(points)
	if b.Planned || len(points) == 0 || !isAsked && !s.Energy && !b.UseIfKernelIsShort {
		return nil
	}
	b.Planned = true
	if !isAsked && !s.Energy && s.Effort.LaunchTime > maxBatchUS*time.Microsecond {
		return nil
	}
	mostLaunches := maxBatchLaunches
	if s.Effort.IsBounded() {
		mostLaunches = maxBatchLaunchesInBudget
	}
	us, floorUS, err := timeFastest(ctx, s, points)
	isShort := us < shortKernelTimerFloors*floorUS
	if err != nil || !isAsked && !s.Energy && !isShort {
		return err
	}
	b.BatchSize, err = sizeBatch(ctx, s, min(mostLaunches, 1<<bits.Len(max(2, uint(maxBatchUS/us))/2)))
	if isAsked || b.UseIfKernelIsShort && isShort {
		b.LaunchesPerSample = b.Launches
	}
	if isAsked || b.UseIfKernelIsShort {
		s.Warn(results.WarnBatchingRefused, engine.WrapIfNotEmpty("single launches were timed, not batches, because ", b.Refused, ""))
	}
	return err
}

// ForgetBatches makes PlanBatches decide again. The worker loads the job anew, without its copies.
func ForgetBatches(ctx context.Context, s *engine.Sweep) {
	s.Worker.Unload(ctx)
	s.Batches, s.Build.Job.CopiedForBatch = engine.Batches{UseIfKernelIsShort: s.Batches.UseIfKernelIsShort}, nil
	s.Warn(results.WarnBatchingRefused, "")
}

func sizeBatch(ctx context.Context, s *engine.Sweep, wanted int) (gpu.BatchSize, error) {
	copied, refused := s.Verifier.BuffersToCopyForBatch()
	if refused != "" {
		return gpu.BatchSize{Refused: refused}, nil
	}
	s.Build.Job.CopiedForBatch = copied // for a new worker
	size, err := worker.Call(ctx, s.Worker, gpu.FindBatchSize{Copied: copied, MaxLaunches: wanted})
	if err != nil || size.Launches == 0 || copied == nil {
		return size, err
	}
	right, err := s.Verifier.IsRightOnBatchCopies(ctx, size.Launches)
	if !right && err == nil {
		size = gpu.BatchSize{Refused: "each launch needs its own copy of the memory, and on a copy it gives another result"}
	}
	return size, err
}

// timeFastest samples the size that its check showed to be fastest, and the floor, since a check's time includes the host's.
func timeFastest(ctx context.Context, s *engine.Sweep, points []*results.Point) (us, floorUS float64, err error) {
	const samples = 5
	p := slices.MinFunc(points, lists.By(s.LastTimeUS))
	taken, err := s.Worker.Time(ctx, slices.Concat(slices.Repeat([]gpu.Launch{gpu.LaunchOf(p)}, samples), slices.Repeat([]gpu.Launch{gpu.EmptyLaunch}, samples)))
	if worker.KernelFailure(err) != nil { // sampling meets it again, and finds its size
		return max(1, s.LastTimeUS(p)), 0, nil
	} else if err != nil {
		return 0, 0, err
	}
	return stats.Median(taken.TimeUS[:samples]), stats.Median(taken.TimeUS[samples:]), nil
}
