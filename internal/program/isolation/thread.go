package isolation

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// thread is the id of one that the tracer has stopped. It can be killed at any time, and each request then fails.
type thread int

func (t thread) request(request int, data uintptr) error {
	if _, _, failure := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(t), 0, data, 0, 0); failure != 0 {
		return failure
	}
	return nil
}

func (t thread) resume(request int, signal syscall.Signal) { _ = t.request(request, uintptr(signal)) }

// preventCoreDump comes before a signal, since the kernel would write that file itself. A limit of 1 also keeps it from a collector's pipe.
func (t thread) preventCoreDump(signal syscall.Signal) {
	dumping := []syscall.Signal{unix.SIGABRT, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGQUIT, unix.SIGSEGV, unix.SIGSYS, unix.SIGTRAP, unix.SIGXCPU, unix.SIGXFSZ}
	if slices.Contains(dumping, signal) {
		_ = unix.Prlimit(int(t), unix.RLIMIT_CORE, &unix.Rlimit{Cur: 1, Max: 1}, nil) // it fails where the most is 0 already
	}
}

func (t thread) registers() (r registers, err error) {
	err = unix.PtraceGetRegs(int(t), &r.PtraceRegs)
	return r, err
}

func (t thread) isStopped() bool {
	_, err := t.registers()
	return err == nil
}

func (t thread) inProc(name string) string { return fmt.Sprintf("/proc/%d/%s", t, name) }

// environment is the one that the thread's program started with.
func (t thread) environment() map[string]string {
	text, _ := os.ReadFile(t.inProc("environ"))
	variables := map[string]string{}
	for variable := range strings.SplitSeq(string(text), "\x00") {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
	}
	return variables
}

// process is the id that the thread shares with the others of its process.
func (t thread) process() string {
	status, _ := os.ReadFile(t.inProc("status"))
	_, rest, _ := strings.Cut(string(status), "\nTgid:")
	id, _, _ := strings.Cut(rest, "\n")
	return id
}

// sharesRoot reports whether a path means the same to the thread as to the tracer.
func (t thread) sharesRoot() bool {
	root, _ := os.Readlink(t.inProc("root"))
	mounts, _ := os.Readlink(t.inProc("ns/mnt"))
	ownMounts, _ := os.Readlink("/proc/self/ns/mnt")
	return root == "/" && mounts == ownMounts
}

func (t thread) textAt(address uint64) (string, error) {
	var text []byte
	for address != 0 && len(text) < unix.PathMax {
		word := make([]byte, 8-address%8) // which cannot reach into the next page
		if _, err := unix.PtracePeekData(int(t), uintptr(address), word); err != nil {
			return "", fmt.Errorf("one of its processes does not let its memory be read (%w); profile a command that does without it", err)
		}
		before, _, ends := bytes.Cut(word, []byte{0})
		if text, address = append(text, before...), address+uint64(len(word)); ends {
			break
		}
	}
	return string(text), nil
}

// bytesAt is for memory that the thread has named in a call.
func (t thread) bytesAt(address uint64, count int) ([]byte, error) {
	data := make([]byte, count)
	_, err := unix.PtracePeekData(int(t), uintptr(address), data)
	return data, err
}

func (t thread) socketAddressAt(address uint64, bytes uint32) ([]byte, error) {
	return t.bytesAt(address, min(int(bytes), unix.SizeofSockaddrAny))
}

func (t thread) write(address uint64, data []byte) error {
	_, err := unix.PtracePokeData(int(t), uintptr(address), data)
	return err
}

// systemCall is a call at whose start a thread has stopped.
type systemCall struct {
	callArguments
	thread  thread
	atStart registers
}

func (t thread) systemCall() (systemCall, error) {
	r, err := t.registers()
	if err != nil {
		return systemCall{}, err
	}
	return systemCall{readArguments(r), t, r}, nil
}

func (c systemCall) argument(i int) uint64 { return *c.atStart.argument(i) }

// hasOnlyDescriptor is true of a call such as fchmod, which has no path and so cannot be given another.
func (c systemCall) hasOnlyDescriptor() bool {
	return c.pathForm == descriptorOnly || c.kind == changesAttributes && c.argument(c.pathArgument) == 0
}

// pathText is empty for a call with only a descriptor, and for a socket's address that is no path.
func (c systemCall) pathText() (string, error) {
	address := c.argument(c.pathArgument)
	switch c.pathForm {
	case socketAddress:
		socket, err := c.thread.socketAddressAt(address, uint32(c.argument(c.pathArgument+1)))
		path, _ := pathInAddress(socket)
		return path, err
	case descriptorOnly:
		return "", nil
	case plainPath:
	}
	return c.thread.textAt(address)
}

// localAddress is the address of the socket with this path.
func localAddress(path string) string {
	return string(binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX)) + path
}

// pathInAddress undoes localAddress. It is false for another family's address, and for an abstract name.
func pathInAddress(address []byte) (path string, isPath bool) {
	name, isLocal := strings.CutPrefix(string(address), localAddress(""))
	if !isLocal || strings.HasPrefix(name, "\x00") {
		return "", false
	}
	path, _, _ = strings.Cut(name, "\x00")
	return path, true
}

// setPath puts a path or a socket's address on the thread's stack, beyond the part that a function may use unannounced.
func (c systemCall) setPath(path string) error {
	const redZone = 128
	address, r := c.atStart.stack()-redZone-uint64(len(path)+1), c.atStart
	if err := c.thread.write(address, append([]byte(path), 0)); err != nil {
		return err
	}
	if *r.argument(c.pathArgument) = address; c.pathForm == socketAddress {
		*r.argument(c.pathArgument + 1) = uint64(len(path))
	}
	return unix.PtraceSetRegs(int(c.thread), &r.PtraceRegs)
}

// makeFail works on any processor, since no path lies at this address and no descriptor has this number.
func (c systemCall) makeFail() error {
	r := c.atStart
	*r.argument(c.pathArgument) = math.MaxUint64
	return unix.PtraceSetRegs(int(c.thread), &r.PtraceRegs)
}

func (c systemCall) result() int64 {
	r, _ := c.thread.registers()
	return int64(*r.result())
}

// finish gives the thread its arguments back, since a system call keeps them.
func (c systemCall) finish(result int64) {
	r, _ := c.thread.registers()
	*r.argument(c.pathArgument), *r.argument(c.pathArgument + 1) = c.argument(c.pathArgument), c.argument(c.pathArgument+1)
	*r.result() = uint64(result)
	_ = unix.PtraceSetRegs(int(c.thread), &r.PtraceRegs)
	c.thread.resume(unix.PTRACE_CONT, 0)
}
