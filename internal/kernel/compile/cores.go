package compile

import (
	"context"
	"runtime"
	"syscall"

	"golang.org/x/sync/semaphore"
)

// compilerSlots bounds the compilations of all Compilers together, since a suite prepares many sweeps at once.
var compilerSlots = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))

type lowPriorityKey struct{}

// AtLowPriority is for compiling while the GPU works, so that the compiler gives way to the worker that feeds it.
func AtLowPriority(ctx context.Context) context.Context {
	return context.WithValue(ctx, lowPriorityKey{}, true)
}

// runAtContextPriority runs a compiler on a thread that ends with it, because a priority cannot be raised again.
// The programs that it starts inherit the priority.
func runAtContextPriority(ctx context.Context, work func() error) <-chan error {
	const niceness = 5 // which leaves it a quarter of a core that something else wants
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		// The call answers 20 less the nice value. If either call fails, the compiler only competes on equal terms.
		if priority, err := syscall.Getpriority(syscall.PRIO_PROCESS, 0); err == nil && ctx.Value(lowPriorityKey{}) != nil {
			_ = syscall.Setpriority(syscall.PRIO_PROCESS, 0, 20-priority+niceness)
		}
		done <- work()
	}()
	return done
}
