package tune

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/build"
	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// resumeKeyOf covers what was asked for. It leaves out the lists of values and the budget, so that a search can be widened and made longer.
func resumeKeyOf(s *engine.Sweep) string {
	w, plan := s.Build.Plan.Workload, s.Build.Plan
	names := lists.SortedDistinct(lists.Map(plan.Tuning().Names, func(n workload.TunedName) string { return n.Name }))
	return build.ShortDigest(fmt.Sprintf("%q", []string{
		w.Name, w.SpecYAML, plan.Kernel.Description().DataFingerprint, s.GPU.Name,
		fmt.Sprint(w.Source.Entry, w.Source.Defines, w.Source.Options, w.Parameters, names),
		fmt.Sprint(plan.Choices.Threads, s.Seed, plan.Cache, s.Timing, s.OnlyDividingSizes, plan.NoGuards),
	}))
}

// resume takes over an earlier run's points, as screened ones, if its code and data are still the same.
func (t *Strategy) resume(ctx context.Context) error {
	earlier, began := t.Resume, time.Now()
	if earlier == nil {
		return nil
	}
	if earlier.Tuning != nil && earlier.Inputs == nil {
		t.whyNotResumed = build.OldRecordReason
		return nil
	}
	if err := t.checkResumable(earlier); err != nil {
		return t.errorUnlessMayStartAfresh(fmt.Errorf("%w; to start again, give --force in the place of --resume, or another --out", err))
	}
	t.sweep.ReportProgress("comparing the code", 0)
	found, err := build.ChangesSince(ctx, earlier, t.plan(), t.sweep.Build.Compiler)
	if err != nil {
		return build.BlameInput(err)
	}
	t.spentEarlier = -time.Since(began) // which is no part of the budget
	t.whyNotResumed = found.Description
	if found.Description != "" {
		return nil
	}
	if earlier.Tuning.Untuned != t.untuned.Tuned {
		return t.errorUnlessMayStartAfresh(fmt.Errorf("the run to resume took %s for the values in use; list those first, or start again with --force", earlier.Tuning.Untuned))
	}
	t.spentEarlier += time.Duration(earlier.Tuning.SpentSeconds * float64(time.Second))
	t.sweep.Build.InputDigests.Add(*earlier.Inputs)
	for _, p := range earlier.Points {
		if p.Trial == nil {
			continue
		}
		hasMoreTime := p.Status == results.Timeout && t.sweep.Timeout.Seconds() > earlier.Settings.TimeoutSeconds ||
			p.Trial.CompileTimedOut && t.plan().CompileTimeout.Seconds() > earlier.Tuning.CompileTimeoutSeconds
		if p.Status != results.NotRun && !hasMoreTime && !p.MachineAtFault && !found.NewlyCompiling[p.BlockAndTunedOnly()] {
			p.BrieflyTimed, p.EmptyKernel, p.Activity, p.Counts, p.Counters, p.Energy = true, results.Samples{}, nil, nil, nil, nil
			t.tuner.Add(&p)
			t.resumedPoints++
		}
	}
	return nil
}

func (t *Strategy) errorUnlessMayStartAfresh(why error) error {
	if t.MayStartAfresh {
		return nil
	}
	return build.BlameInput(why)
}

func (t *Strategy) checkResumable(earlier *results.Run) error {
	switch {
	case earlier.Tuning == nil:
		return errors.New("the run to resume was not tuned")
	case earlier.Tuning.ResumeKey != t.resumeKey:
		return errors.New("the run to resume had another spec, options, problem, seed or model of GPU, or tuned other names")
	}
	for _, p := range earlier.Points {
		if p.Trial != nil && !t.tuner.InSpace(p.BlockAndTunedOnly()) && !t.mayBeUntuned(p.BlockAndTunedOnly(), earlier.Tuning) {
			return fmt.Errorf("the run to resume has %s, which is no longer in the space", results.VaryBlock.PointName(&p))
		}
	}
	return nil
}

// mayBeUntuned is false for a size that this sweep leaves out, which must not come back as its winner.
func (t *Strategy) mayBeUntuned(c results.Configuration, earlier *results.Tuning) bool {
	return c.Tuned == earlier.Untuned && slices.Contains(t.plan().Blocks, c.Block)
}
