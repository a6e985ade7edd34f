// Package words holds the phrases that the table and the chart share, so that they never disagree.
package words

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/results"
)

// Decimals is how many decimal places show about four digits of v.
func Decimals(v float64) int {
	switch {
	case v < 100:
		return 2
	case v < 1000:
		return 1
	}
	return 0
}

// Microseconds prints a time with its unit.
func Microseconds(us float64) string { return strconv.FormatFloat(us, 'f', Decimals(us), 64) + " µs" }

// Workload names the thread count and the parameters.
func Workload(k results.Kernel) string {
	var parameters []string
	for _, name := range slices.Sorted(maps.Keys(k.Parameters)) {
		parameters = append(parameters, name+"="+strconv.FormatFloat(k.Parameters[name], 'f', -1, 64))
	}
	text := count.Of(k.Threads, "thread")
	if len(parameters) > 0 {
		text += " (" + strings.Join(parameters, ", ") + ")"
	}
	return text
}

// Conditions names the sampling and the cache state, and says if the run stopped early.
func Conditions(run *results.Run, summary results.Summary) []string {
	var counts []int
	for _, row := range summary.Rows {
		if row.Measured != nil {
			counts = append(counts, row.Measured.Samples)
		}
	}
	var parts []string
	if len(counts) > 0 {
		text := count.Of(slices.Max(counts), "repeat") + " a size"
		if least := slices.Min(counts); least < slices.Max(counts) {
			text = count.Format(int64(least)) + " to " + text
		}
		parts = append(parts, text)
	}
	parts = append(parts, string(run.Settings.Cache)+" L2")
	if run.Partial {
		parts = append(parts, "stopped early")
	}
	return parts
}

// Usage names what a kernel asks of an SM.
func Usage(u occupancy.Usage) string {
	registers := "registers not counted"
	if u.Registers > 0 {
		registers = count.Of(u.Registers, "register") + " a thread"
	}
	return fmt.Sprintf("%s, %s of shared memory, %s",
		registers, count.Of(u.StaticSharedBytes+u.DynamicSharedBytes, "byte"), count.Of(u.Barriers, "barrier"))
}

// Blocks lists block sizes, and cuts a long list short.
func Blocks(blocks []int) string {
	const most = 12
	var names []string
	for _, block := range blocks[:min(len(blocks), most)] {
		names = append(names, strconv.Itoa(block))
	}
	text := strings.Join(names, ", ")
	if len(blocks) > most {
		text += fmt.Sprintf(" and %d more", len(blocks)-most)
	}
	return text
}

// TiedWithBest returns the tied sizes other than the recommended one.
func TiedWithBest(summary results.Summary) []int {
	return slices.DeleteFunc(slices.Clone(summary.TiedBlocks), func(block int) bool { return block == *summary.BestBlock })
}
