package isolation

import (
	"errors"
	"maps"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// missingCalls reach files or other programs in ways that are not followed, so they fail as on a kernel that lacks them.
var missingCalls = []uint64{
	unix.SYS_IO_URING_SETUP, unix.SYS_OPENAT2, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_FCHMODAT2, unix.SYS_MSGSND, unix.SYS_MQ_TIMEDSEND,
	unix.SYS_SETXATTRAT, unix.SYS_GETXATTRAT, unix.SYS_LISTXATTRAT, unix.SYS_REMOVEXATTRAT, unix.SYS_FILE_SETATTR,
}

// extendedAttributeCalls fail as on a file system that has none.
var extendedAttributeCalls = []uint64{unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR}

// filterCalls makes this thread, and all that it starts, stop for a tracer at each of fileCalls and peerCalls. With no tracer those fail.
func filterCalls() error {
	if architecture == 0 {
		return errors.ErrUnsupported
	}
	const (
		load, ifEqual, ifAtLeast = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JGE
		numberAt, architectureAt = 0, 4
		fifthArgumentAt          = 48
		firstX32Call             = 1 << 30
		missing                  = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	)
	filter := []unix.SockFilter{
		{Code: load, K: architectureAt}, {Code: ifEqual, K: architecture, Jt: 1}, {Code: unix.BPF_RET, K: unix.SECCOMP_RET_KILL_PROCESS},
		{Code: load, K: numberAt}, {Code: ifAtLeast, K: firstX32Call, Jf: 1}, {Code: unix.BPF_RET, K: missing},
		// send is a sendto with no address, and needs no stop.
		{Code: ifEqual, K: unix.SYS_SENDTO, Jf: 6},
		{Code: load, K: fifthArgumentAt}, {Code: ifEqual, Jf: 3}, {Code: load, K: fifthArgumentAt + 4}, {Code: ifEqual, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}, {Code: unix.BPF_RET, K: unix.SECCOMP_RET_TRACE},
	}
	for action, numbers := range map[uint32][]uint64{
		unix.SECCOMP_RET_TRACE: slices.AppendSeq(slices.Collect(maps.Keys(fileCalls)), maps.Keys(peerCalls)),
		missing:                missingCalls,
		unix.SECCOMP_RET_ERRNO | uint32(unix.ENOTSUP): extendedAttributeCalls,
	} {
		for _, number := range numbers {
			filter = append(filter, unix.SockFilter{Code: ifEqual, K: uint32(number), Jf: 1}, unix.SockFilter{Code: unix.BPF_RET, K: action})
		}
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, failure := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program))); failure != 0 {
		return failure
	}
	return nil
}
