package trialfiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// journal has each change of a name before it is made: a letter and a path, then a second text. Both end in a zero.
// It is a file, so that sweep can undo it if the tracer is killed.
type journal struct {
	file  *os.File
	bytes int64
}

type change byte

const (
	madeName      change = 'M'
	renamed       change = 'R' // to this path
	removedFile   change = 'F' // and kept at this path
	removedFolder change = 'D' // with this mode
	removedLink   change = 'L' // to this target
)

func journalIn(runFolder string) string { return filepath.Join(runFolder, "journal") }

func newJournal(runFolder string) (*journal, error) {
	file, err := os.OpenFile(journalIn(runFolder), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return &journal{file: file}, err
}

// record returns a function that erases the entry, for as long as it is the last.
func (j *journal) record(c change, path, other string) (erase func(), _ error) {
	before := j.bytes
	erase = func() { j.bytes, _ = before, j.file.Truncate(before) }
	written, err := fmt.Fprintf(j.file, "%c%s\x00%s\x00", c, path, other)
	if j.bytes += int64(written); err != nil {
		erase()
	}
	return erase, err
}

// PutBack undoes any journal from its end, once the run's processes are gone. It leaves what it could not undo there.
func PutBack(runFolder string) error {
	data, err := os.ReadFile(journalIn(runFolder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var left string
	texts := strings.Split(string(data), "\x00")
	whole := texts[:(len(texts)-1)&^1]
	for _, entry := range slices.Backward(slices.Collect(slices.Chunk(whole, 2))) {
		if failure := undo(change(entry[0][0]), entry[0][1:], entry[1]); failure != nil {
			left = entry[0] + "\x00" + entry[1] + "\x00" + left
			err = fmt.Errorf("a file that the program changed in a trial cannot be put back (%w); run the program again before you use its files", failure)
		}
	}
	return errors.Join(err, os.WriteFile(journalIn(runFolder), []byte(left), 0o600))
}

// undo allows for a change that failed, since each is recorded beforehand.
func undo(c change, path, other string) error {
	if c == madeName {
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
		mode, _ := strconv.ParseUint(other, 10, 32) // the tracer wrote it
		if err := os.Mkdir(path, 0o700); err != nil {
			return err
		}
		return os.Chmod(path, fs.FileMode(mode))
	case c == removedLink:
		return os.Symlink(other, path)
	case errors.Is(err, fs.ErrNotExist): // it was the run's own, or held nothing
		return nil
	case c == renamed:
		return os.Rename(other, path)
	}
	return linkOrCopy(other, path)
}
