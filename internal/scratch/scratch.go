// Package scratch gives private temporary folders that do not outlast sweep, however it ends.
package scratch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/blocksweep/blocksweep/internal/lists"
)

const (
	folderPrefix = "sweep-"
	lockName     = "in-use"
	// cleanupScript waits until its stdin is closed, which is when sweep has died, and then ends its process group.
	cleanupScript = `read _; trap '' TERM; kill 0; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }; kill -9 0`
)

// Folder is in TMPDIR. If sweep is killed, a guard process removes it; if that is killed too, the next sweep does.
type Folder struct {
	Path string // absolute
	// KeepAlivePipe holds the guard back for as long as any process has it open.
	KeepAlivePipe *os.File

	lock           *os.File
	cleanupProcess *exec.Cmd
}

// New makes a folder that only this user can read. Remove it when done.
func New() (*Folder, error) {
	f := &Folder{}
	if err := lists.RunUntilError(f.create, f.startCleanupProcess); err != nil {
		f.Remove()
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that can be written, and has room", err)
	}
	return f, nil
}

func (f *Folder) create() error {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return err
	}
	if f.Path, err = os.MkdirTemp(parent, folderPrefix); err != nil {
		return err
	}
	if f.lock, err = os.Create(filepath.Join(f.Path, lockName+".new")); err != nil {
		return err
	}
	// It gets its name only once it is locked. On a file system with no locks, only the guard can remove the folder.
	if !tryLock(f.lock) {
		return nil
	}
	return os.Rename(f.lock.Name(), filepath.Join(f.Path, lockName))
}

func tryLock(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

func (f *Folder) startCleanupProcess() error {
	stdin, lifeline, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = stdin.Close() }() // the guard has its own
	guard := exec.Command("/bin/sh", "-c", cleanupScript, f.Path)
	guard.Stdin, guard.Env, guard.Dir = stdin, []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}, "/"
	guard.SysProcAttr, f.KeepAlivePipe = &syscall.SysProcAttr{Setpgid: true}, lifeline
	if err := guard.Start(); err != nil {
		return err
	}
	f.cleanupProcess = guard
	return nil
}

// Command has the folder as its TMPDIR. It and all that it starts are killed when ctx ends, the folder is removed, or sweep dies.
func (f *Folder) Command(ctx context.Context, name string, arguments ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, arguments...)
	cmd.Env, cmd.Cancel = append(os.Environ(), "TMPDIR="+f.Path), f.killProcessGroup
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: f.cleanupProcess.Process.Pid}
	return cmd
}

func (f *Folder) killProcessGroup() error {
	return syscall.Kill(-f.cleanupProcess.Process.Pid, syscall.SIGKILL)
}

// CheckFreeSpace tells whether the disk is full, which a program that has failed there may not have said.
func (f *Folder) CheckFreeSpace() error {
	probe := filepath.Join(f.Path, "probe")
	if err := os.WriteFile(probe, make([]byte, 1<<20), 0o600); err != nil {
		return fmt.Errorf("TMPDIR takes no more (%w); set it to a folder with room", errors.Unwrap(err))
	}
	return os.Remove(probe)
}

// Remove takes the folder away, with what still runs in it. A leftover is no reason to fail.
func (f *Folder) Remove() {
	if f.cleanupProcess != nil {
		_ = f.killProcessGroup()
		_ = f.cleanupProcess.Wait()
	}
	_ = f.lock.Close() // first, since NFS keeps an open file in its folder
	_ = os.RemoveAll(f.Path)
	_ = f.KeepAlivePipe.Close()
}

// RemoveAbandoned takes away this user's folders that no sweep holds.
func RemoveAbandoned() {
	entries, _ := os.ReadDir(os.TempDir()) // whatever needs the folder reports a failure
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), folderPrefix) || !isOwnedByUser(entry) {
			continue
		}
		path := filepath.Join(os.TempDir(), entry.Name())
		lock, err := os.OpenFile(filepath.Join(path, lockName), os.O_RDWR, 0)
		if err != nil {
			continue
		}
		abandoned := tryLock(lock)
		_ = lock.Close()
		if abandoned {
			_ = os.RemoveAll(path)
		}
	}
}

func isOwnedByUser(entry os.DirEntry) bool {
	info, err := entry.Info()
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Getuid()
}
