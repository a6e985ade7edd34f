package results

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/text/slug"
	"github.com/blocksweep/blocksweep/results/internal/indented"
)

// SuiteFileName is the index's name inside a suite's folder.
const SuiteFileName = "suite.json"

// ErrNoResults matches the error for a path that does not exist, or is an empty folder.
var ErrNoResults = errors.New("there are no results")

// WriteJSON writes the index, without the runs.
func (s *Suite) WriteJSON(w io.Writer) error { return indented.Write(w, s) }

// LoadIndex reads a suite.json alone, so no Sweep has its Run.
func LoadIndex(path string) (*Suite, error) {
	data, err := plainfile.Read(path, limit.RecordBytes)
	if err != nil {
		return nil, err
	}
	var s Suite
	if err := decodeRecord(data, &s, &s.Format, "suite", SuiteFileName); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &s, nil
}

func (s *Suite) validate() error {
	outside := func(shard int) bool { return shard < 1 || shard > s.ShardCount }
	switch {
	case s.Format < 1:
		return errors.New(`no "format"`)
	case len(s.Sweeps) == 0 && !s.IsBaseline:
		return errors.New("no sweeps")
	case s.ShardCount > limit.Shards || len(s.HeldShards) == 0 || slices.ContainsFunc(s.HeldShards, outside):
		return errors.New("impossible shards")
	}
	for _, sweep := range s.Sweeps {
		// Both name files that are written and removed.
		if sweep.ID != slug.Of(sweep.ID) || !filepath.IsLocal(sweep.Folder) || sweep.Folder != filepath.Base(sweep.Folder) || sweep.Folder == "." {
			return fmt.Errorf("%q in %q is no plain name", sweep.ID, sweep.Folder)
		}
		if outside(sweep.Shard) || sweep.ThresholdPct < 0 || s.IsBaseline && sweep.State != Finished || !sweep.stateFitsDigest() {
			return fmt.Errorf("%s has an impossible shard, threshold, state or time", sweep.ID)
		}
	}
	return nil
}

func (s Sweep) stateFitsDigest() bool {
	switch d := s.Digest; s.State {
	case Finished:
		return d != nil && !d.Started.IsZero() && d.FastestUS != nil && isPlausibleTime(*d.FastestUS)
	case KernelFailed, Stopped:
		return d != nil
	}
	return s.State == SetupFailed || s.State == Pending
}

// LoadSuite reads results with their runs. A path is a suite's folder or its suite.json, a folder of shards' folders, or a single run.
// Several paths are shards of one suite.
func LoadSuite(paths ...string) (*Suite, error) {
	var indexes []string
	for _, path := range paths {
		found, err := findSuiteFiles(path)
		switch {
		case err != nil:
			return nil, err
		case found == nil && len(paths) > 1:
			return nil, fmt.Errorf("%s is a single run, and only a suite's shards can be merged; name it alone", path)
		case found == nil:
			return loadSingleRun(path)
		}
		indexes = append(indexes, found...)
	}
	return loadShards(indexes)
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// findSuiteFiles returns nil for what may be a single run.
func findSuiteFiles(path string) (indexes []string, err error) {
	info, err := os.Stat(path)
	switch own := filepath.Join(path, SuiteFileName); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w at %s%s: no such file or directory; name a %s, or the folder of a run or a suite", ErrNoResults, path, plainfile.MissingPathHint(path), FileName)
	case err != nil:
		return nil, err
	case !info.IsDir() && filepath.Base(path) == SuiteFileName:
		return []string{path}, nil
	case pathExists(own):
		return []string{own}, nil
	case !info.IsDir() || pathExists(filepath.Join(path, FileName)):
		return nil, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), ".") })
	for _, entry := range entries {
		if index := filepath.Join(path, entry.Name(), SuiteFileName); pathExists(index) {
			indexes = append(indexes, index)
		}
	}
	switch {
	case len(entries) == 0:
		return nil, fmt.Errorf("%w in %s, which is empty; name the folder of a run or a suite", ErrNoResults, path)
	case indexes == nil && pathExists(filepath.Join(path, entries[0].Name(), FileName)):
		return nil, fmt.Errorf("%s holds separate runs; name the folder of one, such as %s", path, filepath.Join(path, entries[0].Name()))
	case indexes == nil:
		return nil, fmt.Errorf("%s holds no %s, %s or shards; name the folder of one run or suite", path, FileName, SuiteFileName)
	}
	return indexes, nil
}

func loadSingleRun(path string) (*Suite, error) {
	run, err := Load(path)
	if err != nil {
		return nil, err
	}
	s := SuiteOf(run)
	// Lstat, because /dev/stdin is a link that may lead to a plain file.
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() || filepath.Base(path) == FileName {
		s.Sweeps[0].LoadedFromDir = filepath.Dir(path)
	} else if info, err := os.Stat(path); err == nil && info.IsDir() {
		s.Sweeps[0].LoadedFromDir = path
	}
	return s, nil
}

func loadShards(indexes []string) (*Suite, error) {
	var merged *Suite
	from := map[int]string{}
	for _, path := range indexes {
		part, err := LoadIndex(path)
		if err == nil {
			err = part.loadRuns(filepath.Dir(path))
		}
		if err != nil {
			return nil, err
		}
		merged = cmp.Or(merged, part)
		if part.Name != merged.Name || part.ShardCount != merged.ShardCount || !slices.EqualFunc(part.Sweeps, merged.Sweeps, sameIDAndShard) {
			return nil, fmt.Errorf("%s and %s are not shards of one suite: their names, sweeps or shard counts differ; name one suite's folders", indexes[0], path)
		}
		for _, shard := range part.HeldShards {
			if other, twice := from[shard]; twice {
				return nil, fmt.Errorf("%s and %s both hold shard %d of %d; name one night's folders, or use `sweep history` for many", other, path, shard, part.ShardCount)
			}
			from[shard] = path
		}
		merged.mergeShards(part)
	}
	if merged == nil {
		return nil, fmt.Errorf("%w: no path was given", ErrNoResults)
	}
	for i := range merged.Sweeps {
		if sweep := &merged.Sweeps[i]; !slices.Contains(merged.HeldShards, sweep.Shard) {
			sweep.State, sweep.Reason = Pending, fmt.Sprintf("shard %d of %d is missing", sweep.Shard, merged.ShardCount)
		}
	}
	return merged, nil
}

func sameIDAndShard(a, b Sweep) bool { return a.ID == b.ID && a.Shard == b.Shard }

func (s *Suite) mergeShards(part *Suite) {
	for i, sweep := range part.Sweeps {
		if slices.Contains(part.HeldShards, sweep.Shard) {
			s.Sweeps[i] = sweep
		}
	}
	s.HeldShards = lists.SortedDistinct(slices.Concat(s.HeldShards, part.HeldShards))
	if part.Started.Before(s.Started) {
		s.Started = part.Started
	}
}

// loadRuns trusts the samples over the index, but for why a run stopped, which only the index knows.
func (s *Suite) loadRuns(dir string) error {
	for i := range s.Sweeps {
		sweep := &s.Sweeps[i]
		if sweep.Digest == nil {
			continue
		}
		sweep.LoadedFromDir = filepath.Join(dir, sweep.Folder)
		run, err := Load(filepath.Join(sweep.LoadedFromDir, FileName))
		if err != nil {
			fix := "`sweep run --resume` measures it again"
			if s.IsBaseline {
				fix = "`sweep accept --force` replaces it"
			}
			return fmt.Errorf("the record of %s is lost or damaged, and %s: %w", sweep.Label(), fix, err)
		}
		reason := sweep.Reason
		sweep.SetRun(run)
		if run.Partial {
			sweep.Reason = cmp.Or(reason, sweep.Reason)
		}
	}
	return nil
}
