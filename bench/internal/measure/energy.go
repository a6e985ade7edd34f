package measure

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/clock"
	"github.com/blocksweep/blocksweep/bench/internal/telemetry"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// EnergyRunTime is how long each size runs. The counter is read from its first step after settleTime, in which the power reaches its level.
	EnergyRunTime = 440 * time.Millisecond
	settleTime    = 30 * time.Millisecond
	// A counter with slower steps gets runs that double, up to maxEnergyRunTime.
	maxEnergyRunTime = 8 * EnergyRunTime
	// Above this share of its power limit a GPU swings its clock down and up, and a run must be long enough to hold a whole swing.
	nearPowerLimitShare = 0.9
	runTimeAtPowerLimit = 3 * EnergyRunTime
	// Over this long, the lag of the power's readings matters little though the sizes change.
	minPowerCheckTime = 3 * telemetry.PowerLag

	// These are shares of a run's time that the launches take. Above the first, what surrounds them is too little to be measured apart.
	// Below the second, it is too much to be taken off.
	kernelShareToIgnoreOverhead, minKernelShare = 0.95, 0.25
)

// energyMeasurer measures one point after another.
type energyMeasurer struct {
	*engine.Sweep
	meter         *telemetry.Meter
	runTime       time.Duration
	atPowerLimit  bool    // the last run was near the power limit, so the clock is still swinging when the next starts
	overheadWatts float64 // of flushing and restoring alone; 0 until it is needed
}

// addEnergy gives each timed point its Energy.
func addEnergy(ctx context.Context, s *engine.Sweep) error {
	if !s.Energy || len(engine.TimedPoints(s.Points)) == 0 {
		return nil
	}
	whyNot, err := measureEnergy(ctx, s)
	s.Warn(results.WarnNoEnergy, engine.WrapIfNotEmpty("energy is left empty where it could not be measured: ", whyNot, ""))
	return err
}

// measureEnergy returns the first reason why a point got no Energy.
func measureEnergy(ctx context.Context, s *engine.Sweep) (whyNot string, _ error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	meter, err := telemetry.StartMeter(ctx, s.GPU.UUID)
	if err != nil {
		return err.Error(), ctx.Err()
	}
	e, began := energyMeasurer{Sweep: s, meter: meter, runTime: EnergyRunTime}, time.Now()
	whyNot, err = e.measureAll(ctx)
	if err != nil || !e.energyCounterReadsLow(ctx, began) {
		return whyNot, cmp.Or(err, ctx.Err())
	}
	meter.SwitchToPowerReadings()
	for _, p := range s.Points {
		p.Energy = nil
	}
	e = energyMeasurer{Sweep: s, meter: meter, runTime: EnergyRunTime}
	return e.measureAll(ctx)
}

// energyCounterReadsLow holds the counter against the power, since on some GPUs it loses energy.
// Where the runs so far leave a doubt, a long run of one size settles it.
func (e *energyMeasurer) energyCounterReadsLow(ctx context.Context, began time.Time) bool {
	points := slices.DeleteFunc(engine.TimedPoints(e.Points), func(p *results.Point) bool { return p.Energy == nil })
	if len(points) == 0 || time.Since(began) >= minPowerCheckTime && !e.meter.EnergyCounterReadsLow(began, time.Now()) {
		return false
	}
	l := gpu.LaunchOf(points[0]).InBatch(e.Batches.Launches)
	run, err := worker.Call(ctx, e.Worker, gpu.RunSustained{Launch: l, Duration: telemetry.PowerLag + e.runTime})
	// If that run fails, nothing speaks for the counter. The next runs meet the failure too, and report it.
	return ctx.Err() == nil && (err != nil || e.meter.EnergyCounterReadsLow(run.Began.Add(settleTime), run.Ended))
}

func (e *energyMeasurer) measureAll(ctx context.Context) (whyNot string, _ error) {
	points := engine.TimedPoints(e.Points)
	// The GPU warms as it goes, and that must not pass for a trend along the sizes.
	for done, i := range rand.New(rand.NewPCG(e.Seed, 0)).Perm(len(points)) {
		e.ReportProgress("measuring energy", float64(done)/float64(len(points)))
		why, err := e.measure(ctx, points[i])
		if failure := worker.KernelFailure(err); failure != nil {
			failure.MarkPoint(points[i], "in its sustained run: ")
			continue
		}
		if whyNot = cmp.Or(whyNot, why); err != nil || e.runTime > maxEnergyRunTime {
			return whyNot, err
		}
	}
	return whyNot, nil
}

func (e *energyMeasurer) measure(ctx context.Context, p *results.Point) (whyNot string, err error) {
	l := gpu.LaunchOf(p).InBatch(e.Batches.Launches)
	swinging := e.atPowerLimit
	run, watts, err := e.runForWatts(ctx, l, false)
	if err == nil && e.atPowerLimit && !swinging {
		run, watts, err = e.runForWatts(ctx, l, false)
	}
	share := run.TimedUS / run.TotalUS
	if watts > 0 && share >= minKernelShare && share < kernelShareToIgnoreOverhead && e.overheadWatts == 0 {
		_, e.overheadWatts, err = e.runForWatts(ctx, l, true)
	}
	switch {
	case err != nil:
		return "", err
	case e.runTime > maxEnergyRunTime:
		return fmt.Sprintf("NVML's energy counter did not rise twice in %v", maxEnergyRunTime), nil
	case share < kernelShareToIgnoreOverhead:
		watts = (watts - (1-share)*e.overheadWatts) / share
	}
	if share < minKernelShare || watts <= 0 {
		return fmt.Sprintf("at %s the kernel has only %.0f%% of a sustained run, beside flushing and restoring; use a larger problem or a warm cache", e.Vary.PointName(p), 100*share), nil
	}
	p.Energy = &results.Energy{Watts: watts, JoulesPerLaunch: watts * run.TimedUS / 1e6 / float64(run.Samples*max(1, l.BatchLaunches)), MeasuredSeconds: run.Ended.Sub(run.Began).Seconds()}
	return "", nil
}

// runForWatts returns no watts if the counter does not rise.
func (e *energyMeasurer) runForWatts(ctx context.Context, l gpu.Launch, withoutKernel bool) (run clock.SustainedRun, watts float64, err error) {
	for ; e.runTime <= maxEnergyRunTime; e.runTime *= 2 {
		duration := e.runTime
		if e.atPowerLimit {
			duration = max(duration, runTimeAtPowerLimit)
		}
		if e.meter.UsesPowerReadings() {
			duration += telemetry.PowerLag
		}
		if run, err = worker.Call(ctx, e.Worker, gpu.RunSustained{Launch: l, Duration: duration, WithoutKernel: withoutKernel}); err != nil {
			return run, 0, err
		}
		if watts = e.meter.Watts(run.Began.Add(settleTime), run.Ended); watts > 0 {
			e.atPowerLimit = e.meter.LimitWatts != nil && watts > nearPowerLimitShare**e.meter.LimitWatts
			return run, watts, nil
		}
	}
	return run, 0, nil
}
