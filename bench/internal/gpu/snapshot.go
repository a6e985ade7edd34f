package gpu

import (
	"github.com/blocksweep/blocksweep/bench/internal/gpu/clock"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/results"
)

// These are for a Job that has a Snapshot.

func (s *Session) loadSnapshot() error {
	if s.replay == nil {
		return nil
	}
	return s.replay.Load(s.context.device)
}

// OwnLaunch is the program's.
func (j *Job) OwnLaunch() Launch {
	own := j.Snapshot.Launch
	return Launch{Setup: j.First, Block: own.Block, Grid: own.Grid, SharedBytes: own.SharedBytes}
}

// replayOf passes the saved arguments if other is 0, and otherwise that set of Snapshot.OtherArguments, counted from 1.
func (s *Session) replayOf(l Launch, other int) (replay.Launch, error) {
	v, setup := s.variantOf(l), s.job.Setups[l.Setup].Launch
	if other > 0 {
		setup.Arguments = s.job.Snapshot.OtherArguments[other-1]
	}
	if _, err := s.prepare(v, l, setup); err != nil { // which finds the module's variables
		return replay.Launch{}, err
	}
	return replay.Launch{Variables: s.codes[v].replayed, Run: func() (float64, error) {
		us, _, err := s.runOnce(v, l, setup)
		return us, err
	}}, nil
}

// Calibrate is replay.Memory.Calibrate.
func (s *Session) Calibrate(known replay.Rules) (replay.Calibration, error) {
	own, err := s.replayOf(s.job.OwnLaunch(), 0)
	if err != nil {
		return replay.Calibration{}, err
	}
	return s.replay.Calibrate(own, known, s.context.timer.QueueFlush)
}

// Overwritten is replay.Memory.Overwritten.
func (s *Session) Overwritten() ([]int, error) {
	own, err := s.replayOf(s.job.OwnLaunch(), 0)
	if err != nil {
		return nil, err
	}
	return s.replay.Overwritten(own)
}

// MakeSecondInput is replay.Memory.MakeSecond.
func (s *Session) MakeSecondInput(rules replay.Rules) (written int64, err error) {
	own, err := s.replayOf(s.job.OwnLaunch(), rules.Other)
	if err != nil {
		return 0, err
	}
	return s.replay.MakeSecond(own, rules)
}

// Replay tries a launch on the program's input, or on the second.
func (s *Session) Replay(l Launch, rules replay.Rules, second bool) (replay.Trial, error) {
	own, err := s.replayOf(s.job.OwnLaunch(), rules.Other)
	if err != nil {
		return replay.Trial{}, err
	}
	tried, err := s.replayOf(l, rules.Other)
	switch {
	case err != nil:
		return replay.Trial{}, err
	case second:
		return s.replay.TrySecond(tried, own, rules)
	case l != s.job.OwnLaunch():
		return s.replay.TryByOwnScales(tried, own, rules)
	}
	return s.replay.Try(tried, rules)
}

// Strays is replay.Memory.Strays.
func (s *Session) Strays(l Launch) (bool, error) {
	tried, err := s.replayOf(l, 0)
	if err != nil {
		return false, err
	}
	return s.replay.Strays(tried)
}

// UseCache is for a Job that was loaded with a cold one.
func (s *Session) UseCache(cache results.Cache) {
	s.job.Cache = cache
	s.context.timer.FlushOnly(clock.FlushBytes(s.context.Device, cache))
}

// queueRestore gives a launch that is not checked the input that the checked one had.
func (s *Session) queueRestore(v variant) error {
	if s.replay != nil {
		return s.replay.QueueRestore(s.codes[v].replayed)
	}
	return s.memory.QueueRestore()
}
