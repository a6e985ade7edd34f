package program

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// stopGrace is how long a program has to end by itself once it is asked to.
	stopGrace = 5 * time.Second
	// signalGrace leaves a program the time for a checkpoint that Slurm and Kubernetes do by default.
	signalGrace = 30 * time.Second
	// MaxLeftoverIdleWait is for processes that outlive the program while none of them works. One may be a daemon, which never ends.
	MaxLeftoverIdleWait = 30 * time.Second
)

// runWatcher passes signals on to a run, stops it when its time is up, and waits for all its processes.
type runWatcher struct {
	*run
	outcome Outcome

	started, programEnded time.Time
	lastCPUUse            time.Time // of a core, by a process that outlives the program
	killAt                time.Time // zero until the run is to end
	interrupts            int
	cpuTicks              map[int]int // by process, when it was last looked at
	hasSaidWaiting        bool
}

func (w *runWatcher) superviseUntilExit(signals <-chan os.Signal) Outcome {
	tick := time.NewTicker(20 * time.Millisecond)
	defer tick.Stop()
	slowTick := time.NewTicker(80 * time.Millisecond)
	defer slowTick.Stop()
	for {
		select {
		case failure := <-w.supervisor.programFailure:
			w.noteEnd(failure)
		case <-w.supervisor.allEnded:
			if w.programEnded.IsZero() {
				w.noteEnd(<-w.supervisor.programFailure)
			}
			return w.outcome
		case s := <-signals:
			w.forwardSignal(s.(syscall.Signal))
		case <-tick.C:
			w.enforceDeadlines()
			w.findUnprofiledProcesses() // the driver takes about ten ticks to start
		case <-slowTick.C:
			w.stopIdleLeftovers()
		}
	}
}

func (w *runWatcher) noteEnd(failure string) {
	if !w.outcome.StoppedAtDuration {
		w.outcome.Failure = failure
	}
	w.programEnded, w.lastCPUUse = time.Now(), time.Now()
	if w.interrupts > 0 {
		w.stop()
	}
}

// stop asks the processes to end.
func (w *runWatcher) stop() {
	w.supervisor.processes.signal(syscall.SIGTERM)
	w.killIn(stopGrace)
}

func (w *runWatcher) killIn(grace time.Duration) {
	if at := time.Now().Add(grace); w.killAt.IsZero() || at.Before(w.killAt) {
		w.killAt = at
	}
}

func (w *runWatcher) forwardSignal(s syscall.Signal) {
	isInterrupt := s != syscall.SIGUSR1 && s != syscall.SIGUSR2
	if isInterrupt {
		w.interrupts++
	}
	switch {
	case isInterrupt && w.interrupts > 1:
		w.killIn(0)
	case !w.programEnded.IsZero():
		if isInterrupt {
			w.stop()
		}
	case s != syscall.SIGINT || !inForeground(): // a terminal has sent it to the program too
		_ = syscall.Kill(w.supervisor.programPID, s) // it may have ended
		if isInterrupt {
			w.killIn(signalGrace)
		}
	}
}

func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer func() { _ = terminal.Close() }() // it was only asked
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

func (w *runWatcher) enforceDeadlines() {
	isOver := func(allowed time.Duration) bool {
		return allowed > 0 && w.killAt.IsZero() && !w.paused.Load() && time.Since(w.started)-time.Duration(w.pausedFor.Load()) > allowed
	}
	if _, err := os.Stat(filepath.Join(w.folder, "wrong")); err == nil {
		w.abandoned.Store(true)
	}
	switch {
	case w.abandoned.Load():
		w.killIn(0)
	case isOver(w.hangTimeout):
		w.outcome.Hung = true
		w.killIn(0)
	case isOver(w.stopAfter):
		w.outcome.StoppedAtDuration = true
		w.stop()
	}
	if w.killAt.IsZero() || time.Now().Before(w.killAt) {
		return
	}
	w.supervisor.processes.signal(syscall.SIGKILL)
	if time.Since(w.killAt) > 4*stopGrace { // what is left is another user's, or stuck in the driver
		_ = w.supervisor.process.Kill()
	}
}

// remoteLaunchers have a server start processes, in a container or on another machine. Those do not descend from the supervisor.
var remoteLaunchers = []string{"docker", "nerdctl", "kubectl", "ssh", "srun"}

func (w *runWatcher) findUnprofiledProcesses() {
	if w.Purpose != rankingRun || !w.killAt.IsZero() {
		return
	}
	for _, pid := range w.supervisor.processes.members() {
		switch name := executableName(pid); {
		case slices.Contains(w.outcome.ProgramsWithoutPreload, name) || slices.Contains(w.outcome.RemoteLaunchers, name):
		case slices.Contains(remoteLaunchers, name):
			w.outcome.RemoteLaunchers = append(w.outcome.RemoteLaunchers, name)
		case hasDriverWithoutPreload(pid, w.preloadLibrary):
			w.outcome.ProgramsWithoutPreload = append(w.outcome.ProgramsWithoutPreload, name)
		}
	}
}

func (w *runWatcher) stopIdleLeftovers() {
	if w.programEnded.IsZero() || !w.killAt.IsZero() {
		return
	}
	members := w.supervisor.processes.members()
	if len(members) == 0 {
		return
	}
	if w.anyIsWorking(members) {
		w.outcome.longestLeftoverIdle, w.lastCPUUse = max(w.outcome.longestLeftoverIdle, time.Since(w.lastCPUUse)), time.Now()
	}
	if w.Purpose == rankingRun && !w.hasSaidWaiting && time.Since(w.programEnded) > time.Second {
		w.hasSaidWaiting = true
		w.note(fmt.Sprintf("sweep: waiting for %s, which the program has left running", executableName(members[0])))
	}
	if w.stopAfter == 0 && time.Since(w.lastCPUUse) > w.leftoverIdleWait {
		w.outcome.StoppedLeftover = executableName(members[0])
		w.stop()
	}
}

// anyIsWorking is true of a process that has just started the driver, or has computed for more than the one tick that waking up can cost.
func (w *runWatcher) anyIsWorking(members []int) (works bool) {
	before := w.cpuTicks
	w.cpuTicks = map[int]int{}
	for _, pid := range members {
		earlier, known := before[pid]
		w.cpuTicks[pid] = cpuTicks(pid)
		works = works || w.cpuTicks[pid]-earlier > 1 || !known && hasDriverLoaded(pid)
	}
	return works
}
