package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/results"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name: "report", Usage: "print a saved run, and write its CSV and chart again (no GPU needed)",
		ArgsUsage: "RUN", Description: "RUN is a result folder or its result.json.",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "out", Usage: "write into `DIR`", DefaultText: "the run's folder"},
			switchFlag("force", "replace another run that the folder holds"),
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
	path := c.String("out")
	if path == "" {
		if path, err = folderOf(record); err != nil {
			return err
		}
	}
	// A run that cannot be redrawn, as in a read-only archive, is still printed.
	saveErr := redraw(run, path, c.Bool("force"))
	_, err = fmt.Printf("A recording, measured on %s.\n", run.Started.Format("2006-01-02 at 15:04 MST"))
	err = errors.Join(err, printRun(run, false))
	if saveErr != nil {
		return saveErr
	}
	fmt.Fprintf(os.Stderr, "Saved %s and %s in %s\n", csvName, chartName, path)
	return environment(err)
}

func folderOf(record string) (string, error) {
	// Lstat, because /dev/stdin is a link that may lead to a plain file.
	if info, err := os.Lstat(record); err == nil && info.Mode().IsRegular() || filepath.Base(record) == results.FileName {
		return filepath.Dir(record), nil
	}
	if info, err := os.Stat(record); err == nil && info.IsDir() {
		return record, nil
	}
	return "", fmt.Errorf("%s has no folder of its own; name one with --out", record)
}

// redraw never leaves a folder with one run's record and another's chart.
func redraw(run *results.Run, path string, force bool) error {
	held, _ := results.Load(filepath.Join(path, results.FileName)) // one that does not load counts as another run
	same := reflect.DeepEqual(held, run)
	out, err := claimFolder(path, force || same)
	if err != nil {
		return err
	}
	defer out.release()
	if out.holdsRun() && !same {
		if err := out.writeRecord(run); err != nil {
			return environment(err)
		}
	}
	return environment(out.writeViews(run))
}
