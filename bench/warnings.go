package bench

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// floorShare is the part of the best time above which the timer's floor gets a warning.
	floorShare = 0.2
	// floorShareWanted is where the suggested thread count would bring it.
	floorShareWanted = 0.05
)

// warnings lists the caveats on a finished run.
func (s *sweep) warnings(run *results.Run, telemetryErr error) []results.Warning {
	outcome, summary := s.outcome, run.Summarize()
	all := []results.Warning{
		{Code: results.WarnUnattributed, Message: around("a group of several sizes failed, and no size failed again alone: ", outcome.Unattributed, "")},
		{Code: results.WarnSuggested, Message: suggestedFailed(run)},
		{Code: results.WarnOccupancy, Message: s.occupancyMismatch()},
		{Code: results.WarnSpec, Message: strings.Join(slices.Concat(s.bound.doubts(), s.weakChecks(), s.faultHints()), "; ")},
		{Code: results.WarnDefine, Message: strings.Join(s.bound.ineffectiveDefines, ". ")},
		{Code: results.WarnDebugCode, Message: s.bound.debugCode()},
		{Code: results.WarnRate, Message: impossibleRate(run, summary)},
		{Code: results.WarnNoOutput, Message: s.writesNothing(run)},
		{Code: results.WarnNotFinite, Message: notFinite(run)},
		{Code: results.WarnThreadsVary, Message: threadsVary(run)},
		{Code: results.WarnUngated, Message: around("the times include host latency, because samples could not be queued ahead (", outcome.Ungated, ")")},
		{Code: results.WarnLowClock, Message: lowClock(run, summary)},
		{Code: results.WarnSlowLaunches, Message: slowLaunches(run, summary)},
		{Code: results.WarnSharedGPU, Message: sharedGPU(run)},
		{Code: results.WarnFloor, Message: s.floorHides(run, summary)},
		{Code: results.WarnNoBatch, Message: s.notBatched()},
		{Code: results.WarnNoEnergy, Message: around("energy is left empty where it could not be measured: ", s.noEnergy, "")},
		{Code: results.WarnExperiment, Message: experimentFailed(run)},
		{Code: results.WarnNoAchieved, Message: around("achieved occupancy is left empty where it could not be measured, and no loss there is put down to drain (", s.unprobed, ")")},
		{Code: results.WarnNoCounts, Message: around("the explanation lacks counts of the kernel's work, and may name no bound (", s.uncounted, "); --counters needs none")},
		{Code: results.WarnNoCounters, Message: around("no hardware counters were read: ", s.noCounters, "")},
	}
	if telemetryErr != nil {
		all = append(all, results.Warning{Code: results.WarnNoTelemetry,
			Message: fmt.Sprintf("power, temperature and other processes were not recorded (%v); the timings do not need them", telemetryErr)})
	}
	return slices.DeleteFunc(all, func(w results.Warning) bool { return w.Message == "" })
}

func around(before, cause, after string) string {
	if cause == "" {
		return ""
	}
	return before + cause + after
}

func suggestedFailed(run *results.Run) string {
	if p := run.Suggested; p != nil && p.Status.Failed() {
		return fmt.Sprintf("the driver's suggested size, %d, has the status %s: %s", p.Block, p.Status, p.Reason)
	}
	return ""
}

func experimentFailed(run *results.Run) string {
	for _, p := range run.Padded {
		if p.Status.Failed() {
			return fmt.Sprintf("the explanation lacks part of its occupancy experiment: %s has the status %s: %s", results.VaryOccupancy.Name(&p), p.Status, p.Reason)
		}
	}
	return ""
}

func (s *sweep) occupancyMismatch() string {
	var mismatches []string
	for _, p := range slices.Concat(s.points, s.suggestedAlone()) {
		if mismatch := s.fits[p].mismatch; mismatch != "" {
			mismatches = append(mismatches, mismatch)
		}
	}
	if len(mismatches) == 0 {
		return ""
	}
	return fmt.Sprintf("the driver and sweep's occupancy calculator disagree at %s (%s); the driver's figures are shown, without a limiter",
		count.Of(len(mismatches), "size"), mismatches[0])
}

func threadsVary(run *results.Run) string {
	least, most := run.ThreadRange()
	if least == most || run.Replay != nil || run.Points[0].Configuration(run.Settings.Vary).Grid > 0 {
		return ""
	}
	return fmt.Sprintf("the spec's grid does not hold the thread count fixed: it goes from %s to %s. "+
		"The sizes are compared as ways to do the same work", count.Format(least), count.Format(most))
}

// writesNothing is about the output that the sizes agree on.
func (s *sweep) writesNothing(run *results.Run) string {
	var idle []string
	var written int64
	for _, o := range run.Outputs {
		if o.Written == 0 && !o.InPlace {
			idle = append(idle, o.Name)
		}
		written += o.Written
	}
	switch {
	case written == 0 && len(timed(s.points)) > 0 && len(s.checker.Variables) == 0 && run.Replay == nil:
		return "the kernel writes nothing, so the times may be of no real work. Check its arguments, and which buffers are outputs"
	case idle != nil:
		return "the kernel writes nothing to " + strings.Join(idle, ", ") + ". Check its arguments, and which buffers are outputs"
	}
	return ""
}

func notFinite(run *results.Run) string {
	for _, o := range run.Outputs {
		if o.MostlyNotFinite() {
			return fmt.Sprintf("%s of the %s values written to %s are NaN or infinite, so comparing them proves little. Give the kernel inputs that suit it",
				count.Format(o.NotFinite), count.Format(o.Written), o.Name)
		}
	}
	return ""
}

func lowClock(run *results.Run, summary results.Summary) string {
	low, total, lowest := 0, 0, math.Inf(1)
	for _, row := range summary.Rows {
		if row.Measured == nil {
			continue
		}
		total += row.Measured.Samples
		if row.Measured.LowClock > 0 {
			low, lowest = low+row.Measured.LowClock, min(lowest, slices.Min(row.Point.Samples.SMMHz))
		}
	}
	if low == 0 {
		return around("", run.ClockHeldDown(), ", so all the times are long. Let the GPU cool, and check it with nvidia-smi -q -d PERFORMANCE")
	}
	var reasons []string
	for _, reading := range run.Telemetry {
		reasons = append(reasons, reading.ThrottleReasons...)
	}
	slices.Sort(reasons)
	return fmt.Sprintf("resting did not keep the SM clock at %.0f MHz%s, so %s of %s ran slower, down to %.0f MHz, and were kept. "+
		"Let the GPU cool, or use fewer threads", *run.Timing.SteadySMMHz,
		around(" (", strings.Join(slices.Compact(reasons), ", "), ")"), count.Format(int64(low)), count.Of(total, "sample"), lowest)
}

func slowLaunches(run *results.Run, summary results.Summary) string {
	best := summary.Best()
	if best == nil {
		return ""
	}
	s := stats.Describe(best.Point.Samples.TimeUS, best.Point.Samples.TickUS)
	if s.Outliers <= stats.Strays || !s.OutliersMatter() {
		return ""
	}
	return fmt.Sprintf("%d of the %d launches at %s were left out of its mean as outliers, and with them it is %.1f µs, not %.1f. "+
		"Look for work that the kernel does only now and then, or another process on the GPU", s.Outliers, s.Samples, run.Settings.Vary.Name(best.Point), s.MeanOfAll, s.Mean)
}

// sharedGPU counts processes, not their IDs, which in a container belong to another namespace.
func sharedGPU(run *results.Run) string {
	computing, drawing := 0, 0
	for _, reading := range run.Telemetry {
		computing, drawing = max(computing, *cmp.Or(reading.Processes, new(0))), max(drawing, *cmp.Or(reading.GraphicsProcesses, new(0)))
	}
	switch {
	case computing > 1:
		return fmt.Sprintf("another process is using this GPU (%d in all, with sweep), which can slow any sample. "+
			"Find it with nvidia-smi, or choose an idle GPU with --device", computing)
	case drawing > 0:
		return fmt.Sprintf("this GPU also draws a desktop or other graphics (%s), which can slow any sample. "+
			"Close what nvidia-smi lists with the type G, or choose another GPU with --device", count.Of(drawing, "program"))
	}
	return ""
}

func (s *sweep) floorHides(run *results.Run, summary results.Summary) string {
	best := summary.Best()
	if best == nil || run.TimingMode() == results.Batch || summary.FloorUS == nil || *summary.FloorUS < floorShare*best.Measured.MeanUS {
		return ""
	}
	floor, mean := *summary.FloorUS, best.Measured.MeanUS
	// Below the floor itself, the kernel's own share of the time is mostly start-up and says little about scaling.
	growth := floor / floorShareWanted / max(mean-floor, floor/2)
	threads := max(float64(run.Kernel.Threads), float64(run.Device.SMs*run.Device.Limits.WarpsPerSM*occupancy.WarpSize)) * growth
	advice := fmt.Sprintf("Use more threads, such as --threads 2^%.0f", math.Ceil(math.Log2(threads)))
	if !s.plan.workload.TakesThreads {
		advice = "Use a larger problem"
	}
	if advice = cmp.Or(s.plan.axis.FloorAdvice, advice); s.batches == nil || s.batches.Refused == "" {
		advice = "Use --timing batch. Or " + strings.ToLower(advice[:1]) + advice[1:]
	}
	return fmt.Sprintf("the timer reads %.1f µs for an empty kernel, against %.1f µs for the best size, so it hides small differences. %s", floor, mean, advice)
}

func (s *sweep) notBatched() string {
	if s.batches == nil || s.plan.Timing != results.Batch && !s.matchesProgram() {
		return ""
	}
	return around("single launches were timed, not batches, because ", s.batches.Refused, "")
}

func impossibleRate(run *results.Run, summary results.Summary) string {
	for _, row := range summary.Rows {
		if rate := run.ImpossibleRate(row); rate != "" {
			return fmt.Sprintf("%s would reach %s, which this GPU cannot. Either the timed launches do less work than the spec says, "+
				"or its `bytes` or `flops` are too high; check those, and any `restore: false`", run.Settings.Vary.Name(row.Point), rate)
		}
	}
	return ""
}
