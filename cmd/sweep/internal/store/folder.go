// Package store keeps results in folders: runs, suites, profiles, comparisons, choices and baselines. It locks a folder while it writes,
// and replaces files in an order that leaves each folder whole wherever the process is killed.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/internal/text/slug"
	"github.com/blocksweep/blocksweep/results"
)

// FolderKind is what a folder holds. Each has its own report.html, so no folder holds two.
type FolderKind struct{ noun, recordFile string }

// The kinds.
var (
	RunKind        = FolderKind{"run", results.FileName}
	SuiteKind      = FolderKind{"suite", results.SuiteFileName}
	ProfileKind    = FolderKind{"profile", results.ProfileFileName}
	comparisonKind = FolderKind{"comparison", "comparison.json"}
	choiceKind     = FolderKind{"choice", "choice.json"}
)

// ExistsIn reports whether a folder has a record of this kind.
func (k FolderKind) ExistsIn(dir string) bool { return !IsMissing(filepath.Join(dir, k.recordFile)) }

// Folder is a place for results that is known to be writable, and locked against other sweeps.
type Folder struct {
	Path        string
	kind        FolderKind
	lock        *os.File
	createdDirs []string // deepest first
}

// LockOutput runs before the measuring, so that no measurement is lost to a bad path. With no path, it makes one from the time and the name.
func LockOutput(path, name string, k FolderKind, force bool) (*Folder, error) {
	if path != "" {
		return lockFolder(path, k, force)
	}
	base := filepath.Join("results", "runs", time.Now().Format("20060102-150405")+"-"+slug.Of(name))
	for n, path := 2, base; ; n, path = n+1, fmt.Sprintf("%s-%d", base, n) {
		if f, err := lockFolder(path, k, false); !errors.Is(err, errFolderTaken) {
			return f, err
		}
	}
}

var errFolderTaken = errors.New("choose another --out")

// ErrHasResults matches the error for a folder that has a record of the same kind already.
var ErrHasResults = fmt.Errorf("%w, or replace it with --force", errFolderTaken)

func lockFolder(path string, k FolderKind, force bool) (*Folder, error) {
	f := &Folder{Path: path, kind: k}
	for dir := filepath.Clean(path); IsMissing(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		f.createdDirs = append(f.createdDirs, dir)
	}
	if err := f.createAndLock(force); err != nil {
		f.Unlock()
		return nil, err
	}
	return f, nil
}

func (f *Folder) createAndLock(force bool) (err error) {
	if err := MakeFolder(f.Path); err != nil {
		return err
	}
	if f.lock, err = os.Open(f.Path); err != nil {
		return unwritableError(err)
	}
	// Other errors mean that the file system has no locks, which is no reason to refuse it.
	lockErr := syscall.Flock(int(f.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(lockErr, syscall.EWOULDBLOCK) || f.replacedSinceOpened() {
		f.createdDirs = nil // they are the other sweep's now
		return fmt.Errorf("another sweep is writing into %s; %w", f.Path, errFolderTaken)
	}
	if err := f.checkNoOtherResults(force); err != nil {
		return err
	}
	if err := f.checkWritable(); err != nil {
		return unwritableError(err)
	}
	if lockErr == nil {
		RemoveTempFiles(f.Path)
	}
	return nil
}

func unwritableError(err error) error {
	return blame.On(blame.Machine, fmt.Errorf("cannot write results: %w; choose another folder", err))
}

// replacedSinceOpened is true if another sweep took the folder away between its opening and its locking.
func (f *Folder) replacedSinceOpened() bool {
	locked, lockedErr := f.lock.Stat()
	now, err := os.Stat(f.Path)
	return lockedErr != nil || err != nil || !os.SameFile(locked, now)
}

func (f *Folder) checkNoOtherResults(force bool) error {
	for _, other := range []FolderKind{RunKind, SuiteKind, ProfileKind, comparisonKind, choiceKind} {
		if other != f.kind && other.ExistsIn(f.Path) {
			return fmt.Errorf("%s holds a %s, and cannot hold a %s too; %w", f.Path, other.noun, f.kind.noun, errFolderTaken)
		}
	}
	if !force && f.HoldsRecord() {
		return fmt.Errorf("%s already holds a %s; %w", f.Path, f.kind.noun, ErrHasResults)
	}
	return nil
}

// RefuseUnownedFiles protects files that are about to be replaced, and that no record in the folder accounts for.
func (f *Folder) RefuseUnownedFiles(names []string) error {
	for _, name := range names {
		if !f.HoldsRecord() && !IsMissing(filepath.Join(f.Path, name)) {
			return fmt.Errorf("%s has a %s that belongs to no %s there; %w", f.Path, name, f.kind.noun, errFolderTaken)
		}
	}
	return nil
}

// CheckCanHoldRun refuses a suite's own run even with force, since that suite's index speaks for it.
func (f *Folder) CheckCanHoldRun(force bool) error {
	path, _ := filepath.Abs(f.Path) // if it fails, no index is found
	index, err := results.LoadIndex(filepath.Join(filepath.Dir(path), results.SuiteFileName))
	if err == nil && slices.ContainsFunc(index.Sweeps, func(s results.Sweep) bool { return s.Folder == filepath.Base(path) }) {
		return fmt.Errorf("%s belongs to the suite in the folder above it; %w", f.Path, errFolderTaken)
	}
	if err := f.RefuseUnownedFiles(runReportNames); err != nil && !force {
		return fmt.Errorf("%w, or replace it with --force", err)
	}
	return nil
}

// HoldsRecord reports whether there is one of the folder's kind.
func (f *Folder) HoldsRecord() bool { return f.kind.ExistsIn(f.Path) }

// RecordPath returns the path of that record.
func (f *Folder) RecordPath() string { return filepath.Join(f.Path, f.kind.recordFile) }

// checkWritable writes a byte, since a full disk still takes an empty file.
func (f *Folder) checkWritable() error {
	probe, err := os.CreateTemp(f.Path, ".probe")
	if err != nil {
		return err
	}
	_, err = probe.WriteString("\n")
	return errors.Join(err, probe.Close(), os.Remove(probe.Name()))
}

// Unlock also takes away the folders made for it if nothing was written.
func (f *Folder) Unlock() {
	for _, dir := range f.createdDirs {
		_ = syscall.Rmdir(dir) // refuses one that holds anything
	}
	if f.lock != nil {
		_ = f.lock.Close()
	}
}
