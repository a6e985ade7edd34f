package compare

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// A mean leaves outliers out, and a wide interval hides a change. Either would pass a kernel that is slow only now and then.

const (
	// slowFactor is the least by which a slow launch is slower than its own run's quick ones.
	slowFactor = 1.15
	// oftenSlowShare is the share of slow launches that is no accident, even among few samples.
	oftenSlowShare = 1.0 / 6
)

// slowLaunches are the samples of one size that are far slower than both the baseline's and its own quick ones.
type slowLaunches struct {
	old, now           []float64 // all the samples, ascending
	oldCount, newCount int       // the slow ones, which are the last of each
}

func findSlowLaunches(size Size) slowLaunches {
	s := slowLaunches{old: slices.Sorted(slices.Values(size.Old.Samples.TimeUS)), now: slices.Sorted(slices.Values(size.New.Samples.TimeUS))}
	cutoff := max(stats.OutlierAbove(s.old, size.tickUS()), slowFactor*s.now[len(s.now)/4])
	isSlow := func(us float64) bool { return us > cutoff }
	s.oldCount, s.newCount = lists.Count(s.old, isSlow), lists.Count(s.now, isSlow)
	return s
}

// slowLaunchesAreCommon reports whether slow launches are common over all of a run's sizes.
func slowLaunchesAreCommon(sizes []Size) bool {
	slow, all := 0, 0
	for _, size := range sizes {
		if hasTime(size.Old) && hasTime(size.New) {
			s := findSlowLaunches(size)
			slow, all = slow+s.newCount, all+len(s.now)
		}
	}
	return slow > stats.MaxStraySamples && float64(slow) >= oftenSlowShare*float64(all)
}

func hasTime(p *results.Point) bool { return p != nil && p.Status == results.OK }

// worseThanBefore is true if there are more of them than chance makes of the baseline's share, or if they have grown slower.
func (s slowLaunches) worseThanBefore() bool {
	const sigmas = 3
	ratio := float64(len(s.now)) / float64(len(s.old))
	expected := float64(s.oldCount) * ratio
	if float64(s.newCount) > expected+sigmas*math.Sqrt(expected*(1+ratio)) {
		return true
	}
	return s.oldCount > 0 && s.slowMedianUS() > slowFactor*s.old[len(s.old)-1]
}

func (s slowLaunches) slowMedianUS() float64 { return stats.Median(s.now[len(s.now)-s.newCount:]) }

// judgeSlowLaunches may overturn a verdict that the means gave. limit is the change that the threshold and the conditions allow.
func (c runConditions) judgeSlowLaunches(size *Size, limit float64) {
	s := findSlowLaunches(*size)
	if s.newCount < stats.MaxStraySamples || !s.worseThanBefore() {
		return
	}
	before, now := stat.Mean(s.old, nil), stat.Mean(s.now, nil)
	withoutStrays := stat.Mean(s.now[:len(s.now)-stats.MaxStraySamples], nil)
	certain := s.newCount > stats.MaxStraySamples && withoutStrays/before-1 > limit || c.oftenSlow
	if now/before-1 <= limit || !certain && float64(s.newCount) < oftenSlowShare*float64(len(s.now)) {
		return
	}
	size.slowLaunchText = fmt.Sprintf("%d of %d launches were slow, at about %s against %s for the rest; in the baseline %d of %d were",
		s.newCount, len(s.now), words.Microseconds(s.slowMedianUS()), words.Microseconds(stats.Median(s.now[:len(s.now)-s.newCount])), s.oldCount, len(s.old))
	if size.Verdict == Slower { // the means show it too
		size.Reason = size.slowLaunchText
		return
	}
	size.OldUS, size.NewUS, size.ChangePct, size.SlowerPct = &before, &now, new(100*(now/before-1)), new(100*limit)
	switch {
	case c.newShared && !c.oldShared:
		size.setInconclusive(sharedGPU, "")
	case !certain:
		size.setInconclusive(fewSlowLaunches, size.slowLaunchText)
	default:
		size.Verdict, size.Reason = Slower, size.slowLaunchText
	}
	size.MayBeSlower = size.Verdict == Inconclusive
}
