package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/text/count"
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
			boolFlag("only-new", "only what has no baseline for its GPU and problem yet, is not red, and was measured fairly"),
			valueFlag("red", "keep in `FILE` the list of sweeps that are red and not accepted, for sweep compare --red", ""),
			boolFlag("force", "replace the baseline of another suite, or one with damaged records"),
		},
		Action: runAccept,
	}
}

func runAccept(c *cli.Context) error {
	if c.NArg() != 2 || c.Args().Get(1) == "" {
		return usageError(c, "name the results and the baseline's folder, as in `sweep accept tonight baseline`")
	}
	suite, err := results.LoadSuite(c.Args().First())
	if err != nil {
		return err
	}
	path := c.Args().Get(1)
	pinned, err := store.OpenBaseline(path, suite, c.Bool("force"))
	if err != nil {
		return err
	}
	defer pinned.Unlock()
	for _, s := range pinned.DamagedSweeps {
		printNote("note: the baseline's record of " + s.Label() + " is damaged, so it is left out")
	}
	if err := checkKernelNames("kernel", c.StringSlice("kernel"), slices.Concat(suite.Sweeps, pinned.Accepted.Sweeps)); err != nil {
		return err
	}
	red, err := store.LoadRegressions(c.String("red"))
	if err != nil {
		return fmt.Errorf("--red: %w", err)
	}
	a := compare.Accept(pinned.Accepted, suite, red, c.StringSlice("kernel"), c.Bool("only-new"))
	if len(a.Pinned)+len(a.Dropped) > 0 {
		if err := pinned.Replace(a.Baseline); err != nil {
			return blameMachine(err)
		}
	}
	if c.String("red") != "" && !slices.Equal(red, a.Unresolved) {
		if err := store.SaveRegressions(c.String("red"), a.Unresolved); err != nil {
			return err
		}
	}
	if err := printText(describeAcceptance(a, path)); err != nil || len(a.Refused) == 0 || c.Bool("only-new") {
		return err
	}
	return blameKernel(fmt.Errorf("%s could not be accepted; see above", count.Of(len(a.Refused), "sweep")))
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
	for _, s := range a.KeptOnOtherGPUs {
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
