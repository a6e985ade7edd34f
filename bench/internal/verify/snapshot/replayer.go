package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/bench/internal/verify/agree"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/results"
)

// Replayer checks launches against a snapshot. docs/profile.md gives its rules.
type Replayer struct {
	worker   worker.Caller
	job      *gpu.Job
	rules    replay.Rules
	verdicts map[gpu.Launch]Verdict
	// These count the 32-bit words that the program's own size changes on each input.
	programInputWordsWritten, secondInputWordsWritten int64
	stridesBySide                                     map[int]bool
	leavesResultPerBlock                              bool // as FindRule has found
	hasFoundOverwrittenFloats                         bool
	spareBlocksSafeBySide                             map[int]bool // by the side of the grid
}

// Verdict is on one launch. Its Status is empty if the launch is right.
type Verdict struct {
	Status results.Status
	Reason string
	TimeUS float64 // rough
	// EndedWorker means that the launch failed in a way that takes a new worker, as a fault does.
	EndedWorker bool
	// WorkerKilledFromOutside means that the worker was killed, which says nothing of the launch.
	WorkerKilledFromOutside bool
	// OnlyOutOfBounds means that it gives the program's result, and uses global memory outside its allocations.
	OnlyOutOfBounds bool
}

// Right reports whether the launch does the program's work.
func (v Verdict) Right() bool { return v.Status == "" }

// NewReplayer is for a job that has a snapshot. Call Calibrate first.
func NewReplayer(device worker.Caller, job *gpu.Job) *Replayer {
	return &Replayer{
		worker: device, job: job, verdicts: map[gpu.Launch]Verdict{}, rules: replay.Rules{Slack: map[int]agree.Slack{}},
		spareBlocksSafeBySide: map[int]bool{}, stridesBySide: map[int]bool{},
	}
}

// Calibrate replays the program's own launch.
func (r *Replayer) Calibrate(ctx context.Context) (results.ReplayResult, Verdict, error) {
	c, err := worker.Call(ctx, r.worker, gpu.CalibrateReplay{KnownRules: r.rules})
	if err == nil && c.Result == results.ReplayDiffers && c.RightIfOverwritten {
		if err = r.findOverwrittenFloats(ctx); err == nil {
			c, err = worker.Call(ctx, r.worker, gpu.CalibrateReplay{KnownRules: r.rules})
		}
	}
	v := Verdict{TimeUS: c.RoughTimeUS}
	if failure := worker.KernelFailure(err); failure != nil {
		c.Result, v, err = results.ReplayFails, Verdict{Status: failure.Status, Reason: "the replay fails: " + failure.Message}, nil
	} else if c.Result == results.ReplayVaries {
		v.Status, v.Reason = results.Skipped, "it varies by itself: at the program's own size it "+c.Difference+", so no other size can be checked; "+
			"write a spec that says what to compare"
	} else if c.Result == results.ReplayDiffers {
		v.Status, v.Reason = results.Wrong, "the replay does not give the program's result: it "+c.Difference
	}
	maps.Copy(r.rules.Slack, c.Rules.Slack)
	r.verdicts[r.job.CapturedLaunch()], r.programInputWordsWritten = v, c.WordsWritten
	return c.Result, v, err
}

// findOverwrittenFloats lets floats that the kernel overwrites go by their values, since what they held before says nothing of their rounding.
func (r *Replayer) findOverwrittenFloats(ctx context.Context) error {
	r.hasFoundOverwrittenFloats = true
	pieces, err := worker.Call(ctx, r.worker, gpu.FindOverwritten{})
	for _, i := range pieces {
		slack := r.rules.Slack[i]
		slack.RelativeToValue = true
		r.rules.Slack[i] = slack
	}
	if worker.KernelFailure(err) != nil {
		return nil // it cannot take its own output
	}
	return err
}

// falseOnKernelFailure takes a kernel's fault or timeout for the answer.
func falseOnKernelFailure(right bool, err error) (bool, error) {
	if worker.KernelFailure(err) != nil {
		return false, nil
	}
	return right, err
}

func (r *Replayer) lacksSecondInput() bool { return r.rules.Level > replay.LastLevel }

// noInputRevealsMissingWork means that no launch but the program's can be shown to be right. The program's own input tells enough if most threads change it.
func (r *Replayer) noInputRevealsMissingWork() bool {
	own := r.job.Snapshot.Launch
	return r.lacksSecondInput() && 2*r.programInputWordsWritten < int64(own.Grid.Count())*int64(own.Block.Count())
}

func (r *Replayer) wordsWritten() int64 {
	return cmp.Or(r.secondInputWordsWritten, r.programInputWordsWritten)
}

const noSecondInputReason = "the kernel writes nothing, fails or varies on every other input that was tried, so nothing shows that another size does all of its work"

// Judge launches on the program's input, and if that is right on the second. An error means that no size can go on.
func (r *Replayer) Judge(ctx context.Context, l gpu.Launch) (Verdict, error) {
	if v, known := r.verdicts[l]; known {
		return v, nil
	}
	v, err := r.replayOnce(ctx, l, r.rules, false)
	own := r.job.CapturedLaunch()
	if err == nil && v.Right() && (l.SetupKey != own.SetupKey || l.Grid != own.Grid) {
		timeUS := v.TimeUS
		v, err = r.judgeOnSecondInput(ctx, l)
		v.TimeUS = timeUS
	}
	if err == nil {
		r.verdicts[l] = v
	}
	return v, err
}

// RoughTimeUS launches once on the program's input. It returns 0 if that is wrong.
func (r *Replayer) RoughTimeUS(ctx context.Context, l gpu.Launch) (float64, error) {
	v, err := r.replayOnce(ctx, l, r.rules, false)
	if !v.Right() {
		r.verdicts[l] = v
		return 0, err
	}
	return v.TimeUS, err
}

func (r *Replayer) replayOnce(ctx context.Context, l gpu.Launch, rules replay.Rules, second bool) (Verdict, error) {
	trial, err := worker.Call(ctx, r.worker, gpu.Replay{Launch: l, Rules: rules, OnSecondInput: second})
	if err == nil && trial.RightIfOverwritten && !r.hasFoundOverwrittenFloats {
		if err = r.findOverwrittenFloats(ctx); err == nil {
			trial, err = worker.Call(ctx, r.worker, gpu.Replay{Launch: l, Rules: rules, OnSecondInput: second})
		}
	}
	onlyOutside := trial.OnlyWroteOutside && rules.ArgumentSet == 0
	switch failure := worker.KernelFailure(err); {
	case failure != nil:
		return Verdict{Status: failure.Status, Reason: failure.Message, EndedWorker: true, WorkerKilledFromOutside: failure.KilledFromOutside}, nil
	case trial.Difference == "":
		return Verdict{TimeUS: trial.RoughTimeUS}, err
	case rules.ArgumentSet > 0:
		return Verdict{Status: results.Wrong, Reason: fmt.Sprintf("with the arguments of another launch it %s, unlike block %s", trial.Difference, r.job.Snapshot.Launch.Block)}, nil
	case second:
		return Verdict{Status: results.Wrong, Reason: fmt.Sprintf("on a second input it %s, unlike block %s", trial.Difference, r.job.Snapshot.Launch.Block), OnlyOutOfBounds: onlyOutside}, nil
	}
	return Verdict{Status: results.Wrong, Reason: "it " + trial.Difference + ", unlike the program's launch", OnlyOutOfBounds: onlyOutside}, nil
}

// findSecondInput tries each level once.
func (r *Replayer) findSecondInput(ctx context.Context) (err error) {
	for r.secondInputWordsWritten == 0 && !r.lacksSecondInput() {
		if r.rules.Level++; r.lacksSecondInput() {
			break
		}
		if r.secondInputWordsWritten, err = worker.Call(ctx, r.worker, gpu.MakeSecondInput{Rules: r.rules}); err != nil && worker.KernelFailure(err) == nil {
			return err
		}
	}
	return nil
}

func (r *Replayer) judgeOnSecondInput(ctx context.Context, l gpu.Launch) (Verdict, error) {
	switch err := r.findSecondInput(ctx); {
	case err != nil:
		return Verdict{}, err
	case r.noInputRevealsMissingWork():
		return Verdict{Status: results.Skipped, Reason: noSecondInputReason}, nil
	case r.lacksSecondInput():
		return Verdict{}, nil
	}
	return r.replayOnce(ctx, l, r.rules, true)
}

// JudgeFunc gives the verdict on a launch. An error means that no size can go on.
type JudgeFunc func(ctx context.Context, l gpu.Launch) (Verdict, error)

// NewJudgeForArgumentSet returns a judge that launches on the second input with one set of Snapshot.OtherArguments, counted from 1.
// Use it only on launches that Judge has passed. The judge is nil if the program's own size writes nothing, fails or varies
// with that set, as it may, since the memory is another launch's.
func (r *Replayer) NewJudgeForArgumentSet(ctx context.Context, other int) (JudgeFunc, error) {
	rules := r.rules
	rules.ArgumentSet = other
	written, err := worker.Call(ctx, r.worker, gpu.MakeSecondInput{Rules: rules})
	if err != nil && worker.KernelFailure(err) == nil {
		return nil, err
	} else if err != nil || written == 0 {
		return nil, nil //nolint:nilerr,nilnil // such a set is of no use, and no failure of the sweep
	}
	return func(ctx context.Context, l gpu.Launch) (Verdict, error) { return r.replayOnce(ctx, l, rules, true) }, nil
}
