package measure

import (
	"context"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/results"
)

// addActivity runs the instrumented copy, which records when its warps start and end.
func addActivity(ctx context.Context, s *engine.Sweep, r *engine.Round) error {
	if s.NothingToExplain {
		return nil // a library's PTX would be slow to compile for nothing
	}
	points := slices.DeleteFunc(engine.TimedPoints(slices.Concat(r.PointsToExplain(), r.Padded)), func(p *results.Point) bool { return p.Activity != nil })
	_, err := measureActivity(ctx, s, points, func(share float64) { s.ReportProgress("probing", share) })
	return err
}

// activityGroupUS bounds the GPU's work whose outcomes an interrupt can lose.
const activityGroupUS = 30_000

// measureActivity runs the instrumented copy of each point, and sets its Activity if it can. It stops at a copy that fails.
func measureActivity(ctx context.Context, s *engine.Sweep, points []*results.Point, progress func(share float64)) (all []gpu.ActivityResult, err error) {
	for len(all) < len(points) && !s.ActivityCopyFailed && err == nil {
		progress(float64(len(all)) / float64(len(points)))
		end := len(all)
		for us := 0.0; end < len(points) && us < activityGroupUS; end++ {
			us += s.LastTimeUS(points[end]) + 300 // for the host's part
		}
		var group []gpu.ActivityResult
		group, err = measureGroupActivity(ctx, s, points[len(all):end])
		all = append(all, group...)
	}
	return all, err
}

// measureGroupActivity lets the worker sum up one launch's records while the next runs.
func measureGroupActivity(ctx context.Context, s *engine.Sweep, points []*results.Point) ([]gpu.ActivityResult, error) {
	if len(points) == 0 {
		return nil, nil
	}
	for i, p := range points {
		cubin := s.Build.Copies.Cubin(ctx, s.Build.CodeOf(p.BlockAndTunedOnly()), gpu.Copy{Purpose: gpu.ToRecordWarps})
		_, err := worker.Call(ctx, s.Worker, gpu.StartActivity{Launch: gpu.LaunchOf(p), Cubin: cubin})
		if failure := worker.KernelFailure(err); failure != nil {
			observed, err := measureGroupActivity(ctx, s, points[:i]) // their outcomes went with the worker
			giveUpActivity(s, p, failure)
			return observed, err
		} else if err != nil {
			return nil, err
		}
	}
	all, err := worker.Call(ctx, s.Worker, gpu.FinishActivity{})
	if failure := worker.KernelFailure(err); failure != nil {
		giveUpActivity(s, points[len(points)-1], failure)
		return nil, nil
	}
	for i, observed := range all {
		warnOnce(s, results.WarnNoAchievedOccupancy, noActivityWarning(observed.Refused))
		if observed.Refused == "" {
			points[i].Activity = &observed.Activity
		}
	}
	return all, err
}

func giveUpActivity(s *engine.Sweep, p *results.Point, failure *worker.Failure) {
	s.ActivityCopyFailed = true
	s.Warn(results.WarnNoAchievedOccupancy, noActivityWarning("the instrumented copy failed at "+s.Vary.PointName(p)+": "+failure.Message))
}

func noActivityWarning(cause string) string {
	return engine.WrapIfNotEmpty("achieved occupancy is left empty where it could not be measured, and no loss there is put down to drain (", cause, ")")
}
