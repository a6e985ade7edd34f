// Package program runs an unmodified program with sweep's library preloaded: to time its launches, to pause at some of them,
// or to put other launches in their place and see what it then does.
package program

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/blocksweep/blocksweep/cgo/preload"
)

const (
	folderVariable = "SWEEP_PROFILE_FOLDER"
	// stopGrace is how long a program has to end by itself once it is asked to.
	stopGrace = 5 * time.Second
)

// Program can be run several times, each with the same input.
type Program struct {
	command  []string
	duration time.Duration // after which a run is stopped; 0 for never

	dir, library string
	input        *input
	known        []knownRow // from the ranking run
}

// New prepares a command. Close it when done.
func New(ctx context.Context, command []string, duration time.Duration) (_ *Program, err error) {
	p := &Program{command: command, duration: duration}
	if p.dir, err = os.MkdirTemp("", "sweep"); err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that can be written", err)
	}
	const longest = 80 // which leaves room in a socket's address
	if p.dir, err = filepath.Abs(p.dir); strings.ContainsAny(p.dir, " :") || len(p.dir) > longest {
		err = fmt.Errorf("a library cannot be preloaded from %s; set TMPDIR to a short path with no space or colon", p.dir)
	}
	if err == nil {
		p.library, err = preload.Install(ctx, p.dir)
	}
	if err == nil {
		p.input, err = newInput(p.dir)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close takes away the temporary files.
func (p *Program) Close() { _ = os.RemoveAll(p.dir) } // a leftover is no reason to fail

// Outcome is how one run went.
type Outcome struct {
	Launches
	Seconds float64
	Failure string // how it ended, such as "exit status 3", unless that was well or it was stopped
	Stopped bool   // by sweep, once its duration was up
	// Abandoned means that it was killed because it had gone wrong, and Hung that it took longer than its limit.
	Abandoned, Hung bool

	ReadBacks []ReadBack // none in the ranking run
	Stdout    string     // of a run that does not show it
	Busy      Busy       // of one that times the program
}

// IsWhole reports whether sweep let the program run as long as it lets every run.
func (o Outcome) IsWhole() bool { return !o.Abandoned && !o.Hung }

// setup is what a run is to do.
type setup struct {
	plan
	orders      []order
	expected    []Expected
	argumentsOf []*Group
	visit       func(*Paused) (mayGoOn bool) // nil if no launch pauses
	limit       time.Duration                // 0 for none
}

// run is one run under way.
type run struct {
	*Program
	setup
	folder   string
	cmd      *exec.Cmd
	starting sync.Mutex // of cmd, which may pause before Start returns
	// pausedFor does not count towards the duration.
	pausedFor atomic.Int64
	paused    atomic.Bool
	abandoned atomic.Bool
}

func (p *Program) runWith(s setup) (Outcome, error) {
	folder, err := os.MkdirTemp(p.dir, "")
	if err != nil {
		return Outcome{}, err
	}
	defer func() { _ = os.RemoveAll(folder) }() // Close tries again
	for name, data := range map[string][]byte{"plan": encode(s.plan), "orders": encode(s.orders), "known": encode(p.known), "expected": encode(s.expected)} {
		if err := os.WriteFile(filepath.Join(folder, name), data, 0o600); err != nil {
			return Outcome{}, err
		}
	}
	r := &run{Program: p, setup: s, folder: folder, cmd: exec.Command(p.command[0], p.command[1:]...)}
	outcome, err := r.finishApart()
	if err != nil {
		return outcome, err
	}
	// A visit can outlast the program, so this is known only now that finish has waited for them all.
	outcome.Abandoned = r.abandoned.Load()
	if !outcome.Stopped && outcome.IsWhole() && !r.cmd.ProcessState.Success() {
		outcome.Failure = r.cmd.ProcessState.String()
	}
	err = r.readFiles(&outcome)
	return outcome, err
}

func (r *run) readFiles(o *Outcome) (err error) {
	if o.Launches, err = readTables(r.folder); err != nil {
		return err
	}
	if o.ReadBacks, err = readReadBacks(r.folder); err != nil {
		return err
	}
	if o.Busy, err = readBusy(r.folder); err != nil {
		return err
	}
	return readArguments(r.folder, r.argumentsOf)
}

func (r *run) environment() []string {
	// A launch that waits for the GPU cannot be timed apart from the host.
	variables := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "CUDA_LAUNCH_BLOCKING=") })
	// Another library, such as a sanitizer's, may need to come first. JAX would take most of the GPU as one allocation.
	return slices.Concat([]string{"XLA_PYTHON_CLIENT_PREALLOCATE=false"}, variables,
		[]string{"LD_PRELOAD=" + strings.TrimSpace(os.Getenv("LD_PRELOAD")+" "+r.library), folderVariable + "=" + r.folder})
}

// finishApart lets only the runs whose output is shown leave any files.
func (r *run) finishApart() (Outcome, error) {
	if r.Purpose < checking {
		return r.finish()
	}
	if err := keepFilesApart(r.folder); err != nil {
		return Outcome{}, err
	}
	outcome, err := r.finish()
	return outcome, errors.Join(err, putFilesBack(r.folder))
}

// finish starts the program, and waits for it.
func (r *run) finish() (o Outcome, err error) {
	cmd := r.cmd
	cmd.Env, cmd.Stdout, cmd.Stderr = r.environment(), os.Stdout, os.Stderr
	stdin, release, err := r.input.fromStart()
	if err != nil {
		return o, err
	}
	defer release()
	var output keptOutput
	if cmd.Stdin = stdin; r.Purpose >= checking {
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, nil, stopGrace // a child that lives on must not hold the pipe for good
		if r.input.isTyped() {                                          // nobody would see the question
			cmd.Stdin = nil
		}
	}
	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	started := time.Now()
	if r.visit != nil {
		server, err := r.serve()
		if err != nil {
			return o, err
		}
		defer server.close()
	}
	r.starting.Lock()
	err = cmd.Start()
	r.starting.Unlock()
	if err != nil {
		return o, fmt.Errorf("%w: %w", ErrCannotStart, err)
	}
	o.Stopped, o.Hung = r.supervise(signals)
	o.Seconds, o.Stdout = time.Since(started).Seconds(), output.String()
	return o, nil
}

// abandon kills the run's processes before they can go on.
func (r *run) abandon() {
	r.abandoned.Store(true)
	r.starting.Lock()
	defer r.starting.Unlock()
	r.signalAll(syscall.SIGKILL)
}

// ErrCannotStart matches errors that mean the command is no program.
var ErrCannotStart = errors.New("cannot start the program")

// supervise passes signals on, and stops the program when its time is up.
func (r *run) supervise(signals <-chan os.Signal) (stopped, hung bool) {
	cmd, ended := r.cmd, make(chan struct{})
	go func() {
		_ = cmd.Wait() // its state has the outcome
		close(ended)
	}()
	started, interrupts, tick := time.Now(), 0, time.NewTicker(20*time.Millisecond)
	defer tick.Stop()
	var kill <-chan time.Time
	for {
		select {
		case <-ended:
			if stopped || hung || r.abandoned.Load() {
				r.signalAll(syscall.SIGKILL)
			}
			return stopped, hung
		case s := <-signals:
			if s == syscall.SIGINT {
				interrupts++
			}
			if interrupts > 1 {
				r.signalAll(syscall.SIGKILL)
			} else if s != syscall.SIGINT || !inForeground() { // a terminal has sent it to the program too
				_ = cmd.Process.Signal(s) // it may have ended
			}
		case <-tick.C:
			isOver := func(allowed time.Duration) bool {
				return allowed > 0 && !r.paused.Load() && time.Since(started)-time.Duration(r.pausedFor.Load()) > allowed
			}
			if _, err := os.Stat(filepath.Join(r.folder, "wrong")); err == nil {
				r.abandon()
			} else if isOver(r.limit) && !stopped {
				hung = true
				r.signalAll(syscall.SIGKILL)
			} else if isOver(r.duration) && !stopped {
				stopped, kill = true, time.After(stopGrace)
				r.signalAll(syscall.SIGTERM)
			}
		case <-kill:
			r.signalAll(syscall.SIGKILL)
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

// signalAll finds the run's processes by their environment. They share sweep's process group, so that they keep the terminal.
func (r *run) signalAll(s syscall.Signal) {
	cmd := r.cmd
	_ = cmd.Process.Signal(s)                    // it may have ended
	paths, _ := filepath.Glob("/proc/*/environ") // the pattern is well formed
	for _, path := range paths {
		variables, _ := os.ReadFile(path) // another user's cannot be read
		pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		if err == nil && pid != cmd.Process.Pid && bytes.Contains(variables, []byte(folderVariable+"="+r.folder+"\x00")) {
			_ = syscall.Kill(pid, s)
		}
	}
}
