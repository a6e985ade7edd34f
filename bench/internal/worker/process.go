package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/blocksweep/blocksweep/cgo/spawn"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// exitTimeout bounds the wait for a worker that is stuck in the kernel driver, where even SIGKILL must wait.
	exitTimeout  = 30 * time.Second
	deadlineTick = 100 * time.Millisecond
)

var errDeadline = errors.New("the worker missed its deadline")

// process is one child and the pipes to it.
type process struct {
	child       *os.Process
	requestPipe *os.File
	encoder     *gob.Encoder
	replies     chan reply // closed when the child's end is
	exited      chan struct{}
	state       *os.ProcessState // set before exited is closed
}

func startProcess(profiler []string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	childIn, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	replies, childOut, err := os.Pipe()
	if err != nil {
		closeAll(childIn, requests)
		return nil, err
	}
	defer closeAll(childIn, childOut)

	// The child's stdout is our stderr, so that a kernel's printf stays out of the results.
	child, err := spawn.Start(append(slices.Clone(profiler), self), environment(profiler != nil),
		[]*os.File{os.Stdin, os.Stderr, os.Stderr, requestFD: childIn, replyFD: childOut})
	if err != nil {
		closeAll(requests, replies)
		return nil, fmt.Errorf("starting the worker process: %w", err)
	}
	p := &process{child: child, requestPipe: requests, encoder: gob.NewEncoder(requests), replies: make(chan reply, 1), exited: make(chan struct{})}
	go p.readReplies(replies)
	return p, nil
}

func environment(profiled bool) []string {
	variables := append(os.Environ(), workerEnvVariable+"=1")
	if profiled { // whose numbers must have a decimal point
		variables = append(slices.DeleteFunc(variables, func(v string) bool { return strings.HasPrefix(v, "LC_ALL=") }), "LC_ALL=C")
	}
	// The driver's usual eight queues to the GPU nearly double the time to create a context and to release it.
	// With only one, for launches or for copies, the times of short kernels move by up to 1% on an H200.
	const queues = "CUDA_DEVICE_MAX_CONNECTIONS"
	if os.Getenv(queues) == "" {
		variables = append(variables, queues+"=2")
	}
	return variables
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // pipes hold nothing to flush
	}
}

func (p *process) readReplies(replies *os.File) {
	decoder := gob.NewDecoder(replies)
	for {
		var r reply
		if decoder.Decode(&r) != nil {
			break
		}
		p.replies <- r
	}
	close(p.replies)
	closeAll(replies)
	p.state, _ = p.child.Wait() // only the wording of a failure needs it
	close(p.exited)
}

// call sends one request. After any error the process is gone, or leaving.
func (p *process) call(ctx context.Context, q any, limit time.Duration) (any, error) {
	// A request can outgrow the pipe, and a child that never reads must not hold the parent.
	_ = p.requestPipe.SetWriteDeadline(time.Now().Add(limit))
	if err := p.encoder.Encode(&q); err != nil {
		return nil, p.killAndDescribeDeath()
	}
	// Counting ticks, not reading a clock, leaves out the time that the job spends suspended.
	ticker := time.NewTicker(deadlineTick)
	defer ticker.Stop()
	for left := limit; left > 0; left -= deadlineTick {
		select {
		case r, ok := <-p.replies:
			if !ok {
				return nil, p.killAndDescribeDeath()
			}
			if r.Failure != nil {
				p.stop()
				return nil, r.Failure
			}
			return r.Result, nil
		case <-ctx.Done():
			p.kill()
			return nil, ctx.Err()
		case <-ticker.C:
		}
	}
	p.kill()
	return nil, errDeadline
}

func (p *process) killAndDescribeDeath() error {
	how, killed := "it does not exit", false
	if p.kill() {
		status, _ := p.state.Sys().(syscall.WaitStatus)
		how, killed = p.state.String(), status.Signal() == syscall.SIGKILL
	}
	return &Failure{diedWithoutReply: true, KilledFromOutside: killed, Status: results.Fault,
		Message: "the worker process died (" + how + "). Check dmesg for the OOM killer or an Xid message"}
}

// stop asks the child to close its context and exit.
func (p *process) stop() { closeAll(p.requestPipe) }

func (p *process) kill() (exited bool) {
	p.stop()
	_ = p.child.Kill() // it may have exited already
	return p.wait()
}

func (p *process) wait() (exited bool) {
	select {
	case <-p.exited:
		return true
	case <-time.After(exitTimeout):
		_ = p.child.Kill() // a profiler can outlast its worker
		return false
	}
}
