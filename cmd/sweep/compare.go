package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/plainfile"
	"github.com/blocksweep/blocksweep/internal/text/parse"
	"github.com/blocksweep/blocksweep/internal/text/suggest"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/compare"
	"github.com/blocksweep/blocksweep/results/report"
)

var comparisonFormats = []string{"text", "markdown", "html", "csv", "junit", "json"}

func compareCommand() *cli.Command {
	return &cli.Command{
		Name: "compare", Usage: "find regressions between two saved runs or suites (no GPU needed)", ArgsUsage: "OLD NEW",
		Description: `A regression exits 4, and a size or a sweep that no longer runs or writes its output exits 1.
If OLD does not exist yet, that is said and the exit code is 0.

  sweep compare baseline tonight --threshold 5% --threshold saxpy=8%`,
		Flags: append(comparisonFlags(),
			valueFlag("out", "write the charts and reports into `DIR`", "NEW/"+store.ComparisonFolder),
			formatFlag(comparisonFormats), chartFlag()),
		Action: runCompare,
	}
}

func comparisonFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "threshold", Usage: "the smallest change that matters: a `PERCENT`, or KERNEL=PERCENT", DefaultText: "the suite's, or 3%"},
		valueFlag("card-noise", "the `PERCENT` by which two cards of one model may differ", "2%"),
		boolFlag("judge-all", "judge even across models of GPU and problem sizes"),
		boolFlag("require-baseline", "refuse a baseline that does not exist yet"),
		boolFlag("strict", "exit 4 for a slowdown that is inconclusive, and 1 for a sweep that was not judged"),
		valueFlag("red", "keep red the sweeps that sweep accept --red has listed in `FILE`, unless they are shown to be no worse", ""),
	}
}

// baseline is what results are held against. A nil one means that no comparison was asked for.
type baseline struct {
	linkingPageDir string // the results' folder, if its page is to link to the comparison
	path           string
	suite          *results.Suite // nil on a first night
	options        compare.Options
}

// readBaseline loads --baseline before anything is measured, so that a damaged one costs no time.
func (r *flagReader) readBaseline() *baseline {
	if r.c.IsSet("baseline") {
		if store.SameFolder(r.c.String("baseline"), r.c.String("out")) {
			r.keepFirstError(errors.New("--out and --baseline are one folder, so the baseline would be replaced; choose another --out"))
		}
		return r.readBaselineAt(r.c.String("baseline"))
	}
	for _, flag := range comparisonFlags() {
		if r.c.IsSet(flag.Names()[0]) {
			r.keepFirstError(fmt.Errorf("--%s is for a comparison; add --baseline DIR", flag.Names()[0]))
		}
	}
	return nil
}

func (r *flagReader) readBaselineAt(path string) *baseline {
	b := &baseline{path: path, options: compare.Options{JudgeAcrossGPUsAndProblems: r.c.Bool("judge-all"), Strict: r.c.Bool("strict"), ThresholdPctBySweep: map[string]float64{}}}
	for _, text := range r.c.StringSlice("threshold") {
		i := strings.LastIndex(text, "=")
		pct, err := parse.ThresholdPct(text[i+1:])
		if r.keepFirstFlagError("threshold", err); i < 0 {
			b.options.ThresholdPct = pct
		} else {
			b.options.ThresholdPctBySweep[strings.TrimSpace(text[:i])] = pct
		}
	}
	b.options.CardNoisePct = r.percent("card-noise")
	var err error
	b.options.Unresolved, err = store.LoadRegressions(r.c.String("red"))
	r.keepFirstFlagError("red", err)
	b.suite, err = store.ReadBaseline(path, r.c.Bool("require-baseline"))
	r.keepFirstError(err)
	return b
}

func (b *baseline) checkThresholdNames(sweeps []results.Sweep) error {
	if b == nil {
		return nil
	}
	if b.suite != nil {
		sweeps = slices.Concat(sweeps, b.suite.Sweeps)
	}
	return checkKernelNames("threshold", slices.Sorted(maps.Keys(b.options.ThresholdPctBySweep)), sweeps)
}

// checkKernelNames catches a mistyped kernel, whose flag would otherwise do nothing.
func checkKernelNames(flag string, names []string, sweeps []results.Sweep) error {
	for _, name := range names {
		if !slices.ContainsFunc(sweeps, func(s results.Sweep) bool { return s.Kernel == name || s.ID == name }) {
			known := lists.Map(sweeps, func(s results.Sweep) string { return s.Kernel })
			return fmt.Errorf("--%s: there is no kernel or sweep %q%s; the kernels are %s",
				flag, name, suggest.DidYouMean(name, known), strings.Join(lists.SortedDistinct(known), ", "))
		}
	}
	return nil
}

func runCompare(c *cli.Context) error {
	if c.NArg() != 2 {
		return usageError(c, "name the old results and the new, as in `sweep compare baseline tonight`")
	}
	flags := flagReader{c: c}
	format, formats, against := flags.outputFormat(comparisonFormats), flags.chartFormats(), flags.readBaselineAt(c.Args().First())
	if flags.err != nil {
		return flags.err
	}
	suite, err := results.LoadSuite(c.Args().Get(1))
	if err != nil {
		return err
	}
	if suite.IsBaseline && (against.suite == nil || !against.suite.IsBaseline) {
		return fmt.Errorf("%s is a baseline, so it comes first: sweep compare %s %s", c.Args().Get(1), shellescape.Quote(c.Args().Get(1)), shellescape.Quote(against.path))
	}
	if err := against.checkThresholdNames(suite.Sweeps); err != nil {
		return err
	}
	own := store.FolderOf(suite, c.Args().Tail())
	if own == "" && c.String("out") == "" {
		return noOwnFolderError(c.Args().Tail())
	}
	// A record that is named by its file may lie beside another's page.
	if !c.IsSet("out") && store.SameFolder(own, c.Args().Get(1)) {
		against.linkingPageDir = own
	}
	return against.compareAndReport(suite, cmp.Or(c.String("out"), filepath.Join(own, store.ComparisonFolder)), formats, os.Stdout, format)
}

// compareAndReport saves and prints a comparison. Its verdict decides the exit code even if it cannot be saved.
func (b *baseline) compareAndReport(suite *results.Suite, dir string, formats []chart.Format, w io.Writer, format string) error {
	c := compare.Suites(b.suite, suite, b.options)
	document := report.Comparison(c)
	views := store.ComparisonViews(document, c)
	saveErr := store.SaveComparison(dir, c, views, formats)
	if saveErr == nil && b.linkingPageDir != "" {
		saveErr = store.LinkPageToComparison(b.linkingPageDir, suite)
	}
	printErr := store.PrintView(w, views, format)
	if !c.HasBaseline {
		printNote("note: there is no baseline at " + b.path + " yet" + plainfile.MissingPathHint(b.path))
	}
	if saveErr == nil {
		printNote("Saved the comparison in " + dir)
	}
	switch verdict := errors.Join(errors.New(document.Title()), saveErr); c.JobVerdict() {
	case compare.Failed:
		return blameKernel(verdict)
	case compare.Slower:
		return blame.On(blame.Regression, verdict)
	}
	return cmp.Or(saveErr, printErr)
}
