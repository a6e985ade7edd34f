package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
	"github.com/blocksweep/blocksweep/results/report"
)

const (
	csvName   = "result.csv"
	chartName = "chart.png"
)

// folder is a place for results that is known to be writable, and locked against other sweeps.
type folder struct {
	path    string
	lock    *os.File
	created []string // deepest first
}

var unfitPattern = regexp.MustCompile(`[^\pL\pN_.-]+`)

// claimRunFolder runs before the measuring, so that no measurement is lost to a bad path.
func claimRunFolder(path, kernel string, force bool) (*folder, error) {
	if path != "" {
		return claimFolder(path, force)
	}
	base := filepath.Join("results", "runs", time.Now().Format("20060102-150405")+"-"+unfitPattern.ReplaceAllString(kernel[:min(len(kernel), 64)], "_"))
	for n, path := 2, base; ; n, path = n+1, fmt.Sprintf("%s-%d", base, n) {
		if f, err := claimFolder(path, false); !errors.Is(err, errTaken) {
			return f, err
		}
	}
}

var errTaken = errors.New("choose another --out")

func claimFolder(path string, force bool) (*folder, error) {
	f := &folder{path: path}
	for dir := filepath.Clean(path); missing(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		f.created = append(f.created, dir)
	}
	if err := f.open(); err != nil {
		f.release()
		return nil, environment(fmt.Errorf("cannot write results: %w; choose another --out", err))
	}
	// Other errors mean that the file system has no locks, which is no reason to refuse it.
	if errors.Is(syscall.Flock(int(f.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		f.created = nil // they are the other sweep's now
		f.release()
		return nil, fmt.Errorf("another sweep is writing into %s; %w", path, errTaken)
	}
	if !force && f.holdsRun() {
		f.release()
		return nil, fmt.Errorf("%s already holds a run; %w, or replace it with --force", path, errTaken)
	}
	return f, nil
}

func (f *folder) holdsRun() bool { return !missing(filepath.Join(f.path, results.FileName)) }

func missing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func (f *folder) open() error {
	if err := os.MkdirAll(f.path, 0o777); err != nil {
		return err
	}
	probe, err := os.CreateTemp(f.path, ".probe")
	if err != nil {
		return err
	}
	if err := errors.Join(probe.Close(), os.Remove(probe.Name())); err != nil {
		return err
	}
	f.lock, err = os.Open(f.path)
	return err
}

// release unlocks the folder, and takes away the folders made for it if nothing was written.
func (f *folder) release() {
	for _, dir := range f.created {
		_ = syscall.Rmdir(dir) // refuses one that holds anything
	}
	if f.lock != nil {
		_ = f.lock.Close()
	}
}

func (f *folder) writeRecord(run *results.Run) error {
	return writeFile(filepath.Join(f.path, results.FileName), run.WriteJSON)
}

// writeViews writes the files that are computed from the record.
func (f *folder) writeViews(run *results.Run) error {
	return errors.Join(
		writeFile(filepath.Join(f.path, csvName), func(w io.Writer) error { return report.CSV(w, run) }),
		writeFile(filepath.Join(f.path, chartName), func(w io.Writer) error { return chart.Sweep(w, run) }))
}

// writeFile replaces a file whole or not at all.
func writeFile(path string, render func(io.Writer) error) error {
	var content bytes.Buffer
	err := render(&content)
	if err == nil {
		err = renameio.WriteFile(path, content.Bytes(), 0o666, renameio.WithTempDir(filepath.Dir(path)))
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
