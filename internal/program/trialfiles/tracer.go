// Package trialfiles keeps a run of a proof from changing the user's files. The kernel stops the run's threads at each system call
// that names a file, however they make it. What they write to a file that was there goes to a copy, and the names that they add,
// move or remove go into a journal, from which they are put back.
package trialfiles

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Tracer follows the threads of one run. Only the thread that made it may use it.
type Tracer struct {
	files *privateFiles
	// current is the call that is being followed to its end, and waiting are the threads whose calls come after it.
	// What is planned for a call holds only while no other changes a name.
	current *followedCall
	waiting []thread
	// stopsAtEntry is true where a call that is followed stops once more before it starts, as in gVisor.
	stopsAtEntry, knowsStops bool
}

// ErrUnprotected matches the errors of a run whose files could not be kept apart from the user's. None of those has changed.
var ErrUnprotected = errors.New("a wrong trial could spoil the program's files")

// Start starts a command under a tracer. runFolder holds sweep's own files, which the run may change. Resume must get each stop.
func Start(cmd *exec.Cmd, runFolder string) (*Tracer, error) {
	files, err := newPrivateFiles(runFolder)
	if err != nil {
		return nil, err
	}
	if err := files.replaceInheritedOutputs(); err != nil {
		recordRefusal(runFolder, err)
		return nil, err
	}
	cmd.Env = append(cmd.Env, "LSAN_OPTIONS="+os.Getenv("LSAN_OPTIONS")+":detect_leaks=0") // it would trace the program too
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // a filter stays with its thread, which then cannot open a file
		started <- startStopped(cmd)
		select {} // Pdeathsig goes by the thread
	}()
	if err = <-started; err == nil {
		err = seize(cmd.Process.Pid)
	}
	if errors.Is(err, syscall.EPERM) || errors.Is(err, errors.ErrUnsupported) {
		recordRefusal(runFolder, fmt.Errorf("it cannot be traced (%w); run sweep outside any debugger, where ptrace and seccomp are allowed", err))
	}
	return &Tracer{files: files}, err
}

// startStopped leaves the program stopped before its first instruction, with no tracer.
func startStopped(cmd *exec.Cmd) error {
	cmd.SysProcAttr.Ptrace = true
	if err := filterFileCalls(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if _, err := syscall.Wait4(cmd.Process.Pid, nil, 0, nil); err != nil {
		return err
	}
	return thread(cmd.Process.Pid).request(unix.PTRACE_DETACH, uintptr(syscall.SIGSTOP))
}

// seize is the only way of tracing that leaves Ctrl-Z working.
func seize(pid int) error {
	const options = unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_EXITKILL |
		unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE
	if _, err := syscall.Wait4(pid, nil, syscall.WUNTRACED, nil); err != nil {
		return err
	}
	if err := thread(pid).request(unix.PTRACE_SEIZE, options); err != nil {
		return err
	}
	return syscall.Kill(pid, syscall.SIGCONT)
}

// Resume takes whatever wait4 reports of a thread, and lets a stopped one go on.
func (t *Tracer) Resume(tid int, status syscall.WaitStatus) {
	const callStop = syscall.SIGTRAP | 0x80
	stopped, event := thread(tid), int(status>>16)
	if t.current != nil && t.current.thread == stopped && status.StopSignal() != callStop {
		t.current = nil // it was killed
	}
	switch {
	case !status.Stopped():
		t.waiting = slices.DeleteFunc(t.waiting, func(other thread) bool { return other == stopped })
	case status.StopSignal() == callStop:
		t.endCall()
	case event == unix.PTRACE_EVENT_SECCOMP:
		t.waiting = append(t.waiting, stopped)
	case event == unix.PTRACE_EVENT_STOP && status.StopSignal() != syscall.SIGTRAP:
		stopped.resume(unix.PTRACE_LISTEN, 0) // until SIGCONT
	case event != 0:
		stopped.resume(unix.PTRACE_CONT, 0)
	default:
		stopped.resume(unix.PTRACE_CONT, status.StopSignal())
	}
	for t.current == nil && len(t.waiting) > 0 {
		t.beginCall(t.waiting[0])
		t.waiting = t.waiting[1:]
	}
}

// followedCall is one whose end the tracer sees.
type followedCall struct {
	fileCall
	callPlan
	hasStarted bool
}

func (t *Tracer) beginCall(stopped thread) {
	call, err := stopped.fileCall()
	if err != nil {
		return // it was killed
	}
	plan, err := t.files.plan(call)
	if err == nil && plan.otherPath != "" {
		err = call.setPath(plan.otherPath)
	}
	if err != nil {
		if stopped.isStopped() {
			recordRefusal(t.files.runFolder, err)
		}
		plan = callPlan{failure: syscall.EPERM, ended: plan.ended}
	}
	if plan.failure != 0 && call.makeFail() != nil {
		return
	}
	if t.knowsStops && plan.otherPath == "" && plan.failure == 0 && plan.ended == nil {
		stopped.resume(unix.PTRACE_CONT, 0)
		return
	}
	t.current = &followedCall{fileCall: call, callPlan: plan, hasStarted: !t.stopsAtEntry}
	stopped.resume(unix.PTRACE_SYSCALL, 0)
}

func (t *Tracer) endCall() {
	call := t.current
	result := call.result()
	if !t.knowsStops { // every kernel has the loader's first call
		t.knowsStops, t.stopsAtEntry = true, result == -int64(syscall.ENOSYS)
		call.hasStarted = !t.stopsAtEntry
	}
	if !call.hasStarted {
		call.hasStarted = true
		call.thread.resume(unix.PTRACE_SYSCALL, 0)
		return
	}
	if call.failure != 0 {
		result = -int64(call.failure)
	}
	if call.ended != nil {
		call.ended(result >= 0)
	}
	call.finish(result)
	t.current = nil
}

func refusalIn(runFolder string) string { return filepath.Join(runFolder, "refusal") }

func recordRefusal(runFolder string, reason error) {
	_ = os.WriteFile(refusalIn(runFolder), []byte(reason.Error()), 0o600) // the call fails, so the files are safe without it
}

// CheckProtected is for a run that has ended. Its error matches ErrUnprotected.
func CheckProtected(runFolder string) error {
	reason, err := os.ReadFile(refusalIn(runFolder))
	if err != nil {
		return nil //nolint:nilerr // nothing was refused
	}
	return fmt.Errorf("%w: %s", ErrUnprotected, reason)
}
