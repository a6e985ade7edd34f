package isolation

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// The filter stops a program at execve too, which fails with no tracer. So sweep starts itself, is traced, and then becomes the program.

// runFolderEnvVar tells sweep to become the program whose path is its first argument.
const runFolderEnvVar = "SWEEP_TRACED_RUN"

func init() { // which runs on the main thread, so that the filter and the program get the same one
	folder := os.Getenv(runFolderEnvVar)
	if folder == "" {
		return
	}
	if err := errors.Join(os.Unsetenv(runFolderEnvVar), filterCalls()); err != nil {
		(&run{folder: folder}).recordCannotTrace(err)
	} else {
		_ = syscall.Exec(os.Args[0], os.Args[1:], os.Environ()) // it returns only if it fails
	}
	os.Exit(127)
}

func (r *run) recordCannotTrace(err error) {
	r.recordRefusal(fmt.Errorf("it cannot be traced (%w); run sweep outside any debugger, where ptrace and seccomp are allowed", err))
}

// Start starts a command under a tracer. runFolder holds sweep's own files, which the run may change. Resume must get each stop.
func Start(cmd *exec.Cmd, runFolder string) (*Tracer, error) {
	r, err := newRun(runFolder)
	if err != nil {
		return nil, err
	}
	files := newPrivateFiles(r)
	if err := files.replaceInheritedOutputs(); err != nil {
		r.recordRefusal(err)
		return nil, err
	}
	cmd.Env = append(cmd.Env, "LSAN_OPTIONS="+os.Getenv("LSAN_OPTIONS")+":detect_leaks=0") // it would trace the program too
	if flags, isSet := os.LookupEnv("MAKEFLAGS"); isSet {
		cmd.Env = append(cmd.Env, "MAKEFLAGS="+withoutJobserver(flags))
	}
	cmd.Path, cmd.Args, cmd.Env = "/proc/self/exe", append([]string{cmd.Path}, cmd.Args...), append(cmd.Env, runFolderEnvVar+"="+r.folder)
	if err = startStopped(cmd); err == nil {
		err = seize(cmd.Process.Pid)
	}
	if errors.Is(err, syscall.EPERM) {
		r.recordCannotTrace(err)
	}
	return &Tracer{run: r, files: files, peers: newPeers(files), followed: map[thread]*followedCall{}}, err
}

// startStopped leaves the process stopped before its first instruction, with no tracer.
func startStopped(cmd *exec.Cmd) error {
	cmd.SysProcAttr.Ptrace = true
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
		unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEEXEC
	if _, err := syscall.Wait4(pid, nil, syscall.WUNTRACED, nil); err != nil {
		return err
	}
	if err := thread(pid).request(unix.PTRACE_SEIZE, options); err != nil {
		return err
	}
	return syscall.Kill(pid, syscall.SIGCONT)
}
