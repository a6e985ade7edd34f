package bench

import (
	"slices"
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu/check"
	"github.com/blocksweep/blocksweep/bench/internal/telemetry"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/internal/version"
	"github.com/blocksweep/blocksweep/results"
)

func (s *sweep) record(started time.Time, log telemetry.Log) *results.Run {
	w, first, code := s.plan.workload, s.bound.launches[s.bound.job.First], s.bound.codeOf(s.bound.job.First)
	run := &results.Run{
		Format: results.Format, ToolVersion: version.String(), Started: started.UTC().Truncate(time.Millisecond),
		Device: s.device, Inputs: s.bound.recordedInputs(),
		Kernel: results.Kernel{
			Name: w.Name, Entry: code.Name, SHA256: code.SHA256(), Compiler: code.Compiler, Spec: w.Spec, Written: written(w.Source), ExternC: code.Entry == code.Name,
			CheckedAgainst: checkedAgainst(w, s.bound.job.Rules),
			Parameters:     w.Parameters, Threads: s.threads, Bytes: first.Bytes, FLOPs: first.FLOPs, CodePerSize: s.bound.codePerSize(s.bound.job.First),
			Usage: s.facts.Kernel.Usage, LocalBytes: s.facts.Kernel.LocalBytes, LargestBlock: s.facts.Kernel.LargestBlock,
			Cooperative: first.IsCooperative(), StackBytes: s.facts.StackBytes, HeapBytes: s.facts.HeapBytes,
		},
		Settings: results.Settings{Vary: s.plan.Vary, Cache: s.plan.Cache, Seed: w.Seed, Exact: s.plan.Exact, TimeoutSeconds: s.plan.Timeout.Seconds(), Energy: s.plan.Energy, Counters: s.plan.Counters},
		Timing:   s.outcome.Timing,
		Points:   values(s.points), Suggested: s.suggested, Padded: values(s.padded),
		Telemetry: append([]results.Reading{}, log.Readings...),
	}
	run.Kernel.Macros, run.Kernel.MacrosInHeaders, run.Kernel.ExternCNames = s.bound.macros, s.bound.macrosInHeaders, s.bound.externC
	run.Timing.Mode, run.Timing.TickUS, run.Timing.SamplesPerGate = results.Single, s.facts.Timer.TickUS, s.facts.Timer.SamplesPerGate
	if run.Timing.BatchLaunches = s.batchLaunches(); run.Timing.BatchLaunches > 0 {
		run.Timing.Mode = results.Batch
	}
	if i := slices.Index(s.points, s.suggested); i >= 0 {
		run.Suggested = &run.Points[i]
	}
	if s.replayed != nil {
		run.Replay, run.Kernel.CheckedAgainst = new(s.replayed.Replay), results.ProgramResult
	}
	if s.plan.Current != (results.Dim{}) {
		run.Settings.Current = new(s.plan.Current)
	}
	if s.plan.Repeats > 0 {
		run.Settings.Repeats = new(s.plan.Repeats)
	}
	if run.Timing.Restored = s.restored(); len(timed(s.points)) > 0 {
		run.Outputs = s.checker.Outputs
	}
	if run.Device.DriverVersion = log.DriverVersion; log.Name != nil {
		run.Device.Name = *log.Name
	}
	return run
}

// readMacros is done once, since a tuning makes its record again and again.
func (b *binding) readMacros() {
	var tunedDefines []string
	for _, name := range b.plan.tuning().Names {
		if name.Kind == workload.Define {
			tunedDefines = append(tunedDefines, name.Name)
		}
	}
	code := b.codeOf(b.job.First)
	b.macros, b.macrosInHeaders = code.OwnMacros(tunedDefines)
	b.externC = code.ExternCNames()
}

func written(source workload.Source) *results.Build {
	b := &results.Build{Defines: source.Defines}
	if strings.Contains(source.Entry, "<") {
		b.Entry = source.Entry
	}
	return b
}

func (s *sweep) buildOf(l workload.Launch) *results.Build {
	b := &results.Build{RegisterCap: l.RegisterCap}
	if l.Source.Entry != s.plan.workload.Source.Entry || s.plan.tuning().Has(tuning.Entry) {
		b.Entry = l.Source.Entry
	}
	for _, define := range l.Source.Defines {
		if workload.IsConstexpr(l.Source, define) {
			b.Constexprs = append(b.Constexprs, define)
		} else {
			b.Defines = append(b.Defines, define)
		}
	}
	return b
}

func values(points []*results.Point) []results.Point {
	copied := make([]results.Point, len(points))
	for i, p := range points {
		copied[i] = *p
	}
	return copied
}

// checkedAgainst names the weakest standard that any output is held to.
func checkedAgainst(w *workload.Workload, rules check.Rules) results.Standard {
	standard := results.Unchecked
	for i, b := range w.Buffers {
		switch {
		case b.Check == workload.Nothing:
		case b.Expect != nil:
			standard = results.CPUReference
		case !rules.Fixed(i):
			return results.OtherSizes
		default:
			standard = results.OwnReference
		}
	}
	return standard
}
