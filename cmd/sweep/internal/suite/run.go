package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/report"
)

// mostIndexSaves bounds the cost of a long suite's index, which is written whole. resume finds the records that it does not name yet.
const mostIndexSaves = 100

// Measure deals the sweeps out in turn and not by who is free, so that each meets the same card every night.
// It returns only an error in saving, which stops every GPU. Call Report next, since the last runs are still being drawn.
func (s *Suite) Measure(ctx context.Context, gpus []results.Device) error {
	group, ctx := errgroup.WithContext(ctx)
	s.drawing.SetLimit(max(1, runtime.GOMAXPROCS(0)/2)) // the rest are for the workers and the compiler
	for first, gpu := range gpus {
		l := gpuQueue{Suite: s, gpu: gpu, runner: s.planner.Runner}
		if first > 0 {
			l.runner = &bench.Runner{Compiler: s.planner.Runner.Compiler}
			defer l.runner.Close()
		}
		for i := first; i < len(s.Jobs); i += len(gpus) {
			if s.Jobs[i].Sweep.State == results.Pending {
				l.jobs = append(l.jobs, s.Jobs[i])
			}
		}
		group.Go(func() error { return l.measure(ctx) })
	}
	err := group.Wait()
	if s.unsaved > 0 {
		saveErr := s.saveIndex() // for the sweeps that did finish
		return cmp.Or(err, saveErr)
	}
	return err
}

// gpuQueue is one GPU, which runs its sweeps one after another.
type gpuQueue struct {
	*Suite
	gpu    results.Device
	runner *bench.Runner
	jobs   []*Job
}

// measure saves each record at once, and draws it while the next sweep runs.
func (l *gpuQueue) measure(ctx context.Context) error {
	plans := make([]bench.Plan, len(l.jobs))
	for i, j := range l.jobs {
		plans[i] = j.Plan
		plans[i].Device = l.gpu.UUID
		plans[i].Save = func(partial *results.Run) error {
			partial.Fingerprint = j.fingerprint
			return store.SavePartial(l.folderOf(j), partial)
		}
	}
	jobs := l.jobs
	for run, sweepErr := range l.runner.Sweeps(ctx, plans) {
		draw, err := l.saveRecord(jobs[0], run)
		if err == nil {
			err = l.recordFinishedJob(jobs[0], run, sweepErr)
		}
		switch jobs = jobs[1:]; {
		case err != nil || run == nil:
		case !run.Timing.Gated: // a busy host would be in the next sweep's times
			err = draw()
		default:
			l.drawing.Go(draw)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Suite) folderOf(j *Job) string { return filepath.Join(s.out.Path, j.Sweep.Folder) }

func (s *Suite) saveRecord(j *Job, run *results.Run) (draw func() error, err error) {
	dir := s.folderOf(j)
	if store.RemoveTempFiles(dir); run == nil {
		return nil, nil
	}
	run.Fingerprint = j.fingerprint
	return store.SaveRecord(dir, run, s.formats)
}

// recordFinishedJob puts a sweep into the index, and tells the user.
func (l *gpuQueue) recordFinishedJob(j *Job, run *results.Run, sweepErr error) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	j.noteOutcome(run, sweepErr)
	ended := lists.Count(l.Jobs, func(j *Job) bool { return j.Sweep.State != results.Pending })
	if l.unsaved++; l.unsaved*mostIndexSaves >= len(l.Index.Sweeps) {
		if err := l.saveIndex(); err != nil {
			return err
		}
	}
	l.note(fmt.Sprintf("[%d/%d] GPU %d: %s: %s", ended, len(l.Jobs), l.gpu.Index, j.Sweep.Label(), j.Sweep.State))
	return nil
}

// noteOutcome notes how a sweep ended. run may be nil if err is not.
func (j *Job) noteOutcome(run *results.Run, err error) {
	if run != nil {
		j.Sweep.SetRun(run)
		j.Sweep.Run = nil // so that a long suite does not grow; Report brings it back
	} else if !errors.Is(err, context.Canceled) {
		j.Sweep.State = results.Unmeasured
	}
	switch j.err = blame.On(blame.Machine, err); {
	case err != nil && !errors.Is(err, context.Canceled):
		j.Sweep.Reason = err.Error()
	case err == nil && run.Failed():
		j.err = blame.On(blame.Kernel, errors.New(run.FailureReason()))
	}
}

func (s *Suite) saveIndex() error {
	s.unsaved = 0
	return store.WriteFile(s.out.RecordPath(), s.Index.WriteJSON)
}

// Report reads the runs into the Index again, and writes the files that cover them all. It returns no report if a run cannot be read.
func (s *Suite) Report() (_ *report.Document, err error) {
	defer func() { err = cmp.Or(s.drawing.Wait(), err) }()
	err = lists.InParallel(s.Jobs, func(_ int, j *Job) (err error) {
		if j.Sweep.Digest != nil {
			j.Sweep.Run, err = results.Load(filepath.Join(s.folderOf(j), results.FileName))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return store.DrawSuite(s.out.Path, s.Index, s.formats)
}
