package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// setupLimit covers driver start-up, which can take many seconds on a cold machine with several GPUs.
	setupLimit = 2 * time.Minute
	// compileLimit covers compiling a copy of the kernel.
	compileLimit = 10 * time.Second
	// callSlack covers a call's work beside its launches, such as resetting outputs and giving up on the gate.
	callSlack = time.Second + gpu.GateTries*gpu.GatePatience
)

// Client drives one job. When a call fails the worker is gone, and the next call starts another.
type Client struct {
	job     gpu.Job
	timeout time.Duration
	process *process
	took    map[gpu.Launch]time.Duration // each launch's trial or last sample
	primed  time.Duration                // how long the last Open took
}

// NewClient starts nothing yet. A launch may take as long as timeout.
func NewClient(job gpu.Job, timeout time.Duration) *Client {
	return &Client{job: job, timeout: timeout, took: map[gpu.Launch]time.Duration{}}
}

// Devices lists the visible GPUs from a worker of its own.
func Devices(ctx context.Context) ([]results.Device, error) {
	p, r, err := startWith(ctx, devicesRequest{})
	if err != nil {
		return nil, err
	}
	p.stop()
	p.wait()
	return r.Devices, nil
}

// startWith blames no block size for a failure, since none has been launched.
func startWith(ctx context.Context, q request) (*process, reply, error) {
	p, err := start()
	if err != nil {
		return nil, reply{}, err
	}
	r, err := p.call(ctx, q, setupLimit)
	if errors.Is(err, errDeadline) {
		err = fmt.Errorf("the CUDA driver did not start within %v. Check the GPU with nvidia-smi", setupLimit)
	}
	if failure := KernelFailure(err); failure != nil {
		failure.Status = ""
	}
	if err != nil {
		return nil, reply{}, err
	}
	return p, r, nil
}

// Open starts a worker and loads the job.
func (c *Client) Open(ctx context.Context) (gpu.Facts, error) {
	defer func(started time.Time) { c.primed = time.Since(started) }(time.Now())
	p, r, err := startWith(ctx, openRequest{c.job})
	if c.process = p; err != nil {
		return r.Facts, err
	}
	c.job.Device = r.Facts.Device.UUID // a replacement must use the same GPU
	_, err = c.call(ctx, primeRequest{}, compileLimit+c.timeout*time.Duration(len(c.job.Makers)))
	if failure := KernelFailure(err); failure != nil {
		failure.Message = "a kernel that makes an input or the reference output failed: " + failure.Message
		failure.Status, failure.Input = "", true
	}
	return r.Facts, err
}

func (c *Client) call(ctx context.Context, q request, expected time.Duration) (reply, error) {
	if err := ctx.Err(); err != nil {
		return reply{}, err
	}
	if c.process == nil {
		if _, err := c.Open(ctx); err != nil {
			return reply{}, err
		}
	}
	r, err := c.process.call(ctx, q, c.timeout+expected+callSlack)
	if err != nil {
		c.process = nil
	}
	if errors.Is(err, errDeadline) {
		err = c.timedOut()
	}
	return r, err
}

func (c *Client) timedOut() error {
	return &Failure{Status: results.Timeout, Message: fmt.Sprintf("a launch did not finish within %v. Raise --timeout if the kernel needs longer", c.timeout)}
}

// Try is gpu.Session.Try.
func (c *Client) Try(ctx context.Context, l gpu.Launch, compare bool) (gpu.Trial, error) {
	r, err := c.call(ctx, tryRequest{l, compare}, 0)
	c.took[l] = microseconds(r.Trial.TimeUS)
	if c.took[l] > c.timeout { // it ended inside the slack
		err = c.timedOut()
	}
	return r.Trial, err
}

// Retry is gpu.Session.Retry.
func (c *Client) Retry(ctx context.Context, l gpu.Launch, compare bool) (gpu.Trial, error) {
	// It makes the inputs again, and the reference's output.
	r, err := c.call(ctx, retryRequest{l, compare}, gpu.RetryLaunches*c.took[l]+c.primed)
	return r.Trial, err
}

// Keep is gpu.Session.Keep.
func (c *Client) Keep(ctx context.Context) error {
	_, err := c.call(ctx, keepRequest{}, 0)
	return err
}

// Read is gpu.Session.Read.
func (c *Client) Read(ctx context.Context, buffer int, kept bool, spans []gpu.Span) (gpu.Elements, error) {
	r, err := c.call(ctx, readRequest{buffer, kept, spans}, 0)
	return r.Elements, err
}

// Estimate returns roughly how long a launch takes, or 0 if it has not run.
func (c *Client) Estimate(l gpu.Launch) time.Duration { return c.took[l] }

// Time is gpu.Session.Time.
func (c *Client) Time(ctx context.Context, launches []gpu.Launch) (gpu.Batch, error) {
	var once time.Duration
	for _, l := range launches {
		once += c.took[l]
	}
	// At worst a new worker warms up, loses the gate on each try, and runs the batch ungated.
	r, err := c.call(ctx, timeRequest{launches}, (gpu.GateTries+2)*once)
	for i, us := range r.Batch.TimeUS {
		c.took[launches[i]] = microseconds(us)
	}
	return r.Batch, err
}

func microseconds(us float64) time.Duration { return time.Duration(us * float64(time.Microsecond)) }

// Fit is gpu.Session.Fit.
func (c *Client) Fit(ctx context.Context, launches []gpu.Launch) ([]gpu.Fit, error) {
	r, err := c.call(ctx, fitRequest{launches}, setupLimit) // it may compile
	return r.Fits, err
}

// Padding is gpu.Session.Padding.
func (c *Client) Padding(ctx context.Context, l gpu.Launch, blocksPerSM []int) ([]int, error) {
	r, err := c.call(ctx, paddingRequest{l, blocksPerSM}, compileLimit)
	return r.Padding, err
}

// Probe is gpu.Session.Probe.
func (c *Client) Probe(ctx context.Context, l gpu.Launch) (gpu.Probed, error) {
	r, err := c.call(ctx, probeRequest{l}, compileLimit+c.took[l])
	return r.Probed, err
}

// Restart makes the next call start a new worker, for when this one's memory cannot be trusted.
func (c *Client) Restart() { c.Stop()() }

// Stop asks the worker to exit, and returns a function that waits until it has.
func (c *Client) Stop() (wait func()) {
	p := c.process
	if c.process = nil; p == nil {
		return func() {}
	}
	p.stop()
	return func() { p.wait() }
}
