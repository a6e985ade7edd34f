// Package isolation keeps what a run of a proof does from outlasting it, since a trial's results may be wrong. The kernel stops the run's
// threads at each system call that names a file or another program, however they make it. What they write to a file that was there goes
// to a copy, and the names that they add, move or remove go into a journal, from which they are put back. They reach only one another.
package isolation

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Tracer follows the threads of one run. Only the thread that made it may use it.
type Tracer struct {
	*run
	files    *privateFiles
	peers    *peers
	followed map[thread]*followedCall
	// current is the thread, if any, whose call must end before those of the waiting ones start.
	// What is planned for a call holds only while no other changes a name.
	current thread
	waiting []thread
	// stopsAtEntry is true where a call that is followed stops once more before it starts, as in gVisor.
	stopsAtEntry, knowsStops bool
}

// Start starts a command under a tracer. runFolder holds sweep's own files, which the run may change. Resume must get each stop.
func Start(cmd *exec.Cmd, runFolder string) (*Tracer, error) {
	r, err := newRun(runFolder)
	if err != nil {
		return nil, err
	}
	files, err := newPrivateFiles(r)
	if err != nil {
		return nil, err
	}
	if err := files.replaceInheritedOutputs(); err != nil {
		r.recordRefusal(err)
		return nil, err
	}
	cmd.Env = append(cmd.Env, "LSAN_OPTIONS="+os.Getenv("LSAN_OPTIONS")+":detect_leaks=0") // it would trace the program too
	if flags, isSet := os.LookupEnv("MAKEFLAGS"); isSet {
		cmd.Env = append(cmd.Env, "MAKEFLAGS="+withoutJobserver(flags))
	}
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
		r.recordRefusal(fmt.Errorf("it cannot be traced (%w); run sweep outside any debugger, where ptrace and seccomp are allowed", err))
	}
	return &Tracer{run: r, files: files, peers: newPeers(files), followed: map[thread]*followedCall{}}, err
}

// startStopped leaves the program stopped before its first instruction, with no tracer.
func startStopped(cmd *exec.Cmd) error {
	cmd.SysProcAttr.Ptrace = true
	if err := filterCalls(); err != nil {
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
	t.threads[stopped] = true
	if status.StopSignal() != callStop {
		t.stopFollowing(stopped) // if it was in a call, it was killed
	}
	switch {
	case !status.Stopped():
		t.waiting = slices.DeleteFunc(t.waiting, func(other thread) bool { return other == stopped })
	case status.StopSignal() == callStop:
		t.endCall(t.followed[stopped])
	case event == unix.PTRACE_EVENT_SECCOMP:
		t.waiting = append(t.waiting, stopped)
	case event == unix.PTRACE_EVENT_STOP && status.StopSignal() != syscall.SIGTRAP:
		stopped.resume(unix.PTRACE_LISTEN, 0) // until SIGCONT
	case event != 0:
		stopped.resume(unix.PTRACE_CONT, 0)
	default:
		stopped.resume(unix.PTRACE_CONT, status.StopSignal())
	}
	for t.current == 0 && len(t.waiting) > 0 {
		t.beginCall(t.waiting[0])
		t.waiting = t.waiting[1:]
	}
}

// Finish follows the end of the run's last process.
func (t *Tracer) Finish() { t.files.newFiles.refuseIfUsed() }

// followedCall is one whose end the tracer sees.
type followedCall struct {
	systemCall
	callPlan
	hasStarted bool
}

func (t *Tracer) stopFollowing(stopped thread) {
	delete(t.followed, stopped)
	if t.current == stopped {
		t.current = 0
	}
}

func (t *Tracer) plan(call systemCall) (callPlan, error) {
	if plan, isPeerCall := peerCalls[call.atStart.number()]; isPeerCall {
		return plan(t.peers, call), nil
	}
	return t.files.plan(call)
}

func (t *Tracer) beginCall(stopped thread) {
	call, err := stopped.systemCall()
	if err != nil {
		return // it was killed
	}
	plan, err := t.plan(call)
	if err == nil && plan.otherPath != "" {
		err = call.setPath(plan.otherPath)
	}
	if err != nil {
		if stopped.isStopped() {
			t.recordRefusal(err)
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
	t.followed[stopped] = &followedCall{systemCall: call, callPlan: plan, hasStarted: !t.stopsAtEntry}
	if !plan.mayWait {
		t.current = stopped
	}
	stopped.resume(unix.PTRACE_SYSCALL, 0)
}

func (t *Tracer) endCall(call *followedCall) {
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
		result = call.ended(result)
	}
	call.finish(result)
	t.stopFollowing(call.thread)
}
