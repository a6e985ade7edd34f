package isolation

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// privateFiles decides what becomes of each call.
type privateFiles struct {
	*run
	journal   *journal
	copies    map[fileID]string
	madeByRun map[fileID]bool
	newFiles  *newFiles
	// linksAtStart has the files to which the run has added a hard link.
	linksAtStart map[fileID]int
	fileCount    int // in the run's folder, of those that newPath has named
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
	// ended gets the call's result, and returns the one that the thread sees.
	ended func(result int64) int64
	// mayWait lets other calls go on until this one ends.
	mayWait bool
}

func newPrivateFiles(r *run) (*privateFiles, error) {
	journal, err := newJournal(r.folder)
	return &privateFiles{
		run: r, newFiles: watchNewFiles(r), journal: journal, copies: map[fileID]string{}, madeByRun: map[fileID]bool{}, linksAtStart: map[fileID]int{},
	}, err
}

func (f *privateFiles) newPath() string {
	f.fileCount++
	return filepath.Join(f.folder, fmt.Sprint("file-", f.fileCount))
}

// isUsers is false for sweep's own files and the kernel's, and for the memory that the driver shares with an MPS server.
func (f *privateFiles) isUsers(path filePath) bool {
	return filepath.IsAbs(path.absolute) && !path.startsWithAny("/proc/", "/sys/", "/dev/shm/cuda.shm.", f.folder+"/")
}

// plan returns an error if a change could not be taken back.
func (f *privateFiles) plan(call systemCall) (callPlan, error) {
	onlyReads := call.kind == opens && call.flags&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) == unix.O_RDONLY
	if onlyReads && len(f.copies) == 0 && len(f.newFiles.watched) == 0 {
		return callPlan{}, nil
	}
	path, err := call.path()
	isUsers := err != nil || f.isUsers(path)
	var file fs.FileInfo
	if err == nil {
		file, err = path.file()
	}
	switch {
	case file != nil && call.kind == opens && !file.Mode().IsRegular(): // which may take any time, as a pipe does
		return f.planSpecialFile(call, path, file), nil
	case onlyReads && f.newFiles.has(file):
		return f.newFiles.asOwnUse(path, file, callPlan{}), nil
	case !isUsers:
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
	plan.ended = func(result int64) int64 {
		if result < 0 {
			f.journal.truncate(before)
		} else if file == nil {
			f.noteMade(path)
		}
		return result
	}
	if f.newFiles.has(file) {
		plan = f.newFiles.asOwnUse(path, file, plan)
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
	case file == nil:
	case file.IsDir():
		f.newFiles.watch(path, file)
	case linksOf(file) == 1:
		delete(f.copies, idOf(file)) // its number was that of a file that is gone
		f.madeByRun[idOf(file)] = true
		f.newFiles.watch(path, file)
		f.givePipeATwin(file)
	case f.linksAtStart[idOf(file)] == 0:
		f.linksAtStart[idOf(file)] = linksOf(file) - 1
	}
}

// planChange takes nil for a file that is not there.
func (f *privateFiles) planChange(call systemCall, path filePath, file fs.FileInfo) (callPlan, error) {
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

func (f *privateFiles) planWriting(call systemCall, path filePath, file fs.FileInfo) (callPlan, error) {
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

func (f *privateFiles) planRenaming(call systemCall, from filePath) (callPlan, error) {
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
