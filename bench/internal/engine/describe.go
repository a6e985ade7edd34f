package engine

import (
	"context"
	"fmt"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/kernels"
	"github.com/blocksweep/blocksweep/results"
)

// Describe is as for a strategy.Engine.
func (s *Sweep) Describe(ctx context.Context, configurations ...results.Configuration) ([]*results.Point, error) {
	if err := s.BuildMore(ctx, configurations); err != nil {
		return nil, err
	}
	var points, fresh []*results.Point
	for _, c := range configurations {
		if s.describedPoints[c] == nil {
			s.describedPoints[c] = s.Build.NewPoint(c)
			fresh = append(fresh, s.describedPoints[c])
		}
		points = append(points, s.describedPoints[c])
	}
	return points, s.FitOrSkipPoints(ctx, fresh)
}

// ForgetDescribed makes Describe give new points.
func (s *Sweep) ForgetDescribed() {
	s.describedPoints, s.Fits = map[results.Configuration]*results.Point{}, map[*results.Point]gpu.Fit{}
}

// BuildMore gives the worker the configurations that it lacks.
func (s *Sweep) BuildMore(ctx context.Context, configurations []results.Configuration) error {
	more, buffersChanged, err := s.Build.Add(ctx, configurations)
	switch {
	case err != nil || len(more.Setups) == 0 || s.Worker.JobLoadNumber() == 0:
		return err
	case buffersChanged:
		s.Worker.Unload(ctx) // so the next call loads the whole job again
		return nil
	}
	_, err = worker.Call(ctx, s.Worker, more)
	return err
}

// FitOrSkipPoints asks the driver about each point, and marks it as skipped or not run yet.
func (s *Sweep) FitOrSkipPoints(ctx context.Context, points []*results.Point) error {
	var asked []*results.Point
	for _, p := range points {
		p.Status, p.Reason = results.Skipped, s.Build.Launches[p.BlockAndTunedOnly()].RefusedReason
		if p.Reason == "" {
			asked = append(asked, p)
		}
	}
	if len(asked) == 0 {
		return nil
	}
	fits, err := worker.Call(ctx, s.Worker, gpu.FitLaunches{Launches: lists.Map(asked, gpu.LaunchOf)})
	for i, fit := range fits {
		applyFit(s, asked[i], fit)
	}
	return err
}

func applyFit(s *Sweep, p *results.Point, fit gpu.Fit) {
	limits := s.GPU.Limits
	p.Status, p.Registers, p.LocalBytes, p.Occupancy = results.Skipped, fit.Usage.Registers, fit.LocalBytes, limits.At(fit.Usage, p.Block)
	s.Fits[p] = fit

	// The driver has the last word. Where it disagrees, the calculated limiter cannot be trusted either.
	if o := &p.Occupancy; fit.BlocksPerSM != o.BlocksPerSM {
		o.BlocksPerSM, o.Percent, o.Limiters = fit.BlocksPerSM, limits.Percent(fit.BlocksPerSM, p.Block), nil
		if p.Padded() { // the calculator assumes the largest carve-out
			o.Limiters = []occupancy.Resource{occupancy.SharedMemory}
		}
	}

	block, required, l := p.BlockDim(), s.Build.CodeOf(p.BlockAndTunedOnly()).RequiredBlock, s.Build.Launches[p.BlockAndTunedOnly()]
	switch shared, byKind := fit.Usage.StaticSharedBytes+p.DynamicSharedBytes, whyLaunchKindRefusesGrid(s, p); {
	case fit.CompileError != "":
		p.Reason = fit.CompileError
	case p.Block > limits.ThreadsPerBlock:
		p.Reason = fmt.Sprintf("this GPU allows at most %d threads a block", limits.ThreadsPerBlock)
	case block.Z > maxBlockZ:
		p.Reason = fmt.Sprintf("a block is at most %d threads deep", maxBlockZ)
	case WhyGridTooTall(p.GridDim()) != "":
		p.Reason = WhyGridTooTall(p.GridDim())
	case required.X > 0 && block != required:
		p.Reason = fmt.Sprintf("the kernel requires a block of %s (.reqntid)", required)
	case p.Block > fit.LargestBlock && p.Occupancy.Limiters != nil:
		p.Reason = fmt.Sprintf("%d registers a thread allow at most %d threads a block", p.Registers, fit.LargestBlock)
	case p.Block > fit.LargestBlock:
		p.Reason = fmt.Sprintf("the kernel's launch bounds allow at most %d threads a block", fit.LargestBlock)
	case shared > limits.SharedBytesPerBlock:
		p.Reason = fmt.Sprintf("needs %s of shared memory, and this GPU allows %s a block", count.Of(shared, "byte"), count.WithCommas(limits.SharedBytesPerBlock))
	case fit.BlocksPerSM == 0:
		p.Reason = "the driver finds no room for one block on an SM"
	case byKind != "":
		p.Reason = byKind
	case s.OnlyDividingSizes && l.SpareThreads() > 0:
		p.Reason = "does not divide " + count.Of(l.ThreadsWithWork, "thread")
		if p.Cluster != nil {
			p.Reason += " into whole clusters"
		}
	default:
		p.Status, p.Reason = results.NotRun, "the run stopped before this size was timed"
	}
}

// whyLaunchKindRefusesGrid is empty if the point's grid suits a cooperative launch or its clusters, or needs to suit neither.
func whyLaunchKindRefusesGrid(s *Sweep, p *results.Point) string {
	l, resident := s.Build.Launches[p.BlockAndTunedOnly()], int64(p.Occupancy.BlocksPerSM*s.GPU.SMs)
	switch {
	case l.Cluster.X > 0 && s.GPU.Limits.Major < 9:
		return "clusters need compute capability 9.0, and this GPU is " + s.GPU.Limits.Arch()
	case l.Cluster.X > 0 && !dim.Divides(l.Cluster, p.GridDim()):
		return fmt.Sprintf("its grid is not a whole number of clusters of %s blocks", l.Cluster)
	case l.IsCooperative() && p.Grid > resident:
		return fmt.Sprintf("a cooperative launch needs all %s resident at once, and this GPU holds %s", count.Of(p.Grid, "block"), count.WithCommas(resident))
	}
	return ""
}

// maxBlockZ holds on every GPU that CUDA 12 supports.
const maxBlockZ = 64

// WhyGridTooTall is empty for a grid that a GPU takes along y and z.
func WhyGridTooTall(grid kernels.Dim) string {
	if max(grid.Y, grid.Z) <= limit.GridYZ {
		return ""
	}
	return fmt.Sprintf("needs a grid of %s, and a GPU takes %s blocks along y and z", grid, count.WithCommas(limit.GridYZ))
}
