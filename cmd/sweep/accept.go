package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/compare"
)

func acceptCommand() *cli.Command {
	return &cli.Command{
		Name: "accept", Usage: "pin saved results as the baseline (no GPU needed)", ArgsUsage: "RESULTS BASELINE",
		Description: `Nothing else changes a baseline. A sweep that failed or did not finish keeps its earlier one.

  sweep accept tonight baseline
  sweep accept tonight baseline --kernel saxpy`,
		Flags: []cli.Flag{
			&cli.StringSliceFlag{Name: "kernel", Usage: "only the sweeps of this `KERNEL`, or the one with this ID", DefaultText: "all"},
			switchFlag("only-new", "only what has no baseline for its GPU and problem yet, is not red, and was measured fairly"),
			&cli.StringFlag{Name: "red", Usage: "keep in `FILE` the list of sweeps that are red and not accepted, for sweep compare --red"},
			switchFlag("force", "replace the baseline of another suite, or one with damaged records"),
		},
		Action: runAccept,
	}
}

func runAccept(c *cli.Context) error {
	if c.NArg() != 2 || c.Args().Get(1) == "" {
		return usageError(c, errors.New("name the results and the baseline's folder, as in `sweep accept tonight baseline`"))
	}
	suite, err := results.LoadSuite(c.Args().First())
	if err != nil {
		return err
	}
	path := c.Args().Get(1)
	out, err := claimFolder(path, suiteKind, true)
	if errors.Is(err, errTaken) {
		return fmt.Errorf("%s is in use, or holds results that are no baseline; name another folder", path)
	} else if err != nil {
		return err
	}
	defer out.release()
	held, err := loadBaseline(path, suite, c.Bool("force"))
	if err != nil {
		return err
	}
	if err := checkNames("kernel", c.StringSlice("kernel"), slices.Concat(suite.Sweeps, held.Sweeps)); err != nil {
		return err
	}
	red, err := loadRed(c.String("red"))
	if err != nil {
		return fmt.Errorf("--red: %w", err)
	}
	a := compare.AcceptAfter(red, held, suite, c.StringSlice("kernel"), c.Bool("only-new"))
	if len(a.Pinned)+len(a.Dropped) > 0 {
		if err := saveBaseline(out, held, a.Baseline); err != nil {
			return environment(err)
		}
	}
	if c.String("red") != "" && !slices.Equal(red, a.Red) {
		if err := saveRed(c.String("red"), a.Red); err != nil {
			return environment(err)
		}
	}
	if _, err := fmt.Fprint(os.Stdout, describeAcceptance(a, path)); err != nil || len(a.Refused) == 0 || c.Bool("only-new") {
		return environment(err)
	}
	return withCode(exitKernelFailed, fmt.Errorf("%s could not be accepted; see above", count.Of(len(a.Refused), "sweep")))
}

func describeAcceptance(a compare.Acceptance, path string) string {
	var text strings.Builder
	for _, s := range a.Pinned {
		fmt.Fprintf(&text, "pinned   %s on %q\n", s.ID, s.Digest.GPU)
		for _, warning := range s.Run.Warnings {
			if warning.Code == results.WarnSharedGPU || warning.Code == results.WarnLowClock {
				fmt.Fprintf(&text, "         it has the warning %s; a slow baseline hides regressions\n", warning.Code)
			}
		}
	}
	for _, s := range a.Kept {
		fmt.Fprintf(&text, "kept     %s on %q, whose old baseline stays: the same change will show there until a run on that model is accepted\n", s.ID, s.Digest.GPU)
	}
	for _, s := range a.Dropped {
		fmt.Fprintf(&text, "dropped  %s on %q\n", s.ID, s.Digest.GPU)
	}
	for _, s := range a.Refused {
		fmt.Fprintf(&text, "refused  %s (%s): %q\n", s.ID, s.State, s.Reason)
	}
	fmt.Fprintf(&text, "Pinned %s; the baseline in %s has %d.\n", count.Of(len(a.Pinned), "sweep"), path, len(a.Baseline.Sweeps))
	return text.String()
}

// loadBaseline refuses a night's results, so that swapping the arguments loses nothing.
func loadBaseline(path string, suite *results.Suite, force bool) (*results.Suite, error) {
	held, err := results.LoadSuite(path)
	if err != nil && force {
		held, err = salvage(path, err)
	}
	switch {
	case errors.Is(err, results.ErrNoResults), err == nil && held.Baseline && len(held.Sweeps) == 0:
		return compare.Accept(nil, &results.Suite{ToolVersion: suite.ToolVersion, Name: suite.Name, Started: suite.Started}, nil, false).Baseline, nil
	case err != nil:
		return nil, fmt.Errorf("the baseline: %w. To start it afresh, name a new or empty folder", err)
	case !held.Baseline || !suiteKind.heldIn(path):
		return nil, fmt.Errorf("%s holds results, and is no baseline; the results come first and the baseline second, in a folder of its own", path)
	case held.Name != suite.Name && suite.Single() == nil && !force && !shareASweep(held, suite):
		return nil, fmt.Errorf("%s is the baseline of %q, which has no sweep of %q; give each suite its own folder, or replace it with --force", path, held.Name, suite.Name)
	}
	return held, nil
}

// salvage loads what is whole of a baseline that has damaged records. Otherwise it returns the cause.
func salvage(path string, cause error) (*results.Suite, error) {
	held, err := results.LoadIndex(filepath.Join(path, results.SuiteFileName))
	if err != nil || !held.Baseline {
		return nil, cause
	}
	var whole []results.Sweep
	for _, s := range held.Sweeps {
		if s.Run, err = results.Load(filepath.Join(path, s.Folder, results.FileName)); err != nil {
			printNote("note: the baseline's record of " + s.Label() + " is damaged, so it is left out")
		} else {
			whole = append(whole, s)
		}
	}
	held.Sweeps = whole
	return held, nil
}

func shareASweep(a, b *results.Suite) bool {
	return slices.ContainsFunc(a.Sweeps, func(one results.Sweep) bool {
		return slices.ContainsFunc(b.Sweeps, func(other results.Sweep) bool { return one.ID == other.ID })
	})
}

// saveBaseline writes new records into new folders and switches the index last, so that a kill leaves one baseline or the other.
func saveBaseline(out *folder, held, next *results.Suite) error {
	if !out.holdsRecord() {
		if err := writeFile(out.record(), held.WriteJSON); err != nil {
			return err
		}
	}
	for i := range next.Sweeps {
		if !hasRun(held, next.Sweeps[i]) {
			if err := saveRecord(out.path, &next.Sweeps[i]); err != nil {
				return err
			}
		}
	}
	return replaceSuite(out, held, next, func(old results.Sweep) bool { return hasRun(next, old) })
}
