package worker

import (
	"encoding/gob"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
)

const (
	workerVariable = "SWEEP_INTERNAL_WORKER"
	// The pipes are not stdin and stdout, which a kernel's printf or a profiler may use.
	requestFD, replyFD = 3, 4
	// orphanGrace is how long a worker whose parent has gone may take to finish its call and close the context.
	orphanGrace = 2 * time.Second
)

// Becoming the worker here, before main, lets any program that imports bench be its own worker.
func init() {
	registerRequests()
	if os.Getenv(workerVariable) != "" {
		serve(os.NewFile(requestFD, "requests"), os.NewFile(replyFD, "replies"))
		os.Exit(0)
	}
}

type server struct {
	context *gpu.Context
	session *gpu.Session
}

func serve(in, out *os.File) {
	runtime.LockOSThread()
	// Ctrl-C reaches the whole process group. The parent decides what it means.
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)

	var s server
	encoder := gob.NewEncoder(out)
	for q := range receive(in) {
		var r reply
		if err := q.serve(&s, &r); err != nil {
			r = reply{Failure: failureOf(err)}
		}
		if encoder.Encode(r) != nil {
			break
		}
	}
	if s.context != nil {
		_ = s.context.Close() // nobody is left to tell
	}
}

// receive reads on its own goroutine, so that it sees the parent die even while a kernel hangs.
func receive(in *os.File) <-chan request {
	requests := make(chan request, 1)
	go func() {
		decoder := gob.NewDecoder(in)
		for {
			var q request
			if decoder.Decode(&q) != nil {
				close(requests)
				time.Sleep(orphanGrace)
				os.Exit(1)
			}
			requests <- q
		}
	}()
	return requests
}
