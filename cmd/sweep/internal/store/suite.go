package store

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/report"
)

// suiteReportNames are the files that WriteSuiteReports may write.
var suiteReportNames = []string{"overview.png", "overview.svg", "overview.pdf", PageName, summaryName, csvName, junitName, benchstatName, githubBenchmarkName}

// WriteSuiteReports writes the files that cover all the sweeps. It returns their report.
func WriteSuiteReports(dir string, suite *results.Suite, formats []chart.Format) (*report.Document, error) {
	var charts errgroup.Group
	charts.Go(func() error {
		return SaveViews(dir, ChartViews("overview", withSavedFormats(formats, dir, "overview"), chart.Overview, suite))
	})
	d := folderReport(dir, suite)
	viewsErr, chartsErr := SaveViews(dir, SuiteViews(d, suite)), charts.Wait()
	return d, cmp.Or(viewsErr, chartsErr)
}

// SuiteFilesToReplace names what saving a suite would replace.
func SuiteFilesToReplace(suite *results.Suite) []string {
	names := slices.Clone(suiteReportNames)
	for _, s := range suite.HeldSweeps() {
		names = append(names, filepath.Join(s.Folder, results.FileName))
	}
	return names
}

// ReplaceSuite takes away an earlier suite's reports, switches the index, and then takes away the runs that are not kept.
// So wherever it stops, the index names only whole records, and no report is of another.
func ReplaceSuite(out *Folder, earlier, next *results.Suite, kept func(results.Sweep) bool) error {
	err := replaceFile(out.RecordPath(), next.WriteJSON, func() error { return removeReports(out.Path, suiteReportNames) })
	for _, s := range earlier.Sweeps {
		if err == nil && !kept(s) {
			err = removeRun(filepath.Join(out.Path, s.Folder))
		}
	}
	return err
}

func hasSameRun(suite *results.Suite, old results.Sweep) bool {
	return slices.ContainsFunc(suite.Sweeps, func(s results.Sweep) bool {
		return s.Folder == old.Folder && s.Digest != nil && old.Digest != nil && s.Digest.Started.Equal(old.Digest.Started)
	})
}

// copyRun writes a sweep's run into its folder under a suite's, and sets its LoadedFromDir.
func copyRun(dir string, s *results.Sweep) error {
	s.LoadedFromDir = filepath.Join(dir, s.Folder)
	if err := MakeFolder(s.LoadedFromDir); err != nil {
		return err
	}
	return WriteFile(filepath.Join(s.LoadedFromDir, results.FileName), s.Run.WriteJSON)
}

// SweepFolderName names a sweep's folder. It steps aside for the suite's own files. No ID ends in an underscore.
func SweepFolderName(id string) string {
	lower := strings.ToLower(id)
	if lower == ComparisonFolder || lower == ChoiceFolder || slices.Contains(suiteReportNames, lower) || lower == results.SuiteFileName || lower == results.FileName {
		return id + "_"
	}
	return id
}
