package tune

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/measure"
	"github.com/blocksweep/blocksweep/bench/internal/sampler"
	"github.com/blocksweep/blocksweep/bench/internal/strategy"
	"github.com/blocksweep/blocksweep/bench/internal/telemetry"
	"github.com/blocksweep/blocksweep/bench/internal/tune/tuner"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/kernel/compile"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// screener is the tuner.Engine of a sweep.
type screener struct {
	*engine.Sweep
	tuning *Strategy

	batchPlanKey string // what a batch had to copy when it was planned
	savedPoints  int
	nextSave     time.Time
}

// describeAndForget is Describe for points that the sweep's own record is not to have.
func (s *screener) describeAndForget(ctx context.Context, configurations ...results.Configuration) ([]*results.Point, error) {
	points, err := s.Describe(ctx, configurations...)
	s.ForgetDescribed()
	return points, err
}

// describeIfItFits skips a configuration whose longer buffers the GPU has no room for.
func (s *screener) describeIfItFits(ctx context.Context, c results.Configuration) ([]*results.Point, error) {
	job := &s.Build.Job
	before := job.Capacities()
	points, err := s.describeAndForget(ctx, c)
	if failure, ok := errors.AsType[*worker.Failure](err); !ok || failure.Status != "" || slices.Equal(before, job.Capacities()) {
		return points, err
	}
	delete(job.Setups, c)
	job.MinCapacities, s.Build.Launches[c] = before, workload.Launch{Block: c.Block, RefusedReason: err.Error()}
	if points, err = s.describeAndForget(ctx, c); err == nil {
		points[0].MachineAtFault = true
	}
	return points, err
}

func (s *screener) CompileFunc(c results.Configuration) func(context.Context) {
	l, err := s.Build.LaunchAt(c)
	if err != nil || l.RefusedReason != "" {
		return func(context.Context) {}
	}
	compileIt := s.Build.CompileFuncFor(l, s.Build.Plan.Workload.Buffers)
	return func(ctx context.Context) {
		defer context.AfterFunc(ctx, s.tuning.stopPrecompiling)() // which may be at work on the same code
		compileIt(compile.AtLowPriority(ctx))
	}
}

func (s *screener) Screen(ctx context.Context, c results.Configuration, bestUS float64) (*results.Point, error) {
	report := s.ReportProgress
	s.ReportProgress = func(string, float64) {} // ReportAndSave shows the whole
	defer func() { s.ReportProgress = report }()

	began := time.Now()
	points, err := s.describeIfItFits(ctx, c)
	if err == nil {
		err = s.Verifier.Check(ctx, engine.PendingPoints(points))
	}
	if err == nil {
		err = s.tuning.checkAssumedValues(points[0])
	}
	if err == nil && len(engine.PendingPoints(points)) > 0 {
		err = s.replanBatches(ctx, points)
	}
	if err != nil {
		return nil, err
	}
	p, checked := points[0], time.Now()
	if p.Status == results.NotRun {
		if err := sampler.TimeUnlessClearlySlower(ctx, s.Worker, measure.SamplerEntry(p), measure.SamplerConfig(s.Sweep), bestUS); err != nil {
			return nil, err
		}
	}
	l, rejection := s.Build.Launches[c], s.Build.CompileErrors[c]
	p.BrieflyTimed, p.Build = true, s.Build.Plan.HowToCompile(l)
	p.Trial = &results.Trial{
		EndSeconds: seconds(s.tuning.spent()), CheckSeconds: seconds(checked.Sub(began)), TimingSeconds: seconds(time.Since(checked)),
		CompileFailed: rejection != nil, CompileTimedOut: rejection != nil && rejection.TimedOut,
	}
	if made := s.Build.Compiled(l); made != nil {
		p.Trial.CompileSeconds, p.Build.ArchFlag = seconds(made.Duration), cmp.Or(made.Code, &compile.Code{}).ArchOption
	}
	return p, nil
}

func seconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e6 }

func (s *screener) Race(ctx context.Context, configurations []results.Configuration) ([]*results.Point, error) {
	points, err := s.describeAndForget(ctx, configurations...)
	if err == nil { // those of an earlier run have not met this worker
		err = s.Verifier.Check(ctx, engine.PendingPoints(points))
	}
	if err == nil {
		err = s.replanBatches(ctx, points)
	}
	if err != nil {
		return nil, err
	}
	entries := lists.Map(engine.PendingPoints(points), measure.SamplerEntry)
	outcome, err := sampler.Run(ctx, s.Worker, entries, measure.SamplerConfig(s.Sweep))
	s.Sampling.UnattributedFailure = outcome.UnattributedFailure
	return points, err
}

// Evaluate is called once, at the end. Only the code that it explains gets an instrumented copy.
func (s *screener) Evaluate(ctx context.Context, proposals []strategy.Proposal, experiments strategy.PaddingPlanner) error {
	points, err := s.Describe(ctx, strategy.ConfigurationsOf(proposals)...)
	if err != nil {
		return err
	}
	for i, p := range points {
		if p.Status == results.NotRun && proposals[i].Role != strategy.Rival {
			s.Build.Copies.StartAssembling(ctx, s.Build.CodeOf(p.BlockAndTunedOnly()), gpu.Copy{Purpose: gpu.ToRecordWarps, RegisterCap: s.registerCapOfCopy(p)})
		}
	}
	return s.Sweep.Evaluate(ctx, proposals, experiments)
}

// registerCapOfCopy is the most registers that keep a point's resident blocks. Without it the driver would compile
// many of the copies again, one after another. It is 0 where one copy serves all the sizes.
func (s *screener) registerCapOfCopy(p *results.Point) int {
	if !s.Build.CodePerSize(p.BlockAndTunedOnly()) {
		return 0
	}
	usage := s.Fits[p].Usage
	for usage.Registers++; usage.Registers <= limit.Registers && s.GPU.Limits.At(usage, p.Block).BlocksPerSM >= p.Occupancy.BlocksPerSM; {
		usage.Registers++
	}
	return max(usage.Registers-1, limit.MinRegisters)
}

func (s *screener) KeepOnly(ctx context.Context, configurations []results.Configuration) {
	s.Worker.Unload(ctx)
	s.Build.KeepOnly(append(configurations, lists.Map(s.Verifier.AgreedPoints(), (*results.Point).BlockAndTunedOnly)...))
}

// replanBatches follows each check, since another configuration's code may need more restored between its launches.
func (s *screener) replanBatches(ctx context.Context, points []*results.Point) error {
	copies := func() string {
		return fmt.Sprint(s.Verifier.BuffersToCopyForBatch()) + fmt.Sprint(s.Build.Job.Capacities())
	}
	if s.Batches.Planned {
		if copies() == s.batchPlanKey {
			return nil
		}
		measure.ForgetBatches(ctx, s.Sweep)
	}
	err := measure.PlanBatches(ctx, s.Sweep, points)
	if s.Batches.Planned {
		s.batchPlanKey = copies()
	}
	return err
}

// ReportAndSave saves as often as it can while that takes no more than a twentieth of the time.
func (s *screener) ReportAndSave() error {
	const leastGap, share = 200 * time.Millisecond, 20
	tried, save := s.tuning.tuner, s.tuning.Save
	line := progressOf(tried)
	s.ReportProgress(line, tried.FractionDone())
	if s.ShowStatus != nil {
		s.ShowStatus(line)
	}
	if save == nil || s.savedPoints == len(tried.Points) || time.Now().Before(s.nextSave) {
		return nil
	}
	began, run := time.Now(), s.Record(telemetry.Log{})
	run.WallSeconds, run.Partial = seconds(began.Sub(s.Started)), true
	err := save(run)
	s.savedPoints, s.nextSave = len(tried.Points), time.Now().Add(max(leastGap, share*time.Since(began)))
	return err
}

func progressOf(t *tuner.Tuner) string {
	size, estimated := t.SpaceSize()
	text := fmt.Sprintf("tuning: %s of %s", count.WithCommas(t.Tried), count.WithCommas(size))
	if estimated {
		text = fmt.Sprintf("tuning: %s of about %.1e", count.WithCommas(t.Tried), float64(size))
	}
	if best := t.Best(); best != nil {
		text += fmt.Sprintf(", best so far %.5g µs at %s", t.BestUS(), results.VaryBlock.PointName(best))
	}
	return text
}
