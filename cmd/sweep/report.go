package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name: "report", Usage: "print a saved run, suite or profile, merge shards, and write the charts and reports again (no GPU needed)", ArgsUsage: "RESULTS...",
		Description: `RESULTS is a run's, a suite's or a profile's folder, a folder of shards, or several shards.

  sweep report results/runs/20270104-020000-saxpy --chart svg,pdf
  sweep report shard-1 shard-2 --out merged
  sweep report tonight --format benchstat >new.txt`,
		Flags: []cli.Flag{
			valueFlag("out", "write into `DIR`", "the results' folder"),
			boolFlag("force", "replace other results that the folder holds"),
			formatFlag(suiteFormats), chartFlag(),
		},
		Action: runReport,
	}
}

func runReport(c *cli.Context) error {
	if c.NArg() == 0 {
		return usageError(c, "name one result folder or its result.json")
	}
	flags := flagReader{c: c}
	format, formats := flags.outputFormat(suiteFormats), flags.chartFormats()
	if flags.err != nil {
		return flags.err
	}
	if dir := store.ProfileFolderOf(c.Args().First()); dir != "" {
		return reportProfile(c, dir, format, formats)
	}
	suite, err := results.LoadSuite(c.Args().Slice()...)
	if err != nil {
		return err
	}
	var saveErr error
	// An export to stdout leaves the folder alone.
	if !c.IsSet("format") || c.IsSet("out") || c.IsSet("chart") {
		own := store.FolderOf(suite, c.Args().Slice())
		path := cmp.Or(c.String("out"), own)
		if path == "" {
			return noOwnFolderError(c.Args().Slice())
		}
		if err := store.RefuseOutInShards(suite, path, own); err != nil {
			return err
		}
		// Results that cannot be redrawn, as in a read-only archive, are still printed.
		if saveErr = store.RewriteReports(suite, path, store.SameFolder(path, own), c.Bool("force"), formats); saveErr == nil {
			defer printNote("Saved the charts and reports in " + path)
		}
	}
	printErr := errors.Join(printMeasuredDate(format, suite.Started), printSuite(format, suite))
	return cmp.Or(saveErr, blameMachine(printErr), checkNoShardMissing(suite))
}

func reportProfile(c *cli.Context, dir, format string, formats []chart.Format) error {
	if c.NArg() > 1 || c.IsSet("out") || !slices.Contains([]string{"text", "markdown", "html", "csv", "json"}, format) {
		return fmt.Errorf("%s is a profile, which is reported alone, in its own folder, and as text, markdown, html, csv or json", dir)
	}
	p, err := results.LoadProfile(dir)
	if err != nil {
		return err
	}
	if !c.IsSet("format") || c.IsSet("chart") {
		err = store.RewriteProfileReports(dir, p, formats)
	}
	printErr := errors.Join(printMeasuredDate(format, p.Started), store.PrintView(os.Stdout, store.ProfileViews(p), format))
	return cmp.Or(err, blameMachine(printErr))
}

func printMeasuredDate(format string, measured time.Time) (err error) {
	if format == "text" {
		_, err = fmt.Printf("A recording, measured on %s.\n", measured.Format("2006-01-02 at 15:04 MST"))
	}
	return err
}

func checkNoShardMissing(suite *results.Suite) error {
	names := lists.Map(suite.MissingShards(), func(shard int) string { return fmt.Sprintf("%d/%d", shard, suite.ShardCount) })
	if names == nil {
		return nil
	}
	return blameKernel(fmt.Errorf("missing: shard %s; run what is missing, or name its folder too", strings.Join(names, ", shard ")))
}

func noOwnFolderError(paths []string) error {
	return fmt.Errorf("%s has no folder of its own; name one with --out", strings.Join(paths, " with "))
}
