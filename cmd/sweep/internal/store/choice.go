package store

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/slug"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/choose"
	"github.com/blocksweep/blocksweep/results/report"
)

// ChoiceFolder is where a choice goes within the results' folder.
const ChoiceFolder = "choice"

const choiceStem, launchHeaderName, maxChoiceCharts = "choice", "launch.h", 40

// ChoiceViews are the forms of an answer. It takes the two that need the kernels' specs.
func ChoiceViews(a *choose.Answer, header, record func(io.Writer) error) []View {
	return append(documentViews(report.Choice(a), summaryName, PageName),
		View{"header", launchHeaderName, header}, View{"json", "", record})
}

// choiceCharts are those of the first kernels. Each starts with its number, so that no two have one name.
func choiceCharts(a *choose.Answer, formats []chart.Format) (views []View) {
	for i, k := range lists.First(a.Kernels, maxChoiceCharts) {
		stem := choiceStem
		if len(a.Kernels) > 1 {
			stem = fmt.Sprintf("%s-%02d-%s", choiceStem, i+1, slug.Of(k.Name))
		}
		if len(k.Problems) > 0 {
			views = append(views, ChartViews(stem, formats, chart.Choice, k)...)
		}
	}
	return views
}

// SaveChoice replaces any earlier one in the folder.
func SaveChoice(dir string, a *choose.Answer, views []View, formats []chart.Format) error {
	return saveDerivedFolder(dir, choiceKind, append(choiceCharts(a, formats), views...), choiceReportNames)
}

var choiceChartPattern = regexp.MustCompile(`^choice(?:-\d\d-.+)?\.(?:png|svg|pdf)$`)

// choiceReportNames names the files that may have been made from the choice in a folder.
func choiceReportNames(dir string) []string {
	names := []string{PageName, summaryName, launchHeaderName}
	entries, _ := os.ReadDir(dir) // there may be none
	for _, entry := range entries {
		if choiceChartPattern.MatchString(entry.Name()) && choiceKind.ExistsIn(dir) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// removeReports takes away what was drawn from a record that is being replaced, and the comparison and the choice beside it.
func removeReports(dir string, drawn []string) error {
	remove := func(name string, k FolderKind, files func(string) []string) error {
		within := filepath.Join(dir, name)
		if !k.ExistsIn(within) {
			return nil
		}
		return removeFilesAndFolderIfEmpty(within, append(files(within), k.recordFile))
	}
	if err := removeFiles(dir, drawn); err != nil {
		return err
	}
	if err := remove(ComparisonFolder, comparisonKind, comparisonReportNames); err != nil {
		return err
	}
	return remove(ChoiceFolder, choiceKind, choiceReportNames)
}
