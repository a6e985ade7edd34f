package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/results"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name: "report", Usage: "print a saved run, and write its CSV and chart again (no GPU needed)",
		ArgsUsage: "RUN", Description: "RUN is a result folder or its result.json.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "write into `DIR`", DefaultText: "the run's folder"},
			switchFlag("force", "write even if the folder holds another run"),
		},
		Action: runReport,
	}
}

func runReport(c *cli.Context) error {
	if c.NArg() != 1 {
		return usageError(c, errors.New("name one result folder or its result.json"), false)
	}
	record := c.Args().First()
	run, err := results.Load(record)
	if err != nil {
		return err
	}
	if info, err := os.Stat(record); err == nil && info.IsDir() {
		record = filepath.Join(record, results.FileName)
	}
	path := c.String("out")
	if path == "" {
		path = filepath.Dir(record)
	}
	out, err := claimFolder(path, c.Bool("force") || sameFile(record, filepath.Join(path, results.FileName)))
	if err != nil {
		return err
	}
	defer out.release()
	if err := out.writeViews(run); err != nil {
		return environment(err)
	}
	if _, err := fmt.Printf("A recording, measured on %s.\n", run.Started.Format("2006-01-02 at 15:04 MST")); err != nil {
		return environment(err)
	}
	err = printRun(run, false)
	fmt.Fprintf(os.Stderr, "Saved %s and %s in %s\n", csvName, chartName, path)
	return environment(err)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
