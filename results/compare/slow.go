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
	// slowLaunchFactor is the least by which a slow launch is slower than its own run's quick ones.
	slowLaunchFactor = 1.15
	// commonSlowLaunchShare is the share of slow launches that is no accident, even among few samples.
	commonSlowLaunchShare = 1.0 / 6
)

// slowLaunches are the samples of one size that are far slower than both the baseline's and its own quick ones.
type slowLaunches struct {
	allOldUS, allNewUS         []float64 // all the samples, ascending
	oldSlowCount, newSlowCount int       // the slow ones, which are the last of each
}

func findSlowLaunches(size Size) slowLaunches {
	s := slowLaunches{allOldUS: slices.Sorted(slices.Values(size.Old.Samples.TimeUS)), allNewUS: slices.Sorted(slices.Values(size.New.Samples.TimeUS))}
	cutoff := max(stats.OutlierCutoff(s.allOldUS, size.tickUS()), slowLaunchFactor*s.allNewUS[len(s.allNewUS)/4])
	isSlow := func(us float64) bool { return us > cutoff }
	s.oldSlowCount, s.newSlowCount = lists.Count(s.allOldUS, isSlow), lists.Count(s.allNewUS, isSlow)
	return s
}

// slowLaunchesAreCommon reports whether slow launches are common over all of a run's sizes.
func slowLaunchesAreCommon(sizes []Size) bool {
	slow, all := 0, 0
	for _, size := range sizes {
		if hasTime(size.Old) && hasTime(size.New) {
			s := findSlowLaunches(size)
			slow, all = slow+s.newSlowCount, all+len(s.allNewUS)
		}
	}
	return slow > stats.MaxStraySamples && float64(slow) >= commonSlowLaunchShare*float64(all)
}

func hasTime(p *results.Point) bool { return p != nil && p.Status == results.OK }

// worseThanBefore is true if there are more of them than chance makes of the baseline's share, or if they have grown slower.
func (s slowLaunches) worseThanBefore() bool {
	const sigmas = 3
	ratio := float64(len(s.allNewUS)) / float64(len(s.allOldUS))
	expected := float64(s.oldSlowCount) * ratio
	if float64(s.newSlowCount) > expected+sigmas*math.Sqrt(expected*(1+ratio)) {
		return true
	}
	return s.oldSlowCount > 0 && s.slowMedianUS() > slowLaunchFactor*s.allOldUS[len(s.allOldUS)-1]
}

func (s slowLaunches) slowMedianUS() float64 {
	return stats.Median(s.allNewUS[len(s.allNewUS)-s.newSlowCount:])
}

// judgeSlowLaunches may overturn a verdict that the means gave. limit is the change that the threshold and the conditions allow.
func (c runConditions) judgeSlowLaunches(size *Size, limit float64) {
	s := findSlowLaunches(*size)
	if s.newSlowCount < stats.MaxStraySamples || !s.worseThanBefore() {
		return
	}
	before, now := stat.Mean(s.allOldUS, nil), stat.Mean(s.allNewUS, nil)
	withoutStrays := stat.Mean(s.allNewUS[:len(s.allNewUS)-stats.MaxStraySamples], nil)
	certain := s.newSlowCount > stats.MaxStraySamples && withoutStrays/before-1 > limit || c.slowLaunchesCommon
	if now/before-1 <= limit || !certain && float64(s.newSlowCount) < commonSlowLaunchShare*float64(len(s.allNewUS)) {
		return
	}
	size.slowLaunchText = fmt.Sprintf("%d of %d launches were slow, at about %s against %s for the rest; in the baseline %d of %d were",
		s.newSlowCount, len(s.allNewUS), words.Microseconds(s.slowMedianUS()), words.Microseconds(stats.Median(s.allNewUS[:len(s.allNewUS)-s.newSlowCount])), s.oldSlowCount, len(s.allOldUS))
	if size.Verdict == Slower { // the means show it too
		size.Reason = size.slowLaunchText
		return
	}
	size.OldUS, size.NewUS, size.ChangePct, size.SlowerAbovePct = &before, &now, new(100*(now/before-1)), new(100*limit)
	switch {
	case c.newSharedGPU && !c.oldSharedGPU:
		size.setInconclusive(sharedGPU, "")
	case !certain:
		size.setInconclusive(tooFewSlowLaunchesToTell, size.slowLaunchText)
	default:
		size.Verdict, size.Reason = Slower, size.slowLaunchText
	}
	size.MayBeSlower = size.Verdict == Inconclusive
}
