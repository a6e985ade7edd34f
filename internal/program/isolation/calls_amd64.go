package isolation

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_X86_64

// olderFileCalls are those that newer processors have only with a folder's descriptor.
var olderFileCalls = map[uint64]argumentReader{
	unix.SYS_OPEN:      func(a [5]uint64) callArguments { return inWorkingFolder(opens, 0, int(a[1]))(a) },
	unix.SYS_CREAT:     inWorkingFolder(opens, 0, unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC),
	unix.SYS_STAT:      inWorkingFolder(opens, 0, 0),
	unix.SYS_LSTAT:     inWorkingFolder(opens, 0, unix.O_NOFOLLOW),
	unix.SYS_ACCESS:    inWorkingFolder(opens, 0, 0),
	unix.SYS_READLINK:  inWorkingFolder(opens, 0, unix.O_NOFOLLOW),
	unix.SYS_FUTIMESAT: func(a [5]uint64) callArguments { return inFolder(changesAttributes, a, 1, 0) },
	unix.SYS_CHMOD:     inWorkingFolder(changesAttributes, 0, 0),
	unix.SYS_CHOWN:     inWorkingFolder(changesAttributes, 0, 0),
	unix.SYS_LCHOWN:    inWorkingFolder(changesAttributes, 0, unix.O_NOFOLLOW),
	unix.SYS_UTIME:     inWorkingFolder(changesAttributes, 0, 0),
	unix.SYS_UTIMES:    inWorkingFolder(changesAttributes, 0, 0),
	unix.SYS_MKDIR:     inWorkingFolder(makesName, 0, 0),
	unix.SYS_MKNOD:     inWorkingFolder(makesName, 0, 0),
	unix.SYS_SYMLINK:   inWorkingFolder(makesName, 1, 0),
	unix.SYS_LINK: func(a [5]uint64) callArguments {
		return callArguments{kind: links, folder: unix.AT_FDCWD, flags: unix.O_NOFOLLOW, newFolder: unix.AT_FDCWD, newPathAddress: a[1]}
	},
	unix.SYS_UNLINK: inWorkingFolder(removes, 0, 0),
	unix.SYS_RMDIR:  inWorkingFolder(removes, 0, unix.AT_REMOVEDIR),
	unix.SYS_RENAME: func(a [5]uint64) callArguments {
		return callArguments{kind: renames, folder: unix.AT_FDCWD, newFolder: unix.AT_FDCWD, newPathAddress: a[1]}
	},
}

type registers struct{ unix.PtraceRegs }

func (r *registers) number() uint64  { return r.Orig_rax }
func (r *registers) stack() uint64   { return r.Rsp }
func (r *registers) result() *uint64 { return &r.Rax }
func (r *registers) argument(i int) *uint64 {
	return [...]*uint64{&r.Rdi, &r.Rsi, &r.Rdx, &r.R10, &r.R8, &r.R9}[i]
}
