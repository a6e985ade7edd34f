package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/sampler"
	"github.com/blocksweep/blocksweep/bench/internal/strategy"
	"github.com/blocksweep/blocksweep/bench/internal/strategy/tune"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

// tunedSweep is the tune.Engine of a tuned plan.
type tunedSweep struct {
	*sweep
	started  time.Time
	earlier  time.Duration // that the runs before this one spent
	resumed  int
	identity string
	untuned  results.Configuration
	restores string // what a batch had to restore when it was planned

	savedPoints int
	nextSave    time.Time
}

// prepareTuning starts compiling the search's first configurations, beside the untuned kernel and the driver's start.
func (s *sweep) prepareTuning(ctx context.Context, t toolchain) error {
	cores := runtime.GOMAXPROCS(0)
	s.tuner = tune.New(s.plan.space(), tune.Options{Budget: s.plan.Budget, Seed: s.plan.Seed, Cores: cores, Favourites: s.plan.Favourites})
	if _, found := s.tuner.Any(); !found {
		return blameInput(errors.New("no combination of the block sizes and the tuned values was found that meets the constraints; choose others"))
	}
	ctx, s.stopHeadStart = context.WithCancel(compile.AtLowPriority(ctx))
	if s.plan.Resume != nil || t.ahead {
		return nil
	}
	for _, c := range s.tuner.Opening(cores - len(firstSources(s.plan, cores))) {
		if l, err := s.plan.launchAt(c, dim.Dim{}); err == nil {
			compileIt := t.compilerOf(l, s.plan.workload.Buffers)
			t.background.Go(func() { compileIt(ctx) })
		}
	}
	return nil
}

// bindOrAssume gives the tuned names that have no value in use one of theirs, if the kernel cannot do without.
func bindOrAssume(ctx context.Context, plan resolvedPlan, t toolchain) (*binding, error) {
	b, err := bind(ctx, plan, t)
	tuned := plan.tuning()
	if !errors.Is(err, ErrInput) || len(tuned.Untuned.Map())-len(tuned.Assumed) == len(tuned.Names) {
		return b, err
	}
	assumptions := []map[string]string{{}}
	if c, found := tune.New(plan.space(), tune.Options{Seed: plan.Seed}).Any(); found { // in case the first values break a constraint
		assumptions = append(assumptions, c.Tuned.Map())
	}
	for i, values := range assumptions {
		assumed, assumeErr := plan.assuming(values)
		if assumeErr != nil {
			return nil, assumeErr
		}
		if assumed.tuning().Untuned == tuned.Untuned || i > 0 && !errors.Is(err, errNoUntunedSize) {
			continue
		}
		b, assumeErr = bind(ctx, assumed, t)
		if !errors.Is(assumeErr, ErrInput) {
			return b, assumeErr
		} else if i == 0 {
			err = assumeErr
		}
	}
	return nil, err
}

// startTuning returns nil for a plan that is not tuned.
func (s *sweep) startTuning(started time.Time) (*tunedSweep, error) {
	if s.tuner == nil {
		return nil, nil //nolint:nilnil // there is nothing to start
	}
	t := &tunedSweep{sweep: s, started: started, untuned: s.bound.job.First}
	t.identity, s.tuner.Spent = t.identify(), t.spent
	return t, t.resume()
}

func (t *tunedSweep) spent() time.Duration { return t.earlier + time.Since(t.started) }

func (t *tunedSweep) run(ctx context.Context) error {
	defer t.stopHeadStart()
	if err := t.readRestedClock(ctx, nil); err != nil {
		return err
	}
	if trusted, err := t.checkUntuned(ctx); !trusted || err != nil {
		return err
	}
	return t.tuner.Run(ctx, t, t.untuned)
}

// checkUntuned settles what the right output is. It is false if nothing can be trusted to give that.
func (t *tunedSweep) checkUntuned(ctx context.Context) (trusted bool, _ error) {
	configurations := []results.Configuration{t.untuned}
	if t.replayed == nil {
		configurations = t.plan.witnesses()
	}
	witnesses, err := t.describeAfresh(ctx, configurations...)
	if err == nil {
		err = t.checkProposals(ctx, &evaluation{requested: witnesses})
	}
	if err != nil {
		return false, err
	}
	t.checker.Pin()
	right := slices.IndexFunc(witnesses, func(p *results.Point) bool { return p.Status == results.NotRun && p.Tuned == t.untuned.Tuned })
	if t.untuned = configurations[max(0, right)]; t.plan.Current.X > 0 {
		t.untuned.Block = t.plan.Current
	}
	if len(untimed(witnesses)) == 0 && (t.replayed != nil || t.checker.ComparesSizes()) {
		for _, p := range witnesses {
			if p.Status == results.Wrong && len(witnesses) > 1 {
				p.Reason += ". Or say which launch is in use, and so right, with --current and --set or -D"
			}
			t.tuner.Add(p, 0)
		}
		return false, nil
	}
	p, err := t.Screen(ctx, t.untuned, math.Inf(1))
	if err == nil {
		t.tuner.Add(p, t.SteadyMHz())
	}
	return true, err
}

// describeAfresh is Describe for points that the sweep's own record is not to have.
func (t *tunedSweep) describeAfresh(ctx context.Context, configurations ...results.Configuration) ([]*results.Point, error) {
	points, err := t.Describe(ctx, configurations...)
	clear(t.described)
	clear(t.fits)
	return points, err
}

func (t *tunedSweep) Compiler(c results.Configuration) func(context.Context) {
	l, err := t.bound.launchAt(c)
	if err != nil || l.Refused != "" {
		return func(context.Context) {}
	}
	compileIt := t.bound.compilerOf(l, t.plan.workload.Buffers)
	return func(ctx context.Context) {
		defer context.AfterFunc(ctx, t.stopHeadStart)() // which may be at work on the same code
		compileIt(compile.AtLowPriority(ctx))
	}
}

func (t *tunedSweep) Screen(ctx context.Context, c results.Configuration, bestUS float64) (*results.Point, error) {
	report := t.report
	t.report = func(string, float64) {} // Note shows the whole
	defer func() { t.report = report }()

	began := time.Now()
	points, err := t.describeAfresh(ctx, c)
	if err == nil {
		err = t.check(ctx, untimed(points))
	}
	if err == nil && len(untimed(points)) > 0 {
		err = t.replanBatches(ctx, points)
	}
	if err != nil {
		return nil, err
	}
	p, checked := points[0], time.Now()
	if p.Status == results.NotRun {
		if err := sampler.Screen(ctx, t.client, sampler.Subject{Launch: gpu.LaunchOf(p), Point: p}, t.sampling(), bestUS); err != nil {
			return nil, err
		} else if p.Status != results.OK {
			t.checker.WorkerLost()
		}
	}
	l := t.bound.launches[c]
	p.Screened, p.Build = true, t.buildOf(l)
	p.Trial = &results.Trial{
		EndSeconds: seconds(t.spent()), CheckSeconds: seconds(checked.Sub(began)), TimingSeconds: seconds(time.Since(checked)),
		Uncompiled: strings.HasPrefix(l.Refused, notCompiled),
	}
	if made := t.bound.compiled[keyOf(l)]; made != nil {
		p.Trial.CompileSeconds = seconds(made.took)
	}
	return p, nil
}

func seconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e6 }

// replanBatches follows each check, since another configuration's code may need more restored between its launches.
func (t *tunedSweep) replanBatches(ctx context.Context, points []*results.Point) error {
	restores := fmt.Sprint(t.restored(), t.bound.job.Capacities())
	if t.replayed != nil && t.batches != nil {
		restores = fmt.Sprint(t.regionsToCopy())
	}
	if restores != t.restores && t.batches != nil {
		t.client.Unload(ctx)
		t.checker.WorkerLost()
		t.batches, t.bound.job.Copied = nil, nil
	}
	t.restores = restores
	return t.planBatches(ctx, &evaluation{requested: points})
}

func (t *tunedSweep) Race(ctx context.Context, configurations []results.Configuration) ([]*results.Point, error) {
	points, err := t.describeAfresh(ctx, configurations...)
	if err == nil { // those of an earlier run have not met this worker
		err = t.check(ctx, untimed(points))
	}
	if err == nil {
		err = t.replanBatches(ctx, points)
	}
	if err != nil {
		return nil, err
	}
	var subjects []sampler.Subject
	for _, p := range untimed(points) {
		subjects = append(subjects, sampler.Subject{Launch: gpu.LaunchOf(p), Point: p})
	}
	outcome, err := sampler.Run(ctx, t.client, subjects, t.sampling())
	if outcome.Unattributed != "" || len(timed(points)) < len(subjects) {
		t.checker.WorkerLost()
	}
	t.outcome.Unattributed = outcome.Unattributed
	return points, err
}

// Evaluate is called once, at the end. Only the code that it explains gets an instrumented copy.
func (t *tunedSweep) Evaluate(ctx context.Context, proposals []strategy.Proposal, experiments strategy.Experiments) error {
	var configurations []results.Configuration
	for _, p := range proposals {
		configurations = append(configurations, p.Configuration)
	}
	points, err := t.Describe(ctx, configurations...)
	if err != nil {
		return err
	}
	for i, p := range points {
		if p.Status == results.NotRun && proposals[i].Role != strategy.Rival {
			t.bound.startInstrumenting(ctx, t.bound.codeOf(p.Base()), t.copysCap(p))
		}
	}
	return t.sweep.Evaluate(ctx, proposals, experiments)
}

// copysCap is the most registers that keep a point's resident blocks. Without it the driver would compile
// many of the copies again, one after another. It is 0 where one copy serves all the sizes.
func (t *tunedSweep) copysCap(p *results.Point) int {
	if !t.bound.codePerSize(p.Base()) {
		return 0
	}
	usage := t.fits[p].Usage
	for usage.Registers++; usage.Registers <= limit.Registers && t.device.Limits.At(usage, p.Block).BlocksPerSM >= p.Occupancy.BlocksPerSM; {
		usage.Registers++
	}
	return max(usage.Registers-1, limit.LeastRegisters)
}

func (t *tunedSweep) KeepOnly(ctx context.Context, configurations []results.Configuration) {
	for _, p := range t.checker.Agreed() {
		configurations = append(configurations, p.Base())
	}
	t.client.Unload(ctx)
	t.checker.WorkerLost()
	t.bound.keepOnly(configurations)
}

func (t *tunedSweep) SteadyMHz() float64 { return stats.Median(t.restedMHz) }
