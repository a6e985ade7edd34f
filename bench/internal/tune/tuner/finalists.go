package tuner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

const (
	// A finalist is among the fastest few, and within this factor of the fastest.
	maxFinalists, maxFinalistRatio = 8, 1.1
	// finalTimingBudgetShare is the most of a budget of time that timing the finalists may take, and the curve as much again.
	finalTimingBudgetShare = 0.1

	// These are for planning: what timing some points takes at least, what each adds, and its launches, with its check.
	baseTimingTime, timePerPoint, launchesPerPoint = 300 * time.Millisecond, 10 * time.Millisecond, 8
	// countingCostInLaunches is how many of a configuration's launches take as long as counting its work.
	countingCostInLaunches = 20
)

func (t *Tuner) timeToMeasure(configurations []results.Configuration) time.Duration {
	total := baseTimingTime
	for _, c := range configurations {
		total += timePerPoint + t.ExtraTimePerPoint + time.Duration(max(launchesPerPoint, t.Repeats))*t.launchTime(c)
	}
	return total
}

func (t *Tuner) timeToFinish(winner results.Configuration) time.Duration {
	curve := t.curveConfigurations(winner)
	return t.timeToMeasure(t.finalists()) + t.timeToMeasure(curve) + t.timeToExplain(winner, len(curve)+len(t.untriedBlocksAt(winner.Tuned)))
}

// timeToExplain estimates the time to build and run the instrumented and counting copies at this many block sizes.
// Each size costs about one more compilation: half to assemble its two copies, and half to load them and run its experiments.
func (t *Tuner) timeToExplain(winner results.Configuration, sizes int) (total time.Duration) {
	if i, inSpace := t.space.index(winner); inSpace {
		total = t.costs.predict(i) * time.Duration((sizes+t.Cores-1)/t.Cores)
	}
	if launch := t.launchTime(winner); launch <= limit.CountedLaunchTime {
		total += time.Duration(sizes*countingCostInLaunches) * launch
	}
	return total
}

// prefixWithinBudget returns the start of a list that can be timed within its share of the budget, and at least its first few.
func (t *Tuner) prefixWithinBudget(list []results.Configuration, least int) []results.Configuration {
	allowed := max(time.Duration(finalTimingBudgetShare*float64(t.Budget.Time)), 3*baseTimingTime) - baseTimingTime
	for n, c := range list {
		if allowed -= t.timeToMeasure([]results.Configuration{c}) - baseTimingTime; t.Budget.Time > 0 && allowed < 0 && n >= least {
			return list[:n]
		}
	}
	return list
}

// finalists are the fastest, those that a low clock may have kept from being so, the favourites, and the untuned kernel.
func (t *Tuner) finalists() []results.Configuration {
	const lookedAt = 256
	near := lists.Filter(t.fastestFirst[:min(len(t.fastestFirst), lookedAt)], func(s screened) bool { return s.atSteadyClockUS <= maxFinalistRatio*t.BestUS() })
	var finalists []results.Configuration
	add := func(c results.Configuration) {
		if p := t.byKey[c]; p != nil && p.Status == results.OK && !slices.Contains(finalists, c) {
			finalists = append(finalists, c)
		}
	}
	for range 2 {
		for _, s := range near[:min(len(near), maxFinalists)] {
			add(s.Configuration)
		}
		slices.SortStableFunc(near, func(a, b screened) int { return cmp.Compare(a.atSteadyClockUS, b.atSteadyClockUS) })
	}
	finalists = t.prefixWithinBudget(finalists, 2)
	for _, c := range append(slices.Clone(t.Favourites), t.untuned) {
		add(c)
	}
	return finalists
}

// raceFinalists puts the fastest of the finalists first, and leaves out those that fail.
func (t *Tuner) raceFinalists(ctx context.Context, finalists []results.Configuration) ([]results.Configuration, error) {
	racing := lists.Filter(finalists, func(c results.Configuration) bool { return stats.Median(t.byKey[c].Samples.TimeUS) <= 2*t.BestUS() })
	// The race only chooses the values for the curve. All the finalists are timed again with that.
	const clearLead = 1.03
	if !slices.ContainsFunc(t.fastestFirst, func(s screened) bool {
		return s.Tuned != finalists[0].Tuned && s.atSteadyClockUS < clearLead*t.BestUS() && slices.Contains(racing, s.Configuration)
	}) {
		return finalists, nil
	}
	points, err := t.engine.Race(ctx, racing)
	if err != nil {
		return nil, err
	}
	means := map[results.Configuration]float64{}
	for _, p := range points {
		if c := p.BlockAndTunedOnly(); p.Status == results.OK {
			means[c] = p.MeanUS()
		} else {
			first := t.byKey[c]
			first.Status, first.Reason, first.Samples = p.Status, p.Reason, results.Samples{}
			t.fastestFirst = slices.DeleteFunc(t.fastestFirst, func(s screened) bool { return s.Configuration == c })
		}
	}
	if len(t.fastestFirst) == 0 {
		return nil, nil
	} else if len(means) < len(points) {
		return t.raceFinalists(ctx, t.finalists())
	}
	winner := slices.MinFunc(racing, func(a, b results.Configuration) int { return cmp.Compare(means[a], means[b]) })
	return slices.Insert(slices.DeleteFunc(finalists, func(c results.Configuration) bool { return c == winner }), 0, winner), nil
}

// curveConfigurations returns the block sizes that have a time at the winner's values. Of too many, it takes the fastest and a spread of the rest.
func (t *Tuner) curveConfigurations(winner results.Configuration) []results.Configuration {
	const fastest = 3
	var others []results.Configuration
	for _, s := range t.fastestFirst {
		if s.Tuned == winner.Tuned && s.Configuration != winner {
			others = append(others, s.Configuration)
		}
	}
	byBlock := func(a, b results.Configuration) int { return dim.Compare(a.Block, b.Block) }
	n := min(fastest, len(others))
	slices.SortFunc(others[n:], byBlock)
	curve := t.prefixWithinBudget(slices.Concat([]results.Configuration{winner}, others[:n], coarseToFineOrder(others[n:])), 2)
	slices.SortFunc(curve, byBlock)
	return curve
}
