package store

import (
	"io"
	"path/filepath"
	"slices"

	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/slug"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/history"
	"github.com/blocksweep/blocksweep/results/report"
)

// The files beside a record.
const (
	csvName     = "result.csv"
	PageName    = "report.html"
	summaryName = "summary.md"
	junitName   = "junit.xml"
	t4Name      = "t4.json"

	benchstatName, githubBenchmarkName = "benchstat.txt", "github-benchmark.json"
)

// View is one form of results: a report, a table or a chart.
type View struct {
	format   string // as --format calls it; empty if it is only saved
	fileName string // empty if it is only printed
	render   func(io.Writer) error
}

func renderer[T any](write func(io.Writer, T) error, of T) func(io.Writer) error {
	return func(w io.Writer) error { return write(w, of) }
}

// ChartViews has one for each format.
func ChartViews[T any](stem string, formats []chart.Format, draw func(io.Writer, chart.Format, T) error, of T) []View {
	return lists.Map(formats, func(format chart.Format) View {
		return View{"", stem + "." + string(format), func(w io.Writer) error { return draw(w, format, of) }}
	})
}

func documentViews(d *report.Document, markdownName, htmlName string) []View {
	return []View{{"text", "", d.Text}, {"markdown", markdownName, d.Markdown}, {"html", htmlName, d.HTML}}
}

func hasFile(v View) bool { return v.fileName != "" }

// FileNames are those that SaveViews writes.
func FileNames(views []View) []string {
	return lists.Map(lists.Filter(views, hasFile), func(v View) string { return v.fileName })
}

// SaveViews renders them side by side, and writes all that it can.
func SaveViews(dir string, views []View) error {
	return lists.InParallel(lists.Filter(views, hasFile), func(_ int, v View) error { return WriteFile(filepath.Join(dir, v.fileName), v.render) })
}

func findView(views []View, format string) View {
	return views[slices.IndexFunc(views, func(v View) bool { return v.format == format })]
}

// PrintView writes the one that has this format.
func PrintView(w io.Writer, views []View, format string) error {
	return blame.On(blame.Machine, findView(views, format).render(w))
}

// folderReport is the report that belongs in a folder, whose page links to the comparison there.
func folderReport(dir string, suite *results.Suite) *report.Document {
	d := report.Suite(suite)
	if !IsMissing(filepath.Join(dir, ComparisonFolder, PageName)) {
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
	return append(documentViews(d, summaryName, PageName), View{"json", "", record},
		View{"csv", csvName, renderer(report.CSV, suite)}, View{"junit", junitName, renderer(report.JUnit, suite)},
		View{"benchstat", benchstatName, renderer(report.Benchstat, suite)}, View{"github-benchmark", githubBenchmarkName, renderer(report.GitHubBenchmark, suite)})
}

// HistoryViews are a chart for each model of GPU, and the forms of a history's report.
func HistoryViews(h *history.History, formats []chart.Format) (views []View) {
	for _, trends := range h.ByGPU() {
		views = append(views, ChartViews("history-"+slug.Of(trends[0].GPU), formats, chart.History, trends)...)
	}
	return slices.Concat(views, documentViews(report.History(h), "", "history.html"), []View{{"csv", "history.csv", renderer(report.HistoryCSV, h)}})
}
