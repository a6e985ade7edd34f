package store

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results/chart"
)

// WriteFile replaces a file whole or not at all. A failure is the machine's.
func WriteFile(path string, render func(io.Writer) error) error {
	return replaceFile(path, render, func() error { return nil })
}

// replaceFile calls makeWay once the new content is on the disk, and before it takes the old one's place.
func replaceFile(path string, render func(io.Writer) error, makeWay func() error) (err error) {
	defer func() {
		if cause, ok := errors.AsType[*fs.PathError](err); ok { // whose path is the temporary file's
			err = fmt.Errorf("cannot write %s: %w; check the disk and the folder, or choose another", path, cause.Err)
		} else if err != nil {
			err = fmt.Errorf("cannot write %s: %w", path, err)
		}
		err = blame.On(blame.Machine, err)
	}()
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }() // the error before it is the one that explains
	content := bufio.NewWriterSize(pending, 1<<16)
	if err := lists.RunUntilError(func() error { return render(content) }, content.Flush, pending.Sync, makeWay); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

// TempFilePattern matches the temporary files of a sweep that was killed while it wrote.
var TempFilePattern = regexp.MustCompile(`^\.(?:probe\d+|(?:result|suite|profile|chart|curve|t4|overview|report|summary|junit|benchstat|github-benchmark|launch|compar.*|choice.*)\.[a-z]{1,4}\d{12,})$`)

// RemoveTempFiles is for a folder that no other sweep can be writing into.
func RemoveTempFiles(dir string) {
	entries, _ := os.ReadDir(dir) // a leftover does no harm
	for _, entry := range entries {
		if TempFilePattern.MatchString(entry.Name()) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// MakeFolder makes its parents too.
func MakeFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return unwritableError(err)
	}
	return nil
}

func removeFiles(dir string, names []string) (err error) {
	for _, name := range names {
		if info, statErr := os.Lstat(filepath.Join(dir, name)); statErr == nil && !info.IsDir() {
			err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		}
	}
	return err
}

// removeFilesAndFolderIfEmpty takes away what an earlier run wrote, and then the folder if nothing else is in it.
func removeFilesAndFolderIfEmpty(dir string, names []string) error {
	err := removeFiles(dir, names)
	RemoveTempFiles(dir)
	_ = syscall.Rmdir(dir) // refuses one that holds anything
	return err
}

// withSavedFormats adds the formats that a folder has a chart in already, so that none is left stale.
func withSavedFormats(formats []chart.Format, dir, stem string) []chart.Format {
	return slices.DeleteFunc(chart.Formats(), func(f chart.Format) bool {
		return !slices.Contains(formats, f) && IsMissing(filepath.Join(dir, stem+"."+string(f)))
	})
}

// SameFolder is false if either does not exist.
func SameFolder(a, b string) bool {
	one, oneErr := os.Stat(a)
	other, otherErr := os.Stat(b)
	return oneErr == nil && otherErr == nil && os.SameFile(one, other)
}

// IsMissing is false for a link that leads nowhere.
func IsMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}
