package store

import (
	"io"
	"path/filepath"
	"slices"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/report"
)

// runReportNames are the files that writeRunReports may write.
var runReportNames = []string{csvName, PageName, "chart.png", "chart.svg", "chart.pdf", t4Name, "curve.png", "curve.svg", "curve.pdf"}

// RunFilesToAnnounce are the files of a run to tell the user of, but for its page.
func RunFilesToAnnounce(run *results.Run) []string {
	return append([]string{results.FileName}, FileNames(tablesAndCharts(run, []chart.Format{chart.PNG}))...)
}

func tablesAndCharts(run *results.Run, formats []chart.Format) []View {
	csv, t4 := View{"", csvName, renderer(report.CSV, results.SuiteOf(run))}, View{"", t4Name, renderer(report.T4, run)}
	sweep, curve := ChartViews("chart", formats, chart.Sweep, run), ChartViews("curve", formats, chart.SweepAtBestValues, run)
	return map[results.Kind][]View{
		results.Plain: append([]View{csv}, sweep...),
		results.Tuned: slices.Concat([]View{csv, t4}, sweep, curve),
	}[run.Kind()]
}

// SaveRun writes the record into a folder that has been claimed, and then draws it.
func SaveRun(dir string, run *results.Run, formats []chart.Format) error {
	draw, err := replaceRecord(dir, run, formats)
	if err != nil {
		return err
	}
	return draw()
}

// SaveRunRecord makes the folder, and returns the rest of SaveRun.
func SaveRunRecord(dir string, run *results.Run, formats []chart.Format) (draw func() error, err error) {
	if err := MakeFolder(dir); err != nil {
		return nil, err
	}
	return replaceRecord(dir, run, formats)
}

// replaceRecord first takes away what was drawn from an earlier run, so that no kill or full disk leaves the two mixed.
func replaceRecord(dir string, run *results.Run, formats []chart.Format) (draw func() error, err error) {
	formats = withSavedFormats(formats, dir, "chart")
	err = replaceFile(filepath.Join(dir, results.FileName), run.WriteJSON, func() error { return removeReports(dir, runReportNames) })
	return func() error { return writeRunReports(dir, run, formats) }, err
}

// SavePartial keeps what a tuned sweep has measured so far. An earlier run stays until something has been timed.
func SavePartial(dir string, run *results.Run) error {
	if !slices.ContainsFunc(run.Points, func(p results.Point) bool { return p.Status == results.OK }) {
		return nil
	}
	_, err := SaveRunRecord(dir, run, nil)
	return err
}

// runViews are computed from the record.
func runViews(dir string, run *results.Run, formats []chart.Format) []View {
	page := View{"", PageName, func(w io.Writer) error { return folderReport(dir, results.SuiteOf(run)).HTML(w) }}
	return append(tablesAndCharts(run, withSavedFormats(formats, dir, "chart")), page)
}

func writeRunReports(dir string, run *results.Run, formats []chart.Format) error {
	return SaveViews(dir, runViews(dir, run, formats))
}

// WriteMissingReports writes the files that a kill has left missing beside a record.
func WriteMissingReports(dir string, run *results.Run, formats []chart.Format) error {
	return SaveViews(dir, slices.DeleteFunc(runViews(dir, run, formats), func(v View) bool { return !IsMissing(filepath.Join(dir, v.fileName)) }))
}

func removeRun(dir string) error {
	return removeFilesAndFolderIfEmpty(dir, append(slices.Clone(runReportNames), results.FileName))
}
