package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/clock"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// setupTimeout covers driver start-up, which can take many seconds on a cold machine with several GPUs.
	setupTimeout = 2 * time.Minute
	// compileTimeout covers compiling a copy of the kernel.
	compileTimeout = 10 * time.Second
	// callTimeoutMargin covers a call's work beside its launches, such as resetting outputs and giving up on the gate.
	callTimeoutMargin = time.Second + clock.GateTries*clock.GateTimeout
)

// Client drives one worker through one job after another. When a call fails the worker is gone, and the next call starts another.
// The zero value is ready.
type Client struct {
	// ProfilerCommand, if set, is the command that the worker runs under.
	ProfilerCommand []string

	process              *process
	exiting              *process // the last one that was asked to exit
	environmentAtListing string   // when devices were listed
	devices              []results.Device
	contextUUID          string        // the UUID of the process's context
	reserved             []replay.Span // by the process
	jobLoads             int

	// These are the current job's.
	job           *gpu.Job
	jobGPUUUID    string
	launchTimeout time.Duration
	launchTimes   map[gpu.Launch]time.Duration // each launch's trial or last sample
	lastLoadTime  time.Duration                // how long the last loading took
	loaded        bool                         // into process
}

// folderAndEnvironment is the folder and the environment that a new worker would get.
func folderAndEnvironment() string {
	folder, _ := os.Getwd() // one that is gone differs from the one before
	return folder + "\x00" + strings.Join(os.Environ(), "\x00")
}

// Devices lists the visible GPUs. The worker that it asks has no context yet, and stays for the first job.
func (c *Client) Devices(ctx context.Context) ([]results.Device, error) {
	if now := folderAndEnvironment(); now != c.environmentAtListing {
		c.Stop()
		c.environmentAtListing, c.devices = now, nil
	}
	if c.devices == nil {
		devices, err := c.sendSetupRequest(ctx, listDevices{})
		if err != nil {
			return nil, err
		}
		c.devices = devices.([]results.Device)
	}
	return c.devices, nil
}

// sendSetupRequest starts a worker if there is none. It blames no block size for a failure, since none has been launched.
func (c *Client) sendSetupRequest(ctx context.Context, q any) (r any, err error) {
	if c.process == nil {
		c.WaitForExit()
		if c.process, err = startProcess(c.ProfilerCommand); err != nil {
			return nil, err
		}
	}
	r, err = c.send(ctx, q, setupTimeout)
	if errors.Is(err, errDeadline) {
		err = fmt.Errorf("the CUDA driver did not start within %v. Check the GPU with nvidia-smi", setupTimeout)
	}
	if failure := KernelFailure(err); failure != nil {
		failure.Status = ""
	}
	return r, err
}

func (c *Client) send(ctx context.Context, q any, limit time.Duration) (any, error) {
	r, err := c.process.call(ctx, q, limit)
	if failure, ok := errors.AsType[*Failure](err); ok && !failure.diedWithoutReply {
		c.exiting = c.process
	}
	if err != nil {
		c.forgetProcess()
	}
	return r, err
}

func (c *Client) forgetProcess() {
	c.process, c.contextUUID, c.reserved, c.loaded = nil, "", nil, false
}

// Connect gives the worker a context on a GPU, unless it has one there.
func (c *Client) Connect(ctx context.Context, uuid string) error {
	if c.contextUUID == uuid {
		return nil
	}
	if c.contextUUID != "" {
		c.Stop()
	}
	_, err := c.sendSetupRequest(ctx, connect{UUID: uuid})
	if err == nil {
		c.contextUUID = uuid
	}
	return err
}

// LoadJob loads a job in the place of any other. A launch may take as long as timeout.
// A new worker gets the job as it is then, so send gpu.AddSetups for whatever is added to it.
func (c *Client) LoadJob(ctx context.Context, uuid string, job *gpu.Job, timeout time.Duration) (gpu.DriverFacts, error) {
	c.Unload(ctx)
	c.job, c.jobGPUUUID, c.launchTimeout, c.launchTimes = job, uuid, timeout, map[gpu.Launch]time.Duration{}
	idled := c.process != nil
	facts, err := c.load(ctx)
	if failure, ok := errors.AsType[*Failure](err); ok && failure.diedWithoutReply && idled { // most likely before this job
		return c.load(ctx)
	}
	return facts, err
}

func (c *Client) load(ctx context.Context) (gpu.DriverFacts, error) {
	defer func(started time.Time) { c.lastLoadTime = time.Since(started) }(time.Now())
	if err := c.connectForJob(ctx); err != nil {
		return gpu.DriverFacts{}, err
	}
	facts, err := c.sendSetupRequest(ctx, loadJob{*c.job})
	if err != nil {
		return gpu.DriverFacts{}, err
	}
	c.loaded, c.jobLoads = true, c.jobLoads+1
	_, err = Call(ctx, c, gpu.MakeInputsAndReference{})
	if failure := KernelFailure(err); failure != nil {
		failure.Message = "a kernel that makes an input or the reference output failed: " + failure.Message
		failure.Status, failure.BadInput = "", true
	}
	return facts.(gpu.DriverFacts), err
}

// JobLoadNumber is as for a Caller.
func (c *Client) JobLoadNumber() int {
	if !c.loaded {
		return 0
	}
	return c.jobLoads
}

// Unload unloads the job, which the next call for it loads again. The worker stays only if nothing of the job is left in it.
func (c *Client) Unload(ctx context.Context) {
	if !c.loaded {
		return
	}
	c.loaded = false
	clean, _ := c.send(ctx, unload{}, compileTimeout)
	if clean != true { // after a failure, too, the next job gets a new worker
		c.Stop()
	}
}

// Restart makes the next call start a new worker, for when this one's memory cannot be trusted.
func (c *Client) Restart() {
	c.Stop()
	c.WaitForExit()
}

// Stop asks the worker to exit.
func (c *Client) Stop() {
	if c.process != nil {
		c.process.stop()
		c.exiting = c.process
		c.forgetProcess()
	}
}

// StopUnlessMoreFollow keeps a worker that a profile's next replays can use.
func (c *Client) StopUnlessMoreFollow() {
	if c.job == nil || !c.job.OnlyFindsCandidates {
		c.Stop()
	}
}

// WaitForExit returns once a worker that was stopped has left the GPU.
func (c *Client) WaitForExit() {
	if c.exiting != nil {
		c.exiting.wait()
		c.exiting = nil
	}
}

// addressTries is ample, since about one process in thirty has something of its own at a program's addresses.
const addressTries = 5

// connectForJob starts another worker if this one lacks the job's addresses.
func (c *Client) connectForJob(ctx context.Context) (err error) {
	if c.job.AddressesToReserve == nil || c.contextUUID == c.jobGPUUUID && c.job.OnlyFindsCandidates && slices.Equal(c.reserved, c.job.AddressesToReserve) {
		return c.Connect(ctx, c.jobGPUUUID)
	}
	if c.contextUUID != "" {
		c.Stop()
	}
	for range addressTries {
		if err := c.startWhileOldExits(ctx); err != nil {
			return err
		}
		_, err = c.sendSetupRequest(ctx, connect{c.jobGPUUUID, c.job.AddressesToReserve})
		if failure, ok := errors.AsType[*Failure](err); !ok || !failure.AddressTaken {
			break
		}
	}
	if err == nil {
		c.contextUUID, c.reserved = c.jobGPUUUID, c.job.AddressesToReserve
	}
	return err
}

// startWhileOldExits hides the driver's start, which takes no GPU memory. A replay may need a new worker several times.
func (c *Client) startWhileOldExits(ctx context.Context) error {
	leaving := c.exiting
	if leaving == nil || c.process != nil {
		return nil
	}
	defer leaving.wait()
	c.exiting = nil
	_, err := c.sendSetupRequest(ctx, listDevices{})
	return err
}
