package engine

import (
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/telemetry"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/version"
	"github.com/blocksweep/blocksweep/results"
)

// Record is the run so far, with no warnings but the strategy's.
func (s *Sweep) Record(log telemetry.Log) *results.Run {
	plan := s.Build.Plan
	run := &results.Run{
		Format: results.FormatVersion, ToolVersion: version.String(), Started: s.Started.UTC().Truncate(time.Millisecond), Device: s.GPU,
		Settings: results.Settings{
			Vary: s.Vary, Cache: s.Build.Job.Cache, Seed: plan.Workload.Seed, ExactThreadCount: s.OnlyDividingSizes, TimeoutSeconds: s.Timeout.Seconds(),
			Energy: s.Energy, Counters: s.Counters,
		},
		Timing: s.Sampling.Timing, Points: CopyPoints(s.Points), DriverSuggested: s.Suggested, PaddedPoints: CopyPoints(s.Padded),
		GridPoints: lists.Map(s.Regridded, func(p *results.Point) results.Point { return *p }),
		Warnings:   []results.Warning{}, Telemetry: append([]results.TelemetryReading{}, log.Readings...),
	}
	s.Build.Record(run)
	k, timing := &run.Kernel, &run.Timing
	k.Usage, k.LocalBytes, k.LargestBlock = s.Facts.KernelFit.Usage, s.Facts.KernelFit.LocalBytes, s.Facts.KernelFit.LargestBlock
	k.Threads, k.StackBytes, k.HeapBytes = s.MaxGridThreads, s.Facts.StackBytes, s.Facts.HeapBytes
	timing.Mode, timing.TickUS, timing.SamplesPerGate = results.Single, s.Facts.Timer.TickUS, s.Facts.Timer.SamplesPerGate
	if s.Batches.LaunchesPerSample > 0 {
		timing.Mode, timing.BatchLaunches = results.Batch, s.Batches.LaunchesPerSample
	}
	if i := slices.Index(s.Points, s.Suggested); i >= 0 {
		run.DriverSuggested = &run.Points[i]
	}
	if plan.CurrentBlock != (results.Dim{}) {
		run.Settings.CurrentBlock = &plan.CurrentBlock
	}
	if s.Repeats > 0 {
		run.Settings.Repeats = new(s.Repeats)
	}
	run.Device.DriverVersion = log.DriverVersion
	if log.GPUName != nil {
		run.Device.Name = *log.GPUName
	}
	s.Verifier.Record(run)
	s.Strategy.Record(run)
	return run
}

// CopyPoints copies points for a record.
func CopyPoints(points []*results.Point) []results.Point {
	return append([]results.Point{}, lists.Map(points, func(p *results.Point) results.Point { return *p })...) // never nil
}
