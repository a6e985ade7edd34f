package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/nsight"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/internal/scratch"
	"github.com/blocksweep/blocksweep/results"
)

// pointsToProfile finds the points of a tuned run's curve among all that it has.
func pointsToProfile(run *results.Run) (points []*results.Point) {
	chosen := model.WorthCounters(run.Curve())
	if run.Tuning == nil {
		return chosen
	}
	for _, p := range model.Timed(run.Points) {
		if p.Tuned == run.Tuning.CurveValues && slices.ContainsFunc(chosen, func(c *results.Point) bool { return c.BlockDim() == p.BlockDim() }) {
			points = append(points, p)
		}
	}
	return points
}

// addCounters runs a worker of its own under Nsight Compute. It returns why there are no counters.
func (s *sweep) addCounters(ctx context.Context, run *results.Run) (whyNot string) {
	points := pointsToProfile(run)
	if len(points) == 0 {
		return ""
	}
	s.report("reading counters", 0)
	all, err := s.profile(ctx, points, run.Settings.Cache)
	if err != nil {
		return err.Error()
	}
	for i, p := range points {
		p.Counters = &all[i]
	}
	return ""
}

func (s *sweep) profile(ctx context.Context, points []*results.Point, cache results.Cache) ([]results.Counters, error) {
	ncu, err := nsight.Find()
	if err != nil {
		return nil, err
	}
	dir, err := scratch.New()
	if err != nil {
		return nil, err
	}
	defer dir.Remove()
	var entries []string
	for _, p := range points {
		entries = append(entries, s.bound.codeOf(p.Base()).Entry)
	}
	logPath := filepath.Join(dir.Path, "counters.csv")
	profiled := worker.Client{Profiler: append([]string{ncu}, nsight.Arguments(s.device, slices.Compact(entries), cache, logPath)...)}

	// Two workers would need twice the memory.
	s.client.Restart()
	_, err = profiled.Open(ctx, s.device.UUID, &s.bound.job, s.plan.Timeout)
	for i := 0; i < len(points) && err == nil; i++ {
		err = profiled.Launch(ctx, gpu.LaunchOf(points[i]), model.MeanUS(points[i].Samples))
	}
	profiled.Restart()

	log, _ := os.ReadFile(logPath) // with none, the worker's error or Read's says why
	if complaint := nsight.Complaint(string(log)); complaint != "" {
		return nil, errors.New(complaint)
	} else if err != nil {
		// Ctrl-C reaches the profiler too, which can die before this process has seen the signal.
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
		return nil, fmt.Errorf("under %s: %w", ncu, err)
	}
	return nsight.Read(string(log), len(points))
}
