package store

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/report"
)

// CapturesFolder is inside a profile's.
const CapturesFolder = "captures"

const profileCSVName = "profile.csv"

// ProfileReportNames are the files that are drawn from a profile.
var ProfileReportNames = []string{profileCSVName, PageName, "profile.png", "profile.svg", "profile.pdf"}

// ProfileFolderOf takes a profile's folder or its record. It is empty for anything else.
func ProfileFolderOf(path string) string {
	if filepath.Base(path) == results.ProfileFileName {
		return filepath.Dir(path)
	} else if _, err := os.Stat(filepath.Join(path, results.ProfileFileName)); err == nil {
		return path
	}
	return ""
}

// ProfileViews are the forms of a profile's report.
func ProfileViews(p *results.Profile) []View {
	shown := *p
	shown.Command = []string{p.Program()}
	return append(documentViews(report.Profile(p), "", PageName),
		View{"json", "", shown.WriteJSON}, View{"csv", profileCSVName, renderer(report.ProfileCSV, p)})
}

// SaveProfile replaces the record, and takes away what was drawn from the one before.
func SaveProfile(dir string, p *results.Profile) error {
	return replaceFile(filepath.Join(dir, results.ProfileFileName), p.WriteJSON, func() error { return removeReports(dir, ProfileReportNames) })
}

// WriteProfileReports writes the table, the chart and the page.
func WriteProfileReports(dir string, p *results.Profile, formats []chart.Format) error {
	return SaveViews(dir, append(ProfileViews(p), ChartViews("profile", withSavedFormats(formats, dir, "profile"), chart.Profile, p)...))
}

// RewriteProfileReports draws a saved profile and its runs again, where they are.
func RewriteProfileReports(dir string, p *results.Profile, formats []chart.Format) error {
	out, err := lockFolder(dir, ProfileKind, true)
	if err != nil {
		return err
	}
	defer out.Unlock()
	var errs []error // all that can be drawn is, and the first failure is told
	for _, k := range p.Kernels {
		for _, size := range k.ProblemSizes() {
			errs = append(errs, writeRunReports(filepath.Join(dir, size.Folder), size.Run, formats))
		}
	}
	errs = append(errs, WriteProfileReports(dir, p, formats))
	return cmp.Or(errs...)
}

// RemoveProfileRuns takes away the runs of an earlier profile.
func RemoveProfileRuns(dir string, earlier *results.Profile) error {
	var errs []error
	for _, k := range earlier.Kernels {
		if k.Folder != "" {
			errs = append(errs, removeRun(filepath.Join(dir, k.Folder)))
		}
		for _, size := range k.OtherProblemSizes {
			errs = append(errs, removeRun(filepath.Join(dir, size.Folder)))
		}
	}
	return cmp.Or(errs...)
}

// MakeCapturesFolder makes one that only its owner can read, and that git leaves out.
func MakeCapturesFolder(dir string) (string, error) {
	path := filepath.Join(dir, CapturesFolder)
	err := os.MkdirAll(path, 0o700)
	if err == nil {
		err = os.Chmod(path, 0o700)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(path, ".gitignore"), []byte("*\n"), 0o600)
	}
	if err != nil {
		return "", unwritableError(err)
	}
	return path, nil
}

// RemoveEmptyCapturesFolder leaves one that holds anything of the user's.
func RemoveEmptyCapturesFolder(dir string) {
	path := filepath.Join(dir, CapturesFolder)
	if entries, _ := os.ReadDir(path); len(entries) == 1 {
		_ = removeFilesAndFolderIfEmpty(path, []string{".gitignore"}) // it does no harm
	}
}
