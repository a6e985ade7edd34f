package store

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
)

// FolderOf is empty for a pipe, and for several shards.
func FolderOf(suite *results.Suite, paths []string) string {
	switch info, err := os.Stat(paths[0]); {
	case suite.SingleRun() != nil:
		return suite.Sweeps[0].LoadedFromDir
	case len(paths) > 1 || err != nil:
		return ""
	case info.IsDir():
		return paths[0]
	}
	return filepath.Dir(paths[0])
}

// RefuseOutInShards keeps a merged index away from its shards, which it would hide or double.
func RefuseOutInShards(suite *results.Suite, out, own string) error {
	if suite.SingleRun() != nil || SameFolder(out, own) {
		return nil
	}
	for _, s := range suite.Sweeps {
		if shard := filepath.Dir(s.LoadedFromDir); s.Run != nil && (SameFolder(out, shard) || SameFolder(out, shard+"/..") || SameFolder(filepath.Dir(filepath.Clean(out)), own)) {
			return fmt.Errorf("--out %s would mix a copy with the results themselves; choose a folder elsewhere, or merge in place with `sweep report FOLDER_OF_SHARDS`", out)
		}
	}
	return nil
}

// RewriteReports writes the charts and reports again. Unless it is in place, it copies the records too.
func RewriteReports(suite *results.Suite, path string, inPlace, force bool, formats []chart.Format) error {
	if run := suite.SingleRun(); run != nil {
		return rewriteRunReports(run, path, inPlace, force, formats)
	}
	held, _ := results.LoadIndex(filepath.Join(path, results.SuiteFileName)) // one that does not load counts as another suite
	if held != nil && held.IsBaseline && !inPlace {
		return BaselineOverwriteError(path)
	}
	out, err := lockFolder(path, SuiteKind, force || inPlace || held != nil && hasAllRunsOf(suite, held))
	if err != nil {
		return err
	}
	defer out.Unlock()
	if err := out.RefuseUnownedFiles(SuiteFilesToReplace(suite)); err != nil && !inPlace && !force {
		return err
	}
	// In place, a folder of shards gets no index of its own, so that a shard that comes late is still found.
	if !inPlace {
		if err := copySuite(out, suite, held); err != nil {
			return blame.On(blame.Machine, err)
		}
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, s := range suite.Sweeps {
		if s.Run != nil {
			group.Go(func() error { return writeRunReports(s.LoadedFromDir, s.Run, formats) })
		}
	}
	_, err = WriteSuiteReports(path, suite, formats)
	runsErr := group.Wait()
	return cmp.Or(runsErr, err)
}

// hasAllRunsOf reports whether a suite has every run that an earlier merge had.
func hasAllRunsOf(suite, held *results.Suite) bool {
	return !slices.ContainsFunc(held.Sweeps, func(old results.Sweep) bool { return old.Digest != nil && !hasSameRun(suite, old) })
}

// copySuite writes the records, and then the index that names them. held is what the folder had, or nil.
func copySuite(out *Folder, suite, held *results.Suite) error {
	if held != nil {
		// The folders may have the same names, so for a while the index names no run that is about to go.
		between := *held
		between.Sweeps = slices.Clone(held.Sweeps)
		for i, old := range held.Sweeps {
			if s := &between.Sweeps[i]; !hasSameRun(suite, old) {
				s.State, s.Reason, s.Digest = results.Pending, "it was being replaced", nil
			}
		}
		if err := ReplaceSuite(out, held, &between, func(old results.Sweep) bool { return hasSameRun(suite, old) }); err != nil {
			return err
		}
	}
	for i := range suite.Sweeps {
		if s := &suite.Sweeps[i]; s.Run != nil {
			if err := copyRun(out.Path, s); err != nil {
				return err
			}
		}
	}
	return WriteFile(out.RecordPath(), suite.WriteJSON)
}

// rewriteRunReports never leaves a folder with one run's record and another's chart.
func rewriteRunReports(run *results.Run, path string, inPlace, force bool, formats []chart.Format) error {
	held, _ := results.Load(filepath.Join(path, results.FileName)) // one that does not load counts as another run
	same := reflect.DeepEqual(held, run)
	out, err := lockFolder(path, RunKind, force || same)
	if err != nil {
		return err
	}
	defer out.Unlock()
	if same || inPlace && !out.HoldsRecord() { // the latter for a record under another name
		return writeRunReports(path, run, formats)
	}
	if err := out.CheckCanHoldRun(force); err != nil {
		return err
	}
	return SaveRun(path, run, formats)
}
