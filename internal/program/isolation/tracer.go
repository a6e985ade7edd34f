// Package isolation keeps what a run of a proof does from anyone else, since a trial's results may be wrong. The kernel stops the run's
// threads at each system call that names a file or another program, however they make it. They write to copies of the user's files,
// and the names that they make, move or remove change only for them. They reach only one another.
package isolation

import (
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Tracer follows the threads of one run. Only the thread that started it may use it.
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

// Resume takes whatever wait4 reports of a thread, and lets a stopped one go on.
func (t *Tracer) Resume(tid int, status syscall.WaitStatus) {
	const callStop = syscall.SIGTRAP | 0x80
	stopped, event := thread(tid), int(status>>16)
	t.threads[stopped] = true
	if status.StopSignal() != callStop {
		t.stopFollowing(stopped) // if it was in a call, it was killed or has become another program
		t.waiting = slices.DeleteFunc(t.waiting, func(other thread) bool { return other == stopped })
	}
	switch {
	case !status.Stopped():
	case status.StopSignal() == callStop:
		t.endCall(t.followed[stopped])
	case event == unix.PTRACE_EVENT_SECCOMP:
		t.waiting = append(t.waiting, stopped)
	case event == unix.PTRACE_EVENT_STOP && status.StopSignal() != syscall.SIGTRAP:
		stopped.resume(unix.PTRACE_LISTEN, 0) // until SIGCONT
	case event != 0:
		stopped.resume(unix.PTRACE_CONT, 0)
	default:
		stopped.preventCoreDump(status.StopSignal())
		stopped.resume(unix.PTRACE_CONT, status.StopSignal())
	}
	for t.current == 0 && len(t.waiting) > 0 {
		t.beginCall(t.waiting[0])
		t.waiting = t.waiting[1:]
	}
}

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
		plan = callPlan{failure: syscall.EPERM}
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
	if !t.knowsStops { // until now each call was followed, and none of them is missing in any kernel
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
