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

	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/parse"
	"github.com/blocksweep/blocksweep/internal/suitefile"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/report"
)

func sourceRequest(c *cli.Context, kernel string) suitefile.Request {
	return suitefile.Request{
		Kernel: kernel, Entry: c.String("entry"), Include: c.StringSlice("include"), Defines: c.StringSlice("define"), Options: c.StringSlice("compiler-option"),
	}
}

// request checks all that it can before a compiler runs. The note may be empty.
func (r *flagReader) request() (request suitefile.Request, note string) {
	c := r.c
	request = sourceRequest(c, c.String("kernel"))
	request.Exact, request.Cache, request.Vary = c.Bool("exact"), strings.ToLower(c.String("cache")), strings.ToLower(c.String("vary"))
	request.Repeats, request.BlocksPerSM = int(r.count("repeats", 1, limit.Repeats)), int(r.count("blocks-per-sm", 1, limit.BlocksPerSM))
	request.Threads, request.Seed = r.count("threads", 1, limit.Count), uint64(r.count("seed", 1, limit.Count))
	request.RegisterCaps, request.Set = r.list("registers", math.MaxInt32), map[string]string{}
	if c.IsSet("timeout") {
		var err error
		request.Timeout, err = parse.Duration(c.String("timeout"))
		r.check("timeout", err)
	}
	if c.IsSet("blocks") || r.givesRange() {
		request.Blocks, note = r.blocks()
	}
	for _, setting := range c.StringSlice("set") {
		name, value, found := strings.Cut(setting, "=")
		if !found {
			r.fail(fmt.Errorf("--set: %q has no value; write NAME=VALUE", setting))
		}
		request.Set[strings.TrimSpace(name)] = value
	}
	for _, flag := range sourceFlags() {
		if request.Builtin() && c.IsSet(flag.Names()[0]) {
			r.fail(fmt.Errorf("--%s is for a kernel in a file, and %s is no file; leave it out", flag.Names()[0], request.Kernel))
		}
	}
	if request.Vary == string(results.VaryGrid) && request.Threads != 0 {
		r.fail(errors.New("--vary grid sets the thread count itself; choose its largest grid with --blocks-per-sm, not --threads"))
	}
	if strings.EqualFold(c.String("device"), allDevices) {
		r.fail(errors.New("--device all is for `sweep run`, since one curve never spans two GPUs; choose one here"))
	}
	return request, note
}

func runSweep(c *cli.Context) error {
	if err := refuseArguments(c); err != nil {
		return err
	}
	if !c.IsSet("kernel") {
		return usageError(c, errors.New("name a kernel, as in `sweep --kernel saxpy` or `sweep --kernel add.cu`"))
	}
	flags := flagReader{c: c}
	request, rangeNote := flags.request()
	formats, against := flags.charts(), flags.baseline()
	if flags.err != nil {
		return flags.err
	}
	bar := newProgressBar()
	runner := newRunner(c, bar)
	defer runner.Close()
	plan, specNote, err := planner{c.Context, runner, c.String("device")}.plan(request)
	if bar.clear(); err != nil {
		return err
	}
	if err := against.checkNames([]results.Sweep{{Kernel: plan.Kernel.Name()}}); err != nil {
		return err
	}
	out, err := claimRunFolder(c.String("out"), plan.Kernel.Name(), runKind, c.Bool("force"))
	if err != nil {
		return err
	}
	defer out.release()
	if err := out.checkForRun(c.Bool("force")); err != nil {
		return err
	}
	printNote(specNote)
	printNote(rangeNote)
	plan.NoGuards = c.Bool("no-guards")
	run, sweepErr := runner.Sweep(c.Context, plan)
	bar.clear()
	if run == nil {
		return environment(sweepErr)
	}
	if sweepErr != nil && out.holdsRecord() && run.Summarize().Best() == nil {
		printNote("note: nothing was timed, so the earlier run in " + out.path + " is kept")
		return environment(sweepErr)
	}

	// Saving comes first, because a closed stdout ends the process. Printing happens even if saving failed.
	saveErr := saveRun(out.path, run, formats)
	printErr := printRun(run, c.Bool("json"))
	if saveErr != nil {
		return environment(saveErr) // even after an interrupt, whose exit code promises saved points
	}
	printNote(fmt.Sprintf("Saved %s, %s, %s and %s in %s", results.FileName, csvName, chartName, pageName, out.path))
	if err := errors.Join(sweepErr, printErr); err != nil {
		return environment(err)
	}
	var failure error
	if run.Failed() {
		failure = withCode(exitKernelFailed, errors.New(run.Failure()))
	}
	return cmp.Or(failure, against.afterRun(c, results.SuiteOf(run), out.path, formats))
}

func printRun(run *results.Run, asJSON bool) error {
	if asJSON {
		return errors.Join(run.WriteJSON(os.Stdout), report.Warnings(os.Stderr, run))
	}
	return printView("text", results.SuiteOf(run))
}
