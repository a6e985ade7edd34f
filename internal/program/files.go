package program

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// This file puts back the names that a run of a proof has changed. The library's files.c keeps the journal.

func journalIn(folder string) string { return filepath.Join(folder, "files", "journal") }

// startFileJournal tells the library to keep the run in this folder from changing the user's files.
func startFileJournal(folder string) error {
	if err := os.Mkdir(filepath.Dir(journalIn(folder)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(journalIn(folder), nil, 0o600)
}

// putFilesBack undoes any journal from its end, once the run's processes are gone. It leaves what it could not undo there.
func putFilesBack(folder string) error {
	data, err := os.ReadFile(journalIn(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var left string
	texts := strings.Split(string(data), "\x00")
	whole := texts[:(len(texts)-1)&^1]
	for _, change := range slices.Backward(slices.Collect(slices.Chunk(whole, 2))) {
		if failure := undoFileChange(change[0][0], change[0][1:], change[1]); failure != nil {
			left = change[0] + "\x00" + change[1] + "\x00" + left
			err = fmt.Errorf("a file that the program changed in a trial cannot be put back (%w); run the program again before you use its files", failure)
		}
	}
	return errors.Join(err, os.WriteFile(journalIn(folder), []byte(left), 0o600))
}

// undoFileChange allows for a change that failed, since all but new names are recorded beforehand.
func undoFileChange(change byte, path, other string) error {
	if change == journalMade {
		// A folder that is not empty by now has another program's files.
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTEMPTY) {
			return err
		}
		return nil
	}
	if _, err := os.Lstat(path); err == nil {
		return nil
	}
	switch change {
	case journalRenamed:
		// What is gone by now was the run's own.
		if err := os.Rename(other, path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	case journalRemovedFile:
		if os.Link(other, path) != nil { // TMPDIR is on another file system
			return restoreFromCopy(other, path)
		}
	case journalRemovedFolder:
		mode, _ := strconv.ParseUint(other, 8, 32) // the library wrote it
		if err := os.Mkdir(path, 0o700); err != nil {
			return err
		}
		return syscall.Chmod(path, uint32(mode))
	case journalRemovedLink:
		return os.Symlink(other, path)
	}
	return nil
}

func restoreFromCopy(kept, path string) error {
	from, err := os.Open(kept)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }() // it was only read
	info, err := from.Stat()
	if err != nil {
		return err
	}
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Chmod(info.Mode()), to.Close(), os.Chtimes(path, info.ModTime(), info.ModTime()))
}
