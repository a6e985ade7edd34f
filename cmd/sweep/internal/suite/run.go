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

// maxIndexSaves bounds the cost of a long suite's index, which is written whole. Resuming finds the records that it does not name yet.
const maxIndexSaves = 100

// Measure deals the sweeps out in turn and not by who is free, so that each meets the same card every night.
// It returns only an error in saving, which stops every GPU. Call WriteReports next, since the last runs are still being drawn.
func (s *Suite) Measure(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	s.reportWriters.SetLimit(max(1, runtime.GOMAXPROCS(0)/2)) // the rest are for the workers and the compiler
	for first, gpu := range s.gpus {
		q := gpuQueue{Suite: s, gpu: gpu, runner: s.planner.Runner}
		if first > 0 {
			q.runner = &bench.Runner{Compiler: s.planner.Runner.Compiler}
			defer q.runner.Close()
		}
		for i := first; i < len(s.Jobs); i += len(s.gpus) {
			if s.Jobs[i].Sweep.State == results.Pending {
				q.jobs = append(q.jobs, s.Jobs[i])
			}
		}
		group.Go(func() error { return q.measure(ctx) })
	}
	err := group.Wait()
	if s.sweepsSinceIndexSaved > 0 {
		return cmp.Or(err, s.saveIndex()) // even after an error, for the sweeps that did finish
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

func (q *gpuQueue) measure(ctx context.Context) error {
	plans := make([]bench.Plan, len(q.jobs))
	for i, j := range q.jobs {
		plans[i] = j.Plan
		plans[i].Device = q.gpu.UUID
		plans[i].Save = func(partial *results.Run) error {
			partial.Fingerprint = j.Sweep.Fingerprint
			return store.SavePartial(q.folderOf(j), partial)
		}
	}
	jobs := q.jobs
	for run, sweepErr := range q.runner.Sweeps(ctx, plans) {
		if err := q.saveJob(jobs[0], run, sweepErr); err != nil {
			return err
		}
		jobs = jobs[1:]
	}
	return nil
}

func (s *Suite) folderOf(j *Job) string { return filepath.Join(s.out.Path, j.Sweep.Folder) }

// saveJob saves the record at once, and draws it while the next sweep runs.
func (q *gpuQueue) saveJob(j *Job, run *results.Run, sweepErr error) error {
	store.RemoveTempFiles(q.folderOf(j))
	if run == nil {
		return q.recordFinishedJob(j, nil, sweepErr)
	}
	run.Fingerprint = j.Sweep.Fingerprint
	draw, err := store.SaveRunRecord(q.folderOf(j), run, q.Formats)
	if err == nil {
		err = q.recordFinishedJob(j, run, sweepErr)
	}
	if err != nil {
		return err
	}
	if !run.Timing.QueuedAhead { // a busy host would be in the next sweep's times
		return draw()
	}
	q.reportWriters.Go(draw)
	return nil
}

// recordFinishedJob puts a sweep into the index, and tells the user.
func (q *gpuQueue) recordFinishedJob(j *Job, run *results.Run, sweepErr error) error {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	j.setOutcome(run, sweepErr)
	ended := lists.Count(q.Jobs, func(j *Job) bool { return j.Sweep.State != results.Pending })
	if q.sweepsSinceIndexSaved++; q.sweepsSinceIndexSaved*maxIndexSaves >= len(q.Index.Sweeps) {
		if err := q.saveIndex(); err != nil {
			return err
		}
	}
	q.Note(fmt.Sprintf("[%d/%d] GPU %d: %s: %s", ended, len(q.Jobs), q.gpu.Index, j.Sweep.Label(), j.Sweep.State))
	return nil
}

// setOutcome notes how a sweep ended. run may be nil if err is not.
func (j *Job) setOutcome(run *results.Run, err error) {
	if run != nil {
		j.Sweep.SetRun(run)
		j.Sweep.Run = nil // so that a long suite does not grow; WriteReports brings it back
	} else if !errors.Is(err, context.Canceled) {
		j.Sweep.State = results.SetupFailed
	}
	switch j.err = blame.On(blame.Machine, err); {
	case err != nil && !errors.Is(err, context.Canceled):
		j.Sweep.Reason = err.Error()
	case err == nil && run.Failed():
		j.err = blame.On(blame.Kernel, errors.New(run.FailureReason()))
	}
}

func (s *Suite) saveIndex() error {
	s.sweepsSinceIndexSaved = 0
	return store.WriteFile(s.out.RecordPath(), s.Index.WriteJSON)
}

// WriteReports reads the runs into the Index again, and writes the files that cover them all. It returns no report if a run cannot be read.
func (s *Suite) WriteReports() (_ *report.Document, err error) {
	defer func() { err = cmp.Or(s.reportWriters.Wait(), err) }()
	err = lists.InParallel(s.Jobs, func(_ int, j *Job) (err error) {
		if j.Sweep.Digest != nil {
			j.Sweep.Run, err = results.Load(filepath.Join(s.folderOf(j), results.FileName))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return store.WriteSuiteReports(s.out.Path, s.Index, s.Formats)
}
