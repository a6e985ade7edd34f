package explain

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/results"
)

// The properties read the record by themselves, so that they do not share a mistake with the model.

func residentWarps(run *results.Run, p *results.Point) int64 {
	sms := int64(run.Device.SMs)
	return min(int64(p.Occupancy.BlocksPerSM), (p.Grid+sms-1)/sms) * int64((p.Block+31)/32)
}

// paddedAround returns the base's levels that enclose two counts of resident warps. With no padding, both are one empty point.
func paddedAround(run *results.Run, fewerWarps, moreWarps int64) (fewer, more *results.Point) {
	levels := model.TimedPoints(run.PaddedPoints)
	if len(levels) == 0 {
		levels = []*results.Point{{}}
	}
	base := levels[0].BlockDim()
	levels = slices.DeleteFunc(levels, func(p *results.Point) bool { return p.BlockDim() != base })
	for i, p := range levels {
		if i == 0 || residentWarps(run, p) >= moreWarps {
			more = p
		}
		if fewer == nil && (i == len(levels)-1 || residentWarps(run, p) <= fewerWarps) {
			fewer = p
		}
	}
	return fewer, more
}

func countsMore(p, best *results.Point, fields ...string) bool {
	return p.Counts != nil && best.Counts != nil && slices.ContainsFunc(fields, func(name string) bool {
		return reflect.ValueOf(*p.Counts).FieldByName(name).Int() > reflect.ValueOf(*best.Counts).FieldByName(name).Int()
	})
}

// recordAllows reports whether the record shows the point to differ from the best in the way that the cause says.
func recordAllows(run *results.Run, cause Cause, p, best *results.Point) bool {
	own, ofBest := residentWarps(run, p), residentWarps(run, best)
	fewer, more := paddedAround(run, min(own, ofBest), max(own, ofBest))
	fewerAreFaster := model.MeanUS(fewer.Samples) < model.MeanUS(more.Samples)
	switch cause {
	case model.Dispatch:
		return model.MeanUS(p.EmptyKernel) > 0.7*model.MeanUS(p.Samples)
	case model.PartialWarps:
		return p.Block%32 != 0
	case model.Occupancy:
		// Levels that differ in their traffic to memory say nothing of the warps alone.
		return own < ofBest && (!fewerAreFaster || countsMore(more, fewer, "DRAMReadSectors", "DRAMWrittenSectors") || countsMore(fewer, more, "DRAMReadSectors", "DRAMWrittenSectors"))
	case model.Contention:
		return own > ofBest && fewerAreFaster
	case model.Imbalance:
		return p.Grid%int64(run.Device.SMs*p.Occupancy.BlocksPerSM) != 0 || own%4 != 0
	case model.Drain:
		return p.Block > best.Block && p.Activity != nil && best.Activity != nil
	case model.IdleThreads:
		return p.Grid*int64(p.Block) > p.WorkingThreads || p.Counts != nil && p.Counts.WarpsTouchingMemory < p.Grid*int64((p.Block+31)/32)
	case model.ExtraWork:
		return countsMore(p, best, "Instructions", "MemoryRoundTrips", "SharedWavefronts", "GlobalRequests", "AtomicSectors") || best.Counts.BankConflictWavefronts > 0
	case model.MemoryAccess:
		return p.Shape != nil && !model.New(run).WorkCounted() || countsMore(p, best, "GlobalCacheLines", "L1Wavefronts", "SharedWavefronts", "L2Requests", "L1MissSectors", "WrittenSectors", "LocalWrittenSectors")
	case model.L2Cache:
		return countsMore(p, best, "DRAMReadSectors", "DRAMWrittenSectors")
	}
	return cause == model.Unexplained || cause == model.LaunchCost
}

func checkParts(t require.TestingT, run *results.Run, x Explanation) {
	for _, r := range x.Rows {
		if r.Measured == nil {
			require.Empty(t, r.MainCause)
			continue
		}
		var sum, up, down float64
		for cause, part := range r.LossPct {
			if sum += part; cause != model.Unexplained {
				up, down = up+max(part, 0), down-min(part, 0)
			}
			if run.Settings.Vary == results.VaryBlock && part > 1e-6 {
				require.True(t, recordAllows(run, cause, r.Point, x.Summary.Best().Point), "%s at %s", cause, r.Point.BlockLabel())
			}
		}
		require.InDelta(t, r.Measured.SlowerThanBestPct, sum, 0.01)
		require.Equal(t, r.Tied, r.MainCause == NoCause)
		if r.PredictedUS == nil {
			continue
		}
		require.True(t, *r.PredictedUS > 0 && !math.IsInf(*r.PredictedUS, 0), *r.PredictedUS)
		require.False(t, down > 15 && down > 0.6*up, "parts of +%.0f and -%.0f cancel at %s", up, down, r.Point.BlockLabel())
		if math.Abs(*r.PredictedUS/r.Measured.MeanUS-1) > 0.2 {
			require.Zero(t, up+down, "a cause where the model does not hold, at %s", r.Point.BlockLabel())
		}
	}
}

var (
	aboutSize = regexp.MustCompile(`block (\d+(?:x\d+)*)(?:'s| takes \S+ µs, and an empty| fills)`)
	suchAs    = regexp.MustCompile(`(?:such as|shape like) (\d+(?:x\d+)*)`)
	boundAt   = regexp.MustCompile(`^Bound (mostly )?by (latency)?.*?at (\d+)% of`)
	partOf    = regexp.MustCompile(`([\d.]+) percentage points of block \S+ ([\d.]+)% loss`)
)

func checkText(t require.TestingT, run *results.Run, x Explanation) {
	require.NotRegexp(t, `NaN|Inf%|%!|(?m)[:,] ?$`, prose(x)+"\n"+strings.Join(x.Brief, "\n"))
	if run.Settings.Vary != results.VaryBlock || x.Summary.Best() == nil {
		return
	}
	best := x.Summary.Best().Point
	for _, text := range x.Findings {
		if larger, smaller := strings.Contains(text, "Use larger"), strings.Contains(text, "Use smaller"); larger || smaller {
			found := aboutSize.FindStringSubmatch(text)
			require.NotNil(t, found, text)
			block := rowNamed(x, found[1]).Block
			require.True(t, larger && best.Block > block || smaller && best.Block < block, text)
		}
		if found := suchAs.FindStringSubmatch(text); found != nil {
			require.Equal(t, best.BlockLabel(), found[1], text)
		}
		if found := partOf.FindStringSubmatch(text); found != nil {
			require.NotEqual(t, found[2], found[1], "a part that reads as the whole: %s", text)
		}
		if found := boundAt.FindStringSubmatch(text); found != nil {
			pct, _ := strconv.Atoi(found[3])
			require.True(t, found[2] != "" && pct <= 60 || found[1] != "" && pct >= 40 && pct <= 80 || found[1]+found[2] == "" && pct >= 80, text)
		}
	}
}

func TestNoRecordingIsContradicted(t *testing.T) {
	for _, name := range recordings(t) {
		t.Run(name, func(t *testing.T) {
			for _, run := range []*results.Run{recording(t, name), withoutCounts(recording(t, name))} {
				x := Run(run)
				checkParts(t, run, x)
				checkText(t, run, x)
				assert.LessOrEqual(t, len(strings.Join(x.Brief, "")), len(prose(x)))
			}
		})
	}
}

func damage(t *rapid.T, run *results.Run) {
	odds := rapid.IntRange(6, 60).Draw(t, "odds")
	for _, p := range allPoints(run) {
		switch rapid.IntRange(0, odds).Draw(t, "damage") {
		case 1:
			p.Status = results.NotRun
		case 2:
			p.Activity = nil
		case 3:
			p.EmptyKernel = results.Samples{}
		case 4:
			scale(p, rapid.Float64Range(0.001, 100).Draw(t, "factor"))
		case 5:
			scale(p, rapid.Float64Range(0.7, 1.3).Draw(t, "factor"))
		case 6:
			if p.Counts != nil {
				counts := reflect.ValueOf(p.Counts).Elem()
				if field := counts.Field(rapid.IntRange(0, counts.NumField()-1).Draw(t, "count")); field.CanInt() {
					field.SetInt(field.Int() * rapid.Int64Range(0, 8).Draw(t, "factor") / 2)
				}
			}
		}
	}
}

func TestNoRecordIsContradictedWhateverIsMissingOrChanged(t *testing.T) {
	names := recordings(t)
	rapid.Check(t, func(t *rapid.T) {
		run := recording(t, rapid.SampledFrom(names).Draw(t, "recording"))
		if rapid.Bool().Draw(t, "SAXPY's counts") {
			asSAXPY(run)
		}
		damage(t, run)
		x, anchors := Run(run), map[int]bool{}
		checkParts(t, run, x)
		checkText(t, run, x)
		for _, row := range x.Rows {
			if row.GivenToModel {
				anchors[row.Block] = true
			}
		}
		require.LessOrEqual(t, len(anchors), 4)
	})
}

func TestPredictionsKnowNoTimeButTheAnchorsAndNoName(t *testing.T) {
	for _, name := range recordings(t) {
		before, run := Run(recording(t, name)), recording(t, name)
		run.Kernel.Name, run.Kernel.Entry, run.Device.Name, run.DriverSuggested = "other", "other", "other", nil
		for i, row := range before.Rows {
			if !row.GivenToModel {
				scale(&run.Points[i], 0.3+float64(i%5))
			}
		}
		for i, row := range Run(run).Rows {
			assert.Equal(t, before.Rows[i].PredictedUS, row.PredictedUS, name)
			assert.Equal(t, before.Rows[i].GivenToModel, row.GivenToModel, name)
		}
	}
}

func TestACauseDoesNotGrowWithItsSizesOwnTime(t *testing.T) {
	for _, name := range recordings(t) {
		run := recording(t, name)
		if run.Settings.Vary != results.VaryBlock {
			continue
		}
		for i, before := range Run(run).Rows {
			if before.Measured == nil || before.Tied || before.LossPct[model.Unexplained] == before.Measured.SlowerThanBestPct {
				continue
			}
			scale(before.Point, 1.1)
			after := Run(run).Rows[i]
			scale(before.Point, 1/1.1)
			// The base's time sets the model's scale, which moves the parts a little.
			added := after.Measured.SlowerThanBestPct - before.Measured.SlowerThanBestPct
			assert.Greater(t, after.LossPct[model.Unexplained]-before.LossPct[model.Unexplained], 0.75*added, "%s at %s", name, before.Point.BlockLabel())
		}
	}
}
