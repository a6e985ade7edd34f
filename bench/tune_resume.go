package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// identify covers what was asked for. It leaves out the lists of values and the budget, so that a search can be widened and made longer.
func (t *tunedSweep) identify() string {
	w, plan := t.plan.workload, t.plan
	var names []string
	for _, name := range plan.tuning().Names {
		names = append(names, name.Name)
	}
	slices.Sort(names)
	return shortDigest(fmt.Sprintf("%q", []string{
		w.Name, w.Spec, (*workload.Kernel)(plan.Kernel).Description().Identity, t.device.Name,
		fmt.Sprint(w.Source.Entry, w.Source.Defines, w.Source.Options, w.Parameters, names),
		fmt.Sprint(plan.Threads, plan.Seed, plan.Cache, plan.Timing, plan.Exact, plan.NoGuards),
	}))
}

// resume takes over an earlier run's points, as screened ones, if its code and data are still the same.
func (t *tunedSweep) resume(ctx context.Context) error {
	earlier, began := t.plan.Resume, time.Now()
	if earlier == nil {
		return nil
	}
	if earlier.Tuning != nil && earlier.Inputs == nil {
		t.startedAgain = noInputs
		return nil
	}
	if err := t.checkResumable(earlier); err != nil {
		return t.refuseResume(fmt.Errorf("%w; to start again, give --force in the place of --resume, or another --out", err))
	}
	t.report("comparing the code", 0)
	found, err := changesSince(ctx, earlier, t.plan, t.bound.compiler)
	if err != nil {
		return blameInput(err)
	}
	t.earlier = -time.Since(began) // which is no part of the budget
	if t.startedAgain = found.what; found.what != "" {
		return nil
	}
	if earlier.Tuning.Untuned != t.untuned.Tuned {
		return t.refuseResume(fmt.Errorf("the run to resume took %s for the values in use; list those first, or start again with --force", earlier.Tuning.Untuned))
	}
	t.earlier += time.Duration(earlier.Tuning.SpentSeconds * float64(time.Second))
	t.bound.inputs.Add(*earlier.Inputs)
	for _, p := range earlier.Points {
		hasMoreTime := p.Status == results.Timeout && t.plan.Timeout.Seconds() > earlier.Settings.TimeoutSeconds ||
			strings.Contains(p.Reason, compile.PastDeadline) && t.plan.CompileTimeout.Seconds() > earlier.Tuning.CompileTimeoutSeconds
		if p.Trial != nil && p.Status != results.NotRun && !hasMoreTime && !p.ByMachine && !found.compileNow[p.Base()] {
			p.Screened, p.Empty, p.Activity, p.Counts, p.Counters, p.Energy = true, results.Samples{}, nil, nil, nil, nil
			t.tuner.Add(&p, 0)
			t.resumed++
		}
	}
	return nil
}

// refuseResume is no error where the plan may start afresh.
func (t *tunedSweep) refuseResume(why error) error {
	if t.plan.MayStartAfresh {
		return nil
	}
	return blameInput(why)
}

func (t *tunedSweep) checkResumable(earlier *results.Run) error {
	switch {
	case earlier.Tuning == nil:
		return errors.New("the run to resume was not tuned")
	case earlier.Tuning.Identity != t.identity:
		return errors.New("the run to resume had another spec, options, problem, seed or model of GPU, or tuned other names")
	}
	for _, p := range earlier.Points {
		if p.Trial != nil && !t.tuner.Has(p.Base()) && !t.mayBeUntuned(p.Base(), earlier.Tuning) {
			return fmt.Errorf("the run to resume has %s, which is no longer in the space", results.VaryBlock.Name(&p))
		}
	}
	return nil
}

// mayBeUntuned is false for a size that this sweep leaves out, which must not come back as its winner.
func (t *tunedSweep) mayBeUntuned(c results.Configuration, earlier *results.Tuning) bool {
	return c.Tuned == earlier.Untuned && slices.Contains(t.plan.Blocks, c.Block)
}
