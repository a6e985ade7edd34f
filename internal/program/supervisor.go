package program

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/blocksweep/blocksweep/internal/program/isolation"
)

// The supervisor is this program started again, as the parent of the user's. It adopts each process whose parent ends,
// so it lives as long as any of them does. If sweep dies, it kills them all, and removes the files that a trial has made.

const (
	// supervisorEnvVar holds the library's path.
	supervisorEnvVar = "SWEEP_SUPERVISOR"
	// trialFolderEnvVar holds the folder of a run that must leave the user's files as they are.
	trialFolderEnvVar = "SWEEP_TRIAL_FOLDER"
)

func init() {
	if library := os.Getenv(supervisorEnvVar); library != "" {
		supervise(library)
		os.Exit(0)
	}
}

// supervisorMessage comes from the supervisor twice: when the program has started, and when it has ended.
type supervisorMessage struct {
	PID     int
	Failure string // why it has not started; or how it ended, unless that was well
}

// supervisor is sweep's side of one.
type supervisor struct {
	processes      *processTree
	programPID     int
	programFailure chan string   // gets the program's Failure
	allEnded       chan struct{} // closed when all the run's processes are
	process        *os.Process
}

// startSupervisor takes its command ready but for stdin. That is a socket, through which it gets the files,
// since any other descriptor may be one that the program is meant to inherit.
func startSupervisor(cmd *exec.Cmd, stdin, lifeline *os.File) (*supervisor, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	own, other := os.NewFile(uintptr(ends[0]), "supervisor"), os.NewFile(uintptr(ends[1]), "sweep")
	cmd.Stdin = other
	if err = unix.Sendmsg(ends[0], []byte{0}, unix.UnixRights(int(stdin.Fd()), int(lifeline.Fd())), nil, 0); err == nil {
		err = cmd.Start()
	}
	if err = errors.Join(err, other.Close()); err != nil {
		return nil, errors.Join(err, own.Close())
	}
	s := &supervisor{processes: newProcessTree(cmd.Process.Pid), programFailure: make(chan string, 1), allEnded: make(chan struct{}), process: cmd.Process}
	var started supervisorMessage
	reader := json.NewDecoder(own)
	err = reader.Decode(&started)
	go func() {
		ended := supervisorMessage{Failure: "its supervisor was killed"}
		_ = reader.Decode(&ended) // which leaves that failure
		s.programFailure <- ended.Failure
		_ = cmd.Wait() // it has no outcome of its own
		_ = own.Close()
		close(s.allEnded)
	}()
	if s.programPID = started.PID; err != nil || started.Failure != "" {
		<-s.allEnded
		return nil, fmt.Errorf("%w: %w", ErrCannotStart, errors.Join(err, errors.New(started.Failure)))
	}
	return s, nil
}

func supervise(library string) {
	sweep, err := net.FileConn(os.Stdin)
	if err != nil {
		return
	}
	tell := json.NewEncoder(sweep)
	trialFolder := os.Getenv(trialFolderEnvVar)
	pid, tracer, err := startProgram(library, trialFolder)
	if err != nil {
		_ = tell.Encode(supervisorMessage{Failure: err.Error()})
		return
	}
	_ = tell.Encode(supervisorMessage{PID: pid}) // if sweep has died, the read below ends
	go func() {
		_, _ = io.Copy(io.Discard, sweep)
		for f := newProcessTree(os.Getpid()); ; time.Sleep(10 * time.Millisecond) {
			f.signal(syscall.SIGKILL)
		}
	}()
	for {
		var status syscall.WaitStatus
		child, err := syscall.Wait4(-1, &status, unix.WALL, nil)
		if errors.Is(err, syscall.ECHILD) {
			break
		}
		if err == nil && tracer != nil {
			tracer.Resume(child, status)
		}
		if child == pid && (status.Exited() || status.Signaled()) {
			_ = tell.Encode(supervisorMessage{Failure: failureOf(status)})
		}
	}
	// sweep may be dying of the same signal as the program, so this cannot be left to it. It reports a failure, since it tries again.
	if tracer != nil {
		_ = isolation.RemoveFiles(trialFolder)
	}
}

// receiveStdin also takes the lifeline, which only has to stay open.
func receiveStdin() (*os.File, error) {
	rights := make([]byte, unix.CmsgSpace(2*4))
	if _, _, _, _, err := unix.Recvmsg(0, make([]byte, 1), rights, unix.MSG_CMSG_CLOEXEC); err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(rights)
	if err != nil {
		return nil, err
	}
	files, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(files[0]), "stdin"), nil
}

// startProgram returns a tracer if there is a trialFolder.
func startProgram(library, trialFolder string) (pid int, tracer *isolation.Tracer, err error) {
	stdin, err := receiveStdin()
	if err != nil {
		return 0, nil, err
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 0, nil, err
	}
	notifyUnlessIgnored(make(chan os.Signal, 1)) // they are meant for sweep and the program
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, os.Stdout, os.Stderr
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, supervisorEnvVar+"=") || strings.HasPrefix(v, trialFolderEnvVar+"=")
	})
	// Another library, such as a sanitizer's, may need to come first.
	cmd.Env = append(cmd.Env, "LD_PRELOAD="+strings.TrimSpace(os.Getenv("LD_PRELOAD")+" "+library))
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if trialFolder == "" {
		err = cmd.Start()
	} else {
		tracer, err = isolation.Start(cmd, trialFolder)
	}
	if err != nil {
		return 0, nil, err
	}
	// The program stays in sweep's process group, and so keeps the terminal. This process must outlive a kill of that group.
	// From another group of the same session, it would let Ctrl-Z stop a sweep that has no shell to continue it.
	_, err = syscall.Setsid()
	return cmd.Process.Pid, tracer, err
}

func notifyUnlessIgnored(signals chan<- os.Signal) {
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
}

func failureOf(status syscall.WaitStatus) string {
	switch {
	case status.Signaled():
		return "signal: " + status.Signal().String()
	case status.ExitStatus() != 0:
		return fmt.Sprint("exit status ", status.ExitStatus())
	}
	return ""
}
