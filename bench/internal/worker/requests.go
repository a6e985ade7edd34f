package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/clock"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/results"
)

// Caller is what runs requests: a Client, or a test's fake.
type Caller interface {
	Do(ctx context.Context, request any) (result any, err error)
	// JobLoadNumber numbers the loadings of a job, from 1. It is 0 while none is loaded. What the worker keeps lasts for one loading.
	JobLoadNumber() int
	Restart()
}

// Call runs a request in the worker, and starts one if there is none.
func Call[Result any](ctx context.Context, c Caller, request gpu.Request[Result]) (Result, error) {
	value, err := c.Do(ctx, request)
	result, _ := value.(Result) // a failure has none
	return result, err
}

// Do is Call with no types.
func (c *Client) Do(ctx context.Context, request any) (any, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	extra := c.extraTimeout(request)
	if !c.loaded {
		if _, err := c.load(ctx); err != nil {
			return nil, err
		}
	}
	result, err := c.send(ctx, request, c.launchTimeout+extra+callTimeoutMargin)
	// A launch that is too long may end inside the slack.
	if c.noteTimes(request, result) > c.launchTimeout || errors.Is(err, errDeadline) {
		err = &Failure{Status: results.Timeout, Message: fmt.Sprintf("a launch did not finish within %v. Raise --timeout if the kernel needs longer", c.launchTimeout)}
	}
	return result, err
}

const (
	// maxCountingSlowdown is more than the counting copy's launches take together, against one of the kernel.
	maxCountingSlowdown = 500
	// maxProfilerReplays is more than a profiler repeats a launch, and profilerTimeout covers its saving and restoring of memory.
	maxProfilerReplays, profilerTimeout = 50, time.Minute
)

// extraTimeout is what a request may take beyond one launch's timeout.
func (c *Client) extraTimeout(request any) (extra time.Duration) {
	switch q := request.(type) {
	case gpu.MakeInputsAndReference:
		return compileTimeout + c.launchTimeout*time.Duration(len(c.job.InputMakerCodeIndex))
	case gpu.FitLaunches: // it may compile
		return setupTimeout
	case gpu.FindPadding, gpu.FinishActivity, gpu.MeasureCeilings:
		return compileTimeout
	case gpu.RetryWithScales: // it makes the inputs again, and the reference's output
		return check.MaxRetryLaunches*c.launchTimes[q.Launch] + c.lastLoadTime
	case gpu.TimeLaunches: // at worst a new worker warms up, loses the gate on each try, and runs the group ungated
		for _, l := range q.Launches {
			extra += (clock.GateTries + 2) * c.EstimateLaunchTime(l)
		}
	case gpu.RunSustained:
		return q.Duration + 2*c.EstimateLaunchTime(q.Launch)
	case gpu.StartActivity:
		return compileTimeout + c.launchTimes[q.Launch]
	case gpu.CountWork:
		return compileTimeout + maxCountingSlowdown*c.launchTimes[q.Launch]
	case gpu.CheckBounds:
		return compileTimeout + maxCountingSlowdown*c.launchTimes[q.Launch]
	case gpu.LaunchForProfiler:
		return profilerTimeout + maxProfilerReplays*microseconds(q.UnprofiledUS)
	case gpu.CalibrateReplay:
		return replay.MaxCalibrationLaunches * microseconds(c.job.Snapshot.LaunchInProgramUS)
	case gpu.FindOverwritten, gpu.MakeSecondInput:
		return c.launchTimes[c.job.CapturedLaunch()]
	case gpu.Replay: // a new worker makes the second input again
		return 2 * c.launchTimes[c.job.CapturedLaunch()]
	}
	return extra
}

// noteTimes keeps how long launches took, for later deadlines. It returns the time of one that was being checked.
func (c *Client) noteTimes(request, result any) (checked time.Duration) {
	switch q := request.(type) {
	case gpu.TryLaunch:
		trial, _ := result.(check.Trial)
		checked = microseconds(trial.RoughTimeUS)
		c.launchTimes[q.Launch] = checked
	case gpu.Replay:
		trial, _ := result.(replay.Trial)
		if checked = microseconds(trial.RoughTimeUS); !q.OnSecondInput {
			c.launchTimes[q.Launch] = checked
		}
	case gpu.CalibrateReplay:
		calibration, _ := result.(replay.Calibration)
		c.launchTimes[c.job.CapturedLaunch()] = microseconds(calibration.RoughTimeUS)
	case gpu.TimeLaunches:
		group, _ := result.(clock.Group)
		for i, us := range group.TimeUS {
			c.launchTimes[q.Launches[i]] = microseconds(us)
		}
	}
	return checked
}

func microseconds(us float64) time.Duration { return time.Duration(us * float64(time.Microsecond)) }

// EstimateLaunchTime returns roughly how long a launch or its batch takes, or 0 if it has not run.
func (c *Client) EstimateLaunchTime(l gpu.Launch) time.Duration {
	return cmp.Or(c.launchTimes[l], c.launchTimes[l.InBatch(0)]*time.Duration(l.BatchLaunches))
}

// Time is for a sampler.
func (c *Client) Time(ctx context.Context, launches []gpu.Launch) (clock.Group, error) {
	return Call(ctx, c, gpu.TimeLaunches{Launches: launches})
}
