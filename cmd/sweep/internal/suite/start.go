package suite

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/results"
)

// PrepareFolderAndGPUs readies a folder for the sweeps that are left. It changes the folder only once it is known that something can be measured.
func (s *Suite) PrepareFolderAndGPUs(ctx context.Context, out *store.Folder) error {
	s.out = out
	earlier, err := s.loadEarlierIndex()
	if err == nil && !s.Force {
		err = out.RefuseUnownedFiles(store.SuiteFilesToReplace(s.Index))
	}
	if err != nil {
		return err
	}
	if earlier != nil && len(s.Jobs) > 0 && !slices.ContainsFunc(s.Jobs, func(j *Job) bool { return j.err == nil }) {
		s.Note("note: no sweep can run, so the earlier suite in " + out.Path + " is kept")
		return s.Err()
	}
	if s.gpus, err = s.findGPUs(ctx); err != nil {
		return cmp.Or(s.Err(), blame.On(blame.Machine, err))
	}
	if earlier != nil && s.Resume {
		err = s.resumeFrom(ctx, earlier)
	}
	if err == nil {
		err = store.ReplaceSuite(out, cmp.Or(earlier, &results.Suite{}), s.Index, func(results.Sweep) bool { return s.Resume })
	}
	return blame.On(blame.Machine, err)
}

func (s *Suite) findGPUs(ctx context.Context) ([]results.Device, error) {
	if s.AllGPUs {
		return bench.Devices(ctx)
	}
	gpu, err := s.planner.Runner.Device(ctx, s.Device)
	return []results.Device{gpu}, err
}

// loadEarlierIndex returns the suite that the folder holds, or nil.
func (s *Suite) loadEarlierIndex() (*results.Suite, error) {
	if !s.out.HoldsRecord() {
		return nil, nil
	}
	held, err := results.LoadIndex(s.out.RecordPath())
	switch {
	case err != nil && s.Resume:
		return nil, fmt.Errorf("%w, or start again with --force", err)
	case err != nil:
		return nil, nil // it is to be replaced
	case held.IsBaseline:
		return nil, store.BaselineOverwriteError(s.out.Path)
	case s.Resume && (held.Name != s.Index.Name || held.ShardCount != s.Index.ShardCount || !slices.Equal(held.HeldShards, s.Index.HeldShards)):
		return nil, fmt.Errorf("%s holds shard %d/%d of %q, so there is nothing of this one to resume; give the same suite and --shard, or choose another --out",
			s.out.Path, held.HeldShards[0], held.ShardCount, held.Name)
	}
	return held, nil
}
