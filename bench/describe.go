package bench

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/results"
)

// fitNotes is what the driver said of a point, beyond what the record holds.
type fitNotes struct {
	gpu.Fit
	mismatch string // between the driver's occupancy and the calculator's
}

func (s *sweep) Describe(ctx context.Context, configurations ...results.Configuration) ([]*results.Point, error) {
	if err := s.bindMore(ctx, configurations); err != nil {
		return nil, err
	}
	var points, fresh []*results.Point
	for _, c := range configurations {
		if s.described[c] == nil {
			s.described[c] = s.newPoint(c)
			fresh = append(fresh, s.described[c])
		}
		points = append(points, s.described[c])
	}
	return points, s.fit(ctx, fresh)
}

// bindMore gives the worker the configurations that it lacks.
func (s *sweep) bindMore(ctx context.Context, configurations []results.Configuration) error {
	more, buffersChanged, err := s.bound.add(ctx, configurations)
	switch {
	case err != nil || len(more.Setups) == 0:
		return err
	case buffersChanged:
		s.client.Unload(ctx) // so the next call loads the whole job again
		s.checker.WorkerLost()
		return nil
	}
	return s.client.Add(ctx, more)
}

func (s *sweep) newPoint(c results.Configuration) *results.Point {
	l, first := s.bound.launches[c.Base()], s.bound.launches[s.bound.job.First]
	p := &results.Point{Block: c.Block.Count(), Grid: cmp.Or(c.Grid, int64(l.Grid.Count())), Threads: l.Threads, SharedBytes: l.SharedBytes, RegisterCap: c.RegisterCap, Tuned: c.Tuned}
	if s.plan.shaped() || c.Block.Rank() > 1 {
		p.Shape = &c.Block
	}
	if l.Grid.X > 0 && l.Grid.Rank() > 1 {
		p.GridShape = &l.Grid
	}
	if l.Cluster.X > 0 {
		p.Cluster = &l.Cluster
	}
	if l.Refused == "" && (l.Bytes != first.Bytes || l.FLOPs != first.FLOPs) {
		p.Work = &results.Work{Bytes: l.Bytes, FLOPs: l.FLOPs}
	}
	if w := written(s.plan.workload.Source); l.Refused == "" && (w.Entry != "" || w.Defines != nil) {
		p.Build = s.buildOf(l)
	}
	return p
}

// setThreadCounts finds out whether the workload's grids hold the thread count fixed, but for rounding up to whole blocks.
// The points then share one count, and otherwise each has what it launches. Of a tuned sweep it takes those with these values.
func (s *sweep) setThreadCounts(values results.Values) {
	points := slices.DeleteFunc(slices.Concat(s.points, s.suggestedAlone()), func(p *results.Point) bool { return p.Grid == 0 || p.Tuned != values })
	whole := func(p *results.Point) workload.Launch { return s.bound.launches[p.Base()] }
	needed, shared := int64(0), int64(math.MaxInt64)
	for _, p := range points {
		needed, shared = max(needed, whole(p).FewestThreads), min(shared, whole(p).Threads)
	}
	// A grid that is the same at every size was not rounded up to anything.
	fixedGrid := !slices.ContainsFunc(points, func(p *results.Point) bool { return whole(p).Grid.Count() != whole(points[0]).Grid.Count() })
	vary := shared < needed || fixedGrid && slices.ContainsFunc(points, func(p *results.Point) bool { return whole(p).Threads != shared })
	s.threads = 0
	for _, p := range slices.Concat(points, s.padded) {
		if p.Threads = shared; vary {
			p.Threads = int64(whole(p).Grid.Count()) * int64(p.Block)
		}
		s.threads = max(s.threads, p.Threads)
		if grid := p.Configuration(s.plan.Vary).Grid; grid > 0 {
			p.Threads = grid * int64(p.Block)
		}
	}
}

// fit asks the driver about each point, and marks it as skipped or not run yet.
func (s *sweep) fit(ctx context.Context, points []*results.Point) error {
	var asked []*results.Point
	var launches []gpu.Launch
	for _, p := range points {
		if p.Status, p.Reason = results.Skipped, s.bound.launches[p.Base()].Refused; p.Reason == "" {
			asked, launches = append(asked, p), append(launches, gpu.LaunchOf(p))
		}
	}
	if len(asked) == 0 {
		return nil
	}
	fits, err := s.client.Fit(ctx, launches)
	for i, fit := range fits {
		s.applyFit(asked[i], fit)
	}
	return err
}

func (s *sweep) applyFit(p *results.Point, fit gpu.Fit) {
	limits := s.device.Limits
	p.Status, p.Registers, p.LocalBytes, p.Occupancy = results.Skipped, fit.Usage.Registers, fit.LocalBytes, limits.At(fit.Usage, p.Block)

	block, required := p.BlockDim(), s.bound.codeOf(p.Base()).RequiredBlock
	notes := fitNotes{Fit: fit}

	// The driver has the last word. Where it disagrees, the calculated limiter cannot be trusted either.
	if o := &p.Occupancy; fit.BlocksPerSM != o.BlocksPerSM {
		if p.Block <= fit.LargestBlock && !p.Padded() {
			notes.mismatch = fmt.Sprintf("block %s: %d blocks an SM, not %d", p.Label(), fit.BlocksPerSM, o.BlocksPerSM)
		}
		o.BlocksPerSM, o.Percent, o.Limiters = fit.BlocksPerSM, limits.Percent(fit.BlocksPerSM, p.Block), nil
		if p.Padded() { // the calculator assumes the largest carve-out
			o.Limiters = []occupancy.Resource{occupancy.SharedMemory}
		}
	}
	s.fits[p] = notes

	switch shared, byKind := fit.Usage.StaticSharedBytes+p.SharedBytes, s.whyKindRefuses(p); {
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
	case byKind != "":
		p.Reason = byKind
	case s.plan.Exact && s.bound.launches[p.Base()].Spare() > 0:
		if p.Reason = "does not divide " + count.Of(s.bound.launches[p.Base()].Threads, "thread"); p.Cluster != nil {
			p.Reason += " into whole clusters"
		}
	default:
		p.Status, p.Reason = results.NotRun, "the run stopped before this size was timed"
	}
}
