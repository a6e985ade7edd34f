// Package tune is the strategy that searches block sizes and tuned names together. It settles what the untuned kernel is,
// screens configurations for a tuner, and adds a record of its own. docs/tuning.md describes the method.
package tune

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/build"
	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/tune/tuner"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

// Request is what a bench.Plan asks of a tuning.
type Request struct {
	tuner.Options
	Save           func(partial *results.Run) error
	Resume         *results.Run
	MayStartAfresh bool
}

// Strategy is an engine.Strategy.
type Strategy struct {
	Request
	sweep *engine.Sweep
	tuner *tuner.Tuner
	// stopPrecompiling ends the compiling that began before the tuner did.
	stopPrecompiling func()

	untuned results.Configuration
	// unconfirmedNames are the assumed names for which no other value has been compared yet.
	unconfirmedNames []string

	resumeKey     string
	spentEarlier  time.Duration // that the runs before this one spent
	resumedPoints int
	whyNotResumed string // why the run to resume is of no use
}

// New sets a plan up for tuning.
func New(r Request, plan *build.Plan) *Strategy {
	plan.VariesTunedValues, plan.ManyCompilations = true, true
	plan.ChooseFirstToBuild = func(p build.Plan) []results.Configuration { return referenceLaunchesOf(p).toBuildFirst() }
	return &Strategy{Request: r}
}

// Prepare starts compiling the search's first configurations, beside the untuned kernel and the driver's start.
func (t *Strategy) Prepare(ctx context.Context, plan build.Plan, tools build.Toolchain) error {
	t.Cores, t.Spent = runtime.GOMAXPROCS(0), t.spent
	t.tuner = tuner.New(spaceOf(plan), t.Options)
	if _, found := t.tuner.AnyConfiguration(); !found {
		if _, estimated := t.tuner.SpaceSize(); estimated {
			return build.BlameInput(errors.New("the constraints allow too few combinations to find one, if any; " +
				"tune fewer values, or put a name that the others decide under `derived`"))
		}
		return build.BlameInput(errors.New("no combination of the block sizes and the tuned values meets the constraints; choose others"))
	}
	ctx, t.stopPrecompiling = context.WithCancel(compile.AtLowPriority(ctx))
	if t.Resume != nil || tools.OtherPlansRunFirst {
		return nil
	}
	for _, c := range t.tuner.ChooseFirstConfigurations(t.Cores - len(plan.FirstSources(t.Cores))) {
		if l, err := plan.LaunchAt(c); err == nil {
			compileIt := tools.CompileFuncFor(l, plan.Workload.Buffers)
			tools.Background.Go(func() { compileIt(ctx) })
		}
	}
	return nil
}

// Start takes over the run to resume.
func (t *Strategy) Start(ctx context.Context, s *engine.Sweep) error {
	t.sweep, t.untuned, t.resumeKey = s, s.Build.Job.FirstConfig, resumeKeyOf(s)
	return t.resume(ctx)
}

// Run checks the untuned kernel, and then spends the budget.
func (t *Strategy) Run(ctx context.Context, s *engine.Sweep) error {
	defer t.stopPrecompiling()
	if err := s.ReadRestedClock(ctx); err != nil {
		return err
	}
	t.tuner.SteadyMHz = stats.Median(s.RestedMHz)
	screen := &screener{Sweep: s, tuning: t}
	if trusted, err := t.checkUntuned(ctx, screen); !trusted || err != nil {
		return err
	}
	if err := t.tuner.Run(ctx, screen, t.untuned); !errors.Is(err, errUntunedInDoubt) { // of which the points tell
		return err
	}
	return nil
}

func (t *Strategy) plan() build.Plan     { return t.sweep.Build.Plan }
func (t *Strategy) spent() time.Duration { return t.spentEarlier + time.Since(t.sweep.Started) }

func spaceOf(plan build.Plan) tuner.Space {
	t := plan.Tuning()
	s := tuner.Space{Blocks: plan.Blocks, TunedAxes: plan.Choices.Tune, Allows: t.MeetsConstraints, MayAllow: t.MayMeetConstraints, NamesPerConstraint: t.NamesPerConstraint}
	if s.Allows == nil {
		s.Allows = func(_ map[string]string, block dim.Dim) bool {
			l, _ := plan.Workload.LaunchAt(block) // the plan's check has reported an error
			return l.RefusedReason == ""
		}
	}
	return s
}
