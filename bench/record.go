package bench

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/internal/version"
	"github.com/blocksweep/blocksweep/results"
)

// newRun is the record before any launch: each point is skipped or not run yet.
func newRun(plan Plan, facts gpu.Facts, started time.Time) *results.Run {
	w := plan.Workload
	run := &results.Run{
		Format: results.Format, ToolVersion: version.String(), Started: started.UTC().Truncate(time.Millisecond),
		Device: facts.Device,
		Kernel: results.Kernel{
			Name: w.Name, Entry: w.Entry, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(w.PTX))),
			Parameters: w.Parameters, Threads: w.Threads, Bytes: w.Bytes, FLOPs: w.FLOPs,
			Usage: facts.Usage, LocalBytes: facts.LocalBytes, LargestBlock: facts.LargestBlock,
		},
		Settings: results.Settings{Cache: plan.Cache, Seed: w.Seed, Exact: plan.Exact, TimeoutSeconds: plan.Timeout.Seconds()},
		Warnings: []results.Warning{}, Telemetry: []results.Reading{},
	}
	if plan.Repeats > 0 {
		run.Settings.Repeats = new(plan.Repeats)
	}
	for _, block := range plan.Blocks {
		run.Points = append(run.Points, newPoint(plan, facts, block))
	}
	if i := slices.Index(plan.Blocks, facts.SuggestedBlock); i >= 0 {
		run.Suggested = &run.Points[i]
	} else if facts.SuggestedBlock > 0 {
		run.Suggested = new(newPoint(plan, facts, facts.SuggestedBlock))
	}
	return run
}

func newPoint(plan Plan, facts gpu.Facts, block int) results.Point {
	limits, threads := facts.Device.Limits, plan.Workload.Threads
	p := results.Point{Block: block, Grid: plan.Workload.Grid(block), Status: results.Skipped, Occupancy: limits.At(facts.Usage, block)}

	// The driver has the last word. Where it disagrees, the calculated limiter cannot be trusted either.
	driver := 0
	if block <= facts.LargestBlock {
		driver = facts.BlocksPerSM[block]
	}
	if o := &p.Occupancy; driver != o.BlocksPerSM {
		o.BlocksPerSM, o.Percent, o.Limiters = driver, limits.Percent(driver, block), nil
	}

	switch {
	case block > limits.ThreadsPerBlock:
		p.Reason = fmt.Sprintf("this GPU allows at most %d threads a block", limits.ThreadsPerBlock)
	case block > facts.LargestBlock && p.Occupancy.Limiters != nil:
		p.Reason = fmt.Sprintf("%d registers a thread allow at most %d threads a block", facts.Usage.Registers, facts.LargestBlock)
	case block > facts.LargestBlock:
		p.Reason = fmt.Sprintf("the kernel's launch bounds allow at most %d threads a block", facts.LargestBlock)
	case driver == 0:
		p.Reason = "the driver finds no room for one block on an SM"
	case plan.Exact && threads%int64(block) != 0:
		p.Reason = "does not divide " + count.Of(threads, "thread")
	default:
		p.Status, p.Reason = results.NotRun, "the run stopped before this size was timed"
	}
	return p
}

// pending returns the points that have neither been ruled out nor timed, the suggested size last.
func pending(run *results.Run) []*results.Point {
	var points []*results.Point
	for i := range run.Points {
		points = append(points, &run.Points[i])
	}
	if run.Suggested != nil && !slices.Contains(points, run.Suggested) {
		points = append(points, run.Suggested)
	}
	return slices.DeleteFunc(points, func(p *results.Point) bool { return p.Status != results.NotRun })
}
