// Package words holds the phrases that the table and the chart share, so that they never disagree.
package words

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// DecimalsForFourDigits is how many decimal places show about four digits of v.
func DecimalsForFourDigits(v float64) int {
	switch {
	case v < 100:
		return 2
	case v < 1000:
		return 1
	}
	return 0
}

// FourDigits prints about four digits.
func FourDigits(v float64) string { return strconv.FormatFloat(v, 'f', DecimalsForFourDigits(v), 64) }

// ThreeDigits prints about three digits, where there is little room.
func ThreeDigits(v float64) string {
	return strconv.FormatFloat(v, 'f', max(DecimalsForFourDigits(v)-1, 0), 64)
}

// Microseconds prints a time with its unit.
func Microseconds(us float64) string { return FourDigits(us) + " µs" }

// MeanTime prints a mean.
func MeanTime(s *results.Stats) string { return Microseconds(s.MeanUS) }

// Workload names the thread count and the parameters, and the block size if that is fixed.
func Workload(run *results.Run) string {
	k := run.Kernel
	var parameters []string
	for _, name := range slices.Sorted(maps.Keys(k.Parameters)) {
		parameters = append(parameters, name+"="+strconv.FormatFloat(k.Parameters[name], 'f', -1, 64))
	}
	text := count.Of(k.Threads, "thread")
	if least, most := run.ThreadCountRange(); !run.Axis().FixedBlock && least < most {
		text = count.WithCommas(least) + " to " + count.Of(most, "thread")
	}
	if len(parameters) > 0 {
		text += " (" + strings.Join(parameters, ", ") + ")"
	}
	if run.Axis().WorkFollowsGrid {
		text = "up to " + text
	}
	if run.Axis().FixedBlock {
		text = "block " + run.Points[0].BlockLabel() + ", " + text
	}
	return text
}

// SamplingAndTimingConditions names the sampling and the cache state, and says if the run stopped early.
func SamplingAndTimingConditions(run *results.Run, summary results.Summary) []string {
	counts := lists.Map(summary.Timed(), func(r results.Row) int { return r.Measured.Samples })
	if counts == nil {
		return TimingConditions(run)
	}
	noun := "size"
	if run.Axis().FixedBlock {
		noun = "point"
	}
	text := count.Of(slices.Max(counts), "repeat") + " a " + noun
	if least := slices.Min(counts); least < slices.Max(counts) {
		text = count.WithCommas(least) + " to " + text
	}
	return append([]string{text}, TimingConditions(run)...)
}

// TimingConditions is Conditions without the sampling.
func TimingConditions(run *results.Run) []string {
	parts := []string{string(run.Settings.Cache) + " L2"}
	if run.TimingMode() == results.Batch {
		parts = append(parts, fmt.Sprintf("batches of %d", run.Timing.BatchLaunches))
	}
	if run.Partial {
		parts = append(parts, "stopped early")
	}
	return parts
}

// ResourceUsage names what a kernel asks of an SM.
func ResourceUsage(u occupancy.Usage) string {
	registers := "registers not counted"
	if u.Registers > 0 {
		registers = count.Of(u.Registers, "register") + " a thread"
	}
	return fmt.Sprintf("%s, %s of shared memory, %s",
		registers, count.Of(u.StaticSharedBytes+u.DynamicSharedBytes, "byte"), count.Of(u.Barriers, "barrier"))
}

// Percent keeps a decimal below 10%.
func Percent(pct float64) string {
	if math.Abs(pct) < 9.95 {
		return strings.Replace(fmt.Sprintf("%.1f%%", pct), "-0.0", "0.0", 1)
	}
	return fmt.Sprintf("%.0f%%", pct)
}

// LongerOrLessTime completes "it takes …" for a ratio of times.
func LongerOrLessTime(ratio float64) string {
	if ratio < 1 {
		return Percent(100*(1-ratio)) + " less time"
	}
	return Percent(100*(ratio-1)) + " longer"
}

// Rate prints GB/s or GFLOP/s.
func Rate(v float64) string {
	if v < 10 {
		return fmt.Sprintf("%.2f", v)
	}
	return fmt.Sprintf("%.0f", v)
}

// ParameterValue spells a parameter's value for people: 2^26, 5000 or 0.5.
func ParameterValue(value float64) string {
	if math.Abs(value) < 1<<62 && value == math.Trunc(value) {
		return count.PowerOfTwoOrDigits(int64(value))
	}
	return strconv.FormatFloat(value, 'g', -1, 64)
}

// List joins names, and cuts a long list short.
func List(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// IntList lists block sizes.
func IntList(blocks []int) string { return List(lists.Map(blocks, strconv.Itoa)) }

// TiedBlockLabels returns the tied sizes other than the recommended one.
func TiedBlockLabels(summary results.Summary) []string {
	var tied []*results.Point
	for _, row := range summary.Rows {
		if row.Tied && row.Point != summary.Best().Point {
			tied = append(tied, row.Point)
		}
	}
	return BlockLabels(tied)
}

// BlockLabels names the points' blocks, in ascending order.
func BlockLabels(points []*results.Point) []string {
	sorted := slices.SortedFunc(slices.Values(points), func(a, b *results.Point) int { return dim.Compare(a.BlockDim(), b.BlockDim()) })
	return lists.Map(sorted, (*results.Point).BlockLabel)
}

// ThreadsPerUS is a row's throughput.
func ThreadsPerUS(row results.Row) float64 {
	return float64(row.Point.WorkingThreads) / row.Measured.MeanUS
}

// ShortHash cuts a digest short, as git does.
func ShortHash(hex string) string { return hex[:min(len(hex), 12)] }

// SignedPercent prints a change in percent.
func SignedPercent(pct float64) string { return fmt.Sprintf("%+.1f%%", math.Round(10*pct)/10+0) } // adding zero turns −0 into 0

// Date is the day in UTC, as records store it.
func Date(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// RestoredNames lists buffers and variables by name.
func RestoredNames(all []results.RestoredBuffer) string {
	return cmp.Or(strings.Join(lists.Map(all, func(r results.RestoredBuffer) string { return r.Name }), ", "), "nothing")
}
