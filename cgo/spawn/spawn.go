// Package spawn starts a child process through the C library.
//
// Nsight Compute and compute-sanitizer follow a program's children by intercepting libc's calls.
// os/exec makes the system calls itself, so a child started that way is invisible to them.
package spawn

/*
#include <fcntl.h>
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <unistd.h>

// The child's descriptor i is a copy of fds[i]. Returns 0 or an errno.
static int spawn_with(pid_t *pid, char *path, char **env, const int *fds, int count) {
	posix_spawn_file_actions_t actions;
	int copies[count], made = 0, failure = posix_spawn_file_actions_init(&actions);
	if (failure) return failure;
	// Copies above the targets cannot be overwritten before their own turn.
	for (; !failure && made < count; made++) {
		copies[made] = fcntl(fds[made], F_DUPFD_CLOEXEC, count);
		failure = copies[made] < 0 ? errno : posix_spawn_file_actions_adddup2(&actions, copies[made], made);
	}
	char *argv[] = {path, NULL};
	if (!failure) failure = posix_spawn(pid, path, &actions, NULL, argv, env);
	while (made--) close(copies[made]);
	posix_spawn_file_actions_destroy(&actions);
	return failure;
}
*/
import "C"

import (
	"os"
	"runtime"
	"syscall"
	"unsafe"
)

// Start runs a program without arguments. files become its descriptors 0, 1, 2 and so on; there must be at least one.
func Start(path string, env []string, files []*os.File) (*os.Process, error) {
	cPath, cEnv := C.CString(path), make([]*C.char, len(env)+1)
	for i, variable := range env {
		cEnv[i] = C.CString(variable)
	}
	defer func() {
		for _, text := range append(cEnv, cPath) {
			C.free(unsafe.Pointer(text))
		}
	}()
	fds := make([]C.int, len(files))
	for i, file := range files {
		fds[i] = C.int(file.Fd())
	}
	var pid C.pid_t
	failure := C.spawn_with(&pid, cPath, &cEnv[0], &fds[0], C.int(len(fds)))
	runtime.KeepAlive(files)
	if failure != 0 {
		return nil, &os.PathError{Op: "posix_spawn", Path: path, Err: syscall.Errno(failure)}
	}
	return os.FindProcess(int(pid))
}
