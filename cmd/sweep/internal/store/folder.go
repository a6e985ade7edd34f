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

// Kind is what a folder holds. Each has its own report.html, so no folder holds two.
type Kind struct{ noun, record string }

// The kinds.
var (
	RunKind        = Kind{"run", results.FileName}
	SuiteKind      = Kind{"suite", results.SuiteFileName}
	ProfileKind    = Kind{"profile", results.ProfileFileName}
	comparisonKind = Kind{"comparison", "comparison.json"}
	choiceKind     = Kind{"choice", "choice.json"}
)

// HeldIn reports whether a folder has a record of this kind.
func (k Kind) HeldIn(dir string) bool { return !Missing(filepath.Join(dir, k.record)) }

// Folder is a place for results that is known to be writable, and locked against other sweeps.
type Folder struct {
	Path    string
	kind    Kind
	lock    *os.File
	created []string // deepest first
}

// ClaimForMeasuring runs before the measuring, so that no measurement is lost to a bad path. With no path, it makes one from the time and the name.
func ClaimForMeasuring(path, name string, k Kind, force bool) (*Folder, error) {
	if path != "" {
		return claimFolder(path, k, force)
	}
	base := filepath.Join("results", "runs", time.Now().Format("20060102-150405")+"-"+slug.Of(name))
	for n, path := 2, base; ; n, path = n+1, fmt.Sprintf("%s-%d", base, n) {
		if f, err := claimFolder(path, k, false); !errors.Is(err, errTaken) {
			return f, err
		}
	}
}

var errTaken = errors.New("choose another --out")

// ErrHeld matches the error for a folder that has a record of the same kind already.
var ErrHeld = fmt.Errorf("%w, or replace it with --force", errTaken)

func claimFolder(path string, k Kind, force bool) (*Folder, error) {
	f := &Folder{Path: path, kind: k}
	for dir := filepath.Clean(path); Missing(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		f.created = append(f.created, dir)
	}
	if err := f.claim(force); err != nil {
		f.Release()
		return nil, err
	}
	return f, nil
}

func (f *Folder) claim(force bool) (err error) {
	if err := MakeFolder(f.Path); err != nil {
		return err
	}
	if f.lock, err = os.Open(f.Path); err != nil {
		return unwritable(err)
	}
	// Other errors mean that the file system has no locks, which is no reason to refuse it.
	lockErr := syscall.Flock(int(f.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(lockErr, syscall.EWOULDBLOCK) || f.replacedSinceOpened() {
		f.created = nil // they are the other sweep's now
		return fmt.Errorf("another sweep is writing into %s; %w", f.Path, errTaken)
	}
	if err := f.checkFree(force); err != nil {
		return err
	}
	if err := f.checkWritable(); err != nil {
		return unwritable(err)
	}
	if lockErr == nil {
		RemoveTempFiles(f.Path)
	}
	return nil
}

func unwritable(err error) error {
	return blame.On(blame.Machine, fmt.Errorf("cannot write results: %w; choose another folder", err))
}

// replacedSinceOpened is true if another sweep took the folder away between its opening and its locking.
func (f *Folder) replacedSinceOpened() bool {
	locked, lockedErr := f.lock.Stat()
	now, err := os.Stat(f.Path)
	return lockedErr != nil || err != nil || !os.SameFile(locked, now)
}

func (f *Folder) checkFree(force bool) error {
	for _, other := range []Kind{RunKind, SuiteKind, ProfileKind, comparisonKind, choiceKind} {
		if other != f.kind && other.HeldIn(f.Path) {
			return fmt.Errorf("%s holds a %s, and cannot hold a %s too; %w", f.Path, other.noun, f.kind.noun, errTaken)
		}
	}
	if !force && f.HoldsRecord() {
		return fmt.Errorf("%s already holds a %s; %w", f.Path, f.kind.noun, ErrHeld)
	}
	return nil
}

// RefuseUnownedFiles protects files that are about to be replaced, and that no record in the folder accounts for.
func (f *Folder) RefuseUnownedFiles(names []string) error {
	for _, name := range names {
		if !f.HoldsRecord() && !Missing(filepath.Join(f.Path, name)) {
			return fmt.Errorf("%s has a %s that belongs to no %s there; %w", f.Path, name, f.kind.noun, errTaken)
		}
	}
	return nil
}

// CheckForRun refuses a suite's own run even with force, since that suite's index speaks for it.
func (f *Folder) CheckForRun(force bool) error {
	path, _ := filepath.Abs(f.Path) // if it fails, no index is found
	index, err := results.LoadIndex(filepath.Join(filepath.Dir(path), results.SuiteFileName))
	if err == nil && slices.ContainsFunc(index.Sweeps, func(s results.Sweep) bool { return s.Folder == filepath.Base(path) }) {
		return fmt.Errorf("%s belongs to the suite in the folder above it; %w", f.Path, errTaken)
	}
	if err := f.RefuseUnownedFiles(drawnNames); err != nil && !force {
		return fmt.Errorf("%w, or replace it with --force", err)
	}
	return nil
}

// HoldsRecord reports whether there is one of the folder's kind.
func (f *Folder) HoldsRecord() bool { return f.kind.HeldIn(f.Path) }

// RecordPath returns the path of that record.
func (f *Folder) RecordPath() string { return filepath.Join(f.Path, f.kind.record) }

// checkWritable writes a byte, since a full disk still takes an empty file.
func (f *Folder) checkWritable() error {
	probe, err := os.CreateTemp(f.Path, ".probe")
	if err != nil {
		return err
	}
	_, err = probe.WriteString("\n")
	return errors.Join(err, probe.Close(), os.Remove(probe.Name()))
}

// Release unlocks the folder, and takes away the folders made for it if nothing was written.
func (f *Folder) Release() {
	for _, dir := range f.created {
		_ = syscall.Rmdir(dir) // refuses one that holds anything
	}
	if f.lock != nil {
		_ = f.lock.Close()
	}
}
