package isolation

import (
	"maps"

	"golang.org/x/sys/unix"
)

// This file has the system calls that name a file.

type callKind int

const (
	opens callKind = iota // or looks at the file, as with O_RDONLY
	listsFolder
	namesWorkingFolder
	changesAttributes
	makesName
	links
	removes
	renames
)

type pathForm int

const (
	plainPath pathForm = iota
	descriptorOnly
	socketAddress
)

// callArguments says what a call does, and where its paths are.
type callArguments struct {
	kind         callKind
	folder       int32
	pathArgument int
	pathForm     pathForm
	flags        int // open's; or those of renameat2 or unlinkat

	newFolder      int32 // of a rename or a link
	newPathAddress uint64
}

func (c callArguments) mustCreate() bool {
	return c.flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
}

func (c callArguments) onlyReads() bool {
	return c.kind == listsFolder || c.kind == namesWorkingFolder || c.kind == opens && c.flags&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) == unix.O_RDONLY
}

func (c callArguments) followsLink() bool {
	return (c.kind == opens || c.kind == changesAttributes || c.kind == links) && c.flags&unix.O_NOFOLLOW == 0 && !c.mustCreate()
}

// argumentReader takes the first five arguments of one call.
type argumentReader func(a [5]uint64) callArguments

// inFolder is for a call whose path comes after a folder's descriptor.
func inFolder(kind callKind, a [5]uint64, pathArgument, flags int) callArguments {
	return callArguments{kind: kind, folder: int32(a[pathArgument-1]), pathArgument: pathArgument, flags: flags}
}

// inWorkingFolder reads a call that has no such descriptor, and no flags of its own.
func inWorkingFolder(kind callKind, pathArgument, flags int) argumentReader {
	return func([5]uint64) callArguments {
		return callArguments{kind: kind, folder: unix.AT_FDCWD, pathArgument: pathArgument, flags: flags}
	}
}

func noFollowIn(atFlags uint64) int {
	if atFlags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		return unix.O_NOFOLLOW
	}
	return 0
}

func renameAt(a [5]uint64, flags int) callArguments {
	return callArguments{kind: renames, folder: int32(a[0]), pathArgument: 1, flags: flags, newFolder: int32(a[2]), newPathAddress: a[3]}
}

func linkAt(a [5]uint64) callArguments {
	c := callArguments{kind: links, folder: int32(a[0]), pathArgument: 1, newFolder: int32(a[2]), newPathAddress: a[3]}
	if a[4]&unix.AT_SYMLINK_FOLLOW == 0 {
		c.flags = unix.O_NOFOLLOW
	}
	return c
}

func changesAttributesOfDescriptor(a [5]uint64) callArguments {
	return callArguments{kind: changesAttributes, folder: int32(a[0]), pathForm: descriptorOnly}
}

var fileCalls = func() map[uint64]argumentReader {
	calls := map[uint64]argumentReader{
		unix.SYS_OPENAT:            func(a [5]uint64) callArguments { return inFolder(opens, a, 1, int(a[2])) },
		unix.SYS_TRUNCATE:          inWorkingFolder(opens, 0, unix.O_WRONLY),
		unix.SYS_NEWFSTATAT:        func(a [5]uint64) callArguments { return inFolder(opens, a, 1, noFollowIn(a[3])) },
		unix.SYS_STATX:             func(a [5]uint64) callArguments { return inFolder(opens, a, 1, noFollowIn(a[2])) },
		unix.SYS_FACCESSAT:         func(a [5]uint64) callArguments { return inFolder(opens, a, 1, 0) },
		unix.SYS_FACCESSAT2:        func(a [5]uint64) callArguments { return inFolder(opens, a, 1, noFollowIn(a[3])) },
		unix.SYS_READLINKAT:        func(a [5]uint64) callArguments { return inFolder(opens, a, 1, unix.O_NOFOLLOW) },
		unix.SYS_EXECVEAT:          func(a [5]uint64) callArguments { return inFolder(opens, a, 1, noFollowIn(a[4])) },
		unix.SYS_EXECVE:            inWorkingFolder(opens, 0, 0),
		unix.SYS_CHDIR:             inWorkingFolder(opens, 0, 0),
		unix.SYS_STATFS:            inWorkingFolder(opens, 0, 0),
		unix.SYS_GETXATTR:          inWorkingFolder(opens, 0, 0),
		unix.SYS_LGETXATTR:         inWorkingFolder(opens, 0, unix.O_NOFOLLOW),
		unix.SYS_LISTXATTR:         inWorkingFolder(opens, 0, 0),
		unix.SYS_LLISTXATTR:        inWorkingFolder(opens, 0, unix.O_NOFOLLOW),
		unix.SYS_INOTIFY_ADD_WATCH: inWorkingFolder(opens, 1, 0),
		unix.SYS_GETDENTS64:        func(a [5]uint64) callArguments { return callArguments{kind: listsFolder, folder: int32(a[0])} },
		unix.SYS_GETCWD:            inWorkingFolder(namesWorkingFolder, 0, 0),

		unix.SYS_FCHMODAT:  func(a [5]uint64) callArguments { return inFolder(changesAttributes, a, 1, 0) },
		unix.SYS_UTIMENSAT: func(a [5]uint64) callArguments { return inFolder(changesAttributes, a, 1, noFollowIn(a[3])) },
		unix.SYS_FCHOWNAT:  func(a [5]uint64) callArguments { return inFolder(changesAttributes, a, 1, noFollowIn(a[4])) },
		unix.SYS_FCHMOD:    changesAttributesOfDescriptor,
		unix.SYS_FCHOWN:    changesAttributesOfDescriptor,
		unix.SYS_BIND: func([5]uint64) callArguments {
			return callArguments{kind: makesName, folder: unix.AT_FDCWD, pathArgument: 1, pathForm: socketAddress}
		},
		unix.SYS_MKDIRAT:   func(a [5]uint64) callArguments { return inFolder(makesName, a, 1, 0) },
		unix.SYS_MKNODAT:   func(a [5]uint64) callArguments { return inFolder(makesName, a, 1, 0) },
		unix.SYS_SYMLINKAT: func(a [5]uint64) callArguments { return inFolder(makesName, a, 2, 0) },
		unix.SYS_LINKAT:    linkAt,
		unix.SYS_UNLINKAT:  func(a [5]uint64) callArguments { return inFolder(removes, a, 1, int(a[2])) },
		unix.SYS_RENAMEAT:  func(a [5]uint64) callArguments { return renameAt(a, 0) },
		unix.SYS_RENAMEAT2: func(a [5]uint64) callArguments { return renameAt(a, int(a[4])) },
	}
	maps.Copy(calls, olderFileCalls)
	return calls
}()

func readArguments(r registers) callArguments {
	if argument, hasAddress := addressArguments[r.number()]; hasAddress {
		return callArguments{pathArgument: argument, pathForm: socketAddress}
	}
	read, isFileCall := fileCalls[r.number()]
	if !isFileCall { // it is one of peerCalls, or a filter of the program's own has stopped it
		return callArguments{pathForm: descriptorOnly}
	}
	var a [5]uint64
	for i := range a {
		a[i] = *r.argument(i)
	}
	return read(a)
}
