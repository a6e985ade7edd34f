package isolation

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// run is what the tracer knows of the whole run. What it has to tell sweep goes into files in the run's folder.
type run struct {
	folder     string
	startedNS  int64           // by the clock that stamps files
	threads    map[thread]bool // also those that have ended
	cutOffFrom string          // as last written
}

func newRun(folder string) (*run, error) {
	folder, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(folder)
	if err != nil {
		return nil, err
	}
	return &run{folder: folder, startedNS: changedNS(info), threads: map[thread]bool{}}, nil
}

func changedNS(file fs.FileInfo) int64 { return file.Sys().(*syscall.Stat_t).Ctim.Nano() }

// ErrUnprotected matches the errors of a run whose files could not be kept apart from the user's. None of those has changed.
var ErrUnprotected = errors.New("a wrong trial could spoil the program's files")

func refusalIn(runFolder string) string { return filepath.Join(runFolder, "refusal") }

func (r *run) recordRefusal(reason error) {
	_ = os.WriteFile(refusalIn(r.folder), []byte(reason.Error()), 0o600) // a refused call fails even without it
}

// CheckProtected is for a run that has ended. Its error matches ErrUnprotected.
func CheckProtected(runFolder string) error {
	reason, err := os.ReadFile(refusalIn(runFolder))
	if err != nil {
		return nil //nolint:nilerr // nothing was refused
	}
	return fmt.Errorf("%w: %s", ErrUnprotected, reason)
}

func cutOffIn(runFolder string) string { return filepath.Join(runFolder, "cut-off") }

// noteCutOff keeps the latest, since a program that gives up does so right after it.
func (r *run) noteCutOff(from string) {
	if from == r.cutOffFrom {
		return
	}
	if err := os.WriteFile(cutOffIn(r.folder), []byte(from), 0o600); err == nil {
		r.cutOffFrom = from
	}
}

// CutOffFrom names something outside that a run was kept from, such as "a server". It is empty if there was nothing.
func CutOffFrom(runFolder string) string {
	from, _ := os.ReadFile(cutOffIn(runFolder))
	return string(from)
}
