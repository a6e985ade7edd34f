package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/compare"
)

// Baseline is a folder of accepted runs, locked for a change.
type Baseline struct {
	*Folder
	Accepted *results.Suite
	// DamagedSweeps were left out of Accepted.
	DamagedSweeps []results.Sweep
}

// OpenBaseline makes the folder if need be. With force it takes the baseline of another suite, or one with damaged records.
func OpenBaseline(path string, suite *results.Suite, force bool) (*Baseline, error) {
	out, err := lockFolder(path, SuiteKind, true)
	if errors.Is(err, errFolderTaken) {
		return nil, fmt.Errorf("%s is in use, or holds results that are no baseline; name another folder", path)
	} else if err != nil {
		return nil, err
	}
	b := &Baseline{Folder: out}
	if b.Accepted, err = b.load(suite, force); err != nil {
		out.Unlock()
		return nil, err
	}
	return b, nil
}

// load refuses a night's results, so that swapping the arguments loses nothing.
func (b *Baseline) load(suite *results.Suite, force bool) (*results.Suite, error) {
	path := b.Path
	held, err := results.LoadSuite(path)
	if err != nil && force {
		held, err = b.loadIntactRuns(err)
	}
	switch {
	case errors.Is(err, results.ErrNoResults), err == nil && held.IsBaseline && len(held.Sweeps) == 0:
		return compare.Accept(nil, &results.Suite{ToolVersion: suite.ToolVersion, Name: suite.Name, Started: suite.Started}, nil, nil, false).Baseline, nil
	case err != nil:
		return nil, fmt.Errorf("the baseline: %w. To start it afresh, name a new or empty folder", err)
	case !held.IsBaseline || !SuiteKind.ExistsIn(path):
		return nil, fmt.Errorf("%s holds results, and is no baseline; the results come first and the baseline second, in a folder of its own", path)
	case held.Name != suite.Name && suite.SingleRun() == nil && !force && !haveCommonSweep(held, suite):
		return nil, fmt.Errorf("%s is the baseline of %q, which has no sweep of %q; give each suite its own folder, or replace it with --force", path, held.Name, suite.Name)
	}
	return held, nil
}

// loadIntactRuns loads what is whole of a baseline that has damaged records. Otherwise it returns the cause.
func (b *Baseline) loadIntactRuns(cause error) (*results.Suite, error) {
	held, err := results.LoadIndex(b.RecordPath())
	if err != nil || !held.IsBaseline {
		return nil, cause
	}
	var whole []results.Sweep
	for _, s := range held.Sweeps {
		if s.Run, err = results.Load(filepath.Join(b.Path, s.Folder, results.FileName)); err != nil {
			b.DamagedSweeps = append(b.DamagedSweeps, s)
		} else {
			whole = append(whole, s)
		}
	}
	held.Sweeps = whole
	return held, nil
}

func haveCommonSweep(a, b *results.Suite) bool {
	return slices.ContainsFunc(a.Sweeps, func(s results.Sweep) bool { return b.HasSweep(s.ID) })
}

// Replace writes new records into new folders and switches the index last, so that a kill leaves one baseline or the other.
func (b *Baseline) Replace(next *results.Suite) error {
	if !b.HoldsRecord() {
		if err := WriteFile(b.RecordPath(), b.Accepted.WriteJSON); err != nil {
			return err
		}
	}
	for i := range next.Sweeps {
		if !hasSameRun(b.Accepted, next.Sweeps[i]) {
			if err := copyRun(b.Path, &next.Sweeps[i]); err != nil {
				return err
			}
		}
	}
	return ReplaceSuite(b.Folder, b.Accepted, next, func(old results.Sweep) bool { return hasSameRun(next, old) })
}

// BaselineOverwriteError is the error for results that would replace a baseline.
func BaselineOverwriteError(path string) error {
	return fmt.Errorf("%s is a baseline, which only `sweep accept` changes; choose another --out", path)
}

// ReadBaseline loads what results are to be compared with, and refuses what could hide a regression.
// Unless it is required, it returns nil for a baseline that does not exist yet.
func ReadBaseline(path string, required bool) (*results.Suite, error) {
	stoppedEarly := func(s results.Sweep) bool { return s.State == results.Stopped || s.State == results.Pending }
	switch suite, err := results.LoadSuite(path); {
	case path == "": // most likely a variable that is not set
		return nil, errors.New("the baseline's path is empty; name a folder")
	case errors.Is(err, results.ErrNoResults) && !required:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("the baseline: %w", err)
	case suite.MissingShards() != nil:
		return nil, fmt.Errorf("the baseline %s lacks some of its shards; name the folder that holds them all, or pin what it has with `sweep accept`", path)
	case slices.ContainsFunc(suite.Sweeps, stoppedEarly):
		return nil, fmt.Errorf("the baseline %s stopped early, so it could hide a regression; measure it again, or pin the sweeps that finished with `sweep accept`", path)
	case len(suite.Sweeps) == 0 && required:
		return nil, fmt.Errorf("the baseline %s holds no runs; pin some with `sweep accept`", path)
	default:
		return suite, nil
	}
}
