package main

import (
	"cmp"
	"errors"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/internal/parse"
	"github.com/blocksweep/blocksweep/internal/slug"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/history"
	"github.com/blocksweep/blocksweep/results/report"
)

var historyFormats = []string{"text", "markdown", "html", "csv"}

func historyCommand() *cli.Command {
	return &cli.Command{
		Name: "history", Usage: "draw trends over many saved runs and suites (no GPU needed)", ArgsUsage: "DIR",
		Description: "DIR holds the nights' folders, at any depth. Of a suite, its suite.json is enough.\n\n  sweep history results/runs",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "threshold", Usage: "the smallest change of level to mark, as a `PERCENT`", DefaultText: "the suite's, or 3%"},
			&cli.StringFlag{Name: "out", Usage: "write the charts and reports into `DIR`", DefaultText: "the nights' folder"},
			formatFlag(historyFormats), chartFlag(),
		},
		Action: runHistory,
	}
}

func runHistory(c *cli.Context) error {
	if c.NArg() != 1 {
		return usageError(c, errors.New("name the folder that holds the nights, as in `sweep history results/runs`"))
	}
	flags := flagReader{c: c}
	format, formats, threshold := flags.format(historyFormats), flags.charts(), 0.0
	if c.IsSet("threshold") {
		var err error
		threshold, err = parse.Threshold(c.String("threshold"))
		flags.check("threshold", err)
	}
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
	d := report.History(h)
	views := []view{
		{"text", file{"", d.Text}}, {"markdown", file{"", d.Markdown}}, {"html", file{"history.html", d.HTML}},
		{"csv", file{"history.csv", func(w io.Writer) error { return report.HistoryCSV(w, h) }}},
	}
	var files []file
	for _, trends := range h.ByGPU() {
		files = append(files, chartFiles("history-"+slug.Of(trends[0].GPU), formats, func(w io.Writer, f chart.Format) error { return chart.History(w, f, trends) })...)
	}
	return cmp.Or(saveAndSay(cmp.Or(c.String("out"), c.Args().First()), append(files, filesOf(views)...)), environment(show(os.Stdout, views, format)))
}
