package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/telemetry"
	"github.com/blocksweep/blocksweep/bench/internal/tune"
	"github.com/blocksweep/blocksweep/bench/internal/verify"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/results"
)

// sweep is one plan under way. It is the strategy.Engine of the plan's axis.
type sweep struct {
	plan     resolvedPlan
	bound    *binding
	client   *worker.Client
	checker  *verify.Checker
	replayed *replayed   // takes the checker's place for a snapshot; otherwise nil
	tuner    *tune.Tuner // nil unless the plan is tuned
	// stopHeadStart ends the compiling that began before the tuner did.
	stopHeadStart func()

	// The Runner sets these once it is this sweep's turn.
	device       results.Device
	report       func(stage string, share float64)
	waitForQuiet func()  // until nothing else is being compiled
	earlierMHz   float64 // the steady clock of the sweep before; 0 if there was none

	facts     gpu.Facts
	described map[results.Configuration]*results.Point
	fits      map[*results.Point]fitNotes
	evaluated
	noCounters string
	noEnergy   string // why the first point that has no Energy has none
}

// newSweep does all that needs no worker.
func newSweep(ctx context.Context, plan resolvedPlan, t toolchain, client *worker.Client, sms int) (_ *sweep, err error) {
	if plan, err = plan.on(ctx, sms, t.compiler, t.arch); err != nil {
		return nil, err
	}
	s := &sweep{plan: plan, client: client}
	if plan.tuned {
		if err := s.prepareTuning(ctx, t); err != nil {
			return nil, err
		}
	}
	return s, s.bind(ctx, t)
}

func (s *sweep) bind(ctx context.Context, t toolchain) (err error) {
	if s.bound, err = bindOrAssume(ctx, s.plan, t); err == nil {
		s.plan = s.bound.plan
		s.checker = verify.New(s.client, &s.bound.job, s.plan.workload, s.plan.Vary)
		s.described, s.fits = map[results.Configuration]*results.Point{}, map[*results.Point]fitNotes{}
	}
	return err
}

// run returns no record if it fails before the first point is proposed.
func (s *sweep) run(ctx context.Context, started time.Time) (*results.Run, error) {
	ctx = s.plan.compilerContext(ctx)
	tuned, err := s.startTuning(ctx, started)
	if err == nil {
		err = s.open(ctx)
	}
	if err != nil {
		return nil, err
	}
	recorder := telemetry.Start(s.device.UUID, started)
	if err = s.learn(ctx); err == nil && tuned != nil {
		err = tuned.run(ctx)
	} else if err == nil {
		err = s.plan.axis.Sweep(ctx, s, s.plan.choices())
	}
	wall := time.Since(started)
	log := recorder.Stop() // before the energy runs, whose power and clocks are not the samples'
	if err == nil && s.plan.Energy {
		s.noEnergy, err = s.measureEnergy(ctx)
		wall = time.Since(started)
	}
	run := s.record(started, log)
	run.WallSeconds, run.Partial = wall.Round(time.Millisecond).Seconds(), err != nil
	if tuned != nil {
		tuned.addTo(run)
	}
	if len(run.Points) == 0 {
		return nil, err
	}
	if err == nil {
		// The times stand without these two, so only an interrupt is an error.
		s.uncounted = cmp.Or(s.uncounted, s.addCeilings(ctx, run))
		if s.plan.Counters && ctx.Err() == nil {
			s.noCounters = s.addCounters(ctx, run)
		}
		if s.uncounted+s.noCounters != "" && ctx.Err() != nil {
			run.Partial, err = true, ctx.Err()
		}
	}
	run.Warnings = append(s.warnings(run.Curve(), log.Err), run.Warnings...)
	return run, err
}

// open blames the input for code that the driver refuses, unless that is known to be good.
func (s *sweep) open(ctx context.Context) (err error) {
	s.facts, err = s.client.Open(ctx, s.device.UUID, &s.bound.job, s.plan.Timeout)
	if failure, ok := errors.AsType[*worker.Failure](err); !ok || !failure.Input || s.plan.workload.KnownGood {
		return err
	}
	// A driver loads the cubins of any toolkit up to its own major version.
	if compiler := s.bound.codeOf(s.bound.job.First).Compiler; majorOf(compiler) > majorOf(s.device.CUDAVersion) {
		return fmt.Errorf("%s is too new for this driver, which supports CUDA %s; update the driver, or name an older nvcc with --compiler (%w)",
			compiler, s.device.CUDAVersion, err)
	}
	return blameInput(err)
}

// majorOf reads 13 from "13.0" or "nvcc 13.0.88", and 0 from "".
func majorOf(version string) int {
	text, _, _ := strings.Cut(version[strings.LastIndex(version, " ")+1:], ".")
	major, _ := strconv.Atoi(text)
	return major
}

func (s *sweep) Device() results.Device { return s.device }

func (s *sweep) SetThreads(ctx context.Context, threads int64) (err error) {
	if s.plan.workload, err = s.plan.workload.WithThreads(threads); err != nil {
		return blameInput(err)
	}
	if err := s.bind(ctx, s.bound.toolchain); err != nil {
		return err
	}
	return s.open(ctx)
}

// Suggestion is for one code and one dimension.
func (s *sweep) Suggestion() (results.Configuration, bool) {
	c := results.Configuration{Block: dim.Of(s.facts.SuggestedBlock)}
	_, bound := s.bound.job.Setups[c]
	return c, (bound || slices.Contains(s.bound.suggestable, c)) && !s.plan.shaped() && !s.bound.codePerSize(s.bound.job.First)
}

func (s *sweep) RoughUS(p *results.Point) float64 {
	return float64(s.client.Estimate(gpu.LaunchOf(p))) / float64(time.Microsecond)
}

func (s *sweep) DispatchUS(ctx context.Context, p *results.Point) (float64, error) {
	group, err := s.client.Time(ctx, []gpu.Launch{gpu.Floor, gpu.LaunchOf(p).Emptied()})
	if err != nil {
		return 0, err
	}
	return group.TimeUS[1] - group.TimeUS[0], nil
}
