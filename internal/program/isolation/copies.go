package isolation

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// This file gives the run a copy of each of the user's files that it changes.

type fileID struct{ device, inode uint64 }

func idOf(file fs.FileInfo) fileID {
	info := file.Sys().(*syscall.Stat_t)
	return fileID{info.Dev, info.Ino}
}

func linksOf(file fs.FileInfo) int { return int(file.Sys().(*syscall.Stat_t).Nlink) }

func (f *privateFiles) copyOf(file fs.FileInfo) string {
	if file == nil || !file.Mode().IsRegular() {
		return ""
	}
	return f.copies[idOf(file)]
}

// planAttributes drops a change of mode, owner or time where there can be no copy to make it on.
func (f *privateFiles) planAttributes(call systemCall, path filePath, file fs.FileInfo) (callPlan, error) {
	if !file.Mode().IsRegular() || call.hasOnlyDescriptor() {
		f.newModes[path.absolute] = file.IsDir()
		return answerWith(0), nil
	}
	copied, err := f.ensureCopy(path.absolute, file, path.reachable)
	return callPlan{otherPath: copied}, err
}

func (f *privateFiles) planWriting(call systemCall, path filePath, file fs.FileInfo) (callPlan, error) {
	switch {
	case file.IsDir() && call.flags&unix.O_TMPFILE == unix.O_TMPFILE:
		own, err := f.ownFolderFor(path.absolute)
		return callPlan{otherPath: own}, err
	case file.IsDir():
		return callPlan{failure: syscall.EISDIR}, nil
	}
	// One that is only opened with O_CREAT gets a copy too. It is mostly a lock, which all must take on the same file.
	writes := call.flags&(unix.O_ACCMODE|unix.O_TRUNC) != unix.O_RDONLY
	if err := unix.Access(path.reachable, unix.W_OK); err != nil && writes && f.copyOf(file) == "" {
		return callPlan{}, callFailure{err}
	}
	source := path.reachable
	if call.flags&unix.O_TRUNC != 0 {
		source = os.DevNull
	}
	copied, err := f.ensureCopy(path.absolute, file, source)
	return callPlan{otherPath: copied}, err
}

// ensureCopy fills a new copy from source. It has the file's name, in a folder that stands for the file's, since a program may look beside itself.
func (f *privateFiles) ensureCopy(absolute string, file fs.FileInfo, source string) (string, error) {
	if copied := f.copyOf(file); copied != "" {
		return copied, nil
	}
	folder, err := f.makeFolderFor(filepath.Dir(absolute))
	if err != nil {
		return "", err
	}
	copied := filepath.Join(folder, filepath.Base(absolute))
	if err = copyFile(source, file, copied); err == nil {
		f.copies[idOf(file)] = copied
	}
	return copied, err
}

// copyFile gives the copy the mode and the time of file.
func copyFile(source string, file fs.FileInfo, path string) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }() // it was only read
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Chmod(file.Mode()), to.Close(), os.Chtimes(path, file.ModTime(), file.ModTime()))
}
