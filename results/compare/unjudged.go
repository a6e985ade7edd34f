package compare

import (
	"slices"

	"github.com/blocksweep/blocksweep/results"
)

// whyUnfitAsBaseline says why a run must not become a baseline unless someone asks for that, or is empty.
func whyUnfitAsBaseline(run *results.Run) string {
	var written, notFinite int64
	for _, o := range run.Outputs {
		written, notFinite = written+o.WrittenElements, notFinite+o.NotFiniteElements
	}
	switch {
	case run.HasWarning(results.WarnSharedGPU):
		return "another process was using the GPU"
	case run.HasWarning(results.WarnLowClock) || run.LowClockReason() != "":
		return "the SM clock was low"
	case run.HasWarning(results.WarnWritesNothing) && written == 0:
		return "the kernel writes nothing"
	case written > 0 && notFinite == written:
		return "the kernel writes only NaN or infinities"
	}
	return ""
}

// whyNotJudged is empty for a sweep that is red, or is known to be no worse.
func (s *Sweep) whyNotJudged() string {
	noWorse := func(size Size) bool {
		return size.Verdict == Same || size.Verdict == Faster ||
			size.Verdict == Inconclusive && *size.ChangePct < -s.ThresholdPct && size.whyInconclusive != sharedGPU
	}
	switch suspect := s.firstMayBeSlower(); {
	case s.Verdict.isRegression():
		return ""
	case s.Verdict == NotJudged && s.fasterWithOtherOutput():
		return "it computes other values in less time"
	case s.Verdict == New || s.Verdict == NotJudged:
		why := "another problem"
		switch {
		case s.Verdict == New:
			why = "no baseline"
		case !sameGPUModel(s.Old, s.New):
			why = "another model of GPU"
		case s.Old.TimingMode() != s.New.TimingMode():
			why = "another kind of timing"
		case s.slowedMoreThanThreadsGrew():
			why += ", which is slower for its threads than the old one"
		}
		if unfit := whyUnfitAsBaseline(s.New); unfit != "" {
			why += ", and none is pinned because " + unfit
		}
		return why
	case suspect != nil && suspect.slowLaunchText != "" && suspect.whyInconclusive != sharedGPU:
		return "it may be slower, since some launches were slow"
	case suspect != nil:
		return "it may be slower, but " + suspect.reasonWithoutAdvice
	case len(s.With(New)) > 0 && whyUnfitAsBaseline(s.New) != "":
		return "some sizes have no baseline, and none is pinned because " + whyUnfitAsBaseline(s.New)
	case slices.ContainsFunc(s.Sizes, noWorse):
		return ""
	case s.Old.HasWarning(results.WarnSharedGPU):
		return "another process was using the GPU in the baseline"
	}
	return "too noisy or too short to tell"
}

// slowedMoreThanThreadsGrew reports whether a sweep of another problem has slowed by more than its threads have grown.
// An edit and a regression may have come on the same night.
func (s *Sweep) slowedMoreThanThreadsGrew() bool {
	growth := max(1, float64(s.New.Kernel.Threads)/float64(s.Old.Kernel.Threads))
	alike := sameGPUModel(s.Old, s.New) && s.Old.Settings.Vary == s.New.Settings.Vary && s.Old.Settings.Cache == s.New.Settings.Cache
	return alike && slices.ContainsFunc(s.Sizes, func(size Size) bool {
		return size.ChangePct != nil && *size.NewUS > *size.OldUS*growth*(1+s.ThresholdPct/100)
	})
}

// batchingRefusedInOneRun reports whether batches were refused in only one of the runs. A change to the kernel or its time can cause that.
func (s *Sweep) batchingRefusedInOneRun() bool {
	return sameGPUModel(s.Old, s.New) && s.Old.TimingMode() != s.New.TimingMode() && (s.Old.HasWarning(results.WarnBatchingRefused) || s.New.HasWarning(results.WarnBatchingRefused))
}

// MayBeSlower reports whether any size looks slower, although its verdict is Inconclusive.
func (s Sweep) MayBeSlower() bool { return s.firstMayBeSlower() != nil }

func (s Sweep) firstMayBeSlower() *Size {
	if i := slices.IndexFunc(s.Sizes, func(size Size) bool { return size.MayBeSlower }); i >= 0 {
		return &s.Sizes[i]
	}
	return nil
}

// JobVerdict is what a job should report: Failed, Slower, or "" for a pass.
// If the comparison is Strict, a slowdown that is inconclusive counts as Slower, and any other sweep that was not judged as Failed.
func (c *Comparison) JobVerdict() Verdict {
	switch {
	case c.Verdict.isRegression():
		return c.Verdict
	case !c.Strict:
		return ""
	case slices.ContainsFunc(c.Sweeps, Sweep.MayBeSlower):
		return Slower
	case slices.ContainsFunc(c.Sweeps, func(s Sweep) bool { return s.NotJudgedBecause != "" }):
		return Failed
	}
	return ""
}
