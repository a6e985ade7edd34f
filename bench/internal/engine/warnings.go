package engine

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// maxTimerFloorShare is the part of the best time above which the timer's floor gets a warning.
	maxTimerFloorShare = 0.2
	// targetTimerFloorShare is where the suggested thread count would bring it.
	targetTimerFloorShare = 0.05
)

// warningOrder has the gravest first. Other codes come last.
var warningOrder = []results.WarningCode{
	results.WarnUnattributedFailure, results.WarnSuggestedSizeFailed, results.WarnOccupancyMismatch, results.WarnDoubtfulSpec, results.WarnIneffectiveDefine, results.WarnDebugCode,
	results.WarnImpossibleRate, results.WarnWritesNothing, results.WarnNotFinite, results.WarnThreadsVary, results.WarnNotQueuedAhead, results.WarnLowClock,
	results.WarnSlowLaunches, results.WarnSharedGPU, results.WarnTimerFloor, results.WarnBatchingRefused, results.WarnNoEnergy, results.WarnPaddedLaunchFailed,
	results.WarnNoEvidence, results.WarnNoAchievedOccupancy, results.WarnNoCounts, results.WarnNoCounters, results.WarnNoTelemetry,
}

// Warn sets the run's one warning with this code. An empty message takes it back.
func (s *Sweep) Warn(code results.WarningCode, message string) { s.warnings[code] = message }

// Warning returns the message that a code has so far.
func (s *Sweep) Warning(code results.WarningCode) string { return s.warnings[code] }

// listWarnings lists the caveats on a finished run.
func listWarnings(s *Sweep, run *results.Run, telemetryErr error) []results.Warning {
	for _, w := range s.Build.Warnings {
		separator := "; "
		if w.Code == results.WarnIneffectiveDefine { // whose messages hold semicolons
			separator = ". "
		}
		s.Warn(w.Code, WrapIfNotEmpty("", s.Warning(w.Code), separator)+w.Message)
	}
	summary := run.Summarize()
	maps.Copy(s.warnings, map[results.WarningCode]string{
		results.WarnUnattributedFailure: WrapIfNotEmpty("a group of several sizes failed, and no size failed again alone: ", s.Sampling.UnattributedFailure, ""),
		results.WarnSuggestedSizeFailed: failedSuggestionWarning(run),
		results.WarnOccupancyMismatch:   occupancyMismatchWarning(s),
		results.WarnImpossibleRate:      impossibleRateWarning(run, summary),
		results.WarnNotQueuedAhead:      WrapIfNotEmpty("the times include host latency, because samples could not be queued ahead (", s.Sampling.WhyUngated, ")"),
		results.WarnLowClock:            lowClockWarning(run, summary),
		results.WarnSlowLaunches:        slowLaunchesWarning(run, summary),
		results.WarnSharedGPU:           SharedGPUWarning(run),
		results.WarnTimerFloor:          timerFloorWarning(s, run, summary),
		results.WarnPaddedLaunchFailed:  failedPaddingWarning(run),
	})
	if telemetryErr != nil {
		s.Warn(results.WarnNoTelemetry, fmt.Sprintf("power, temperature and other processes were not recorded (%v); the timings do not need them", telemetryErr))
	}
	s.Verifier.Warn(run)
	all := []results.Warning{}
	for _, code := range slices.Concat(warningOrder, slices.Sorted(maps.Keys(s.warnings))) {
		if w := (results.Warning{Code: code, Message: s.warnings[code]}); w.Message != "" && !slices.Contains(all, w) {
			all = append(all, w)
		}
	}
	return all
}

// WrapIfNotEmpty is empty if the cause is.
func WrapIfNotEmpty(before, cause, after string) string {
	if cause == "" {
		return ""
	}
	return before + cause + after
}

func failedSuggestionWarning(run *results.Run) string {
	if p := run.DriverSuggested; p != nil && p.Status.Failed() {
		return fmt.Sprintf("the driver's suggested size, %d, has the status %s: %s", p.Block, p.Status, p.Reason)
	}
	return ""
}

func failedPaddingWarning(run *results.Run) string {
	for _, p := range run.PaddedPoints {
		if p.Status.Failed() {
			return fmt.Sprintf("the explanation lacks part of its occupancy experiment: %s has the status %s: %s", results.VaryOccupancy.PointName(&p), p.Status, p.Reason)
		}
	}
	return ""
}

func occupancyMismatchWarning(s *Sweep) string {
	var mismatches []string
	for _, p := range slices.Concat(s.Points, unrequestedSuggestion(s)) {
		fit := s.Fits[p]
		calculated := s.GPU.Limits.At(fit.Usage, p.Block).BlocksPerSM
		if fit.BlocksPerSM != calculated && p.Block <= fit.LargestBlock && !p.Padded() {
			mismatches = append(mismatches, fmt.Sprintf("block %s: %d blocks an SM, not %d", p.BlockLabel(), fit.BlocksPerSM, calculated))
		}
	}
	if len(mismatches) == 0 {
		return ""
	}
	return fmt.Sprintf("the driver and sweep's occupancy calculator disagree at %s (%s); the driver's figures are shown, without a limiter",
		count.Of(len(mismatches), "size"), mismatches[0])
}

func lowClockWarning(run *results.Run, summary results.Summary) string {
	low, total, lowest := 0, 0, math.Inf(1)
	for _, row := range summary.Rows {
		if row.Measured == nil {
			continue
		}
		total += row.Measured.Samples
		if row.Measured.LowClockSamples > 0 {
			low, lowest = low+row.Measured.LowClockSamples, min(lowest, slices.Min(row.Point.Samples.SMMHz))
		}
	}
	if low == 0 {
		return WrapIfNotEmpty("", run.LowClockReason(), ", so all the times are long. Let the GPU cool, and check it with nvidia-smi -q -d PERFORMANCE")
	}
	var reasons []string
	for _, reading := range run.Telemetry {
		reasons = append(reasons, reading.ThrottleReasons...)
	}
	return fmt.Sprintf("resting did not keep the SM clock at %.0f MHz%s, so %s of %s ran slower, down to %.0f MHz, and were kept. "+
		"Let the GPU cool, or use fewer threads", *run.Timing.SteadySMMHz,
		WrapIfNotEmpty(" (", strings.Join(lists.SortedDistinct(reasons), ", "), ")"), count.WithCommas(low), count.Of(total, "sample"), lowest)
}

func slowLaunchesWarning(run *results.Run, summary results.Summary) string {
	best := summary.Best()
	if best == nil {
		return ""
	}
	s := stats.Describe(best.Point.Samples.TimeUS, best.Point.Samples.TickUS)
	if s.OutlierCount <= stats.MaxStraySamples || !s.OutliersMatter() {
		return ""
	}
	return fmt.Sprintf("%d of the %d launches at %s were left out of its mean as outliers, and with them it is %.1f µs, not %.1f. "+
		"Look for work that the kernel does only now and then, or another process on the GPU", s.OutlierCount, s.SampleCount, run.Settings.Vary.PointName(best.Point), s.MeanWithOutliers, s.Mean)
}

// SharedGPUWarning is empty for a GPU that sweep has to itself. It counts processes, not their IDs, which in a container belong to another namespace.
func SharedGPUWarning(run *results.Run) string {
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

func timerFloorWarning(s *Sweep, run *results.Run, summary results.Summary) string {
	best := summary.Best()
	if best == nil || run.TimingMode() == results.Batch || summary.TimerFloorUS == nil || *summary.TimerFloorUS < maxTimerFloorShare*best.Measured.MeanUS {
		return ""
	}
	floor, mean := *summary.TimerFloorUS, best.Measured.MeanUS
	// Below the floor itself, the kernel's own share of the time is mostly start-up and says little about scaling.
	growth := floor / targetTimerFloorShare / max(mean-floor, floor/2)
	threads := max(float64(run.Kernel.Threads), float64(run.Device.SMs*run.Device.Limits.WarpsPerSM*occupancy.WarpSize)) * growth
	advice := fmt.Sprintf("Use more threads, such as --threads 2^%.0f", math.Ceil(math.Log2(threads)))
	if !s.Build.Plan.Workload.AcceptsThreadCount {
		advice = "Use a larger problem"
	}
	advice = cmp.Or(s.Build.Plan.Axis.ShortKernelAdvice, advice)
	if s.Batches.Refused == "" {
		advice = "Use --timing batch. Or " + strings.ToLower(advice[:1]) + advice[1:]
	}
	return fmt.Sprintf("the timer reads %.1f µs for an empty kernel, against %.1f µs for the best size, so it hides small differences. %s", floor, mean, advice)
}

func impossibleRateWarning(run *results.Run, summary results.Summary) string {
	for _, row := range summary.Rows {
		if rate := run.DescribeImpossibleRate(row); rate != "" {
			return fmt.Sprintf("%s would reach %s, which this GPU cannot. Either the timed launches do less work than the spec says, "+
				"or its `bytes` or `flops` are too high; check those, and any `restore: false`", run.Settings.Vary.PointName(row.Point), rate)
		}
	}
	return ""
}
