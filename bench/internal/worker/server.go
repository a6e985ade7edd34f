package worker

import (
	"encoding/gob"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/results"
)

const (
	workerEnvVariable = "SWEEP_INTERNAL_WORKER"
	// The pipes are not stdin and stdout, which a kernel's printf or a profiler may use.
	requestFD, replyFD = 3, 4
	// orphanGrace is how long a worker whose parent has gone may take to finish its call and close the context.
	orphanGrace = 2 * time.Second
)

// Becoming the worker here, before main, lets any program that imports bench be its own worker.
func init() {
	for _, value := range []any{listDevices{}, connect{}, loadJob{}, unload{}, []results.Device{}, gpu.DriverFacts{}} {
		gob.Register(value)
	}
	if os.Getenv(workerEnvVariable) != "" {
		serve(os.NewFile(requestFD, "requests"), os.NewFile(replyFD, "replies"))
		os.Exit(0)
	}
}

// These requests come before or after a session. The others are each a gpu.Request.
type (
	listDevices struct{}
	connect     struct {
		UUID      string
		Addresses []replay.Span
	}
	loadJob struct{ Job gpu.Job }
	unload  struct{}
)

type reply struct {
	Result  any
	Failure *Failure
}

type server struct {
	context *gpu.Context
	session *gpu.Session
}

func (s *server) run(request any) (_ any, err error) {
	switch q := request.(type) {
	case listDevices:
		return gpu.Devices()
	case connect:
		s.context, err = gpu.Connect(q.UUID, q.Addresses...)
		return nil, err
	case loadJob:
		if s.session, err = s.context.Load(q.Job); err != nil {
			return nil, err
		}
		return s.session.Facts, nil
	case unload:
		defer func() { s.session = nil }()
		return s.session.Close()
	}
	return s.session.Run(request)
}

func serve(in, out *os.File) {
	runtime.LockOSThread()
	// Ctrl-C reaches the whole process group. The parent decides what it means.
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)

	go exitAfterParent()

	var s server
	decoder, encoder := gob.NewDecoder(in), gob.NewEncoder(out)
	for {
		var request any
		if decoder.Decode(&request) != nil {
			break
		}
		result, err := s.run(request)
		r := reply{Result: result}
		if err != nil {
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

// exitAfterParent ends the worker once the parent has closed its pipe or died, even while a kernel hangs.
func exitAfterParent() {
	// A poll for no event waits for the other end to close, and leaves the requests to the thread that serves them.
	for pipe := []unix.PollFd{{Fd: requestFD}}; pipe[0].Revents == 0; {
		_, _ = unix.Poll(pipe, -1) // a signal may interrupt it
	}
	time.Sleep(orphanGrace)
	os.Exit(1)
}
