package compile

import (
	"runtime"
	"syscall"

	"golang.org/x/sync/semaphore"
)

// cores serves compilations in the order in which they were asked for, so the sweep that is next in a suite comes first.
var cores = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))

// inBackground runs a compiler at a low priority, so that it takes no time from the worker that is feeding the GPU.
// A priority cannot be raised again, so the work gets a thread that ends with it. The programs that it starts inherit the priority.
func inBackground(work func() error) <-chan error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		// The call answers 20 less the nice value. If either fails, the compiler only competes on equal terms.
		if priority, err := syscall.Getpriority(syscall.PRIO_PROCESS, 0); err == nil {
			_ = syscall.Setpriority(syscall.PRIO_PROCESS, 0, 20-priority+lowerBy)
		}
		done <- work()
	}()
	return done
}

// lowerBy leaves a compiler about a tenth of a core that something else wants.
const lowerBy = 10
