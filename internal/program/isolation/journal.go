package isolation

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// journal has each change of a name or its attributes before it is made: a letter and a path, then a second text. Both end in a zero.
// It is a file, so that sweep can undo it if the tracer is killed.
type journal struct {
	file  *os.File
	bytes int64
}

type change byte

const (
	madeName          change = 'M'
	renamed           change = 'R' // to this path
	removedFile       change = 'F' // and kept at this path
	removedFolder     change = 'D'
	removedPipe       change = 'P'
	changedAttributes change = 'A' // from these
	removedLink       change = 'L' // to this target
)

func journalIn(runFolder string) string { return filepath.Join(runFolder, "journal") }

func newJournal(runFolder string) (*journal, error) {
	file, err := os.OpenFile(journalIn(runFolder), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return &journal{file: file}, err
}

func (j *journal) record(c change, path, other string) error {
	written, err := fmt.Fprintf(j.file, "%c%s\x00%s\x00", c, path, other)
	if j.bytes += int64(written); err != nil {
		j.truncate(j.bytes - int64(written))
	}
	return err
}

// truncate takes back the entries of a call that has failed.
func (j *journal) truncate(bytes int64) {
	if bytes < j.bytes && j.file.Truncate(bytes) == nil {
		j.bytes = bytes
	}
}

// PutBack undoes any journal from its end, once the run's processes are gone. It stops at what it cannot undo.
// Each entry goes as soon as it is undone, since undoing it twice could remove what has been put back.
func PutBack(runFolder string) error {
	data, err := os.ReadFile(journalIn(runFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	texts := strings.Split(string(data), "\x00")
	whole := texts[:(len(texts)-1)&^1]
	left := len(strings.Join(whole, "\x00")) + 1
	for _, entry := range slices.Backward(slices.Collect(slices.Chunk(whole, 2))) {
		if err := undo(change(entry[0][0]), entry[0][1:], entry[1]); err != nil {
			return err
		}
		left -= len(entry[0]) + len(entry[1]) + 2
		if err := os.Truncate(journalIn(runFolder), int64(left)); err != nil {
			return err
		}
	}
	return nil
}

// undo allows for a change that a kill has prevented, since each is recorded beforehand.
func undo(c change, path, other string) error {
	switch c {
	case changedAttributes:
		restoreAttributes(path, other)
		return nil
	case madeName:
		// A folder that is not empty by now has another program's files.
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTEMPTY) {
			return err
		}
		return nil
	}
	if _, err := os.Lstat(path); err == nil {
		return nil
	}
	_, err := os.Lstat(other)
	switch {
	case c == removedFolder:
		return os.Mkdir(path, 0o700)
	case c == removedPipe:
		return syscall.Mkfifo(path, 0o600)
	case c == removedLink:
		return os.Symlink(other, path)
	case errors.Is(err, fs.ErrNotExist): // it was the run's own
		return nil
	case c == renamed:
		return os.Rename(other, path)
	}
	return putBackFile(other, path)
}
