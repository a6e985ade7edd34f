package suite

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
)

// PrepareFolderAndGPUs readies a folder for the sweeps that are left, and returns the GPUs. It changes the folder only once
// it is known that something can be measured. With force it replaces an earlier suite, and with resume it goes on with one.
func (s *Suite) PrepareFolderAndGPUs(
	ctx context.Context, out *store.Folder, formats []chart.Format, force, resume bool, findGPUs func() ([]results.Device, error),
) ([]results.Device, error) {
	s.out, s.formats = out, formats
	earlier, err := s.loadEarlierIndex(resume)
	if err == nil && !force {
		err = out.RefuseUnownedFiles(store.SuiteFiles(s.Index))
	}
	if err != nil {
		return nil, err
	}
	if earlier != nil && len(s.Jobs) > 0 && !slices.ContainsFunc(s.Jobs, func(j *Job) bool { return j.err == nil }) {
		s.note("note: no sweep can run, so the earlier suite in " + out.Path + " is kept")
		return nil, s.Err()
	}
	gpus, err := findGPUs()
	if err != nil {
		return nil, cmp.Or(s.Err(), blame.On(blame.Machine, err))
	}
	if earlier != nil && resume {
		err = s.resume(ctx, earlier)
	}
	if err == nil {
		err = store.ReplaceSuite(out, cmp.Or(earlier, &results.Suite{}), s.Index, func(results.Sweep) bool { return resume })
	}
	return gpus, blame.On(blame.Machine, err)
}

// loadEarlierIndex returns the suite that the folder holds, or nil.
func (s *Suite) loadEarlierIndex(resume bool) (*results.Suite, error) {
	if !s.out.HoldsRecord() {
		return nil, nil
	}
	held, err := results.LoadIndex(s.out.RecordPath())
	switch {
	case err != nil && resume:
		return nil, fmt.Errorf("%w, or start again with --force", err)
	case err != nil:
		return nil, nil // it is to be replaced
	case held.Baseline:
		return nil, store.BaselineOverwriteError(s.out.Path)
	case resume && (held.Name != s.Index.Name || held.Shards != s.Index.Shards || !slices.Equal(held.Held, s.Index.Held)):
		return nil, fmt.Errorf("%s holds shard %d/%d of %q, so there is nothing of this one to resume; give the same suite and --shard, or choose another --out",
			s.out.Path, held.Held[0], held.Shards, held.Name)
	}
	return held, nil
}
