package isolation

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

// callPlan is empty for a call that goes on as it is, while others are planned.
type callPlan struct {
	otherPath string
	failure   syscall.Errno
	// ended gets the call's result, and returns the one that the thread sees.
	ended func(result int64) int64
	// mayWait lets other calls go on until this one ends.
	mayWait bool
}

// answerWith keeps a call from the kernel.
func answerWith(result int64) callPlan {
	return callPlan{failure: syscall.EFAULT, ended: func(int64) int64 { return result }}
}

// callFailure is an error that the program gets, as it would with no tracer. Any other ends the proof.
type callFailure struct{ error }

func asCallFailure(err error) error {
	if err == nil {
		return nil
	}
	return callFailure{err}
}

// privateFiles decides what becomes of each call that names a file.
type privateFiles struct {
	*privateNames
	copies   map[fileID]string
	unlisted map[listing][]string // the run's names that are still to come
}

func newPrivateFiles(r *run) *privateFiles {
	return &privateFiles{newPrivateNames(r), map[fileID]string{}, map[listing][]string{}}
}

// plan returns an error if the call could change one of the user's files.
func (f *privateFiles) plan(call systemCall) (callPlan, error) {
	switch {
	case call.onlyReads() && len(f.standsFor) == 0:
		return callPlan{}, nil
	case call.kind == listsFolder:
		return f.planListing(call), nil
	case call.kind == namesWorkingFolder:
		return f.planWorkingFolder(call), nil
	}
	path, err := f.pathOf(call)
	var file fs.FileInfo
	if err == nil {
		file, err = path.file()
	}
	var plan callPlan
	switch {
	case call.onlyReads(): // it may take any time: to open a pipe, or to become another program
		plan, err = callPlan{otherPath: f.copyOf(file), mayWait: true}, nil
	case err == nil && path.absolute != "":
		plan, err = f.planChange(call, path, file)
	}
	if failure, isForProgram := errors.AsType[callFailure](err); isForProgram {
		errno, _ := errors.AsType[syscall.Errno](failure.error)
		return callPlan{failure: errno}, nil
	}
	if path.isRedirected && plan.otherPath == "" && plan.failure == 0 {
		plan.otherPath = path.reachable
	}
	return plan, withoutPath(err)
}

// planChange takes nil for a file that is not there. No plan lets a change reach the kernel with a path to one of the user's files.
func (f *privateFiles) planChange(call systemCall, path filePath, file fs.FileInfo) (callPlan, error) {
	isUsers, creates := f.isUsers(path.absolute), call.kind == makesName || call.kind == opens && call.flags&unix.O_CREAT != 0
	switch {
	case file != nil && call.kind == opens && !file.Mode().IsRegular() && !file.IsDir():
		return f.planSpecialFile(call, path, file), nil
	case isUsers && (!call.thread.sharesRoot() || !path.process.sharesRoot()):
		return callPlan{}, errors.New("it changes files in a container or a chroot; run sweep inside that")
	case file == nil && creates:
		return f.planNewName(call, path)
	case file == nil:
		return callPlan{failure: syscall.ENOENT}, nil
	case call.pathForm == socketAddress:
		return callPlan{failure: syscall.EADDRINUSE}, nil
	case call.kind == makesName, call.kind == opens && call.mustCreate():
		return callPlan{failure: syscall.EEXIST}, nil
	case call.kind == removes:
		return answerWith(0), f.remove(path, file, call.flags&unix.AT_REMOVEDIR != 0)
	case call.kind == renames:
		return answerWith(0), f.rename(call, path, file)
	case call.kind == links:
		return answerWith(0), f.link(call, path, file)
	case !isUsers, linksOf(file) == 0:
		return callPlan{ended: func(result int64) int64 { return result }}, nil // so that no name changes meanwhile
	case call.kind == changesAttributes:
		return f.planAttributes(call, path, file)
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
