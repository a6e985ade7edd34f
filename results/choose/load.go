package choose

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/text/suggest"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/stored"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// lazyRun is a run that may have yet to be read.
type lazyRun struct {
	kernel string // empty to take the run's own name
	load   func() (*results.Run, error)
	// isUnprovedReplay marks a replay of a profile that tried nothing in its program.
	isUnprovedReplay bool
}

func lazyRunAt(kernel, path string) lazyRun {
	return lazyRun{kernel: kernel, load: func() (*results.Run, error) { return results.Load(path) }}
}

// Load answers for the runs, suites, shards, baselines and profiles at these paths, or at any depth under them.
// It holds few runs in memory at a time.
func Load(options Options, paths ...string) (*Answer, error) {
	var records []lazyRun
	var suites []*results.Suite
	seen := map[string]bool{}
	for _, path := range paths {
		files, err := resultFilesAt(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if absolute, _ := filepath.Abs(file); !seen[absolute] { // if it fails, so does reading
				more, suite, err := lazyRunsIn(file)
				if err != nil {
					return nil, err
				}
				if records, seen[absolute] = append(records, more...), true; suite != nil {
					suites = append(suites, suite)
				}
			}
		}
	}
	sources := make([]*reducedRun, len(records))
	err := lists.InParallel(records, func(i int, r lazyRun) error {
		run, err := r.load()
		if err == nil {
			sources[i] = reduceRun(cmp.Or(r.kernel, run.Kernel.Name), run, options)
			sources[i].isUnprovedReplay = r.isUnprovedReplay
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := checkKernelNames(options.Kernels, sources); err != nil {
		return nil, err
	}
	return buildAnswer(sources, options, suites), nil
}

func resultFilesAt(path string) ([]string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w at %s%s: no such file or directory; name the folder of a run, a suite or a profile", results.ErrNoResults, path, plainfile.MissingPathHint(path))
	case err != nil || !info.IsDir():
		return []string{path}, err
	}
	files, unreadable := stored.RecordsUnder(path, results.SuiteFileName, results.ProfileFileName)
	if files == nil && unreadable == nil {
		return nil, fmt.Errorf("%w in %s; name the folder of a run, a suite or a profile, or one that holds such folders", results.ErrNoResults, path)
	}
	return files, cmp.Or(unreadable...)
}

// lazyRunsIn also returns the index, if the file is a suite's.
func lazyRunsIn(file string) (records []lazyRun, _ *results.Suite, _ error) {
	dir := filepath.Dir(file)
	switch filepath.Base(file) {
	case results.SuiteFileName:
		suite, err := results.LoadIndex(file)
		if err != nil {
			return nil, nil, err
		}
		for _, s := range suite.HeldSweeps() {
			if s.Digest != nil {
				records = append(records, lazyRunAt(s.Kernel, filepath.Join(dir, s.Folder, results.FileName)))
			}
		}
		return records, suite, nil
	case results.ProfileFileName:
		profile, err := results.LoadProfile(dir)
		if err != nil {
			return nil, nil, err
		}
		return lazyReplaysOf(profile, ""), nil, nil
	}
	// A kernel's own folder holds all the blocks that were replayed, also those that its profile has refuted.
	if absolute, err := filepath.Abs(dir); err == nil && filepath.Base(file) == results.FileName {
		if profile, err := results.LoadProfile(filepath.Dir(absolute)); err == nil {
			records = lazyReplaysOf(profile, filepath.Base(absolute))
		}
	}
	if records == nil {
		records = []lazyRun{lazyRunAt("", file)}
	}
	return records, nil, nil
}

// lazyReplaysOf returns all of a profile's, or the one in a folder.
func lazyReplaysOf(profile *results.Profile, folder string) (records []lazyRun) {
	for _, k := range profile.Kernels {
		for _, size := range k.ProblemSizes() {
			if folder == "" || folder == size.Folder {
				records = append(records, lazyRun{k.Name, func() (*results.Run, error) { return withOnlySafeBlocks(profile, &k, size.Run), nil }, profile.Proof == nil})
			}
		}
	}
	return records
}

// withOnlySafeBlocks leaves a replay the block in use and the one that was proved. With no proof, it leaves those that nothing speaks against.
func withOnlySafeBlocks(p *results.Profile, k *results.ProgramKernel, run *results.Run) *results.Run {
	safe := *run
	safe.PaddedPoints, safe.GridPoints = nil, nil
	safe.Points = slices.DeleteFunc(slices.Clone(run.Points), func(point results.Point) bool {
		block := point.BlockDim()
		if advice := k.Advice(); p.Proof != nil {
			// A block that was proved on another grid, or for several kernels at once, is not proved by itself.
			return block != k.Current.Block && (advice == nil || point.Choice() != advice.Launch.Choice() || advice.TogetherWith != nil)
		}
		isRefuted := func(c results.Candidate) bool {
			return c.Launch.Choice() == point.Choice() && c.Verdict != results.NotTried && c.Verdict != results.GainTooSmall
		}
		return slices.ContainsFunc(k.Candidates, isRefuted) || run.Capture().UnsafeVerdict(point.Choice()) != ""
	})
	return &safe
}

// checkKernelNames catches a mistyped kernel, which would otherwise get no answer and no word of it.
func checkKernelNames(wanted []string, sources []*reducedRun) error {
	var known []string
	for _, s := range sources {
		known = append(known, s.name, s.kernelName())
	}
	known = lists.SortedDistinct(known)
	for _, name := range wanted {
		if !slices.Contains(known, name) {
			return fmt.Errorf("there is no kernel %q%s; the kernels are %s", name, suggest.DidYouMean(name, known), cmp.Or(words.List(known), "none"))
		}
	}
	return nil
}
