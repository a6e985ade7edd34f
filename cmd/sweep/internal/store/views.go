package store

import (
	"io"
	"path/filepath"
	"slices"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/report"
)

// The files beside a record.
const (
	CSVName     = "result.csv"
	PageName    = "report.html"
	summaryName = "summary.md"
	junitName   = "junit.xml"
	t4Name      = "t4.json"

	benchstatName, actionName = "benchstat.txt", "github-benchmark.json"
)

// View is one form of a report: what --format calls it, and its file, if it has one.
type View struct {
	format string
	FileToWrite
}

func documentViews(d *report.Document, markdownName, htmlName string) []View {
	return []View{{"text", FileToWrite{"", d.Text}}, {"markdown", FileToWrite{markdownName, d.Markdown}}, {"html", FileToWrite{htmlName, d.HTML}}}
}

// FilesOf leaves out the views that are only printed.
func FilesOf(views []View) (files []FileToWrite) {
	for _, v := range views {
		if v.Name != "" {
			files = append(files, v.FileToWrite)
		}
	}
	return files
}

// Show writes the view that has this format.
func Show(w io.Writer, views []View, format string) error {
	return views[slices.IndexFunc(views, func(v View) bool { return v.format == format })].Render(w)
}

// reportForFolder is the report that belongs in a folder, whose page links to the comparison there.
func reportForFolder(dir string, suite *results.Suite) *report.Document {
	d := report.Suite(suite)
	if !Missing(filepath.Join(dir, ComparisonFolder, PageName)) {
		d.LinkComparison(ComparisonFolder + "/" + PageName)
	}
	return d
}

// SuiteViews are the forms of a suite's report, or a single run's.
func SuiteViews(d *report.Document, suite *results.Suite) []View {
	record := suite.WriteJSON
	if run := suite.SingleRun(); run != nil {
		record = run.WriteJSON
	}
	return append(documentViews(d, summaryName, PageName), View{"json", FileToWrite{"", record}},
		View{"csv", newFileToWrite(CSVName, report.CSV, suite)}, View{"junit", newFileToWrite(junitName, report.JUnit, suite)},
		View{"benchstat", newFileToWrite(benchstatName, report.Benchstat, suite)}, View{"github-benchmark", newFileToWrite(actionName, report.GitHubBenchmark, suite)})
}
