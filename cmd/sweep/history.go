package main

import (
	"cmp"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/text/parse"
	"github.com/blocksweep/blocksweep/results/history"
)

var historyFormats = []string{"text", "markdown", "html", "csv"}

func historyCommand() *cli.Command {
	return &cli.Command{
		Name: "history", Usage: "draw trends over many saved runs and suites (no GPU needed)", ArgsUsage: "DIR",
		Description: "DIR holds the nights' folders, at any depth. Of a suite, its suite.json is enough.\n\n  sweep history results/runs",
		Flags: []cli.Flag{
			valueFlag("threshold", "the smallest change of level to mark, as a `PERCENT`", "the suite's, or 3%"),
			valueFlag("out", "write the charts and reports into `DIR`", "the nights' folder"),
			formatFlag(historyFormats), chartFlag(),
		},
		Action: runHistory,
	}
}

func runHistory(c *cli.Context) error {
	if c.NArg() != 1 {
		return usageError(c, "name the folder that holds the nights, as in `sweep history results/runs`")
	}
	flags := flagReader{c: c}
	format, formats, threshold := flags.outputFormat(historyFormats), flags.chartFormats(), parseFlag(&flags, "threshold", parse.ThresholdPct)
	if flags.err != nil {
		return flags.err
	}
	h, err := history.Load(c.Args().First(), threshold)
	for _, unreadable := range h.Unreadable {
		printNote("warning: passed over " + unreadable.Error())
	}
	if err != nil {
		return err
	}
	views := store.HistoryViews(h, formats)
	saveErr := saveAndListFiles(cmp.Or(c.String("out"), c.Args().First()), views)
	printErr := store.PrintView(os.Stdout, views, format)
	return cmp.Or(saveErr, printErr)
}
