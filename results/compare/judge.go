package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/internal/smclock"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

const (
	// falseAlarmChance is the chance that noise alone takes any size of a whole comparison beyond its allowance.
	falseAlarmChance = 0.01
	// equivalenceAlpha makes the 90% interval of a test for equivalence, which errs in 5% on either side.
	equivalenceAlpha = 0.1
	// runToRunSigmaShare is the standard deviation that a mean is assumed to have from one process to the next, beyond its samples'.
	runToRunSigmaShare = 0.003
)

type sweepJudge struct {
	Options
	sizesInAllSweeps int // in the whole comparison
}

func (j sweepJudge) judgeSweep(olds []*results.Sweep, sweep results.Sweep) Sweep {
	s := Sweep{ID: sweep.ID, Label: sweep.Label(), Verdict: New, ThresholdPct: j.thresholdPct(olds, sweep), New: sweep.Run, Changes: []NonTimingChange{}, Sizes: []Size{}}
	if olds != nil {
		s.Old = olds[0].Run
	}
	if s.New != nil {
		s.Sizes, s.Changes = j.judgeSizes(s.Old, s.New, s.ThresholdPct)
		for _, later := range olds[min(1, len(olds)):] {
			if whyNotComparable(later.Run, s.New) == "" {
				more, _ := j.judgeSizes(later.Run, s.New, s.ThresholdPct)
				s.fillSizesLackingBaseline(more)
			}
		}
		s.setVerdictFromSizes()
	}
	if sweep.State != results.Finished {
		s.Verdict, s.Reason = Failed, cmp.Or(sweep.Reason, "it did not run")
	} else if s.New == nil {
		s.Verdict, s.Reason = Failed, notLoadedReason
	}
	s.NotJudgedBecause = s.whyNotJudged()
	s.carryOverRegression(j.Unresolved)
	return s
}

// judgeSizes judges a run against one old one, which may be nil.
func (j sweepJudge) judgeSizes(old, run *results.Run, thresholdPct float64) ([]Size, []NonTimingChange) {
	sizes, changed, judged, between := []Size{}, []NonTimingChange{}, true, runConditions{}
	pairs, lost := pairSizes(old, run), ""
	if old != nil && old.TimingMode() != run.TimingMode() { // not even when all is to be judged
		changed, judged, pairs, lost = changesBetween(old, run), false, pairSizes(nil, run), describeLostOutput(old, run)
	} else if old != nil {
		changed, judged, between = changesBetween(old, run), j.JudgeAcrossGPUsAndProblems || whyNotComparable(old, run) == "", j.conditions(old, run)
		lost, between.slowLaunchesCommon = describeLostOutput(old, run), slowLaunchesAreCommon(pairs)
	}
	for _, size := range pairs {
		before, now := sampleStats(size.Old, size.tickUS()), sampleStats(size.New, size.tickUS())
		size.OldUS, size.NewUS = meanOf(before), meanOf(now)
		if size.oldRun, size.changes = old, changed; size.OldUS != nil && size.NewUS != nil {
			size.ChangePct = new(100 * (now.Mean/before.Mean - 1))
		}
		switch {
		case size.New != nil && size.New.Status.Failed(), size.New != nil && size.NewUS == nil && size.OldUS != nil && judged:
			size.Verdict, size.Reason = Failed, fmt.Sprintf("%s: %s", size.New.Status, size.New.Reason)
		case size.NewUS == nil && size.OldUS == nil:
			continue
		case size.NewUS != nil && lost != "":
			size.Verdict, size.Reason = Failed, lost
		case !judged:
			size.Verdict = NotJudged
		case size.New == nil && run.Axis().FixedBlock:
			continue // there the kernel's own registers and occupancy choose the points
		case size.New == nil:
			size.Verdict, size.Reason = Failed, "it is no longer among the sizes"
		case size.OldUS == nil:
			size.Verdict = New
		default:
			between.judgeSize(&size, before, now, thresholdPct/100)
			size.excuseUntriedWinner(run)
		}
		if size.Verdict == Faster && hasOutputChange(changed) {
			size.Verdict, size.Reason = NotJudged, fasterWithOtherOutputReason
		}
		if size.Verdict == Slower || size.Verdict == Faster {
			size.Cause = causeOf(size)
		}
		sizes = append(sizes, size)
	}
	return sizes, changed
}

// fillSizesLackingBaseline takes the verdicts of the sizes that were pinned later than the rest.
func (s *Sweep) fillSizesLackingBaseline(more []Size) {
	for _, size := range more {
		switch i := slices.IndexFunc(s.Sizes, func(own Size) bool { return own.configuration == size.configuration }); {
		case size.OldUS == nil:
		case i < 0:
			s.Sizes = append(s.Sizes, size)
		case s.Sizes[i].OldUS == nil:
			s.Sizes[i] = size
		}
	}
}

func (s *Sweep) setVerdictFromSizes() {
	for _, size := range s.Sizes {
		s.Verdict = worseVerdict(s.Verdict, size.Verdict)
	}
	if s.fasterWithOtherOutput() && !s.Verdict.isRegression() && !s.MayBeSlower() {
		s.Verdict, s.Reason = NotJudged, fasterWithOtherOutputReason
		return
	}
	switch s.Verdict {
	case Failed:
		first := s.With(Failed)[0]
		if s.Reason = first.Reason; first.NewUS == nil {
			s.Reason = fmt.Sprintf("%s used to run, but no longer does: %s", first.Name, first.Reason)
		}
	case Slower:
		s.Reason = describeCause(s.With(Slower))
		if i := slices.IndexFunc(s.Sizes, func(size Size) bool { return size.Verdict == Slower && size.slowLaunchText != "" }); i >= 0 {
			s.Reason += fmt.Sprintf(". At %s, %s", s.Sizes[i].Name, s.Sizes[i].slowLaunchText)
		}
	case Inconclusive:
		first := cmp.Or(s.firstMayBeSlower(), &s.With(Inconclusive)[0])
		s.Reason = fmt.Sprintf("at %s, %s", first.Name, first.Reason)
	case NotJudged:
		s.Reason = whyNotComparable(s.Old, s.New)
	case New:
		if why := whyUnfitAsBaseline(s.New); why != "" {
			s.Reason = "it has no baseline, and this run does not become one by itself, because " + why
		}
	}
}

// tickUS is the coarser of the two points', since an older record gives none.
func (s *Size) tickUS() float64 {
	return max(cmp.Or(s.Old, &results.Point{}).Samples.TickUS, cmp.Or(s.New, &results.Point{}).Samples.TickUS)
}

// sampleStats has no samples for a point that is absent or has no time.
func sampleStats(p *results.Point, tickUS float64) stats.Series {
	if !hasTime(p) {
		return stats.Series{}
	}
	return stats.Describe(p.Samples.TimeUS, tickUS)
}

func meanOf(series stats.Series) *float64 {
	if series.SampleCount == 0 {
		return nil
	}
	return &series.Mean
}

// runConditions is what could make two runs of the same code differ.
type runConditions struct {
	falseAlarmChancePerSize        float64 // at one size
	timerFloorRiseUS, resolutionUS float64
	floorReason                    *inconclusiveReason
	clockWanders                   bool // in either run
	sameGPUModel                   bool
	cardNoiseShare                 float64 // 0 on the same card
	oldSharedGPU, newSharedGPU     bool    // with another process
	slowLaunchesCommon             bool    // in the new run
}

func (j sweepJudge) conditions(old, run *results.Run) runConditions {
	c := runConditions{
		falseAlarmChancePerSize: falseAlarmChance / float64(max(1, j.sizesInAllSweeps)), sameGPUModel: sameGPUModel(old, run),
		timerFloorRiseUS: model.MeanUS(run.Timing.EmptyKernel) - model.MeanUS(old.Timing.EmptyKernel), resolutionUS: max(old.ResolutionUS(), run.ResolutionUS()),
		floorReason: batchTimingFloor, clockWanders: old.Timing.ClockWanders || run.Timing.ClockWanders,
		oldSharedGPU: old.HasWarning(results.WarnSharedGPU), newSharedGPU: run.HasWarning(results.WarnSharedGPU),
	}
	if run.TimingMode() == results.Single {
		c.floorReason = singleTimingFloor
	}
	if c.sameGPUModel && old.Device.UUID != run.Device.UUID {
		c.cardNoiseShare = *cmp.Or(j.CardNoisePct, new(float64(stats.CardNoisePct))) / 100
	}
	return c
}

// changeShareFromSMClock is the change in time that the SM clock alone could make, as a share.
func (c runConditions) changeShareFromSMClock(size *Size) float64 {
	if !c.sameGPUModel || len(size.Old.Samples.SMMHz) == 0 || len(size.New.Samples.SMMHz) == 0 {
		return 0
	}
	if c.clockWanders { // so no one reading is the usual one, and a small difference is no jitter
		return stat.Mean(size.Old.Samples.SMMHz, nil)/stat.Mean(size.New.Samples.SMMHz, nil) - 1
	}
	before, now := stats.Median(size.Old.Samples.SMMHz), stats.Median(size.New.Samples.SMMHz)
	if !smclock.DifferBeyondJitter(before, now) {
		return 0
	}
	return before/now - 1
}

// judgeSize asks that a change pass both the threshold and the noise, after all that the conditions could account for is taken off.
func (c runConditions) judgeSize(size *Size, before, now stats.Series, threshold float64) {
	change := now.Mean/before.Mean - 1
	if !before.HasInterval() || !now.HasInterval() {
		size.setInconclusive(oneSample, "")
		size.MayBeSlower = change > threshold
		return
	}
	sampling, floor := stats.RunToRunNoiseShare(before, now, runToRunSigmaShare, c.falseAlarmChancePerSize), c.resolutionUS/before.Mean
	noise, clock, floorShift := math.Hypot(sampling, floor), c.changeShareFromSMClock(size), c.timerFloorRiseUS/before.Mean
	least := max(threshold, noise) + c.cardNoiseShare
	slower, faster := least+max(clock, 0)+max(floorShift, 0), -least+min(clock, 0)+min(floorShift, 0)
	size.SlowerAbovePct, size.FasterBelowPct = new(100*slower), new(100*faster)

	switch {
	case change > slower && c.newSharedGPU && !c.oldSharedGPU, change < faster && c.oldSharedGPU && !c.newSharedGPU:
		size.setInconclusive(sharedGPU, "")
	case change > slower:
		size.Verdict = Slower
	case change < faster:
		size.Verdict = Faster
	// Ruling a change out wakes nobody, so it needs no allowance for the other sizes.
	case math.Abs(change)+math.Hypot(stats.RunToRunNoiseShare(before, now, runToRunSigmaShare, equivalenceAlpha), floor) <= threshold:
		size.Verdict = Same
	case noise > threshold && floor > sampling:
		size.setInconclusive(c.floorReason, words.Percent(100*noise))
	case noise > threshold:
		size.setInconclusive(noisy, words.Percent(100*noise))
	case math.Abs(change) <= threshold:
		size.Verdict = Same
	case clock*change > 0:
		size.setInconclusive(clockMoved, "")
	case c.cardNoiseShare > 0:
		size.setInconclusive(otherCard, "")
	default:
		size.setInconclusive(timerFloorMoved, "")
	}
	size.MayBeSlower = size.Verdict == Inconclusive && change > threshold
	// At the baseline's clock, tonight's kernel might have taken this much longer.
	if hidden := (1+change)/(1+min(clock, 0)) - 1; size.Verdict != Slower && !size.MayBeSlower && clock < 0 && hidden > least {
		size.MayBeSlower = true
		size.setInconclusive(lowBaselineClock, words.Percent(100*hidden))
	}
	c.judgeSlowLaunches(size, slower-least+max(threshold, floor)+c.cardNoiseShare)
}
