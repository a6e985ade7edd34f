// Package profile takes a program through its stages: it ranks the kernels, captures and sweeps those that matter,
// and proves the faster launches in the program.
package profile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/cmd/sweep/internal/store"
	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/program"
	"github.com/blocksweep/blocksweep/internal/scratch"
	"github.com/blocksweep/blocksweep/internal/version"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/chart"
)

// Options are what the user has asked for.
type Options struct {
	Command         []string
	Label           string // names the run; may be empty
	MaxKernels      int
	MaxProblemSizes int            // the most problem sizes to replay for a kernel
	Match           *regexp.Regexp // nil to go by the kernels' shares
	ProveInProgram  bool
	MaxRunDuration  time.Duration // of one run; 0 for no limit
	Budget          time.Duration // of the whole profile; 0 for one that suits the program
	MaxCaptureBytes int64         // of one capture

	KeepCaptures bool

	Out     *store.Folder
	Formats []chart.Format
	// Note is given what the user should know, a line at a time.
	Note func(string)
}

type profiler struct {
	Options
	runner        *bench.Runner
	program       *program.Program
	scratch       *scratch.Folder
	record        *results.Profile
	pickedKernels []*pickedKernel
	runs          int
	budget        budget
	code          capture.CodeReader
	saving        errgroup.Group // of the replays, whose charts are drawn while the profile goes on

	rankingOutcome, captureOutcome program.Outcome
	lines                          kernelsByLine
}

// pickedKernel is one that is chosen, as it goes through the stages.
type pickedKernel struct {
	*results.ProgramKernel
	group            *program.LaunchGroup
	folderName       string           // of its folders
	capture          *capture.Capture // nil until it is saved, and again if it does not replay
	gpuUUID          string           // of its GPU
	registers        int
	sharedLimitBytes int  // of dynamic shared memory
	captureFailed    bool // its launch was reached, and could not be saved
	effort           workload.Effort
	// kernelsOnSameLine are the picked kernels that share its launch's lines, itself among them, by their time. It is nil unless one edit could change them all.
	kernelsOnSameLine []*pickedKernel
	// pickedOnlyForSharedLine means that it has too little time to be picked for itself.
	pickedOnlyForSharedLine bool

	// otherProblemSizes are its other problem sizes. Their ProgramKernel is not in the record.
	otherProblemSizes []*pickedKernel
	mainSize          *pickedKernel // of one of those
}

// Run saves the profile as it goes. It returns nil if it has ranked nothing, and otherwise what it has, with any error.
func Run(ctx context.Context, runner *bench.Runner, o Options) (*results.Profile, error) {
	started := time.Now()
	if _, err := runner.Device(ctx, ""); err != nil {
		return nil, blame.On(blame.Machine, err)
	}
	folder, err := scratch.New()
	if err != nil {
		return nil, blame.On(blame.Machine, err)
	}
	defer folder.Remove()
	running, err := program.New(ctx, o.Command, o.MaxRunDuration, folder, o.Note)
	if err != nil {
		return nil, blame.On(blame.Machine, err)
	}
	p := &profiler{Options: o, runner: runner, program: running, scratch: folder, record: &results.Profile{
		Format: results.FormatVersion, ToolVersion: version.String(), Started: time.Now().UTC().Truncate(time.Millisecond), Warnings: []string{},
		Label: o.Label, CapturesRemoved: !o.KeepCaptures,
	}}
	defer func() { _ = p.saving.Wait() }() // only after another error
	if o.ProveInProgram {
		p.record.Proof = &results.Proof{}
	}
	o.announceRuns()
	if err := p.rankKernels(ctx); err != nil {
		return nil, err
	}
	p.budget = newBudget(started, o.Budget, p.rankingOutcome.WallTime(), o.ProveInProgram)
	p.record.BudgetSeconds = p.budget.total.Seconds()
	if ctx.Err() != nil && o.Out.HoldsRecord() {
		p.Note("sweep: stopped in the first run, so the earlier profile in " + o.Out.Path + " stays")
		return nil, ctx.Err()
	}
	if err := p.replaceEarlierProfile(); err != nil {
		return p.record, notSaved(err)
	}
	for _, stage := range []func(context.Context) error{p.capture, p.sweep, p.prove} {
		if err != nil || ctx.Err() != nil {
			break
		}
		err = stage(ctx)
		if err := p.save(); err != nil {
			return p.record, notSaved(err)
		}
	}
	if err := store.WriteProfileReports(o.Out.Path, p.record, o.Formats); err != nil {
		return p.record, notSaved(err)
	}
	if err := cmp.Or(err, p.saving.Wait(), ctx.Err()); err != nil {
		return p.record, blame.On(blame.Machine, err)
	}
	return p.record, failedOrIncompleteError(p.record)
}

// ErrNotSaved matches a failure to write the profile. The folder then has the last record that could be written, whole.
var ErrNotSaved = errors.New("the profile is not saved in full")

func notSaved(err error) error {
	return blame.On(blame.Machine, fmt.Errorf("%w: %w", ErrNotSaved, err))
}

// save replaces the record whole or not at all. It names only runs that are on the disk.
func (p *profiler) save() error {
	p.fillInReasons()
	return store.SaveProfile(p.Out.Path, p.record)
}

// hideScratchPath keeps the temporary folder's path, which comes from the environment, out of what is saved.
func (p *profiler) hideScratchPath(text string) string {
	return strings.ReplaceAll(text, p.scratch.Path, "TMPDIR")
}

func (o Options) announceRuns() {
	text := "sweep will run the program twice: to time its kernels, and to save their launches."
	if o.ProveInProgram {
		text += fmt.Sprintf(" If another launch is faster, proving that takes %d more runs and 1 for each further kernel, or more where that leaves doubt; at most %d in all.", program.FewestProofRuns, 2+limit.ProofRuns)
	}
	if o.MaxRunDuration > 0 {
		text += fmt.Sprintf(" Each run is stopped after %v.", o.MaxRunDuration)
	} else {
		text += " If it does not end by itself, press Ctrl-C and add --duration 30s."
	}
	o.Note(text)
}

func (p *profiler) countAndAnnounceRun(purpose string, runsLeft int) {
	p.runs++
	p.Note(fmt.Sprintf("sweep: run %d, %s%s", p.runs, purpose, p.budget.timeLeftPhrase(time.Duration(runsLeft)*p.budget.runTime)))
}

func runOf(o program.Outcome, timed bool) *results.ProgramRun {
	run := &results.ProgramRun{WallSeconds: float64(int(1000*o.WallSeconds)) / 1000, Failure: o.Failure, StoppedAtTimeLimit: o.StoppedAtDuration}
	if timed {
		run.KernelUS, run.Launches = new(o.TotalUS()), o.Count()
	}
	return run
}

func (p *profiler) rankKernels(ctx context.Context) error {
	p.countAndAnnounceRun("timing the kernels", 0)
	outcome, err := p.program.TimeKernels()
	switch {
	case errors.Is(err, program.ErrCannotStart):
		return fmt.Errorf("%w; check the command", err)
	case err != nil:
		return blame.On(blame.Machine, err)
	case len(outcome.Groups) == 0 && ctx.Err() != nil:
		return ctx.Err()
	case len(outcome.Groups) == 0:
		return noLaunchesError(outcome)
	}
	p.rankingOutcome, p.record.RankingRun = outcome, *runOf(outcome, true)
	p.record.Command, p.record.MissedLaunchReasons = []string{outcome.BusiestProgram}, whyLaunchesUnseen(outcome)
	p.listKernels(outcome.Groups)
	p.lines = assignLaunchSites(p.record.Kernels, outcome.Groups)
	p.pickKernels(outcome.Groups)
	return nil
}

// replaceEarlierProfile waits until there is something to put in the earlier profile's place.
func (p *profiler) replaceEarlierProfile() error {
	earlier, _ := results.LoadProfile(p.Out.Path) // one that does not load leaves its runs, whose names are then not taken
	if err := p.save(); err != nil {
		return err
	}
	captures := filepath.Join(p.Out.Path, store.CapturesFolder)
	entries, _ := os.ReadDir(captures) // there may be none
	for _, entry := range entries {
		if entry.IsDir() {
			capture.Remove(filepath.Join(captures, entry.Name()))
		}
	}
	store.RemoveEmptyCapturesFolder(p.Out.Path)
	if earlier == nil {
		return nil
	}
	return store.RemoveProfileRuns(p.Out.Path, earlier)
}

// failedOrIncompleteError is the program's own, or else that some of it was not seen.
func failedOrIncompleteError(r *results.Profile) error {
	switch {
	case r.RankingRun.Failure != "":
		return blame.On(blame.Kernel, fmt.Errorf("the program failed (%s), so the profile covers what it did until then", r.RankingRun.Failure))
	case r.CaptureRun != nil && r.CaptureRun.Failure != "":
		return blame.On(blame.Kernel,
			fmt.Errorf("the program failed (%s) in its second run, though not in its first; check that it can run twice", r.CaptureRun.Failure))
	case r.MissedLaunchReasons != nil:
		return blame.On(blame.Machine, errors.New("the profile is not of the whole program: "+r.MissedLaunchReasons[0]))
	}
	return nil
}
