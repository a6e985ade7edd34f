package gpu

import (
	"cmp"
	"errors"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/memory"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/bench/internal/rewrite/bounds"
	"github.com/blocksweep/blocksweep/cgo/cuda"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
)

// snapshotData is the kernelData of a Job that has a Snapshot. This file's requests are for such a job alone.
type snapshotData struct{ s *Session }

func (s *Session) useSnapshotIfPresent() {
	if s.job.Snapshot != nil {
		arguments := s.arguments(s.job.Setups[s.job.FirstConfig].Launch)
		s.data, s.replay = snapshotData{s}, &replay.Scrambler{Memory: replay.New(s.job.Snapshot, arguments, s.context.kernels, &s.memory.Allocator)}
	}
}

func (d snapshotData) extraBytes() (int64, string) {
	return d.s.replay.NeededBytes(), "Profile a smaller problem"
}
func (d snapshotData) load() error { return d.s.replay.Load(d.s.context.device) }
func (d snapshotData) queueRestore(c *loadedCode) error {
	return d.s.replay.QueueRestore(c.snapshotVars)
}

func (d snapshotData) findVariables(c *loadedCode) (err error) {
	c.snapshotVars, err = d.s.replay.FindVariables(c.module, c.source.RegionSymbols)
	return err
}

func (d snapshotData) allocation(index int) (cuda.Address, int64) {
	region := d.s.job.Snapshot.Regions[index]
	return cuda.Address(region.Address), region.Bytes
}

var errNoBoundsCopy = errors.New("no copy makes this launch")

func (d snapshotData) checkBounds(q CheckBounds, _ *loadedCode) (BoundsResult, error) {
	s := d.s
	overrun, err := bounds.FindNewOverrun(func(own bool, scope bounds.Scope) ([]bounds.Overrun, error) {
		l := q.Launch
		copied, err := s.modules.boundsCopy(l, nil, scope)
		if copied == nil {
			return nil, cmp.Or(err, errNoBoundsCopy)
		}
		if own {
			l = s.job.CapturedLaunch()
			if ownCopy, err := s.modules.boundsCopy(l, nil, scope); ownCopy != copied { // the block size is compiled in
				return copied.bounds.Overruns(bounds.Bounds{}, make([]byte, copied.bounds.ReadbackBytes())), err
			}
		}
		defer s.replay.MarkDirty()
		return findOverruns(s, copied, l, s.replay.Allocations())
	})
	if errors.Is(err, errNoBoundsCopy) {
		return BoundsResult{}, nil
	}
	return BoundsResult{true, overrun}, err
}

// CapturedLaunch is the program's.
func (j *Job) CapturedLaunch() Launch {
	own := j.Snapshot.Launch
	return Launch{SetupKey: j.FirstConfig, Block: own.Block, Grid: own.Grid, SharedBytes: own.SharedBytes}
}

// replayOf passes the saved arguments if other is 0, and otherwise that set of Snapshot.OtherArguments, counted from 1.
func replayOf(s *Session, l Launch, other int) (replay.Kernel, error) {
	v, setup := s.job.variantOf(l), s.job.Setups[l.SetupKey].Launch
	if other > 0 {
		setup.Arguments = s.job.Snapshot.OtherArguments[other-1]
	}
	launch, err := s.prepare(v, l, setup) // which finds the module's variables
	if err != nil {
		return replay.Kernel{}, err
	}
	return replay.Kernel{Variables: launch.code.snapshotVars, Run: func() (float64, error) {
		us, _, err := s.runOnce(v, l, setup)
		return us, err
	}}, nil
}

func referenceOf(s *Session, input replay.SecondInput) (replay.Kernel, error) {
	l := s.job.CapturedLaunch()
	l.Grid.X = cmp.Or(input.ReferenceBlocks, l.Grid.X)
	return replayOf(s, l, input.ArgumentSet)
}

// CalibrateReplay is replay.Memory.Calibrate.
type CalibrateReplay struct{ KnownRules replay.Rules }

func (q CalibrateReplay) run(s *Session) (replay.Calibration, error) {
	own, err := replayOf(s, s.job.CapturedLaunch(), 0)
	if err != nil {
		return replay.Calibration{}, err
	}
	return s.replay.Calibrate(own, q.KnownRules, s.context.timer.QueueFlush)
}

// FindOverwritten is replay.Memory.FindOverwritten.
type FindOverwritten struct{}

func (FindOverwritten) run(s *Session) ([]int, error) {
	own, err := replayOf(s, s.job.CapturedLaunch(), 0)
	if err != nil {
		return nil, err
	}
	return s.replay.FindOverwritten(own)
}

// MakeSecondInput is replay.Scrambler.MakeSecondInput.
type MakeSecondInput struct{ Rules replay.Rules }

func (q MakeSecondInput) run(s *Session) (written int64, err error) {
	own, err := referenceOf(s, q.Rules.SecondInput)
	if err != nil {
		return 0, err
	}
	return s.replay.MakeSecondInput(own, q.Rules)
}

// Replay tries a launch on the program's input, or on the second.
type Replay struct {
	Launch        Launch
	Rules         replay.Rules
	OnSecondInput bool
}

func (q Replay) run(s *Session) (replay.Trial, error) {
	own, err := referenceOf(s, q.Rules.SecondInput)
	if err != nil {
		return replay.Trial{}, err
	}
	tried, err := replayOf(s, q.Launch, q.Rules.ArgumentSet)
	switch {
	case err != nil:
		return replay.Trial{}, err
	case q.OnSecondInput:
		return s.replay.TryOnSecondInput(tried, own, q.Rules)
	case q.Launch != s.job.CapturedLaunch():
		return s.replay.TryWithScales(tried, own, q.Rules)
	}
	return s.replay.Try(tried, q.Rules)
}

// WritesOutside is replay.Scrambler.WritesOutside.
type WritesOutside struct{ Launch Launch }

func (q WritesOutside) run(s *Session) (bool, error) {
	tried, err := replayOf(s, q.Launch, 0)
	if err != nil {
		return false, err
	}
	return s.replay.WritesOutside(tried)
}

// TryOnBatchCopy makes the program's launch on a batch's last copy. That fails to give its result if pointers in the data lead back to the originals.
type TryOnBatchCopy struct {
	Launches int
	Rules    replay.Rules
}

func (q TryOnBatchCopy) run(s *Session) (right bool, _ error) {
	fill := func() (*memory.Copies, error) {
		err := s.fillBatchCopies(q.Launches)
		return s.batchCopies, err
	}
	return isRightOnCopy(s, s.job.CapturedLaunch(), q.Rules, fill, q.Launches-1)
}

// TryWithGuardPages launches on copies of the snapshot's allocations that end where mapped memory does, so that a read past one faults.
// It is false if the launch does not give the program's result there, or reaches memory that cannot be moved.
type TryWithGuardPages struct {
	Launch Launch
	Rules  replay.Rules
}

func (q TryWithGuardPages) run(s *Session) (right bool, _ error) {
	if s.guardPageCopy == nil {
		var copied []CopiedBuffer
		for i := range s.replay.Allocations() {
			copied = append(copied, CopiedBuffer{Index: i})
		}
		ranges, arguments := s.rangesOf(copied), s.arguments(s.job.Setups[q.Launch.SetupKey].Launch)
		isIndirect := func(r workload.Region) bool { return r.Symbol == "" && r.ArgumentPointingInto(arguments) < 0 }
		free, err := s.context.freeBytes()
		if err != nil || memory.BytesPerCopy(ranges) > free/2 || slices.ContainsFunc(s.job.Snapshot.Regions, isIndirect) {
			return false, err
		}
		if s.guardPageCopy, err = s.memory.NewCopyWithGuardPages(s.context.device, ranges); err != nil {
			return false, err
		}
	}
	return isRightOnCopy(s, q.Launch, q.Rules, func() (*memory.Copies, error) { return s.guardPageCopy, s.guardPageCopy.QueueFill(true) }, 0)
}

// isRightOnCopy launches on the nth of the copies that fill returns, and compares what that leaves with the program's result.
func isRightOnCopy(s *Session, l Launch, rules replay.Rules, fill func() (*memory.Copies, error), nth int) (bool, error) {
	launch, err := s.prepare(s.job.variantOf(l), l, s.job.Setups[l.SetupKey].Launch)
	if err != nil {
		return false, err
	}
	trial, err := s.replay.Try(replay.Kernel{Variables: launch.code.snapshotVars, Run: func() (float64, error) {
		copies, err := fill()
		if err == nil {
			err = launch.onBufferCopy(copies, nth).queue()
		}
		if err != nil {
			return 0, err
		}
		return 0, copies.QueueCopyBack(nth)
	}}, rules)
	return err == nil && trial.Difference == "", err
}
