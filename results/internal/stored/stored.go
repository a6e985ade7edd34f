// Package stored finds the records under a folder.
package stored

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/results"
)

// RecordsUnder returns the paths of the runs' records and of these kinds of index, with an error for each folder that it cannot read.
// It stops at an index, which speaks for the runs beneath it. It follows no links below dir, which could form a loop.
func RecordsUnder(dir string, indexNames ...string) (paths []string, unreadable []error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		unreadable = append(unreadable, err)
	}
	holds := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	if i := slices.IndexFunc(indexNames, holds); i >= 0 {
		return []string{filepath.Join(dir, indexNames[i])}, unreadable
	}
	if holds(results.FileName) {
		paths = append(paths, filepath.Join(dir, results.FileName))
	}
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			more, errs := RecordsUnder(filepath.Join(dir, entry.Name()), indexNames...)
			paths, unreadable = append(paths, more...), append(unreadable, errs...)
		}
	}
	return paths, unreadable
}
