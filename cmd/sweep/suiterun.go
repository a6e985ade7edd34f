//go:build cgo

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
)

// mostIndexSaves bounds the cost of a long suite's index, which is written whole. resume finds the records that it does not name yet.
const mostIndexSaves = 100

// suiteRun is one shard of a suite under way. Its index is saved as it goes, and names only records that are whole.
type suiteRun struct {
	index   *results.Suite
	jobs    []*job
	out     *folder
	formats []chart.Format

	mutex   sync.Mutex // guards the index while the lanes run
	unsaved int        // sweeps that have ended since it was saved
}

// earlier returns the suite that the folder holds, or nil.
func (s *suiteRun) earlier(resume bool) (*results.Suite, error) {
	if !s.out.holdsRecord() {
		return nil, nil
	}
	held, err := results.LoadIndex(s.out.record())
	switch {
	case err != nil && resume:
		return nil, fmt.Errorf("%w, or start again with --force", err)
	case err != nil:
		return nil, nil // it is to be replaced
	case held.Baseline:
		return nil, baselineInTheWay(s.out.path)
	case resume && (held.Name != s.index.Name || held.Shards != s.index.Shards || !slices.Equal(held.Held, s.index.Held)):
		return nil, fmt.Errorf("%s holds shard %d/%d of %q, so there is nothing of this one to resume; give the same suite and --shard, or choose another --out",
			s.out.path, held.Held[0], held.Shards, held.Name)
	}
	return held, nil
}

// begin removes no run if it resumes.
func (s *suiteRun) begin(earlier *results.Suite, resume bool) error {
	if earlier != nil && resume {
		s.resume(earlier)
	}
	return replaceSuite(s.out, cmp.Or(earlier, &results.Suite{}), s.index, func(results.Sweep) bool { return resume })
}

// resume keeps the sweeps that ran to their end, failed or not, as they are still asked for.
func (s *suiteRun) resume(earlier *results.Suite) {
	s.index.Started = earlier.Started
	kept := 0
	for _, j := range s.jobs {
		i := slices.IndexFunc(earlier.Sweeps, func(old results.Sweep) bool { return old.ID == j.sweep.ID })
		if i < 0 || j.err != nil {
			continue
		}
		named := earlier.Sweeps[i].Digest != nil
		switch run, err := results.Load(filepath.Join(s.out.path, j.sweep.Folder, results.FileName)); {
		case named && earlier.Sweeps[i].Fingerprint != j.sweep.Fingerprint:
			printNote("note: " + j.sweep.Label() + " has been edited, so it runs again")
		case err != nil || run.Partial:
		case named || run.Fingerprint == j.sweep.Fingerprint && !run.Started.Before(earlier.Started):
			j.take(run, nil)
			kept++
		}
	}
	printNote(fmt.Sprintf("Resuming: %d of %s kept", kept, count.Of(len(s.jobs), "sweep")))
}

// take notes how a sweep ended. run may be nil if err is not.
func (j *job) take(run *results.Run, err error) {
	if run != nil {
		j.sweep.SetRun(run)
		j.sweep.Run = nil // so that a long suite does not grow; reload brings it back
	} else if !errors.Is(err, context.Canceled) {
		j.sweep.State = results.Unmeasured
	}
	switch j.err = environment(err); {
	case err != nil && !errors.Is(err, context.Canceled):
		j.sweep.Reason = err.Error()
	case err == nil && run.Failed():
		j.err = withCode(exitKernelFailed, errors.New(run.Failure()))
	}
}

// measure deals the sweeps out in turn and not by who is free, so that each meets the same card every night.
// It returns only an error in saving, which stops every lane.
func (s *suiteRun) measure(ctx context.Context, lanes []lane) error {
	group, ctx := errgroup.WithContext(ctx)
	for first, l := range lanes {
		group.Go(func() error {
			defer l.runner.Close()
			for i := first; i < len(s.jobs) && ctx.Err() == nil; i += len(lanes) {
				if j := s.jobs[i]; j.sweep.State == results.Pending {
					if err := s.sweep(ctx, l, j); err != nil {
						return err
					}
				}
			}
			return nil
		})
	}
	err := group.Wait()
	if s.unsaved > 0 {
		err = cmp.Or(err, s.saveIndex())
	}
	return err
}

func (s *suiteRun) saveIndex() error {
	s.unsaved = 0
	return writeFile(s.out.record(), s.index.WriteJSON)
}

// reload reads the runs again, for the reports that cover them all.
func (s *suiteRun) reload() (err error) {
	for _, j := range s.jobs {
		if j.sweep.Digest != nil && err == nil {
			j.sweep.Run, err = results.Load(filepath.Join(s.out.path, j.sweep.Folder, results.FileName))
		}
	}
	return err
}

func (s *suiteRun) sweep(ctx context.Context, l lane, j *job) error {
	j.plan.Device = l.device.UUID
	run, sweepErr := l.runner.Sweep(ctx, j.plan)
	dir := filepath.Join(s.out.path, j.sweep.Folder)
	if removeLeftovers(dir); run != nil {
		run.Fingerprint = j.sweep.Fingerprint
		if err := cmp.Or(makeFolder(dir), saveRun(dir, run, s.formats)); err != nil {
			return err
		}
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	j.take(run, sweepErr)
	ended := 0
	for _, other := range s.jobs {
		if other.sweep.State != results.Pending {
			ended++
		}
	}
	if s.unsaved++; s.unsaved*mostIndexSaves >= len(s.index.Sweeps) {
		if err := s.saveIndex(); err != nil {
			return err
		}
	}
	printNote(fmt.Sprintf("[%d/%d] GPU %d: %s: %s", ended, len(s.jobs), l.device.Index, j.sweep.Label(), j.sweep.State))
	return nil
}
