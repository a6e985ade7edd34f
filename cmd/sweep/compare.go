package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/internal/parse"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/slug"
	"github.com/blocksweep/blocksweep/internal/suggest"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/compare"
	"github.com/blocksweep/blocksweep/results/report"
)

const (
	comparisonFolder = "comparison"
	comparisonStem   = "compare"
	comparisonCSV    = "comparison.csv"
)

var comparisonFormats = []string{"text", "markdown", "html", "csv", "junit", "json"}

func compareCommand() *cli.Command {
	return &cli.Command{
		Name: "compare", Usage: "find regressions between two saved runs or suites (no GPU needed)", ArgsUsage: "OLD NEW",
		Description: `A regression exits 4, and a size or a sweep that no longer runs or writes its output exits 1.
If OLD does not exist yet, that is said and the exit code is 0.

  sweep compare baseline tonight --threshold 5% --threshold saxpy=8%`,
		Flags: append(judgeFlags(),
			&cli.StringFlag{Name: "out", Usage: "write the charts and reports into `DIR`", DefaultText: "NEW/" + comparisonFolder},
			formatFlag(comparisonFormats), chartFlag()),
		Action: runCompare,
	}
}

func judgeFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "threshold", Usage: "the smallest change that matters: a `PERCENT`, or KERNEL=PERCENT", DefaultText: "the suite's, or 3%"},
		&cli.StringFlag{Name: "card-noise", Usage: "the `PERCENT` by which two cards of one model may differ", DefaultText: "2%"},
		switchFlag("judge-all", "judge even across models of GPU and problem sizes"),
		switchFlag("require-baseline", "refuse a baseline that does not exist yet"),
		switchFlag("strict", "exit 4 for a slowdown that is inconclusive, and 1 for a sweep that was not judged"),
		&cli.StringFlag{Name: "red", Usage: "keep red the sweeps that sweep accept --red has listed in `FILE`, unless they are shown to be no worse"},
	}
}

// baseline is what results are held against. A nil one means that no comparison was asked for.
type baseline struct {
	pageDir string // the results' folder, if its page is to link to the comparison
	path    string
	suite   *results.Suite // nil on a first night
	options compare.Options
}

// baseline loads --baseline before anything is measured, so that a damaged one costs no time.
func (r *flagReader) baseline() *baseline {
	if r.c.IsSet("baseline") {
		if sameFolder(r.c.String("baseline"), r.c.String("out")) {
			r.fail(errors.New("--out and --baseline are one folder, so the baseline would be replaced; choose another --out"))
		}
		return r.baselineAt(r.c.String("baseline"))
	}
	for _, flag := range judgeFlags() {
		if r.c.IsSet(flag.Names()[0]) {
			r.fail(fmt.Errorf("--%s is for a comparison; add --baseline DIR", flag.Names()[0]))
		}
	}
	return nil
}

func (r *flagReader) baselineAt(path string) *baseline {
	b := &baseline{path: path, options: compare.Options{JudgeAll: r.c.Bool("judge-all"), Strict: r.c.Bool("strict"), Thresholds: map[string]float64{}}}
	for _, text := range r.c.StringSlice("threshold") {
		i := strings.LastIndex(text, "=")
		pct, err := parse.Threshold(text[i+1:])
		if r.check("threshold", err); i < 0 {
			b.options.ThresholdPct = pct
		} else {
			b.options.Thresholds[strings.TrimSpace(text[:i])] = pct
		}
	}
	if r.c.IsSet("card-noise") {
		pct, err := parse.Percent(r.c.String("card-noise"))
		r.check("card-noise", err)
		b.options.CardNoisePct = &pct
	}
	var err error
	b.options.Red, err = loadRed(r.c.String("red"))
	r.check("red", err)
	switch b.suite, err = results.LoadSuite(path); {
	case path == "": // most likely a variable that is not set
		r.fail(errors.New("the baseline's path is empty; name a folder"))
	case err != nil && (!errors.Is(err, results.ErrNoResults) || r.c.Bool("require-baseline")):
		r.fail(fmt.Errorf("the baseline: %w", err))
	case err == nil && b.suite.MissingShards() != nil:
		r.fail(fmt.Errorf("the baseline %s lacks some of its shards; name the folder that holds them all, or pin what it has with `sweep accept`", path))
	case err == nil && slices.ContainsFunc(b.suite.Sweeps, stoppedEarly):
		r.fail(fmt.Errorf("the baseline %s stopped early, so it could hide a regression; measure it again, or pin the sweeps that finished with `sweep accept`", path))
	case err == nil && len(b.suite.Sweeps) == 0 && r.c.Bool("require-baseline"):
		r.fail(fmt.Errorf("the baseline %s holds no runs; pin some with `sweep accept`", path))
	}
	return b
}

func stoppedEarly(s results.Sweep) bool {
	return s.State == results.Stopped || s.State == results.Pending
}

func (b *baseline) checkNames(sweeps []results.Sweep) error {
	if b == nil {
		return nil
	}
	if b.suite != nil {
		sweeps = slices.Concat(sweeps, b.suite.Sweeps)
	}
	return checkNames("threshold", slices.Sorted(maps.Keys(b.options.Thresholds)), sweeps)
}

// checkNames catches a mistyped kernel, whose flag would otherwise do nothing.
func checkNames(flag string, names []string, sweeps []results.Sweep) error {
	for _, name := range names {
		if !slices.ContainsFunc(sweeps, func(s results.Sweep) bool { return s.Kernel == name || s.ID == name }) {
			var known []string
			for _, s := range sweeps {
				known = append(known, s.Kernel)
			}
			return fmt.Errorf("--%s: there is no kernel or sweep %q%s; the kernels are %s", flag, name, suggest.Hint(name, known), strings.Join(slices.Compact(slices.Sorted(slices.Values(known))), ", "))
		}
	}
	return nil
}

func runCompare(c *cli.Context) error {
	if c.NArg() != 2 {
		return usageError(c, errors.New("name the old results and the new, as in `sweep compare baseline tonight`"))
	}
	flags := flagReader{c: c}
	format, formats, against := flags.format(comparisonFormats), flags.charts(), flags.baselineAt(c.Args().First())
	if flags.err != nil {
		return flags.err
	}
	suite, err := results.LoadSuite(c.Args().Get(1))
	if err != nil {
		return err
	}
	if suite.Baseline && (against.suite == nil || !against.suite.Baseline) {
		return fmt.Errorf("%s is a baseline, so it comes first: sweep compare %s %s", c.Args().Get(1), shellWord(c.Args().Get(1)), shellWord(against.path))
	}
	if err := against.checkNames(suite.Sweeps); err != nil {
		return err
	}
	own := folderOf(suite, c.Args().Tail())
	if own == "" && c.String("out") == "" {
		return noFolder(c.Args().Tail())
	}
	// A record that is named by its file may lie beside another's page.
	if !c.IsSet("out") && sameFolder(own, c.Args().Get(1)) {
		against.pageDir = own
	}
	return against.judge(suite, cmp.Or(c.String("out"), filepath.Join(own, comparisonFolder)), formats, os.Stdout, format)
}

// judge saves and prints a comparison. Its verdict decides the exit code even if it cannot be saved.
func (b *baseline) judge(suite *results.Suite, dir string, formats []chart.Format, w io.Writer, format string) error {
	c := compare.Suites(b.suite, suite, b.options)
	document := report.Comparison(c)
	views := append(documentViews(document),
		view{"csv", file{comparisonCSV, func(w io.Writer) error { return report.ComparisonCSV(w, c) }}},
		view{"junit", file{junitName, func(w io.Writer) error { return report.ComparisonJUnit(w, c) }}},
		view{"json", file{"", c.WriteJSON}})
	saveErr := saveComparison(dir, c, append(comparisonCharts(c, formats), filesOf(views)...))
	if page := filepath.Join(b.pageDir, pageName); saveErr == nil && b.pageDir != "" && !missing(page) {
		saveErr = environment(writeFile(page, documentIn(b.pageDir, suite).HTML))
	}
	printErr := environment(show(w, views, format))
	if !c.HasBaseline {
		printNote("note: there is no baseline at " + b.path + " yet" + plainfile.Hint(b.path))
	}
	if saveErr == nil {
		printNote("Saved the comparison in " + dir)
	}
	if code := map[compare.Verdict]int{compare.Failed: exitKernelFailed, compare.Slower: exitRegression}[c.Outcome()]; code != 0 {
		return withCode(code, errors.Join(errors.New(document.Title()), saveErr))
	}
	return cmp.Or(saveErr, printErr)
}

func comparisonCharts(c *compare.Comparison, formats []chart.Format) (files []file) {
	for _, s := range c.Sweeps {
		stem := comparisonStem
		if c.New.Single() == nil {
			stem += "-" + s.ID
		}
		if s.HasCurves() {
			files = append(files, chartFiles(stem, formats, func(w io.Writer, format chart.Format) error { return chart.Comparison(w, format, s) })...)
		}
	}
	return files
}

func saveComparison(dir string, c *compare.Comparison, files []file) error {
	out, err := claimFolder(dir, comparisonKind, true)
	if err != nil {
		return err
	}
	defer out.release()
	var names []string
	for _, f := range files {
		names = append(names, f.name)
	}
	if err := out.refuseStrays(names); err != nil {
		return err
	}
	// The record comes first, since it accounts for the other files.
	if err := replaceFile(out.record(), c.WriteJSON, func() error { return removeFiles(dir, drawnForComparison(dir)) }); err != nil {
		return environment(err)
	}
	return environment(writeFiles(dir, files))
}

// drawnForComparison names the files that may have been made from the comparison in a folder.
func drawnForComparison(dir string) []string {
	names := []string{pageName, summaryName, junitName, comparisonCSV}
	var earlier compare.Comparison
	if data, err := os.ReadFile(filepath.Join(dir, comparisonKind.record)); err != nil || json.Unmarshal(data, &earlier) != nil {
		return names
	}
	for _, format := range chart.Formats() {
		names = append(names, comparisonStem+"."+string(format))
		for _, s := range earlier.Sweeps {
			names = append(names, comparisonStem+"-"+slug.Of(s.ID)+"."+string(format))
		}
	}
	return names
}

func removeComparison(dir string) error {
	if !comparisonKind.heldIn(dir) {
		return nil
	}
	return removeFolder(dir, append(drawnForComparison(dir), comparisonKind.record))
}
