// Package program runs an unmodified program with sweep's library preloaded: to time its launches, to pause at some of them,
// or to put other launches in their place.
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
	Stopped bool   // by sweep
}

// run is one run under way.
type run struct {
	*Program
	folder string
	// pausedFor does not count towards the duration.
	pausedFor atomic.Int64
	paused    atomic.Bool
}

func (p *Program) newRun(orders []order) (*run, error) {
	folder, err := os.MkdirTemp(p.dir, "")
	if err != nil {
		return nil, err
	}
	return &run{Program: p, folder: folder}, os.WriteFile(filepath.Join(folder, "orders"), encode(orders), 0o600)
}

// Time runs the program with these launches replaced, and times its kernels.
func (p *Program) Time(replacements []Replacement) (Outcome, error) {
	orders := make([]order, len(replacements))
	for i, r := range replacements {
		orders[i] = r.order()
	}
	r, err := p.newRun(orders)
	if err != nil {
		return Outcome{}, err
	}
	return r.finish()
}

func (r *run) environment() []string {
	// A launch that waits for the GPU cannot be timed apart from the host.
	variables := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "CUDA_LAUNCH_BLOCKING=") })
	// Another library, such as a sanitizer's, may need to come first. JAX would take most of the GPU as one allocation.
	return slices.Concat([]string{"XLA_PYTHON_CLIENT_PREALLOCATE=false"}, variables,
		[]string{"LD_PRELOAD=" + strings.TrimSpace(os.Getenv("LD_PRELOAD")+" "+r.library), folderVariable + "=" + r.folder})
}

// finish starts the program, waits for it, and reads its tables.
func (r *run) finish() (o Outcome, err error) {
	cmd := exec.Command(r.command[0], r.command[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = r.environment(), os.Stdout, os.Stderr
	stdin, release, err := r.input.fromStart()
	if err != nil {
		return o, err
	}
	defer release()
	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	started := time.Now()
	if cmd.Stdin = stdin; cmd.Err == nil {
		cmd.Err = cmd.Start()
	}
	if cmd.Err != nil {
		return o, fmt.Errorf("%w: %w", ErrCannotStart, cmd.Err)
	}
	o.Stopped = r.supervise(cmd, signals)
	if o.Seconds = time.Since(started).Seconds(); !o.Stopped && !cmd.ProcessState.Success() {
		o.Failure = cmd.ProcessState.String()
	}
	o.Launches, err = readTables(r.folder)
	return o, err
}

// ErrCannotStart matches errors that mean the command is no program.
var ErrCannotStart = errors.New("cannot start the program")

// supervise passes signals on, and stops the program when its time is up.
func (r *run) supervise(cmd *exec.Cmd, signals <-chan os.Signal) (stopped bool) {
	ended := make(chan struct{})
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
			if stopped {
				r.signalAll(cmd, syscall.SIGKILL)
			}
			return stopped
		case s := <-signals:
			if s == syscall.SIGINT {
				interrupts++
			}
			if interrupts > 1 {
				r.signalAll(cmd, syscall.SIGKILL)
			} else if s != syscall.SIGINT || !inForeground() { // a terminal has sent it to the program too
				_ = cmd.Process.Signal(s) // it may have ended
			}
		case <-tick.C:
			due := !r.paused.Load() && time.Since(started)-time.Duration(r.pausedFor.Load()) > r.duration
			if r.duration > 0 && due && !stopped {
				stopped, kill = true, time.After(stopGrace)
				r.signalAll(cmd, syscall.SIGTERM)
			}
		case <-kill:
			r.signalAll(cmd, syscall.SIGKILL)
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
func (r *run) signalAll(cmd *exec.Cmd, s syscall.Signal) {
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
