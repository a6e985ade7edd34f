package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/tune"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
)

const defaultCompileTimeout = time.Minute

// resolveTuning comes before the workload is resolved. Along another axis, a spec's tuned names keep their values in use.
func (r *resolvedPlan) resolveTuning(description workload.Description) (err error) {
	budget := cmp.Or(r.Budget, description.Budget, Budget{Time: tuning.DefaultTime})
	switch r.tuned = r.Tuned(); {
	case !r.tuned && (len(r.Tune) > 0 || r.Budget != Budget{}):
		return fmt.Errorf("names are tuned together with the block size, so the %s cannot vary too; leave out --vary", r.Vary)
	case !r.tuned && r.CompileTimeout != 0:
		return errors.New("a compile timeout applies only to a tuned sweep; add --tune, or leave it out")
	case !r.tuned && r.Resume != nil:
		return errors.New("only a tuned sweep can be resumed; leave out --resume")
	case budget.Time < 0 || budget.Configurations < 0 || budget.Configurations > limit.Configurations || budget.Time > 0 && budget.Configurations > 0:
		return fmt.Errorf("a budget is either a time, or from 1 to %s", count.Of(limit.Configurations, "configuration"))
	case r.CompileTimeout < 0:
		return fmt.Errorf("the compile timeout %v is negative", r.CompileTimeout)
	case r.tuned:
		r.Budget, r.CompileTimeout = budget, cmp.Or(r.CompileTimeout, defaultCompileTimeout)
	}
	if r.chosen.Tune, err = tuning.Merge(description.Tune, r.Tune); err != nil || len(r.chosen.Tune) == 0 {
		return err
	}
	r.chosen.SourceDefaults = compile.MacrosOfFile(r.Kernel.Source.Path).Defaults
	return tune.Space{Blocks: r.Blocks, Names: r.chosen.Tune}.Check()
}

// on adds what needs a GPU or a compiler to be known.
func (r resolvedPlan) on(ctx context.Context, sms int, compiler *compile.Compiler, arch int) (_ resolvedPlan, err error) {
	if r, err = r.withHeaderDefaults(ctx, compiler, arch); err == nil && r.workload.WithSMs != nil {
		r.chosen.SMs = sms
		r.workload, err = r.workload.WithSMs(sms)
	}
	return r, blameInput(err)
}

// withHeaderDefaults asks the compiler for the source's headers, if a tuned define has no value in use so far.
func (r resolvedPlan) withHeaderDefaults(ctx context.Context, compiler *compile.Compiler, arch int) (resolvedPlan, error) {
	t := r.workload.Tuning
	if t == nil {
		return r, nil
	}
	inUse, source := t.Untuned.Map(), r.workload.Source
	if !slices.ContainsFunc(t.Names, func(n workload.Tuned) bool {
		return n.Kind == workload.Define && (inUse[n.Name] == "" || slices.Contains(t.Assumed, n.Name))
	}) {
		return r, nil
	}
	source.Entry = ""
	macros, err := compiler.Macros(ctx, source, arch, source.Defines)
	if err != nil || maps.Equal(macros.Defaults, r.chosen.SourceDefaults) {
		return r, blameInput(err)
	}
	r.chosen.SourceDefaults = macros.Defaults
	return r.assuming(r.chosen.Assume)
}

// tuning is empty where only the block size is tuned, or nothing.
func (r resolvedPlan) tuning() *workload.Tuning {
	if !r.tuned || r.workload.Tuning == nil {
		return &workload.Tuning{}
	}
	return r.workload.Tuning
}

// launchAt takes the cluster that the code fixes, or zero.
func (r resolvedPlan) launchAt(c results.Configuration, cluster dim.Dim) (workload.Launch, error) {
	if at := r.tuning().At; at != nil {
		return at(c.Tuned, c.Block, cluster)
	} else if cluster.X > 0 {
		return r.workload.InClusters(c.Block, cluster)
	}
	return r.workload.At(c.Block)
}

func (r resolvedPlan) space() tune.Space {
	s := tune.Space{Blocks: r.Blocks, Names: r.chosen.Tune, Allows: r.tuning().Allows, MayAllow: r.tuning().MayAllow, Linked: r.tuning().Linked}
	if s.Allows == nil {
		s.Allows = func(_ map[string]string, block dim.Dim) bool {
			l, _ := r.workload.At(block) // the plan's check has reported an error
			return l.Refused == ""
		}
	}
	return s
}

// assuming gives these values to the tuned names that have none in use.
func (r resolvedPlan) assuming(values map[string]string) (_ resolvedPlan, err error) {
	r.chosen.Assume = values
	r.workload, err = (*workload.Kernel)(r.Kernel).Resolve(r.chosen)
	return r, blameInput(err)
}

// firstConfigurations are bound before the GPU is needed. A capture's own launch comes first, since it is the measure of the others.
func (r resolvedPlan) firstConfigurations() []results.Configuration {
	if r.tuned && r.workload.Snapshot == nil {
		return r.witnesses().first()
	}
	blocks := r.Blocks
	if snapshot := r.workload.Snapshot; snapshot != nil {
		blocks = slices.Concat([]dim.Dim{snapshot.Launch.Block}, blocks)
	}
	return untunedAt(r.tuning().Untuned, blocks)
}

func untunedAt(untuned tuning.Values, blocks []dim.Dim) (configurations []results.Configuration) {
	for _, block := range blocks {
		configurations = append(configurations, results.Configuration{Block: block, Tuned: untuned})
	}
	return configurations
}

func (r resolvedPlan) compilerContext(ctx context.Context) context.Context {
	if !r.tuned {
		return ctx
	}
	return compile.ForTuning(ctx, r.CompileTimeout)
}
