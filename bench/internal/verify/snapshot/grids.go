package snapshot

import (
	"context"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/build"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
)

// gridScaler is how a capture's grid follows the block size and the tuned values.
type gridScaler struct {
	build *build.Build
	rule  workload.GeometryRule
	// whyBlockIsFixed is why no block but the program's own will do; empty if others may.
	whyBlockIsFixed string
	// sidesDividedByName has the sides of the grid that each tuned name divides.
	sidesDividedByName map[string][3]bool
}

// apply gives each size its grid, or rules it out, from now on. The worker needs to know neither.
func (g *gridScaler) apply() {
	b := g.build
	b.AdjustLaunch = g.adjustLaunch
	for c, setup := range b.Job.Setups {
		b.Launches[c] = g.adjustLaunch(c, setup.Launch)
		if b.Launches[c].RefusedReason == "" {
			setup.Launch = b.Launches[c]
			b.Job.Setups[c] = setup
		}
	}
}

func (g *gridScaler) adjustLaunch(c results.Configuration, l workload.Launch) workload.Launch {
	snapshot := g.build.Job.Snapshot
	switch {
	case c.Block == snapshot.Launch.Block:
	case g.whyBlockIsFixed != "":
		return workload.Launch{Block: c.Block, RefusedReason: g.whyBlockIsFixed}
	case snapshot.BlocksAreDefaults && g.rule.Grid == workload.ThreadsPerSideFixed && isFarLongerThanProblem(c.Block, snapshot.Launch):
		return workload.Launch{Block: c.Block, RefusedReason: "a side of it is far longer than the problem's"}
	}
	from := snapshot.Launch
	from.Grid = g.tunedGrid(c.Tuned, g.sidesDividedByName)
	return g.rule.ApplyToLaunch(from, l)
}

// isFarLongerThanProblem reports whether a block only adds whole warps with no work to a smaller one.
func isFarLongerThanProblem(block dim.Dim, own workload.Geometry) bool {
	return block.X >= 2*max(own.Grid.X*own.Block.X, occupancy.WarpSize) || block.Y >= 2*own.Grid.Y*own.Block.Y || block.Z >= 2*own.Grid.Z*own.Block.Z
}

// tunedGrid is the program's grid, with its own block and other values.
func (g *gridScaler) tunedGrid(values tuning.Values, tiles map[string][3]bool) dim.Dim {
	sides, now, untuned := g.build.Job.Snapshot.Launch.Grid.Sides(), values.Map(), g.build.Job.FirstConfig.Tuned.Map()
	for side := range sides {
		work, each := float64(sides[side]), 1.0
		for name, divides := range tiles {
			if divides[side] {
				work, each = work*tuning.NumberOrNaN(untuned[name]), each*tuning.NumberOrNaN(now[name])
			}
		}
		sides[side] = int(math.Ceil(work / each))
	}
	return dim.Of(sides[:]...)
}

// findTileNames finds the tuned names that give a thread more of the problem, by trying one other value of each on smaller grids.
func (v *verifier) findTileNames(ctx context.Context) error {
	tiles := map[string][3]bool{}
	untuned := v.job.FirstConfig.Tuned.Map()
	isNoCount := func(value string) bool { v := tuning.NumberOrNaN(value); return v < 1 || v != math.Trunc(v) }
	for _, name := range v.sweep.Build.Plan.Tuning().Names {
		inUse := untuned[name.Name]
		others := lists.Filter(name.Values, func(value string) bool { return value != inUse })
		if name.Kind == workload.RegisterCap || len(others) == 0 || isNoCount(inUse) || slices.ContainsFunc(others, isNoCount) {
			continue
		}
		logDistance := func(value string) float64 { // a larger one wins a tie
			return math.Abs(math.Log(tuning.NumberOrNaN(value) / tuning.NumberOrNaN(inUse) / 1.01))
		}
		values := v.job.FirstConfig.Tuned.Map()
		values[name.Name] = slices.MinFunc(others, lists.By(logDistance))
		sides, err := v.gridSidesDividedBy(ctx, name.Name, results.Configuration{Block: v.job.FirstConfig.Block, Tuned: tuning.ValuesOf(values)})
		if err != nil {
			return err
		}
		tiles[name.Name] = sides
	}
	v.grids.sidesDividedByName = tiles
	v.grids.apply()
	return nil
}

// gridSidesDividedBy tries the smallest grid first, since one that is too small only leaves work undone.
func (v *verifier) gridSidesDividedBy(ctx context.Context, name string, c results.Configuration) (none [3]bool, _ error) {
	b := v.sweep.Build
	if err := v.sweep.BuildMore(ctx, []results.Configuration{c}); err != nil || b.Launches[c].RefusedReason != "" {
		return none, err
	}
	gridWith := func(sides [3]bool) dim.Dim {
		return v.grids.tunedGrid(c.Tuned, map[string][3]bool{name: sides})
	}
	var candidates [][3]bool
	for bits := range 1 << v.job.Snapshot.Launch.Grid.Rank() {
		candidates = append(candidates, [3]bool{bits&1 != 0, bits&2 != 0, bits&4 != 0})
	}
	slices.SortStableFunc(candidates, func(x, y [3]bool) int { return gridWith(x).Count() - gridWith(y).Count() })
	if b.CodeOf(c).EntryProperties.ReadsGridDim { // it may be right on any grid, and then keeps the program's
		candidates = slices.Insert(candidates, 0, none)
	}
	for _, sides := range candidates {
		l := gpu.Launch{SetupKey: c, Block: c.Block, Grid: gridWith(sides), SharedBytes: b.Launches[c].SharedBytes}
		if verdict, err := v.Judge(ctx, l); err != nil || verdict.Right() {
			return sides, err
		}
	}
	return none, nil
}
