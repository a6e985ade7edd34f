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
static int spawn_with(pid_t *pid, char **argv, char **env, const int *fds, int count) {
	posix_spawn_file_actions_t actions;
	int copies[count], made = 0, failure = posix_spawn_file_actions_init(&actions);
	if (failure) return failure;
	// Copies above the targets cannot be overwritten before their own turn.
	for (; !failure && made < count; made++) {
		copies[made] = fcntl(fds[made], F_DUPFD_CLOEXEC, count);
		failure = copies[made] < 0 ? errno : posix_spawn_file_actions_adddup2(&actions, copies[made], made);
	}
	if (!failure) failure = posix_spawn(pid, argv[0], &actions, NULL, argv, env);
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

// Start runs a command, which is a program's path and its arguments. files become its descriptors 0, 1, 2 and so on; there must be at least one.
func Start(command, env []string, files []*os.File) (*os.Process, error) {
	cCommand, cEnv := cStrings(command), cStrings(env)
	defer func() {
		for _, text := range append(cEnv, cCommand...) {
			C.free(unsafe.Pointer(text))
		}
	}()
	fds := make([]C.int, len(files))
	for i, file := range files {
		fds[i] = C.int(file.Fd())
	}
	var pid C.pid_t
	failure := C.spawn_with(&pid, &cCommand[0], &cEnv[0], &fds[0], C.int(len(fds)))
	runtime.KeepAlive(files)
	if failure != 0 {
		return nil, &os.PathError{Op: "posix_spawn", Path: command[0], Err: syscall.Errno(failure)}
	}
	return os.FindProcess(int(pid))
}

// cStrings ends the list with a null pointer.
func cStrings(texts []string) []*C.char {
	list := make([]*C.char, len(texts)+1)
	for i, text := range texts {
		list[i] = C.CString(text)
	}
	return list
}
