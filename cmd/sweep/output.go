package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/printable"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/report"
)

func chartFlag() cli.Flag {
	return valueFlag("chart", "also draw the charts in these `FORMATS`: svg, pdf or svg,pdf", "")
}

// chartFormats always has PNG.
func (r *flagReader) chartFormats() []chart.Format {
	formats := []chart.Format{chart.PNG}
	for name := range strings.FieldsFuncSeq(strings.ToLower(r.c.String("chart")), func(r rune) bool { return r == ',' || r == ' ' }) {
		if !slices.Contains(chart.Formats(), chart.Format(name)) {
			r.keepFirstError(fmt.Errorf("--chart: %q is no format; choose svg, pdf or svg,pdf", name))
		} else if !slices.Contains(formats, chart.Format(name)) {
			formats = append(formats, chart.Format(name))
		}
	}
	return formats
}

// saveAndListFiles is for a few files that belong to no record, so their folder needs no lock.
func saveAndListFiles(dir string, views []store.View) error {
	if err := store.MakeFolder(dir); err != nil {
		return err
	}
	if err := store.SaveViews(dir, views); err != nil {
		return err
	}
	paths := lists.Map(store.FileNames(views), func(name string) string { return filepath.Join(dir, name) })
	printNote("Saved " + strings.Join(paths, ", "))
	return nil
}

func printText(text string) error {
	_, err := fmt.Print(text)
	return blameMachine(err)
}

func printNote(note string) {
	if note != "" {
		fmt.Fprintln(os.Stderr, printable.Text(note))
	}
}

func formatFlag(formats []string) cli.Flag {
	return &cli.StringFlag{Name: "format", Value: "text", Usage: "print as `FORMAT`: " + strings.Join(formats, ", ")}
}

func (r *flagReader) outputFormat(formats []string) string {
	format := strings.ToLower(r.c.String("format"))
	if !slices.Contains(formats, format) {
		r.keepFirstError(fmt.Errorf("--format: %q is no format here; choose one of %s", r.c.String("format"), strings.Join(formats, ", ")))
	}
	return format
}

var suiteFormats = []string{"text", "markdown", "html", "csv", "junit", "benchstat", "github-benchmark", "json"}

func printSuite(format string, suite *results.Suite) error {
	if run := suite.SingleRun(); run != nil && format == "text" {
		return errors.Join(report.Text(os.Stdout, run), report.Warnings(os.Stderr, run))
	}
	return store.PrintView(os.Stdout, store.SuiteViews(report.Suite(suite), suite), format)
}
