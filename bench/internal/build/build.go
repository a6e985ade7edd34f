package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// Build is a plan's workload in each configuration so far, compiled and checked against its code.
type Build struct {
	Toolchain
	Plan     Plan
	Job      gpu.Job
	Launches map[results.Configuration]workload.Launch // by base; also those that are Refused
	Codes    []*compile.Code                           // as in Job.Codes
	Copies   CopyAssembler
	// CompileErrors has the compiler's error for each launch that is refused because of one.
	CompileErrors map[results.Configuration]*compile.Error
	// AdjustLaunch, if set, has the last word on a launch.
	AdjustLaunch func(results.Configuration, workload.Launch) workload.Launch

	// SuggestableSizes are the sizes that were not asked for, and that the driver may suggest.
	SuggestableSizes []results.Configuration
	// RestoreReasons say, by buffer, why it is restored though the spec does not say so.
	RestoreReasons []string
	// InputDigests are those of all the code so far.
	InputDigests results.Inputs
	// Warnings are what the compiler has shown.
	Warnings []results.Warning

	macros, macrosInHeaders, externCNames []string // for the record
	dataDigests                           func() map[string]string
}

// NoSizeError means that every size is ruled out, and none by the compiler.
type NoSizeError struct {
	First  results.Configuration
	Reason string // the first one's
}

func (e *NoSizeError) Error() string {
	return "no block size is left, because " + e.Reason + "; choose other sizes"
}

// New builds a plan's first configurations.
func New(ctx context.Context, plan Plan, t Toolchain) (*Build, error) {
	b := &Build{
		Toolchain: t, Plan: plan, Job: newJob(plan), RestoreReasons: make([]string, len(plan.Workload.Buffers)),
		Launches: map[results.Configuration]workload.Launch{}, CompileErrors: map[results.Configuration]*compile.Error{},
		Copies:      CopyAssembler{t, map[kernelCopyKey]*pendingCubin{}, plan.Subject.BaseJob.OnlyFindsCandidates && len(plan.Subject.BaseJob.JITOptions) == 0},
		dataDigests: sync.OnceValue(func() map[string]string { return dataDigests(plan.Workload) }),
	}
	configurations := plan.firstConfigurations()
	added, rejection, err := b.addSetups(ctx, configurations)
	first := configurations[0]
	noSize := &NoSizeError{first, b.Launches[first].RefusedReason}
	switch {
	case err != nil:
		return nil, BlameInput(err)
	case len(added) == 0:
		return nil, BlameInput(cmp.Or(rejection, error(noSize)))
	case added[0].Tuned != first.Tuned, first.Block == plan.Subject.KnownGoodBlock && added[0] != first:
		return nil, BlameInput(cmp.Or(rejection, errors.New(noSize.Error())))
	}
	b.Job.FirstConfig = added[0]
	b.chooseBuffersToRestore(added)
	if err := checkDefinesAndWarn(ctx, b); err != nil {
		return nil, BlameInput(err)
	}
	if err := addReferenceAndInputMakers(ctx, b); err != nil {
		return nil, BlameInput(err)
	}
	surveyOtherSizes(b)
	go b.dataDigests() // while the worker reads the same files
	return b, BlameInput(b.checkReferenceCovers(added...))
}

// Add builds the configurations that are new. If the buffers have changed, in length or in being restored, the worker needs the whole job again.
func (b *Build) Add(ctx context.Context, configurations []results.Configuration) (more gpu.AddSetups, buffersChanged bool, err error) {
	codes, capacities, reasons := len(b.Job.Codes), b.Job.Capacities(), slices.Clone(b.RestoreReasons)
	added, _, err := b.addSetups(ctx, configurations)
	if err == nil {
		b.chooseBuffersToRestore(added)
		err = b.checkReferenceCovers(added...)
	}
	more = gpu.AddSetups{Codes: b.Job.Codes[codes:], Setups: map[results.Configuration]gpu.Setup{}}
	for _, c := range added {
		more.Setups[c] = b.Job.Setups[c]
		b.noteBufferLengths(b.Launches[c])
	}
	return more, !slices.Equal(capacities, b.Job.Capacities()) || !slices.Equal(reasons, b.RestoreReasons), BlameInput(err)
}

func newJob(plan Plan) gpu.Job {
	w, job := plan.Workload, plan.Subject.BaseJob
	job.Rules = check.Rules{Buffers: slices.Clone(w.Buffers), HasReference: w.ReferenceLaunch != nil}
	job.Cache, job.NoGuards = plan.Cache, plan.NoGuards
	job.Name, job.Constants, job.Snapshot, job.StackBytes, job.HeapBytes = w.Name, w.Constants, w.Snapshot, w.StackBytes, w.HeapBytes
	job.Setups, job.InputMakerCodeIndex = map[results.Configuration]gpu.Setup{}, map[string]int{}
	for i, b := range job.Buffers {
		if b.CPUReference != nil {
			// Two outputs that are each within the tolerance of the truth may be twice that apart.
			job.Buffers[i].Tolerance, job.ToleranceScaleIsOne = 2*b.Tolerance, true
		}
	}
	return job
}

// addSetups returns the bases that are new and can launch, and the compiler's error for the first that it rejects.
func (b *Build) addSetups(ctx context.Context, configurations []results.Configuration) (added []results.Configuration, rejection, err error) {
	var allowed []results.Configuration
	for _, c := range configurations {
		c = c.BlockAndTunedOnly()
		if _, known := b.Launches[c]; known {
			continue
		}
		if b.Launches[c], err = b.LaunchAt(c); err != nil && !b.skipIfBadTunedValues(c, err) {
			return nil, nil, err
		}
		if b.Launches[c].RefusedReason == "" {
			allowed = append(allowed, c)
		}
	}
	b.compileAll(ctx, allowed)
	for _, c := range allowed {
		if err := b.addDigestsIfUnedited(b.Compiled(b.Launches[c]).inputDigests); err != nil {
			return nil, nil, err
		}
		err := b.addSetup(c)
		if e, ok := errors.AsType[*compile.Error](err); ok {
			l := b.Launches[c]
			l.RefusedReason, rejection = "does not compile: "+e.FirstErrorLine(), cmp.Or(rejection, err)
			b.Launches[c], b.CompileErrors[c] = l, e
		} else if err != nil && !b.skipIfBadTunedValues(c, err) {
			return nil, nil, err
		}
		if b.Launches[c].RefusedReason == "" {
			added = append(added, c)
		}
	}
	return added, rejection, nil
}

// skipIfBadTunedValues rules out a configuration whose tuned values the spec or the code cannot take, since other values may do.
func (b *Build) skipIfBadTunedValues(c results.Configuration, err error) bool {
	skips := c.Tuned != b.Plan.Tuning().UntunedValues && errors.Is(BlameInput(err), blame.ErrInput)
	if skips {
		b.Launches[c] = workload.Launch{Block: c.Block, RefusedReason: strings.Join(strings.Fields(err.Error()), " ")}
	}
	return skips
}

// LaunchAt is the plan's, adjusted.
func (b *Build) LaunchAt(c results.Configuration) (workload.Launch, error) {
	l, err := b.Plan.LaunchAt(c)
	if err == nil && b.AdjustLaunch != nil {
		l = b.AdjustLaunch(c, l)
	}
	return l, err
}

// addSetup follows compileAll.
func (b *Build) addSetup(c results.Configuration) error {
	l := b.Launches[c]
	made, isTuned := b.Compiled(l), c.Tuned != b.Plan.Tuning().UntunedValues
	if made.Err != nil {
		return made.Err
	}
	if use := b.Plan.Axis.NeedsPTXPhrase; use != "" && made.Code.PTX == "" {
		return fmt.Errorf("%s holds no PTX, so it cannot be %s; name the .cu or .ptx file", l.Source.Path, use)
	}
	l, err := withAttributesAndClusterGrid(b, c, l, made.Code)
	if err != nil {
		return err
	}
	if b.Launches[c] = l; l.RefusedReason != "" { // a constraint on the grid
		return nil
	}
	if isTuned {
		if err := b.checkReferenceCovers(c); err != nil {
			return err
		}
	}
	index, err := b.addCode(made.Code, l.Arguments, !isTuned)
	if err == nil {
		l.Source.PTX = "" // the worker has it in the code
		b.Job.Setups[c] = gpu.Setup{Launch: l, CodeIndex: index}
	}
	return err
}

// addCode returns the code's place in the job. Only the untuned kernel that is swept must have every constant.
func (b *Build) addCode(code *compile.Code, arguments []workload.Value, swept bool) (int, error) {
	err := code.CheckArguments(arguments, b.Job.Buffers)
	if i := slices.Index(b.Codes, code); i >= 0 && err == nil {
		return i, nil
	}
	added := gpu.Code{Image: code.Image, PTX: code.PTX, Entry: code.EntrySymbol, Barriers: code.EntryProperties.Barriers, Needs: code.EntryProperties.Needs}
	added.Variables = code.DeviceVariableSymbols()
	if accept := b.Plan.Subject.AcceptCode; accept != nil {
		err = accept(code, &added, err)
	}
	if err != nil {
		return 0, err
	}
	for _, constant := range b.Job.Constants {
		symbol, err := code.VariableSymbol(constant.Name, constant.SizeBytes)
		if err != nil && swept {
			return 0, err
		}
		added.ConstantSymbols = append(added.ConstantSymbols, symbol)
	}
	for _, name := range b.Plan.Workload.UncheckedVariables {
		symbol, err := code.VariableSymbol(name, 0)
		if err != nil && swept {
			return 0, err
		}
		added.UncheckedVariables = append(added.UncheckedVariables, symbol)
	}
	b.Codes, b.Job.Codes = append(b.Codes, code), append(b.Job.Codes, added)
	return len(b.Codes) - 1, nil
}

// CodeOf takes a configuration that can launch.
func (b *Build) CodeOf(base results.Configuration) *compile.Code {
	return b.Codes[b.Job.Setups[base].CodeIndex]
}

// CodePerSize reports whether the block size is compiled in, going by the configurations with the same values as this one.
func (b *Build) CodePerSize(at results.Configuration) bool {
	for c, setup := range b.Job.Setups {
		if c.Tuned == at.Tuned && setup.CodeIndex != b.Job.Setups[at].CodeIndex {
			return true
		}
	}
	return false
}
