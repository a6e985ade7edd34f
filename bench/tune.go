package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/sampler"
	"github.com/blocksweep/blocksweep/bench/internal/strategy"
	"github.com/blocksweep/blocksweep/bench/internal/tune"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

// tunedSweep is the tune.Engine of a tuned plan.
type tunedSweep struct {
	*sweep
	started      time.Time
	earlier      time.Duration // that the runs before this one spent
	resumed      int
	startedAgain string // why the run to resume is of no use
	identity     string
	untuned      results.Configuration
	// unconfirmed are the assumed names for which no other value has been compared yet.
	unconfirmed []string
	restores    string // what a batch had to restore when it was planned

	savedPoints int
	nextSave    time.Time
}

// prepareTuning starts compiling the search's first configurations, beside the untuned kernel and the driver's start.
func (s *sweep) prepareTuning(ctx context.Context, t toolchain) error {
	cores, energyTime := runtime.GOMAXPROCS(0), time.Duration(0)
	if s.plan.Energy {
		energyTime = sustainTime
	}
	s.tuner = tune.New(s.plan.space(), tune.Options{Budget: s.plan.Budget, Seed: s.plan.Seed, Cores: cores, Favourites: s.plan.Favourites, Repeats: s.plan.Repeats, Afterwards: energyTime})
	if _, found := s.tuner.Any(); !found {
		if _, estimated := s.tuner.Size(); estimated {
			return blameInput(errors.New("the constraints allow too few combinations to find one, if any; " +
				"tune fewer values, or put a name that the others decide under `derived`"))
		}
		return blameInput(errors.New("no combination of the block sizes and the tuned values meets the constraints; choose others"))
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

// startTuning returns nil for a plan that is not tuned.
func (s *sweep) startTuning(ctx context.Context, started time.Time) (*tunedSweep, error) {
	if s.tuner == nil {
		return nil, nil //nolint:nilnil // there is nothing to start
	}
	t := &tunedSweep{sweep: s, started: started, untuned: s.bound.job.First}
	t.identity, s.tuner.Spent = t.identify(), t.spent
	return t, t.resume(ctx)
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
	if err := t.tuner.Run(ctx, t, t.untuned); !errors.Is(err, errDistrusted) { // of which the points tell
		return err
	}
	return nil
}

// describeAfresh is Describe for points that the sweep's own record is not to have.
func (t *tunedSweep) describeAfresh(ctx context.Context, configurations ...results.Configuration) ([]*results.Point, error) {
	points, err := t.Describe(ctx, configurations...)
	clear(t.described)
	clear(t.fits)
	return points, err
}

// describeIfItFits skips a configuration whose longer buffers the GPU has no room for.
func (t *tunedSweep) describeIfItFits(ctx context.Context, c results.Configuration) ([]*results.Point, error) {
	job := &t.bound.job
	before := job.Capacities()
	points, err := t.describeAfresh(ctx, c)
	if failure, ok := errors.AsType[*worker.Failure](err); !ok || failure.Status != "" || slices.Equal(before, job.Capacities()) {
		return points, err
	}
	delete(job.Setups, c)
	job.RoomFor, t.bound.launches[c] = before, workload.Launch{Block: c.Block, Refused: err.Error()}
	if points, err = t.describeAfresh(ctx, c); err == nil {
		points[0].ByMachine = true
	}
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
	points, err := t.describeIfItFits(ctx, c)
	if err == nil {
		err = t.check(ctx, untimed(points))
	}
	if err == nil {
		err = t.weighDissent(points[0])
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
		p.Trial.CompileSeconds, p.Build.Target = seconds(made.took), cmp.Or(made.code, &compile.Code{}).Target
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
