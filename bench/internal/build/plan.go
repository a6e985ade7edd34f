// Package build takes a plan to code and launches: it compiles each configuration, checks its arguments, and makes the worker's job.
// It needs no GPU.
package build

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/strategy"
	"github.com/blocksweep/blocksweep/internal/blame"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
)

// Plan is what to build.
type Plan struct {
	Kernel   *workload.Kernel
	Choices  workload.ProblemOptions
	Workload *workload.Workload // as the two resolve
	Subject  Subject
	Axis     strategy.Axis

	Blocks         []dim.Dim
	CurrentBlock   dim.Dim // the size in use, or zero
	MultiDimBlocks bool    // some block has more than one dimension
	Cache          results.Cache
	NoGuards       bool

	// A strategy may set the rest.

	// ChooseFirstToBuild returns the configurations to build before the GPU is needed. If it is nil, they are all the Blocks.
	ChooseFirstToBuild func(Plan) []results.Configuration
	// VariesTunedValues means that configurations carry values of the workload's tuned names. Only Tuning reads it.
	VariesTunedValues bool
	// ManyCompilations means that there may be thousands, of which most are never explained.
	ManyCompilations bool
	// CompileTimeout is for each configuration; 0 for none.
	CompileTimeout time.Duration
}

// Subject is how one kind of workload is built. Each field may be zero.
type Subject struct {
	// KnownGoodBlock is a size whose result is known to be right. It is built first, and the others are held to it.
	KnownGoodBlock dim.Dim
	// BaseJob has what the worker needs to know beyond the workload.
	BaseJob gpu.Job
	// AcceptCode completes what the worker gets of a code. mismatch is how its parameters differ from the arguments, or nil.
	AcceptCode func(code *compile.Code, forWorker *gpu.Code, mismatch error) error
	// GridIsFinal reports whether a code's grid goes to the driver as the workload gives it, with no regard to clusters.
	GridIsFinal func(code *compile.Code) bool
	// CopiesToAssembleEarly are started with the code. If it is nil, that is the one that records warps.
	CopiesToAssembleEarly func(code *compile.Code) []gpu.Copy
	// Warnings lists what the first code seems to need, and the workload does not give.
	Warnings func(ctx context.Context, b *Build) ([]string, error)
}

// ResolveForGPU adds what needs a GPU or a compiler to be known.
func (p Plan) ResolveForGPU(ctx context.Context, sms int, t Toolchain) (_ Plan, err error) {
	if p, err = p.WithMacroDefaults(ctx, t); err == nil && p.Workload.WithSMs != nil {
		p.Choices.SMs = sms
		p.Workload, err = p.Workload.WithSMs(sms)
	}
	return p, BlameInput(err)
}

// WithMacroDefaults asks the compiler for the source's headers, if a tuned define has no value in use so far.
func (p Plan) WithMacroDefaults(ctx context.Context, t Toolchain) (Plan, error) {
	tuned, source := p.Workload.TuningOrEmpty(), p.Workload.Source
	inUse := tuned.UntunedValues.Map()
	if !slices.ContainsFunc(tuned.Names, func(n workload.TunedName) bool {
		return n.Kind == workload.Define && (inUse[n.Name] == "" || slices.Contains(tuned.AssumedNames, n.Name))
	}) {
		return p, nil
	}
	source.Entry = ""
	macros, err := t.Compiler.SourceNames(ctx, source, t.Arch, source.Defines)
	if err != nil || maps.Equal(macros.MacroDefaults, p.Choices.MacroDefaults) {
		return p, BlameInput(err)
	}
	p.Choices.MacroDefaults = macros.MacroDefaults
	return p.WithAssumedValues(p.Choices.AssumedValues)
}

// WithAssumedValues gives these values to the tuned names that have none in use.
func (p Plan) WithAssumedValues(values map[string]string) (_ Plan, err error) {
	p.Choices.AssumedValues = values
	p.Workload, err = p.Kernel.NewWorkload(p.Choices)
	return p, BlameInput(err)
}

// Tuning is empty unless names vary.
func (p Plan) Tuning() *workload.Tuning {
	if !p.VariesTunedValues {
		return &workload.Tuning{}
	}
	return p.Workload.TuningOrEmpty()
}

// LaunchAt works out a configuration's launch from the workload alone.
func (p Plan) LaunchAt(c results.Configuration) (workload.Launch, error) {
	return p.launchInClusters(c, dim.Dim{})
}

// launchInClusters takes the cluster that the code fixes, or zero.
func (p Plan) launchInClusters(c results.Configuration, cluster dim.Dim) (workload.Launch, error) {
	if at := p.Tuning().LaunchAt; at != nil {
		return at(c.Tuned, c.Block, cluster)
	} else if cluster.X > 0 {
		return p.Workload.LaunchInClusters(c.Block, cluster)
	}
	return p.Workload.LaunchAt(c.Block)
}

func (p Plan) firstConfigurations() []results.Configuration {
	switch {
	case p.Subject.KnownGoodBlock != dim.Dim{}:
		return ConfigurationsAtBlocks(p.Tuning().UntunedValues, slices.Concat([]dim.Dim{p.Subject.KnownGoodBlock}, p.Blocks))
	case p.ChooseFirstToBuild != nil:
		return p.ChooseFirstToBuild(p)
	}
	return ConfigurationsAtBlocks(p.Tuning().UntunedValues, p.Blocks)
}

// FirstSources returns up to n different ones of those that are built first.
func (p Plan) FirstSources(n int) []workload.Source {
	sources := map[string]workload.Source{}
	for _, c := range p.firstConfigurations() {
		if l, err := p.LaunchAt(c); err == nil && l.RefusedReason == "" {
			sources[CodeKey(l)] = l.Source
		}
		if len(sources) == n {
			break
		}
	}
	return slices.Collect(maps.Values(sources))
}

// ConfigurationsAtBlocks returns a configuration for each block, all with the same values.
func ConfigurationsAtBlocks(values tuning.Values, blocks []dim.Dim) []results.Configuration {
	return lists.Map(blocks, func(block dim.Dim) results.Configuration { return results.Configuration{Block: block, Tuned: values} })
}

// WithCompileTimeout carries the CompileTimeout.
func (p Plan) WithCompileTimeout(ctx context.Context) context.Context {
	if p.CompileTimeout == 0 {
		return ctx
	}
	return compile.ForTuning(ctx, p.CompileTimeout)
}

// BlameInput is for errors from loading and checking a source.
func BlameInput(err error) error {
	if errors.Is(err, compile.ErrToolkit) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return blame.On(blame.Input, err)
}
