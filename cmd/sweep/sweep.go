package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/report"
)

func sweepFlags() []cli.Flag {
	return slices.Concat(
		[]cli.Flag{&cli.StringFlag{Name: "kernel", Usage: "a built-in's `NAME` (see sweep kernels), or a .cu, .ptx, .cubin, .fatbin or .yaml file"}},
		sourceFlags(),
		blockFlags(),
		[]cli.Flag{
			switchFlag("exact", "skip sizes that do not divide the threads"),
			switchFlag("no-guards", "leave out the guard zones around buffers, for compute-sanitizer"),
			&cli.StringFlag{Name: "vary", Value: string(results.VaryBlock), Usage: "the `AXIS`: block, or at one block size grid, occupancy or registers"},
			countFlag("blocks-per-sm", "with --vary grid: up to `N` blocks an SM", "just over three waves"),
			&cli.StringFlag{Name: "registers", Usage: "with --vary registers: a `LIST` of caps", DefaultText: "24, 32, … below the kernel's own"},
			countFlag("threads", "`N` threads in all", "the kernel's own"),
			&cli.StringSliceFlag{Name: "set", Usage: "set a kernel's parameter: `NAME=VALUE`"},
			&cli.StringFlag{Name: "cache", Value: string(results.Cold), Usage: "L2's `STATE` before each sample: cold or warm"},
			countFlag("repeats", "exactly `N` samples of each size", "adaptive"),
			countFlag("seed", "seed `N` for the inputs and the order of sizes", "1"),
			&cli.StringFlag{Name: "timeout", Value: bench.DefaultTimeout.String(), Usage: "the longest `DURATION` of one launch"},
			&cli.StringFlag{Name: "device", Usage: "the `GPU`, by index or UUID; see sweep devices", DefaultText: "0"},
			&cli.StringFlag{Name: "out", Usage: "write the results into `DIR`", DefaultText: "results/runs/<time>-<kernel>"},
			switchFlag("force", "replace a run that the folder already holds"),
			switchFlag("json", "print result.json instead of the table"),
		})
}

// readFlags checks all that it can before a compiler runs. The plan has no workload yet, and no blocks unless the flags chose them.
func readFlags(c *cli.Context) (plan bench.Plan, choices kernels.Choices, note string, err error) {
	if err := refuseArguments(c); err != nil {
		return plan, choices, "", err
	}
	if !c.IsSet("kernel") {
		return plan, choices, "", usageError(c, errors.New("name a kernel, as in `sweep --kernel saxpy` or `sweep --kernel add.cu`"), false)
	}
	flags := flagReader{c: c}
	plan = bench.Plan{
		Exact: c.Bool("exact"), NoGuards: c.Bool("no-guards"), Cache: results.Cache(strings.ToLower(c.String("cache"))), Device: c.String("device"),
		Repeats: int(flags.count("repeats", 0, 1, bench.MaxRepeats)),
		Vary:    results.Axis(strings.ToLower(c.String("vary"))), BlocksPerSM: int(flags.count("blocks-per-sm", 0, 1, bench.MaxBlocksPerSM)),
		RegisterCaps: flags.list("registers", math.MaxInt32),
	}
	if plan.Timeout, err = time.ParseDuration(c.String("timeout")); err != nil || plan.Timeout <= 0 {
		flags.fail(fmt.Errorf("--timeout: %q is not a duration above zero; write one with its unit, such as 30s", c.String("timeout")))
	}
	if c.IsSet("blocks") || flags.givesRange() {
		plan.Blocks, note = flags.blocks()
	}
	if plan.Vary == results.VaryGrid && c.IsSet("threads") {
		flags.fail(errors.New("--vary grid sets the thread count itself; choose its largest grid with --blocks-per-sm, not --threads"))
	}
	choices = kernels.Choices{
		Threads: flags.count("threads", 0, 1, count.Max), Seed: uint64(flags.count("seed", 1, 0, count.Max)), Set: map[string]string{},
	}
	for _, setting := range c.StringSlice("set") {
		name, value, found := strings.Cut(setting, "=")
		if !found {
			flags.fail(fmt.Errorf("--set: %q has no value; write NAME=VALUE", setting))
		}
		choices.Set[strings.TrimSpace(name)] = value
	}
	return plan, choices, note, flags.err
}

func readPlan(c *cli.Context, runner *bench.Runner) (bench.Plan, []string, error) {
	plan, choices, note, err := readFlags(c)
	if err != nil {
		return plan, nil, err
	}
	spec, specNote, err := readSpec(c, runner, plan.Blocks)
	if err != nil {
		return plan, nil, err
	}
	if plan.Blocks == nil && plan.Vary == results.VaryBlock {
		plan.Blocks = spec.Blocks()
	} else if plan.Blocks == nil {
		plan.Blocks = []kernels.Dim{spec.UsualBlock()}
	}
	if plan.Workload, err = spec.Resolve(choices); err != nil {
		return plan, nil, err
	}
	return plan, []string{specNote, note}, plan.Validate()
}

func runSweep(c *cli.Context) error {
	bar := newProgressBar()
	runner := newRunner(c, bar)
	defer runner.Close()
	plan, notes, err := readPlan(c, runner)
	if bar.clear(); err != nil {
		return err
	}
	out, err := claimRunFolder(c.String("out"), plan.Workload.Name, c.Bool("force"))
	if err != nil {
		return err
	}
	defer out.release()
	for _, note := range notes {
		printNote(note)
	}
	run, sweepErr := runner.Sweep(c.Context, plan)
	bar.clear()
	if run == nil {
		return environment(sweepErr)
	}

	if sweepErr != nil && out.holdsRun() && run.Summarize().Best() == nil {
		printNote("note: nothing was timed, so the earlier run in " + out.path + " is kept")
		return environment(sweepErr)
	}

	// Saving comes first, because a closed stdout ends the process. Printing happens even if saving failed.
	saveErr := errors.Join(out.writeRecord(run), out.writeViews(run))
	printErr := printRun(run, c.Bool("json"))
	if saveErr != nil {
		return environment(saveErr) // even after an interrupt, whose exit code promises saved points
	}
	fmt.Fprintf(os.Stderr, "Saved %s, %s and %s in %s\n", results.FileName, csvName, chartName, out.path)
	if err := errors.Join(sweepErr, printErr); err != nil {
		return environment(err)
	}
	return withCode(exitKernelFailed, kernelFailure(run))
}

func printNote(note string) {
	if note != "" {
		fmt.Fprintln(os.Stderr, note)
	}
}

func printRun(run *results.Run, asJSON bool) error {
	if asJSON {
		return errors.Join(run.WriteJSON(os.Stdout), report.Warnings(os.Stderr, run))
	}
	return errors.Join(report.Text(os.Stdout, run), report.Warnings(os.Stderr, run))
}

func kernelFailure(run *results.Run) error {
	if !run.Failed() {
		return nil
	}
	failed, noun := run.FailedPoints(), "size"
	if run.Settings.Vary != results.VaryBlock {
		noun = "point"
	}
	switch first := run.Points[0]; {
	case len(failed) > 0:
		return fmt.Errorf("%s failed at %d of %s, first at %s (%s): %s", run.Kernel.Name, len(failed),
			count.Of(len(run.Points), noun), run.Settings.Vary.Name(&failed[0]), failed[0].Status, failed[0].Reason)
	case run.Summarize().Best() == nil:
		return fmt.Errorf("every size was skipped (block %s: %s); choose other sizes", first.Label(), first.Reason)
	}
	return fmt.Errorf("%s failed once, at an unknown size; see the warning above", run.Kernel.Name)
}
