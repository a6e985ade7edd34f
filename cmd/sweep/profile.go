//go:build cgo

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/urfave/cli/v2"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/cmdline"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/profile"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/parse"
)

func (r *flagReader) profileOptions() profile.Options {
	c := r.c
	o := profile.Options{
		Command: c.Args().Slice(), Label: strings.TrimSpace(c.String("label")), ProveInProgram: c.Bool("confirm"), KeepCaptures: c.Bool("keep-captures"), Formats: r.chartFormats(),
		MaxKernels: int(cmp.Or(r.readCount("top", 1, limit.Captures), limit.Captures)), MaxProblemSizes: int(cmp.Or(r.readCount("sizes", 1, limit.ProblemSizesPerKernel), defaultProblemSizes)),
		MaxCaptureBytes: cmp.Or(r.readCount("max-bytes", 1, limit.Count), defaultMaxCaptureBytes),
	}
	if utf8.RuneCountInString(o.Label) > limit.LabelLength || !utf8.ValidString(o.Label) || strings.ContainsFunc(o.Label, unicode.IsControl) {
		r.keepFirstError(fmt.Errorf("--label: give one line of text, of at most %d characters", limit.LabelLength))
	}
	o.Match, o.MaxRunDuration = parseFlag(r, "match", regexp.Compile), parseFlag(r, "duration", parse.Duration)
	o.Budget = parseFlag(r, "budget", parse.Duration)
	if !c.Args().Present() {
		r.keepFirstError(usageError(c, "name a program after --, as in `sweep profile -- ./app input.dat`"))
	} else if _, err := exec.LookPath(o.Command[0]); err != nil {
		r.keepFirstError(fmt.Errorf("cannot run %s: %w; check its path, and write ./NAME for a program in this folder", o.Command[0], errors.Unwrap(err)))
	}
	return o
}

func runProfile(c *cli.Context) (err error) {
	flags := flagReader{c: c}
	o := flags.profileOptions()
	if flags.err != nil {
		return flags.err
	}
	if o.Out, err = store.LockOutput(c.String("out"), cmp.Or(o.Label, filepath.Base(o.Command[0])), store.ProfileKind, c.Bool("force")); err != nil {
		return err
	}
	defer o.Out.Unlock()
	if err := o.Out.RefuseUnownedFiles(append(store.ProfileReportNames, store.CapturesFolder)); err != nil && !c.Bool("force") {
		return fmt.Errorf("%w, or replace it with --force", err)
	}
	bar := cmdline.NewProgressBar()
	o.Note = func(note string) {
		bar.Clear()
		printNote(note)
	}
	runner := &bench.Runner{Progress: bar.Show}
	defer runner.Close()
	record, err := profile.Run(c.Context, runner, o)
	if bar.Clear(); record == nil {
		return err
	}
	_, _ = fmt.Println() // the next write reports a failure
	printErr := store.PrintView(os.Stdout, store.ProfileViews(record), "text")
	if !errors.Is(err, profile.ErrNotSaved) {
		printNote("Saved profile.json, profile.csv, profile.png, report.html and a folder for each replayed kernel in " + o.Out.Path)
	}
	if record.CaptureRun != nil && o.KeepCaptures {
		printNote(filepath.Join(o.Out.Path, store.CapturesFolder) + " holds the program's data and code; keep it out of what you share")
	}
	return cmp.Or(err, printErr)
}
