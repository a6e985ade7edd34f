//go:build cgo

package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/cmdline"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/request"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/parse"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/report"
)

func requestFromSourceFlags(c *cli.Context, kernel string) request.Request {
	return request.Request{
		Kernel: kernel, Source: c.String("source"), Entry: c.String("entry"), Include: c.StringSlice("include"), Defines: c.StringSlice("define"), Options: c.StringSlice("compiler-option"),
	}
}

func newPlanner(c *cli.Context, progress func(stage string, share float64)) request.Planner {
	return request.Planner{Runner: &bench.Runner{Progress: progress, Compiler: c.String("compiler")}}
}

// sweepRequest checks all that it can before a compiler runs. The note may be empty.
func (r *flagReader) sweepRequest() (asked request.Request, note string) {
	c := r.c
	asked = requestFromSourceFlags(c, c.String("kernel"))
	asked.Plan = bench.Plan{
		Exact: c.Bool("exact"), NoGuards: c.Bool("no-guards"), Device: c.String("device"), Set: map[string]string{},
		Cache: results.Cache(strings.ToLower(c.String("cache"))), Vary: results.Axis(strings.ToLower(c.String("vary"))),
		Timing: results.TimingMode(strings.ToLower(c.String("timing"))), Energy: c.Bool("energy"), Counters: c.Bool("counters"),
		Repeats: int(r.readCount("repeats", 1, limit.Repeats)), BlocksPerSM: int(r.readCount("blocks-per-sm", 1, limit.GridBlocksPerSM)),
		Threads: r.readCount("threads", 1, limit.Count), Seed: uint64(r.readCount("seed", 1, limit.Count)), RegisterCaps: r.readCountList("registers", math.MaxInt32),
	}
	plan := &asked.Plan
	plan.Timeout = parseFlag(r, "timeout", parse.Duration)
	r.readTuningFlags(plan)
	if !c.IsSet("cache") { // the kernel may have its own
		plan.Cache = ""
	}
	plan.Current = r.blockShape("current")
	if c.IsSet("blocks") || r.hasBlockRange() {
		plan.Blocks, note = r.blockSizes()
	}
	for _, setting := range c.StringSlice("set") {
		name, value, found := strings.Cut(setting, "=")
		if !found {
			r.keepFirstError(fmt.Errorf("--set: %q has no value; write NAME=VALUE", setting))
		}
		plan.Set[strings.TrimSpace(name)] = value
	}
	for _, flag := range sourceFlags() {
		if asked.IsBuiltin() && c.IsSet(flag.Names()[0]) {
			r.keepFirstError(fmt.Errorf("--%s is for a kernel in a file, and %s is no file; leave it out", flag.Names()[0], asked.Kernel))
		}
	}
	if plan.Vary.Info().WorkFollowsGrid && plan.Threads != 0 {
		r.keepFirstError(errors.New("--vary grid sets the thread count itself; choose its largest grid with --blocks-per-sm, not --threads"))
	}
	if strings.EqualFold(plan.Device, allDevices) {
		r.keepFirstError(errors.New("--device all is for `sweep run`, since one curve never spans two GPUs; choose one here"))
	}
	return asked, note
}

func runSweep(c *cli.Context) error {
	if !c.IsSet("kernel") {
		return usageError(c, "name a kernel, as in `sweep --kernel saxpy` or `sweep --kernel add.cu`")
	}
	flags := flagReader{c: c}
	asked, rangeNote := flags.sweepRequest()
	formats, against := flags.chartFormats(), flags.readBaseline()
	if flags.err != nil {
		return flags.err
	}
	bar := cmdline.NewProgressBar()
	planner := newPlanner(c, bar.Show)
	planner.Runner.Status = bar.LogIfNoTerminal
	defer planner.Runner.Close()
	plan, specNote, err := planner.Plan(c.Context, asked)
	if bar.Clear(); err != nil {
		return err
	}
	if err := against.checkThresholdNames([]results.Sweep{{Kernel: plan.Kernel.Name()}}); err != nil {
		return err
	}
	out, err := store.LockOutput(c.String("out"), plan.Kernel.Name(), store.RunKind, c.Bool("force") || c.Bool("resume"))
	if errors.Is(err, store.ErrHasResults) && plan.Kind().Resumable() {
		return fmt.Errorf("%w, or continue it with --resume", err)
	} else if err != nil {
		return err
	}
	defer out.Unlock()
	if err := out.CheckCanHoldRun(c.Bool("force")); err != nil {
		return err
	}
	if err := prepareTuning(c, &plan, out, against); err != nil {
		return err
	}
	printNote(specNote)
	printNote(rangeNote)
	run, sweepErr := planner.Runner.Sweep(c.Context, plan)
	bar.Clear()
	if run == nil {
		return blameMachine(sweepErr)
	}
	if sweepErr != nil && out.HoldsRecord() && run.Summarize().Best() == nil {
		printNote("note: nothing was timed, so the earlier run in " + out.Path + " is kept")
		return blameMachine(sweepErr)
	}

	// Saving comes first, because a closed stdout ends the process. Printing happens even if saving failed.
	saveErr := backUpEarlierRun(plan.Resume, run, out.Path)
	if saveErr == nil {
		saveErr = store.SaveRun(out.Path, run, formats)
	}
	printErr := printRun(run, c.Bool("json"))
	if saveErr != nil {
		return saveErr // even after an interrupt, whose exit code promises saved points
	}
	printNote(fmt.Sprintf("Saved %s and %s in %s", strings.Join(store.RunFilesToAnnounce(run), ", "), store.PageName, out.Path))
	if err := errors.Join(sweepErr, printErr); err != nil {
		return blameMachine(err)
	}
	var failure error
	if run.Failed() {
		failure = blameKernel(errors.New(run.FailureReason()))
	}
	verdict := against.compareAfterRun(c, results.SuiteOf(run), out.Path, formats) // a run that failed is compared too
	return cmp.Or(failure, verdict)
}

func printRun(run *results.Run, asJSON bool) error {
	if asJSON {
		return errors.Join(run.WriteJSON(os.Stdout), report.Warnings(os.Stderr, run))
	}
	return printSuite("text", results.SuiteOf(run))
}
