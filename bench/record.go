package bench

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/count"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/version"
	"github.com/blocksweep/blocksweep/results"
)

// newRun is the record before it has points.
func newRun(plan Plan, bound *binding, facts gpu.Facts, started time.Time) *results.Run {
	w, first, code := plan.workload, bound.launches[bound.job.First], bound.codeAt(bound.job.First)
	run := &results.Run{
		Format: results.Format, ToolVersion: version.String(), Started: started.UTC().Truncate(time.Millisecond),
		Device: facts.Device,
		Kernel: results.Kernel{
			Name: w.Name, Entry: code.Name, SHA256: code.SHA256(), Compiler: code.Compiler, Spec: w.Spec, CheckedAgainst: checkedAgainst(w, bound.job),
			Parameters: w.Parameters, Threads: first.Threads, Bytes: first.Bytes, FLOPs: first.FLOPs,
			Usage: facts.Kernel.Usage, LocalBytes: facts.Kernel.LocalBytes, LargestBlock: facts.Kernel.LargestBlock,
		},
		Settings: results.Settings{Vary: plan.Vary, Cache: plan.Cache, Seed: w.Seed, Exact: plan.Exact, TimeoutSeconds: plan.Timeout.Seconds()},
		Padded:   []results.Point{}, Warnings: []results.Warning{}, Telemetry: []results.Reading{},
	}
	for _, setup := range bound.job.Setups {
		run.Kernel.CodePerSize = run.Kernel.CodePerSize || bound.codes[setup.Code] != code
	}
	if plan.Repeats > 0 {
		run.Settings.Repeats = new(plan.Repeats)
	}
	return run
}

// checkedAgainst names the weakest standard that any output is held to.
func checkedAgainst(w *workload.Workload, job gpu.Job) results.Standard {
	standard := results.Unchecked
	for i, b := range w.Buffers {
		switch {
		case b.Check == workload.Nothing:
		case b.Expect != nil:
			standard = results.CPUReference
		case !job.Fixed(i):
			return results.OtherSizes
		default:
			standard = results.OwnReference
		}
	}
	return standard
}

// newPoint is a launch of the whole workload.
func (m *measurement) newPoint(block dim.Dim) results.Point {
	l := m.bound.launches[block]
	p := results.Point{Block: block.Count(), Grid: int64(l.Grid.Count()), Threads: l.Threads, SharedBytes: l.SharedBytes}
	if m.plan.shaped() {
		p.Shape = &block
	}
	if l.Grid.X > 0 && l.Grid.Rank() > 1 {
		p.GridShape = &l.Grid
	}
	if k := m.run.Kernel; l.Refused == "" && (l.Bytes != k.Bytes || l.FLOPs != k.FLOPs) {
		p.Work = &results.Work{Bytes: l.Bytes, FLOPs: l.FLOPs}
	}
	return p
}

// countThreads finds out whether the grids hold the thread count fixed, but for rounding up to whole blocks.
// The points then share one count, and otherwise each has what it launches.
func (m *measurement) countThreads(points []results.Point) {
	var launched []*results.Point
	needed, shared := int64(0), int64(math.MaxInt64)
	for i := range points {
		if p := &points[i]; p.Grid > 0 {
			launched, needed, shared = append(launched, p), max(needed, m.bound.launches[p.BlockDim()].FewestThreads), min(shared, p.Threads)
		}
	}
	// A grid that is the same at every size was not rounded up to anything.
	fixedGrid := !slices.ContainsFunc(launched, func(p *results.Point) bool { return p.Grid != launched[0].Grid })
	vary := shared < needed || fixedGrid && slices.ContainsFunc(launched, func(p *results.Point) bool { return p.Threads != shared })
	m.run.Kernel.Threads = 0
	for _, p := range launched {
		if p.Threads = shared; vary {
			p.Threads = p.Grid * int64(p.Block)
		}
		m.run.Kernel.Threads = max(m.run.Kernel.Threads, p.Threads)
	}
}

// fit asks the driver about each point, and marks it as skipped or not run yet.
func (m *measurement) fit(ctx context.Context, points []results.Point) error {
	var asked []*results.Point
	var launches []gpu.Launch
	for i := range points {
		p := &points[i]
		if p.Status, p.Reason = results.Skipped, m.bound.launches[p.BlockDim()].Refused; p.Reason == "" {
			asked, launches = append(asked, p), append(launches, gpu.LaunchOf(p))
		}
	}
	fits, err := m.client.Fit(ctx, launches)
	for i, fit := range fits {
		m.describe(asked[i], fit)
	}
	return err
}

func (m *measurement) describe(p *results.Point, fit gpu.Fit) {
	limits := m.run.Device.Limits
	p.Status, p.Registers, p.LocalBytes, p.Occupancy = results.Skipped, fit.Usage.Registers, fit.LocalBytes, limits.At(fit.Usage, p.Block)

	block, required := p.BlockDim(), m.bound.codeAt(p.BlockDim()).RequiredBlock
	m.staticShared[block] = fit.Usage.StaticSharedBytes

	// The driver has the last word. Where it disagrees, the calculated limiter cannot be trusted either.
	if o := &p.Occupancy; fit.BlocksPerSM != o.BlocksPerSM {
		if p.Block <= fit.LargestBlock && !p.Padded() {
			m.mismatches = append(m.mismatches, fmt.Sprintf("block %s: %d blocks an SM, not %d", p.Label(), fit.BlocksPerSM, o.BlocksPerSM))
		}
		o.BlocksPerSM, o.Percent, o.Limiters = fit.BlocksPerSM, limits.Percent(fit.BlocksPerSM, p.Block), nil
		if p.Padded() { // the calculator assumes the largest carve-out
			o.Limiters = []occupancy.Resource{occupancy.SharedMemory}
		}
	}

	switch shared := fit.Usage.StaticSharedBytes + p.SharedBytes; {
	case fit.Refused != "":
		p.Reason = fit.Refused
	case p.Block > limits.ThreadsPerBlock:
		p.Reason = fmt.Sprintf("this GPU allows at most %d threads a block", limits.ThreadsPerBlock)
	case block.Z > maxBlockZ:
		p.Reason = fmt.Sprintf("a block is at most %d threads deep", maxBlockZ)
	case gridTooTall(p.GridDim()) != "":
		p.Reason = gridTooTall(p.GridDim())
	case required.X > 0 && block != required:
		p.Reason = fmt.Sprintf("the kernel requires a block of %s (.reqntid)", required)
	case p.Block > fit.LargestBlock && p.Occupancy.Limiters != nil:
		p.Reason = fmt.Sprintf("%d registers a thread allow at most %d threads a block", p.Registers, fit.LargestBlock)
	case p.Block > fit.LargestBlock:
		p.Reason = fmt.Sprintf("the kernel's launch bounds allow at most %d threads a block", fit.LargestBlock)
	case shared > limits.SharedBytesPerBlock:
		p.Reason = fmt.Sprintf("needs %s of shared memory, and this GPU allows %s a block", count.Of(shared, "byte"), count.Format(int64(limits.SharedBytesPerBlock)))
	case fit.BlocksPerSM == 0:
		p.Reason = "the driver finds no room for one block on an SM"
	case m.plan.Exact && !m.divides(p):
		p.Reason = "does not divide " + count.Of(m.bound.launches[block].Threads, "thread")
	default:
		p.Status, p.Reason = results.NotRun, "the run stopped before this size was timed"
	}
}

// divides reports whether a launch has no thread to spare.
func (m *measurement) divides(p *results.Point) bool {
	return m.bound.launches[p.BlockDim()].Spare() == 0
}

// withStatus returns the points that have this status.
func withStatus(status results.Status, points []results.Point) []*results.Point {
	var found []*results.Point
	for i := range points {
		if points[i].Status == status {
			found = append(found, &points[i])
		}
	}
	return found
}
