package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/report"
)

const (
	csvName     = "result.csv"
	chartName   = "chart.png"
	pageName    = "report.html"
	summaryName = "summary.md"
	junitName   = "junit.xml"

	benchstatName, actionName = "benchstat.txt", "github-benchmark.json"
)

// suiteFileNames are the files that drawSuite may write.
var suiteFileNames = []string{"overview.png", "overview.svg", "overview.pdf", pageName, summaryName, csvName, junitName, benchstatName, actionName}

// view is one form of a report: what --format calls it, and its file, if it has one.
type view struct {
	format string
	file
}

func documentViews(d *report.Document) []view {
	return []view{{"text", file{"", d.Text}}, {"markdown", file{summaryName, d.Markdown}}, {"html", file{pageName, d.HTML}}}
}

func filesOf(views []view) (files []file) {
	for _, v := range views {
		if v.name != "" {
			files = append(files, v.file)
		}
	}
	return files
}

func show(w io.Writer, views []view, format string) error {
	return views[slices.IndexFunc(views, func(v view) bool { return v.format == format })].render(w)
}

func formatFlag(formats []string) cli.Flag {
	return &cli.StringFlag{Name: "format", Value: "text", Usage: "print as `FORMAT`: " + strings.Join(formats, ", ")}
}

func (r *flagReader) format(formats []string) string {
	format := strings.ToLower(r.c.String("format"))
	if !slices.Contains(formats, format) {
		r.fail(fmt.Errorf("--format: %q is no format here; choose one of %s", r.c.String("format"), strings.Join(formats, ", ")))
	}
	return format
}

var suiteFormats = []string{"text", "markdown", "html", "csv", "junit", "benchstat", "github-benchmark", "json"}

// documentIn is the report that belongs in a folder, whose page links to the comparison there.
func documentIn(dir string, suite *results.Suite) *report.Document {
	d := report.Suite(suite)
	if !missing(filepath.Join(dir, comparisonFolder, pageName)) {
		d.LinkComparison(comparisonFolder + "/" + pageName)
	}
	return d
}

func suiteViews(d *report.Document, suite *results.Suite) []view {
	of := func(format, name string, write func(io.Writer, *results.Suite) error) view {
		return view{format, file{name, func(w io.Writer) error { return write(w, suite) }}}
	}
	record := suite.WriteJSON
	if run := suite.Single(); run != nil {
		record = run.WriteJSON
	}
	return append(documentViews(d), view{"json", file{"", record}}, of("csv", csvName, report.SuiteCSV), of("junit", junitName, report.JUnit),
		of("benchstat", benchstatName, report.Benchstat), of("github-benchmark", actionName, report.GitHubBenchmark))
}

func printView(format string, suite *results.Suite) error {
	if run := suite.Single(); run != nil && format == "text" {
		return errors.Join(report.Text(os.Stdout, run), report.Warnings(os.Stderr, run))
	}
	return show(os.Stdout, suiteViews(report.Suite(suite), suite), format)
}

// drawnNames are the files that drawRun may write.
var drawnNames = []string{csvName, pageName, chartName, "chart.svg", "chart.pdf"}

// saveRun takes away what was drawn from an earlier run before it replaces that, so that no kill or full disk leaves the two mixed.
func saveRun(dir string, run *results.Run, formats []chart.Format) error {
	formats = withHeld(formats, dir, "chart")
	err := replaceFile(filepath.Join(dir, results.FileName), run.WriteJSON, func() error {
		return cmp.Or(removeFiles(dir, drawnNames), removeComparison(filepath.Join(dir, comparisonFolder)))
	})
	if err != nil {
		return err
	}
	return drawRun(dir, run, formats)
}

// drawRun writes the files that are computed from the record.
func drawRun(dir string, run *results.Run, formats []chart.Format) error {
	return writeFiles(dir, append(
		chartFiles("chart", withHeld(formats, dir, "chart"), func(w io.Writer, format chart.Format) error { return chart.Sweep(w, format, run) }),
		file{pageName, func(w io.Writer) error { return documentIn(dir, results.SuiteOf(run)).HTML(w) }},
		file{csvName, func(w io.Writer) error { return report.CSV(w, run) }}))
}

func removeRun(dir string) error {
	return removeFolder(dir, append(slices.Clone(drawnNames), results.FileName))
}

// drawSuite writes the files that cover all the sweeps.
func drawSuite(dir string, suite *results.Suite, formats []chart.Format) error {
	overview := func(w io.Writer, format chart.Format) error { return chart.Overview(w, format, suite) }
	return writeFiles(dir, append(chartFiles("overview", withHeld(formats, dir, "overview"), overview), filesOf(suiteViews(documentIn(dir, suite), suite))...))
}

// suiteFiles names what saving a suite would replace.
func suiteFiles(suite *results.Suite) []string {
	names := slices.Clone(suiteFileNames)
	for _, s := range suite.Here() {
		names = append(names, filepath.Join(s.Folder, results.FileName))
	}
	return names
}

// replaceSuite takes away an earlier suite's reports, switches the index, and then takes away the runs that are not kept.
// So wherever it stops, the index names only whole records, and no report is of another.
func replaceSuite(out *folder, earlier, next *results.Suite, kept func(results.Sweep) bool) error {
	err := replaceFile(out.record(), next.WriteJSON, func() error {
		return cmp.Or(removeFiles(out.path, suiteFileNames), removeComparison(filepath.Join(out.path, comparisonFolder)))
	})
	for _, s := range earlier.Sweeps {
		if err == nil && !kept(s) {
			err = removeRun(filepath.Join(out.path, s.Folder))
		}
	}
	return err
}
