package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name: "report", Usage: "print a saved run or suite, merge shards, and write the charts and reports again (no GPU needed)", ArgsUsage: "RESULTS...",
		Description: `RESULTS is a run's or a suite's folder, a folder of shards, or several shards.

  sweep report results/runs/20270104-020000-saxpy --chart svg,pdf
  sweep report shard-1 shard-2 --out merged
  sweep report tonight --format benchstat >new.txt`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "write into `DIR`", DefaultText: "the results' folder"},
			switchFlag("force", "replace other results that the folder holds"),
			formatFlag(suiteFormats), chartFlag(),
		},
		Action: runReport,
	}
}

func runReport(c *cli.Context) error {
	if c.NArg() == 0 {
		return usageError(c, errors.New("name one result folder or its result.json"))
	}
	flags := flagReader{c: c}
	format, formats := flags.format(suiteFormats), flags.charts()
	if flags.err != nil {
		return flags.err
	}
	suite, err := results.LoadSuite(c.Args().Slice()...)
	if err != nil {
		return err
	}
	var saveErr error
	// An export to stdout leaves the folder alone.
	if !c.IsSet("format") || c.IsSet("out") || c.IsSet("chart") {
		own, path := folderOf(suite, c.Args().Slice()), c.String("out")
		if path = cmp.Or(path, own); path == "" {
			return noFolder(c.Args().Slice())
		}
		if err := checkApart(suite, path, own); err != nil {
			return err
		}
		// Results that cannot be redrawn, as in a read-only archive, are still printed.
		if saveErr = redraw(suite, path, sameFolder(path, own), c.Bool("force"), formats); saveErr == nil {
			defer printNote("Saved the charts and reports in " + path)
		}
	}
	if format == "text" {
		_, err = fmt.Printf("A recording, measured on %s.\n", suite.Started.Format("2006-01-02 at 15:04 MST"))
	}
	return cmp.Or(saveErr, environment(errors.Join(err, printView(format, suite))), missingShards(suite))
}

func missingShards(suite *results.Suite) error {
	var names []string
	for _, shard := range suite.MissingShards() {
		names = append(names, strconv.Itoa(shard)+"/"+strconv.Itoa(suite.Shards))
	}
	if names == nil {
		return nil
	}
	return withCode(exitKernelFailed, fmt.Errorf("missing: shard %s; run what is missing, or name its folder too", strings.Join(names, ", shard ")))
}

// folderOf is empty for a pipe, and for several shards.
func folderOf(suite *results.Suite, paths []string) string {
	switch info, err := os.Stat(paths[0]); {
	case suite.Single() != nil:
		return suite.Sweeps[0].Dir
	case len(paths) > 1 || err != nil:
		return ""
	case info.IsDir():
		return paths[0]
	}
	return filepath.Dir(paths[0])
}

func noFolder(paths []string) error {
	return fmt.Errorf("%s has no folder of its own; name one with --out", strings.Join(paths, " with "))
}

// checkApart keeps a merged index away from its shards, which it would hide or double.
func checkApart(suite *results.Suite, out, own string) error {
	if suite.Single() != nil || sameFolder(out, own) {
		return nil
	}
	for _, s := range suite.Sweeps {
		if shard := filepath.Dir(s.Dir); s.Run != nil && (sameFolder(out, shard) || sameFolder(out, shard+"/..") || sameFolder(filepath.Dir(filepath.Clean(out)), own)) {
			return fmt.Errorf("--out %s would mix a copy with the results themselves; choose a folder elsewhere, or merge in place with `sweep report FOLDER_OF_SHARDS`", out)
		}
	}
	return nil
}

func sameFolder(a, b string) bool {
	one, oneErr := os.Stat(a)
	other, otherErr := os.Stat(b)
	return oneErr == nil && otherErr == nil && os.SameFile(one, other)
}

func redraw(suite *results.Suite, path string, inPlace, force bool, formats []chart.Format) error {
	if run := suite.Single(); run != nil {
		return redrawRun(run, path, inPlace, force, formats)
	}
	held, _ := results.LoadIndex(filepath.Join(path, results.SuiteFileName)) // one that does not load counts as another suite
	if held != nil && held.Baseline && !inPlace {
		return baselineInTheWay(path)
	}
	out, err := claimFolder(path, suiteKind, force || inPlace || held != nil && covers(suite, held))
	if err != nil {
		return err
	}
	defer out.release()
	if err := out.refuseStrays(suiteFiles(suite)); err != nil && !inPlace && !force {
		return err
	}
	// In place, a folder of shards gets no index of its own, so that a shard that comes late is still found.
	if !inPlace {
		if err := copySuite(out, suite, held); err != nil {
			return environment(err)
		}
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, s := range suite.Sweeps {
		if s.Run != nil {
			group.Go(func() error { return drawRun(s.Dir, s.Run, formats) })
		}
	}
	return environment(cmp.Or(group.Wait(), drawSuite(path, suite, formats)))
}

func baselineInTheWay(path string) error {
	return fmt.Errorf("%s is a baseline, which only `sweep accept` changes; choose another --out", path)
}

// covers reports whether a suite has every run that an earlier merge had.
func covers(suite, held *results.Suite) bool {
	return !slices.ContainsFunc(held.Sweeps, func(old results.Sweep) bool { return old.Digest != nil && !hasRun(suite, old) })
}

func hasRun(suite *results.Suite, old results.Sweep) bool {
	return slices.ContainsFunc(suite.Sweeps, func(s results.Sweep) bool {
		return s.Folder == old.Folder && s.Digest != nil && old.Digest != nil && s.Digest.Started.Equal(old.Digest.Started)
	})
}

// copySuite writes the records, and then the index that names them. held is what the folder had, or nil.
func copySuite(out *folder, suite, held *results.Suite) error {
	if held != nil {
		// The folders may have the same names, so for a while the index names no run that is about to go.
		between := *held
		between.Sweeps = slices.Clone(held.Sweeps)
		for i, old := range held.Sweeps {
			if s := &between.Sweeps[i]; !hasRun(suite, old) {
				s.State, s.Reason, s.Digest = results.Pending, "it was being replaced", nil
			}
		}
		if err := replaceSuite(out, held, &between, func(old results.Sweep) bool { return hasRun(suite, old) }); err != nil {
			return err
		}
	}
	for i := range suite.Sweeps {
		if s := &suite.Sweeps[i]; s.Run != nil {
			if err := saveRecord(out.path, s); err != nil {
				return err
			}
		}
	}
	return writeFile(out.record(), suite.WriteJSON)
}

// saveRecord writes a sweep's run into its folder under a suite's, and sets its Dir.
func saveRecord(dir string, s *results.Sweep) error {
	s.Dir = filepath.Join(dir, s.Folder)
	if err := makeFolder(s.Dir); err != nil {
		return err
	}
	return writeFile(filepath.Join(s.Dir, results.FileName), s.Run.WriteJSON)
}

// redrawRun never leaves a folder with one run's record and another's chart.
func redrawRun(run *results.Run, path string, inPlace, force bool, formats []chart.Format) error {
	held, _ := results.Load(filepath.Join(path, results.FileName)) // one that does not load counts as another run
	same := reflect.DeepEqual(held, run)
	out, err := claimFolder(path, runKind, force || same)
	if err != nil {
		return err
	}
	defer out.release()
	if same || inPlace && !out.holdsRecord() { // the latter for a record under another name
		return environment(drawRun(path, run, formats))
	}
	if err := out.checkForRun(force); err != nil {
		return err
	}
	return environment(saveRun(path, run, formats))
}
