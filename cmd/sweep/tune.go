//go:build cgo

package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/text/parse"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

func (r *flagReader) readTuningFlags(plan *bench.Plan) {
	for _, text := range r.c.StringSlice("tune") {
		name, values, _ := strings.Cut(text, "=")
		axis, err := tuning.ParseAxis(name, values)
		r.keepFirstFlagError("tune", err)
		plan.Tune = append(plan.Tune, axis)
	}
	plan.Budget = parseFlag(r, "budget", tuning.ParseBudget)
	plan.CompileTimeout = parseFlag(r, "compile-timeout", parse.Duration)
	r.keepFirstError(checkResumeFlag(r.c, "run"))
}

func checkResumeFlag(c *cli.Context, what string) error {
	if c.Bool("resume") && (c.String("out") == "" || c.Bool("force")) {
		return errors.New("--resume continues the " + what + " in the folder that --out names; give --out, and not --force")
	}
	return nil
}

// prepareTuning lets a tuned sweep save as it goes, and start from what is known.
func prepareTuning(c *cli.Context, plan *bench.Plan, out *store.Folder, against *baseline) (err error) {
	if c.Bool("resume") && !plan.Kind().Resumable() {
		return errors.New("only a tuned sweep can be resumed; add --tune, or leave out --resume")
	}
	if c.Bool("resume") && out.HoldsRecord() {
		if plan.Resume, err = results.Load(out.RecordPath()); err != nil {
			return fmt.Errorf("%w, or start again with --force", err)
		}
	}
	plan.Save = func(partial *results.Run) error {
		if err := backUpEarlierRun(plan.Resume, partial, out.Path); err != nil {
			return err
		}
		return store.SavePartial(out.Path, partial)
	}
	plan.Favourites = against.bestTunedConfigurations(plan.Kernel)
	return nil
}

// backUpEarlierRun saves the run that could not be resumed, since only --force may replace measurements.
func backUpEarlierRun(earlier, run *results.Run, out string) error {
	if !run.HasWarning(results.WarnNotResumed) {
		return nil
	}
	dir := filepath.Join(out, "earlier-"+earlier.Started.Format("20060102-150405.000"))
	if store.RunKind.ExistsIn(dir) {
		return nil
	}
	printNote("note: the tuning starts again, and the earlier one is kept in " + dir)
	if err := store.MakeFolder(dir); err != nil {
		return err
	}
	return store.WriteFile(filepath.Join(dir, results.FileName), earlier.WriteJSON)
}

// bestTunedConfigurations need not be found again by a search. The baseline may be nil, and so may the kernel of a sweep that could not be planned.
func (b *baseline) bestTunedConfigurations(kernel *kernels.Spec) []results.Configuration {
	if b == nil || b.suite == nil || kernel == nil {
		return nil
	}
	return b.suite.BestTunedConfigurations(kernel.Name())
}
