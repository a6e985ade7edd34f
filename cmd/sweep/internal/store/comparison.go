package store

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/blocksweep/blocksweep/internal/text/slug"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/compare"
	"github.com/blocksweep/blocksweep/results/report"
)

// ComparisonFolder is where a comparison goes within the newer results' folder.
const ComparisonFolder = "comparison"

const comparisonStem, comparisonCSV = "compare", "comparison.csv"

// ComparisonViews are the forms of a comparison's report.
func ComparisonViews(d *report.Document, c *compare.Comparison) []View {
	return append(documentViews(d, summaryName, PageName), View{"json", "", c.WriteJSON},
		View{"csv", comparisonCSV, renderer(report.ComparisonCSV, c)}, View{"junit", junitName, renderer(report.ComparisonJUnit, c)})
}

// LinkPageToComparison writes the page of the results in a folder again, if there is one, so that it leads to their comparison.
func LinkPageToComparison(dir string, suite *results.Suite) error {
	page := filepath.Join(dir, PageName)
	if IsMissing(page) {
		return nil
	}
	return WriteFile(page, folderReport(dir, suite).HTML)
}

func comparisonCharts(c *compare.Comparison, formats []chart.Format) (views []View) {
	for _, s := range c.Sweeps {
		stem := comparisonStem
		if c.New.SingleRun() == nil {
			stem += "-" + s.ID
		}
		if s.HasComparableCurves() {
			views = append(views, ChartViews(stem, formats, chart.Comparison, s)...)
		}
	}
	return views
}

// SaveComparison replaces any earlier one in the folder.
func SaveComparison(dir string, c *compare.Comparison, views []View, formats []chart.Format) error {
	return saveDerivedFolder(dir, comparisonKind, append(comparisonCharts(c, formats), views...), comparisonReportNames)
}

// saveDerivedFolder is for what is worked out from results, and so is replaced without asking. drawn names the files of the one before.
func saveDerivedFolder(dir string, k FolderKind, views []View, drawn func(dir string) []string) error {
	out, err := lockFolder(dir, k, true)
	if err != nil {
		return err
	}
	defer out.Unlock()
	if err := out.RefuseUnownedFiles(FileNames(views)); err != nil {
		return err
	}
	// The record comes first, since it accounts for the other files.
	if err := replaceFile(out.RecordPath(), findView(views, "json").render, func() error { return removeFiles(dir, drawn(dir)) }); err != nil {
		return err
	}
	return SaveViews(dir, views)
}

// comparisonReportNames names the files that may have been made from the comparison in a folder.
func comparisonReportNames(dir string) []string {
	names := []string{PageName, summaryName, junitName, comparisonCSV}
	var earlier compare.Comparison
	if data, err := os.ReadFile(filepath.Join(dir, comparisonKind.recordFile)); err != nil || json.Unmarshal(data, &earlier) != nil {
		return names
	}
	for _, format := range chart.Formats() {
		names = append(names, comparisonStem+"."+string(format))
		for _, s := range earlier.Sweeps {
			names = append(names, comparisonStem+"-"+slug.Of(s.ID)+"."+string(format))
		}
	}
	return names
}
