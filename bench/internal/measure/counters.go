package measure

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/measure/nsight"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/internal/scratch"
	"github.com/blocksweep/blocksweep/results"
)

// pointsForCounters finds the points that the model chooses from the run's curve, which has copies with no tuned values.
func pointsForCounters(run *results.Run) (points []*results.Point) {
	timed, vary := model.TimedPoints(run.Points), run.Settings.Vary
	for _, chosen := range model.PointsForCounters(run.Curve()) {
		c := chosen.Configuration(vary)
		c.Tuned = run.TuningOrEmpty().CurveValues
		points = append(points, timed[slices.IndexFunc(timed, func(p *results.Point) bool { return p.Configuration(vary) == c })])
	}
	return points
}

// addCounters runs a worker of its own under Nsight Compute.
func addCounters(ctx context.Context, s *engine.Sweep, run *results.Run) error {
	if !s.Counters || ctx.Err() != nil { // the times stand without them
		return nil
	}
	points := pointsForCounters(run)
	if len(points) == 0 {
		return nil
	}
	s.ReportProgress("reading counters", 0)
	all, err := readNsightCounters(ctx, s, points, run.Settings.Cache)
	if err != nil {
		s.Warn(results.WarnNoCounters, "no hardware counters were read: "+err.Error())
		return ctx.Err()
	}
	for i, p := range points {
		p.Counters = &all[i]
	}
	return nil
}

func readNsightCounters(ctx context.Context, s *engine.Sweep, points []*results.Point, cache results.Cache) ([]results.Counters, error) {
	ncu, err := nsight.Find()
	if err != nil {
		return nil, err
	}
	dir, err := scratch.New()
	if err != nil {
		return nil, err
	}
	defer dir.Remove()
	entries := lists.Map(points, func(p *results.Point) string { return s.Build.CodeOf(p.BlockAndTunedOnly()).EntrySymbol })
	logPath := filepath.Join(dir.Path, "counters.csv")
	profiled := worker.Client{ProfilerCommand: append([]string{ncu}, nsight.Arguments(s.GPU, slices.Compact(entries), cache, logPath)...)}

	// Two workers would need twice the memory.
	s.Worker.Restart()
	_, err = profiled.LoadJob(ctx, s.GPU.UUID, &s.Build.Job, s.Timeout)
	for i := 0; i < len(points) && err == nil; i++ {
		_, err = worker.Call(ctx, &profiled, gpu.LaunchForProfiler{Launch: gpu.LaunchOf(points[i]), UnprofiledUS: model.MeanUS(points[i].Samples)})
	}
	profiled.Restart()

	log, _ := os.ReadFile(logPath) // with none, the worker's error or Read's says why
	if message := nsight.ErrorIn(string(log)); message != "" {
		return nil, errors.New(message)
	} else if err != nil {
		// Ctrl-C reaches the profiler too, which can die before this process has seen the signal.
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
		return nil, fmt.Errorf("under %s: %w", ncu, err)
	}
	return nsight.ParseCounters(string(log), len(points))
}
