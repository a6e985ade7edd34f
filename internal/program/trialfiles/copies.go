package trialfiles

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// privateFiles decides what becomes of each call.
type privateFiles struct {
	runFolder string
	journal   *journal
	copies    map[fileID]string
	madeByRun map[fileID]bool
	// linksAtStart has the files to which the run has added a hard link.
	linksAtStart map[fileID]int
	fileCount    int // in runFolder, of those that newPath has named
}

type fileID struct{ device, inode uint64 }

func idOf(file fs.FileInfo) fileID {
	info := file.Sys().(*syscall.Stat_t)
	return fileID{info.Dev, info.Ino}
}

func linksOf(file fs.FileInfo) int { return int(file.Sys().(*syscall.Stat_t).Nlink) }

// callPlan is empty for a call that goes on as it is, while others are planned.
type callPlan struct {
	otherPath string
	failure   syscall.Errno
	ended     func(succeeded bool)
}

func newPrivateFiles(runFolder string) (*privateFiles, error) {
	runFolder, err := filepath.EvalSymlinks(runFolder)
	if err != nil {
		return nil, err
	}
	journal, err := newJournal(runFolder)
	return &privateFiles{
		runFolder: runFolder, journal: journal, copies: map[fileID]string{}, madeByRun: map[fileID]bool{}, linksAtStart: map[fileID]int{},
	}, err
}

func (f *privateFiles) newPath() string {
	f.fileCount++
	return filepath.Join(f.runFolder, fmt.Sprint("file-", f.fileCount))
}

// isUsers is false for sweep's own files and the kernel's, and for the memory that the driver shares with an MPS server.
func (f *privateFiles) isUsers(path filePath) bool {
	others := []string{"/proc/", "/sys/", "/dev/shm/cuda.shm.", f.runFolder + "/"}
	return filepath.IsAbs(path.absolute) && !slices.ContainsFunc(others, func(start string) bool { return strings.HasPrefix(path.absolute, start) })
}

// plan returns an error if a change could not be taken back.
func (f *privateFiles) plan(call fileCall) (callPlan, error) {
	onlyReads := call.kind == opens && call.flags&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) == unix.O_RDONLY
	if onlyReads && len(f.copies) == 0 {
		return callPlan{}, nil
	}
	path, err := call.path()
	if err == nil && !f.isUsers(path) {
		return callPlan{}, nil
	}
	var file fs.FileInfo
	if err == nil {
		file, err = path.file()
	}
	switch {
	case file != nil && call.kind == opens && !file.Mode().IsRegular(): // which may take any time, as a pipe does
		return callPlan{}, nil
	case onlyReads:
		return callPlan{otherPath: f.copyOf(file)}, nil
	case err != nil:
		return callPlan{}, err
	case !call.thread.sharesRoot() || !path.process.sharesRoot():
		return callPlan{}, errors.New("it changes files in a container or a chroot; run sweep inside that")
	}
	before := f.journal.bytes
	plan, err := f.planChange(call, path, file)
	plan.ended = func(succeeded bool) {
		if !succeeded {
			f.journal.truncate(before)
		} else if file == nil {
			f.noteMade(path)
		}
	}
	return plan, withoutPath(err)
}

func (f *privateFiles) copyOf(file fs.FileInfo) string {
	if file == nil || !file.Mode().IsRegular() {
		return ""
	}
	return f.copies[idOf(file)]
}

func (f *privateFiles) isMadeByRun(file fs.FileInfo) bool {
	return !file.IsDir() && f.madeByRun[idOf(file)]
}

// noteMade follows a call that has added a name.
func (f *privateFiles) noteMade(path filePath) {
	file, _ := path.file()
	switch {
	case file == nil, file.IsDir():
	case linksOf(file) == 1:
		delete(f.copies, idOf(file)) // its number was that of a file that is gone
		f.madeByRun[idOf(file)] = true
	case f.linksAtStart[idOf(file)] == 0:
		f.linksAtStart[idOf(file)] = linksOf(file) - 1
	}
}

// planChange takes nil for a file that is not there.
func (f *privateFiles) planChange(call fileCall, path filePath, file fs.FileInfo) (callPlan, error) {
	switch {
	case file == nil && (call.kind == makesName || call.kind == opens && call.flags&unix.O_CREAT != 0):
		return callPlan{}, f.journal.record(madeName, path.absolute, "")
	case file == nil, call.kind == makesName, call.kind == opens && call.mustCreate():
		return callPlan{}, nil // it will fail
	case call.kind == removes:
		return callPlan{}, f.keep(path, file)
	case call.kind == renames:
		return f.planRenaming(call, path)
	case f.isMadeByRun(file), linksOf(file) == 0:
		return callPlan{}, nil
	case f.copyOf(file) != "" && !call.hasOnlyDescriptor():
		return callPlan{otherPath: f.copyOf(file)}, nil
	case call.kind == changesAttributes:
		return callPlan{}, f.journal.record(changedAttributes, path.absolute, attributesOf(path, file))
	}
	return f.planWriting(call, path, file)
}

// withoutPath keeps the names of the user's files out of the record.
func withoutPath(err error) error {
	if failure, isErrno := errors.AsType[syscall.Errno](err); isErrno {
		return fmt.Errorf("one of them cannot be copied to TMPDIR (%w); make it readable, or set TMPDIR to a folder with room", failure)
	}
	return err
}

func (f *privateFiles) planWriting(call fileCall, path filePath, file fs.FileInfo) (callPlan, error) {
	if call.flags&(unix.O_ACCMODE|unix.O_TRUNC) == unix.O_RDONLY {
		return callPlan{}, nil
	}
	if failure, isDenied := errors.AsType[syscall.Errno](unix.Access(path.reachable, unix.W_OK)); isDenied {
		return callPlan{failure: failure}, nil
	}
	source := path.reachable
	if call.flags&unix.O_TRUNC != 0 {
		source = os.DevNull
	}
	err := f.makeCopy(source, file)
	return callPlan{otherPath: f.copyOf(file)}, err
}

// makeCopy gives the run a copy in the place of file, with the contents of source.
func (f *privateFiles) makeCopy(source string, file fs.FileInfo) error {
	copied := f.newPath()
	err := copyFile(source, file, copied)
	if err == nil {
		f.copies[idOf(file)] = copied
	}
	return err
}

func (f *privateFiles) planRenaming(call fileCall, from filePath) (callPlan, error) {
	if call.flags&unix.RENAME_EXCHANGE != 0 { // as on a file system that lacks it
		return callPlan{failure: syscall.EINVAL}, nil
	}
	to, err := call.pathAt(call.newFolder, call.newPathAddress)
	if err != nil || !f.isUsers(to) {
		return callPlan{}, err
	}
	replaced, err := to.file()
	if replaced != nil && call.flags&unix.RENAME_NOREPLACE == 0 {
		err = f.keep(to, replaced)
	}
	if err == nil {
		err = f.journal.record(renamed, from.absolute, to.absolute)
	}
	return callPlan{}, err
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
