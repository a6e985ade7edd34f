package history

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/blocksweep/blocksweep/internal/smclock"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results/compare"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

// Level is a stretch of nights with about one time.
type Level struct {
	FirstNightIndex, LastNightIndex int // places in Trend.Nights
	MedianUS                        float64
	ChangePct                       float64                   // from the level before; 0 for the first
	Changes                         []compare.NonTimingChange // between that level's last night and this one's first
}

func findLevels(nights []Night, threshold float64) (found []Level) {
	var places []int
	var times, resolutions []float64
	for i, night := range nights {
		if night.HasTime() {
			places, times = append(places, i), append(times, *night.FastestUS)
			resolutions = append(resolutions, stats.ResolutionFromFloor(*cmp.Or(night.TimerFloorUS, new(0.0)), night.Batched))
		}
	}
	if len(times) == 0 {
		return nil
	}
	threshold = max(threshold, stats.Median(resolutions)/stats.Median(times))
	bounds := findLevelBounds(times, math.Log1p(threshold))
	for i, end := range bounds[1:] {
		level := Level{FirstNightIndex: places[bounds[i]], LastNightIndex: places[end-1], MedianUS: stats.Median(times[bounds[i]:end])}
		if i > 0 {
			before := found[i-1]
			level.ChangePct, level.Changes = 100*(level.MedianUS/before.MedianUS-1), changesBetween(nights[before.LastNightIndex], nights[level.FirstNightIndex])
		}
		found = append(found, level)
	}
	return found
}

func changesBetween(a, b Night) []compare.NonTimingChange {
	all := []compare.NonTimingChange{
		{Aspect: compare.Registers, Old: strconv.Itoa(a.Registers), New: strconv.Itoa(b.Registers)},
		{Aspect: compare.Code, Old: words.ShortHash(a.CodeSHA256), New: words.ShortHash(b.CodeSHA256)},
		{Aspect: compare.Driver, Old: a.Driver, New: b.Driver},
		{Aspect: compare.CardUUID, Old: a.UUID, New: b.UUID},
		{Aspect: compare.BestSize, Old: a.BestName, New: b.BestName},
		{Aspect: compare.ToolVersion, Old: a.ToolVersion, New: b.ToolVersion},
	}
	if a.SMMHz != nil && b.SMMHz != nil && smclock.DifferBeyondJitter(*a.SMMHz, *b.SMMHz) {
		all = append(all, compare.NonTimingChange{Aspect: compare.SMClock, Old: words.Rate(*a.SMMHz) + " MHz", New: words.Rate(*b.SMMHz) + " MHz"})
	}
	return slices.DeleteFunc(all, func(c compare.NonTimingChange) bool { return c.Old == c.New })
}
