package isolation

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// This file has the calls that make, move and remove names. The tracer makes most of those changes itself, in its own folders.

// planNewName leaves the call to the thread, whose umask applies.
func (f *privateFiles) planNewName(call systemCall, path filePath) (callPlan, error) {
	if path.entry == "" {
		return callPlan{failure: syscall.ENOENT}, nil
	}
	entry, err := f.takeOver(path)
	if call.pathForm != socketAddress {
		return callPlan{otherPath: entry}, err
	}
	short := f.newPathIn(f.folder) // which fits a socket's address
	return callPlan{otherPath: localAddress(short), ended: func(result int64) int64 {
		if result == 0 && f.makePlaceholder(entry, short) != nil {
			return -int64(syscall.ENOSPC)
		}
		return result
	}}, err
}

// checkRemovable answers for a placeholder as the kernel would for its file.
func (f *privateFiles) checkRemovable(path filePath, file fs.FileInfo, asFolder bool) error {
	switch {
	case file.IsDir() && !asFolder:
		return callFailure{syscall.EISDIR}
	case !file.IsDir() && asFolder:
		return callFailure{syscall.ENOTDIR}
	case path.entry == "", file.IsDir() && !f.isEmptyFolder(path):
		return callFailure{syscall.ENOTEMPTY}
	}
	return nil
}

func (f *privateFiles) remove(path filePath, file fs.FileInfo, asFolder bool) error {
	if err := f.checkRemovable(path, file, asFolder); err != nil {
		return err
	}
	entry, err := f.takeOver(path)
	if err != nil {
		return err
	}
	return asCallFailure(os.Remove(entry))
}

// secondPath is the new name of a rename or a link.
func (f *privateFiles) secondPath(call systemCall) (filePath, error) {
	text, err := call.thread.textAt(call.newPathAddress)
	if err != nil {
		return filePath{}, err
	}
	path, err := f.resolve(call.thread, call.newFolder, text, false)
	if err == nil && (text == "" || path.entry == "") {
		err = callFailure{syscall.ENOENT}
	}
	return path, err
}

func (f *privateFiles) rename(call systemCall, from filePath, file fs.FileInfo) error {
	to, err := f.secondPath(call)
	if err != nil {
		return err
	} else if from.entry == "" {
		return callFailure{syscall.EBUSY}
	}
	oldName, newName := f.asNamedByRun(from.absolute), filepath.Join(f.asNamedByRun(filepath.Dir(to.entry)), filepath.Base(to.entry))
	replaced, err := to.file()
	switch {
	case file.IsDir() && strings.HasPrefix(newName, oldName+"/"):
		return callFailure{syscall.EINVAL}
	case replaced == nil || call.flags != 0:
	case os.SameFile(file, replaced):
		return nil
	case replaced.IsDir(): // it or the folder that takes its place may have a placeholder
		err = f.remove(to, replaced, file.IsDir())
	default:
		err = f.checkRemovable(to, replaced, file.IsDir())
	}
	if err != nil {
		return err
	}
	source, errSource := f.takeOver(from)
	target, errTarget := f.takeOver(to)
	if err := errors.Join(errSource, errTarget); err != nil {
		return err
	}
	err = unix.Renameat2(unix.AT_FDCWD, source, unix.AT_FDCWD, target, uint(call.flags))
	if err == nil && file.IsDir() {
		f.noteMovedFolder(from.absolute, oldName, newName)
	}
	return asCallFailure(err)
}

func (f *privateFiles) link(call systemCall, from filePath, file fs.FileInfo) error {
	to, err := f.secondPath(call)
	if err != nil {
		return err
	} else if file.IsDir() {
		return callFailure{syscall.EPERM}
	}
	entry, err := f.takeOver(to)
	switch {
	case err != nil:
		return err
	case f.isUsers(from.absolute):
		return asCallFailure(f.makePlaceholder(entry, from.absolute))
	case from.followsLink:
		return asCallFailure(unix.Linkat(unix.AT_FDCWD, from.reachable, unix.AT_FDCWD, entry, unix.AT_SYMLINK_FOLLOW))
	}
	return asCallFailure(os.Link(from.reachable, entry))
}
