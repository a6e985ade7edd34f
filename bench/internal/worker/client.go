package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/clock"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// setupLimit covers driver start-up, which can take many seconds on a cold machine with several GPUs.
	setupLimit = 2 * time.Minute
	// compileLimit covers compiling a copy of the kernel.
	compileLimit = 10 * time.Second
	// callSlack covers a call's work beside its launches, such as resetting outputs and giving up on the gate.
	callSlack = time.Second + clock.GateTries*clock.GatePatience
)

// Client drives one worker through one job after another. When a call fails the worker is gone, and the next call starts another.
// The zero value is ready.
type Client struct {
	// Profiler, if set, is the command that the worker runs under.
	Profiler []string

	process     *process
	leaving     *process // the last one that was asked to exit
	inherited   string   // when devices were listed
	devices     []results.Device
	connectedTo string // the UUID of the process's context

	// These are the current job's.
	job     *gpu.Job
	device  string
	timeout time.Duration
	took    map[gpu.Launch]time.Duration // each launch's trial or last sample
	primed  time.Duration                // how long the last loading took
	loaded  bool                         // into process
}

// inherited is the folder and the environment that a new worker would get.
func inherited() string {
	folder, _ := os.Getwd() // one that is gone differs from the one before
	return folder + "\x00" + strings.Join(os.Environ(), "\x00")
}

// Devices lists the visible GPUs. The worker that it asks has no context yet, and stays for the first job.
func (c *Client) Devices(ctx context.Context) ([]results.Device, error) {
	if now := inherited(); now != c.inherited {
		c.Stop()
		c.inherited, c.devices = now, nil
	}
	if c.devices == nil {
		r, err := c.setUp(ctx, devicesRequest{})
		if err != nil {
			return nil, err
		}
		c.devices = r.Devices
	}
	return c.devices, nil
}

// setUp starts a worker if there is none. It blames no block size for a failure, since none has been launched.
func (c *Client) setUp(ctx context.Context, q request) (r reply, err error) {
	if c.process == nil {
		c.Wait()
		if c.process, err = start(c.Profiler); err != nil {
			return reply{}, err
		}
	}
	r, err = c.send(ctx, q, setupLimit)
	if errors.Is(err, errDeadline) {
		err = fmt.Errorf("the CUDA driver did not start within %v. Check the GPU with nvidia-smi", setupLimit)
	}
	if failure := KernelFailure(err); failure != nil {
		failure.Status = ""
	}
	return r, err
}

func (c *Client) send(ctx context.Context, q request, limit time.Duration) (reply, error) {
	r, err := c.process.call(ctx, q, limit)
	if failure, ok := errors.AsType[*Failure](err); ok && !failure.died {
		c.leaving = c.process
	}
	if err != nil {
		c.forgetProcess()
	}
	return r, err
}

func (c *Client) forgetProcess() {
	c.process, c.connectedTo, c.loaded = nil, "", false
}

// Connect gives the worker a context on a GPU, unless it has one there.
func (c *Client) Connect(ctx context.Context, uuid string) error {
	if c.connectedTo == uuid {
		return nil
	}
	if c.connectedTo != "" {
		c.Stop()
	}
	_, err := c.setUp(ctx, connectRequest{UUID: uuid})
	if err == nil {
		c.connectedTo = uuid
	}
	return err
}

// Open loads a job in the place of any other. A launch may take as long as timeout.
// A new worker gets the job as it is then, so tell Add of whatever is added to it.
func (c *Client) Open(ctx context.Context, uuid string, job *gpu.Job, timeout time.Duration) (gpu.Facts, error) {
	c.Unload(ctx)
	c.job, c.device, c.timeout, c.took = job, uuid, timeout, map[gpu.Launch]time.Duration{}
	idled := c.process != nil
	facts, err := c.load(ctx)
	if failure, ok := errors.AsType[*Failure](err); ok && failure.died && idled { // most likely before this job
		return c.load(ctx)
	}
	return facts, err
}

func (c *Client) load(ctx context.Context) (gpu.Facts, error) {
	defer func(started time.Time) { c.primed = time.Since(started) }(time.Now())
	if err := c.connectForJob(ctx); err != nil {
		return gpu.Facts{}, err
	}
	r, err := c.setUp(ctx, openRequest{*c.job})
	if err != nil {
		return gpu.Facts{}, err
	}
	c.loaded = true
	_, err = c.call(ctx, primeRequest{}, compileLimit+c.timeout*time.Duration(len(c.job.Makers)))
	if failure := KernelFailure(err); failure != nil {
		failure.Message = "a kernel that makes an input or the reference output failed: " + failure.Message
		failure.Status, failure.Input = "", true
	}
	return r.Facts, err
}

// Unload unloads the job, which the next call for it loads again. The worker stays only if nothing of the job is left in it.
func (c *Client) Unload(ctx context.Context) {
	if !c.loaded {
		return
	}
	c.loaded = false
	if r, _ := c.send(ctx, closeRequest{}, compileLimit); !r.Clean { // after a failure, too, the next job gets a new worker
		c.Stop()
	}
}

// Add is gpu.Session.Add.
func (c *Client) Add(ctx context.Context, more gpu.Addition) (err error) {
	if c.loaded {
		_, err = c.call(ctx, addRequest{more}, 0)
	}
	return err
}

func (c *Client) call(ctx context.Context, q request, expected time.Duration) (reply, error) {
	if err := ctx.Err(); err != nil {
		return reply{}, err
	}
	if !c.loaded {
		if _, err := c.load(ctx); err != nil {
			return reply{}, err
		}
	}
	r, err := c.send(ctx, q, c.timeout+expected+callSlack)
	if errors.Is(err, errDeadline) {
		err = c.timedOut()
	}
	return r, err
}

func (c *Client) timedOut() error {
	return &Failure{Status: results.Timeout, Message: fmt.Sprintf("a launch did not finish within %v. Raise --timeout if the kernel needs longer", c.timeout)}
}

// Try is gpu.Session.Try.
func (c *Client) Try(ctx context.Context, l gpu.Launch, compare bool) (check.Trial, error) {
	r, err := c.call(ctx, tryRequest{l, compare}, 0)
	c.took[l] = microseconds(r.Trial.TimeUS)
	if c.took[l] > c.timeout { // it ended inside the slack
		err = c.timedOut()
	}
	return r.Trial, err
}

// Retry is gpu.Session.Retry.
func (c *Client) Retry(ctx context.Context, l gpu.Launch, compare bool) (check.Trial, error) {
	// It makes the inputs again, and the reference's output.
	r, err := c.call(ctx, retryRequest{l, compare}, check.RetryLaunches*c.took[l]+c.primed)
	return r.Trial, err
}

// Keep is gpu.Session.Keep.
func (c *Client) Keep(ctx context.Context) error {
	_, err := c.call(ctx, keepRequest{}, 0)
	return err
}

// Read is gpu.Session.Read.
func (c *Client) Read(ctx context.Context, buffer int, kept bool, spans []memory.Span) (memory.Elements, error) {
	r, err := c.call(ctx, readRequest{buffer, kept, spans}, 0)
	return r.Elements, err
}

// Estimate returns roughly how long a launch or its batch takes, or 0 if it has not run.
func (c *Client) Estimate(l gpu.Launch) time.Duration {
	return cmp.Or(c.took[l], c.took[l.InBatch(0)]*time.Duration(l.Batch))
}

// Time is gpu.Session.Time.
func (c *Client) Time(ctx context.Context, launches []gpu.Launch) (clock.Group, error) {
	var once time.Duration
	for _, l := range launches {
		once += c.Estimate(l)
	}
	// At worst a new worker warms up, loses the gate on each try, and runs the group ungated.
	r, err := c.call(ctx, timeRequest{launches}, (clock.GateTries+2)*once)
	for i, us := range r.Group.TimeUS {
		c.took[launches[i]] = microseconds(us)
	}
	return r.Group, err
}

// SizeBatch is gpu.Session.SizeBatch.
func (c *Client) SizeBatch(ctx context.Context, copied []gpu.Copied, wanted int) (gpu.BatchSize, error) {
	c.job.Copied = copied // for a new worker
	r, err := c.call(ctx, sizeBatchRequest{copied, wanted}, 0)
	return r.BatchSize, err
}

// Sustain is gpu.Session.Sustain.
func (c *Client) Sustain(ctx context.Context, l gpu.Launch, duration time.Duration, withoutKernel bool) (clock.Sustained, error) {
	r, err := c.call(ctx, sustainRequest{l, duration, withoutKernel}, duration+2*c.Estimate(l))
	return r.Sustained, err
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

// StartProbe is gpu.Session.StartProbe. If it fails, the outcomes of those before it are lost too.
func (c *Client) StartProbe(ctx context.Context, l gpu.Launch, cubin []byte) error {
	_, err := c.call(ctx, startProbeRequest{l, cubin}, compileLimit+c.took[l])
	return err
}

// FinishProbes is gpu.Session.FinishProbes.
func (c *Client) FinishProbes(ctx context.Context) ([]gpu.Probed, error) {
	r, err := c.call(ctx, finishProbesRequest{}, compileLimit)
	return r.Probed, err
}

// Restart makes the next call start a new worker, for when this one's memory cannot be trusted.
func (c *Client) Restart() {
	c.Stop()
	c.Wait()
}

// Stop asks the worker to exit.
func (c *Client) Stop() {
	if c.process != nil {
		c.process.stop()
		c.leaving = c.process
		c.forgetProcess()
	}
}

// Wait returns once a worker that was stopped has left the GPU.
func (c *Client) Wait() {
	if c.leaving != nil {
		c.leaving.wait()
		c.leaving = nil
	}
}
