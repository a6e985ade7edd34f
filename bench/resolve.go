package bench

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/build"
	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/measure"
	"github.com/blocksweep/blocksweep/bench/internal/strategy"
	"github.com/blocksweep/blocksweep/bench/internal/tune"
	"github.com/blocksweep/blocksweep/bench/internal/tune/tuner"
	"github.com/blocksweep/blocksweep/bench/internal/verify"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

// resolvedPlan is a plan that has been checked, as what to build and what to measure it with.
type resolvedPlan struct {
	build.Plan
	parts          engine.Parts
	deviceSelector string
}

// resolve fills in the plan's defaults, and chooses its strategy and its kind of subject.
func (p *Plan) resolve() (r resolvedPlan, err error) {
	defer func() { err = build.BlameInput(err) }()
	if p.Kernel == nil || p.Kernel.Name() == "" {
		return r, errors.New("the plan has no kernel; take one from kernels.Builtin or kernels.Load")
	}
	kernel := (*workload.Kernel)(p.Kernel)
	description := kernel.Description()
	p.fillDefaults(description)
	r.deviceSelector, r.Plan = p.Device, build.Plan{
		Kernel: kernel, Blocks: p.Blocks, CurrentBlock: p.Current, Cache: p.Cache, NoGuards: p.NoGuards,
		Choices:        workload.ProblemOptions{Threads: p.Threads, Parameters: p.Set, Seed: p.Seed, UserChoseBlocks: !slices.Equal(p.Blocks, description.Blocks)},
		MultiDimBlocks: slices.ContainsFunc(p.Blocks, func(block kernels.Dim) bool { return block.Rank() > 1 }),
	}
	r.parts = engine.Parts{Measurers: measure.All, Settings: engine.Settings{
		Vary: p.Vary, Timing: p.Timing, Seed: p.Seed, Repeats: p.Repeats, Timeout: p.Timeout, OnlyDividingSizes: p.Exact, Energy: p.Energy, Counters: p.Counters,
	}}
	if r.parts.Strategy, err = p.chooseStrategy(description, &r.Plan); err != nil {
		return r, err
	}
	if err := p.resolveTunedAxes(description, &r.Choices); err != nil {
		return r, err
	}
	w, err := kernel.NewWorkload(r.Choices)
	if err != nil {
		return r, err
	}
	if err := p.validate(); err != nil {
		return r, err
	}
	if r.Axis, r.Workload, err = strategy.FindAndCheckAxis(p.Vary, p.axisChoices(), w); err != nil {
		return r, err
	}
	subject := verify.SubjectOf(w)
	r.Subject, r.parts.NewVerifier = subject.Subject, subject.NewVerifier
	return r, p.validateSizes(w)
}

func (p *Plan) fillDefaults(description workload.Description) {
	if p.Cache == "" && description.WarmCache {
		p.Cache = results.Warm
	}
	if p.Timing == "" && description.BatchedTiming {
		p.Timing = results.Batch
	}
	p.Timing, p.Cache = cmp.Or(p.Timing, results.Single), cmp.Or(p.Cache, results.Cold)
	p.Timeout, p.Device = cmp.Or(p.Timeout, defaultLaunchTimeout), cmp.Or(p.Device, firstDevice)
	p.Seed, p.Vary = cmp.Or(p.Seed, 1), cmp.Or(p.Vary, results.VaryBlock)
	p.chooseBlocks(description)
}

func (p *Plan) chooseStrategy(description workload.Description, plan *build.Plan) (engine.Strategy, error) {
	budget := cmp.Or(p.Budget, description.Budget, Budget{Time: tuning.DefaultBudgetTime})
	switch tuned := p.Kind() == results.Tuned; {
	case !tuned && (len(p.Tune) > 0 || p.Budget != Budget{}):
		return nil, fmt.Errorf("names are tuned together with the block size, so the %s cannot vary too; leave out --vary", p.Vary)
	case !tuned && p.CompileTimeout != 0:
		return nil, errors.New("a compile timeout applies only to a tuned sweep; add --tune, or leave it out")
	case !tuned && p.Resume != nil:
		return nil, errors.New("only a tuned sweep can be resumed; leave out --resume")
	case budget.Time < 0 || budget.Configurations < 0 || budget.Configurations > limit.TriedConfigurations || budget.Time > 0 && budget.Configurations > 0:
		return nil, fmt.Errorf("a budget is either a time, or from 1 to %s", count.Of(limit.TriedConfigurations, "configuration"))
	case p.CompileTimeout < 0:
		return nil, fmt.Errorf("the compile timeout %v is negative", p.CompileTimeout)
	case !tuned:
		return engine.AxisStrategy{Choices: p.axisChoices()}, nil
	}
	p.Budget, p.CompileTimeout = budget, cmp.Or(p.CompileTimeout, defaultCompileTimeout)
	plan.CompileTimeout = p.CompileTimeout
	options := tuner.Options{Budget: budget, Seed: p.Seed, Favourites: p.Favourites, Repeats: p.Repeats}
	if p.Energy {
		options.ExtraTimePerPoint = measure.EnergyRunTime
	}
	return tune.New(tune.Request{Options: options, Save: p.Save, Resume: p.Resume, MayStartAfresh: p.MayStartAfresh}, plan), nil
}

// resolveTunedAxes also serves the other axes, along which a spec's tuned names keep their values in use.
func (p *Plan) resolveTunedAxes(description workload.Description, choices *workload.ProblemOptions) (err error) {
	if choices.Tune, err = tuning.MergeAxes(description.Tune, p.Tune); err != nil || len(choices.Tune) == 0 {
		return err
	}
	choices.MacroDefaults = compile.SourceNamesWithoutHeaders(p.Kernel.Source.Path).MacroDefaults
	return tuner.Space{Blocks: p.Blocks, TunedAxes: choices.Tune}.Check()
}

// chooseBlocks gives the same again for a plan that it has been through.
func (p *Plan) chooseBlocks(description workload.Description) {
	none := kernels.Dim{}
	p.Current = cmp.Or(p.Current, description.CurrentBlock)
	if strategy.TakesOneBlockSize(p.Vary) {
		if len(p.Blocks) == 0 {
			p.Blocks = []kernels.Dim{cmp.Or(p.Current, description.DefaultBlock)}
		}
		p.Current = none
	} else if len(p.Blocks) == 0 {
		p.Blocks = description.Blocks
	}
	if p.Current != none && !slices.Contains(p.Blocks, p.Current) {
		at := slices.IndexFunc(p.Blocks, func(block kernels.Dim) bool { return dim.Compare(block, p.Current) > 0 })
		if at < 0 {
			at = len(p.Blocks)
		}
		p.Blocks = slices.Insert(slices.Clone(p.Blocks), at, p.Current)
	}
}

func (p Plan) axisChoices() strategy.AxisOptions {
	return strategy.AxisOptions{Blocks: p.Blocks, BlocksPerSM: p.BlocksPerSM, RegisterCaps: p.RegisterCaps}
}

func (p Plan) validate() error {
	switch {
	case p.Cache != results.Cold && p.Cache != results.Warm:
		return fmt.Errorf("cache %q is neither cold nor warm", p.Cache)
	case p.Timing != results.Single && p.Timing != results.Batch:
		return fmt.Errorf("timing %q is neither single nor batch", p.Timing)
	case p.Repeats < 0 || p.Repeats > limit.Repeats:
		return fmt.Errorf("%d repeats is outside 1 to %s", p.Repeats, count.WithCommas(limit.Repeats))
	case len(p.Blocks) > limit.BlockSizes:
		return fmt.Errorf("%s is more than the limit of %s; use a larger step", count.Of(len(p.Blocks), "block size"), count.WithCommas(limit.BlockSizes))
	case p.Repeats*p.maxPoints() > limit.Samples:
		return fmt.Errorf("%s of up to %s is more than the limit of %s; take fewer",
			count.Of(p.Repeats, "repeat"), count.Of(p.maxPoints(), "point"), count.Of(limit.Samples, "sample"))
	case p.Timeout < 0 || p.Timeout > maxLaunchTimeout:
		return fmt.Errorf("timeout %v is outside 0 to %v", p.Timeout, maxLaunchTimeout)
	}
	return checkDeviceSelector(p.Device)
}

// maxPoints allows for the axes whose points only the GPU decides.
func (p Plan) maxPoints() int {
	if !strategy.TakesOneBlockSize(p.Vary) {
		return len(p.Blocks)
	}
	const usual = 128 // above three waves of the smallest blocks, with the steps at their ends
	return usual + min(max(p.BlocksPerSM, len(p.RegisterCaps)), limit.GridBlocksPerSM)
}

// validateSizes lets a grid be too tall at some shapes, since a range of them has flat ones.
func (p Plan) validateSizes(w *workload.Workload) error {
	seen, launches, tooTall := map[kernels.Dim]bool{}, 0, []error{}
	for _, block := range p.Blocks {
		if min(block.X, block.Y, block.Z) < 1 || max(block.X, block.Y, block.Z) > dim.MaxInputSide {
			return fmt.Errorf("block size %s has a side outside 1 to %s; an unused side is 1", block, count.WithCommas(dim.MaxInputSide))
		}
		l, err := w.LaunchAt(block)
		switch {
		case err != nil:
			return err
		case seen[block]:
			return fmt.Errorf("block size %s is listed twice; list it once and raise the repeats", block)
		case l.Grid.X > limit.GridX:
			return fmt.Errorf("block size %s needs a grid of %s blocks, and a GPU takes %s; use larger blocks or fewer threads",
				block, count.WithCommas(l.Grid.X), count.WithCommas(limit.GridX))
		case engine.WhyGridTooTall(l.Grid) != "":
			tooTall = append(tooTall, fmt.Errorf("block size %s %s; use taller blocks or a smaller problem", block, engine.WhyGridTooTall(l.Grid)))
		case l.RefusedReason == "":
			launches++
		}
		seen[block] = true
	}
	if launches == 0 && len(tooTall) > 0 {
		return tooTall[0]
	}
	return nil
}
