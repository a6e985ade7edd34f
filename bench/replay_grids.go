package bench

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
)

// replayGrids is how a capture's grid follows the block size and the tuned values.
type replayGrids struct {
	known bool
	rule  workload.Rule
	// fixed is why no block but the program's own will do; empty if others may.
	fixed string
	// tiles has the sides of the grid that each tuned name divides.
	tiles map[string][3]bool
}

// applyRule gives each size its grid. With a reason, it rules out all but the program's own. The worker needs to know neither.
func (b *binding) applyRule(rule workload.Rule, reason string) {
	b.replay.known, b.replay.rule, b.replay.fixed = true, rule, reason
	for c, setup := range b.job.Setups {
		if b.launches[c] = b.replayLaunch(c, setup.Launch); b.launches[c].Refused == "" {
			setup.Launch = b.launches[c]
			b.job.Setups[c] = setup
		}
	}
}

func (b *binding) replayLaunch(c results.Configuration, l workload.Launch) workload.Launch {
	snapshot, g := b.job.Snapshot, b.replay
	switch {
	case c.Block == snapshot.Launch.Block:
	case g.fixed != "":
		return workload.Launch{Block: c.Block, Refused: g.fixed}
	case snapshot.Guessed && g.rule.Grid == workload.ThreadsFixed && mostlyIdle(c.Block, snapshot.Launch):
		return workload.Launch{Block: c.Block, Refused: "a side of it is far longer than the problem's"}
	}
	from := snapshot.Launch
	from.Grid = b.tiledGrid(c.Tuned, g.tiles)
	return g.rule.Launch(from, l)
}

// mostlyIdle reports whether a block only adds whole warps with no work to a smaller one.
func mostlyIdle(block dim.Dim, own workload.Geometry) bool {
	return block.X >= 2*max(own.Grid.X*own.Block.X, occupancy.WarpSize) || block.Y >= 2*own.Grid.Y*own.Block.Y || block.Z >= 2*own.Grid.Z*own.Block.Z
}

// tiledGrid is the program's grid, with its own block and other values.
func (b *binding) tiledGrid(values tuning.Values, tiles map[string][3]bool) dim.Dim {
	sides, now, untuned := b.job.Snapshot.Launch.Grid.Sides(), values.Map(), b.job.First.Tuned.Map()
	for side := range sides {
		work, each := float64(sides[side]), 1.0
		for name, divides := range tiles {
			if divides[side] {
				work, each = work*tuning.Number(untuned[name]), each*tuning.Number(now[name])
			}
		}
		sides[side] = int(math.Ceil(work / each))
	}
	return dim.Of(sides[:]...)
}

// learnTiles finds the tuned names that give a thread more of the problem, by trying one other value of each on smaller grids.
func (s *sweep) learnTiles(ctx context.Context) error {
	b, tiles := s.bound, map[string][3]bool{}
	untuned := b.job.First.Tuned.Map()
	isNoCount := func(value string) bool { v := tuning.Number(value); return v < 1 || v != math.Trunc(v) }
	for _, name := range s.plan.tuning().Names {
		inUse := untuned[name.Name]
		others := slices.DeleteFunc(slices.Clone(name.Values), func(value string) bool { return value == inUse })
		if name.Kind == workload.RegisterCap || len(others) == 0 || isNoCount(inUse) || slices.ContainsFunc(others, isNoCount) {
			continue
		}
		distance := func(value string) float64 {
			return math.Abs(math.Log(tuning.Number(value) / tuning.Number(inUse) / 1.01))
		} // a larger one wins a tie
		values := b.job.First.Tuned.Map()
		values[name.Name] = slices.MinFunc(others, func(x, y string) int { return cmp.Compare(distance(x), distance(y)) })
		sides, err := s.sidesDivided(ctx, name.Name, results.Configuration{Block: b.job.First.Block, Tuned: tuning.Of(values)})
		if err != nil {
			return err
		}
		tiles[name.Name] = sides
	}
	if b.replay.tiles = tiles; len(tiles) > 0 {
		b.applyRule(b.replay.rule, b.replay.fixed)
	}
	return nil
}

// sidesDivided tries the smallest grid first, since one that is too small only leaves work undone.
func (s *sweep) sidesDivided(ctx context.Context, name string, c results.Configuration) (none [3]bool, _ error) {
	b := s.bound
	if err := s.bindMore(ctx, []results.Configuration{c}); err != nil || b.launches[c].Refused != "" {
		return none, err
	}
	gridWith := func(sides [3]bool) dim.Dim { return b.tiledGrid(c.Tuned, map[string][3]bool{name: sides}) }
	var candidates [][3]bool
	for bits := range 1 << b.job.Snapshot.Launch.Grid.Rank() {
		candidates = append(candidates, [3]bool{bits&1 != 0, bits&2 != 0, bits&4 != 0})
	}
	slices.SortStableFunc(candidates, func(x, y [3]bool) int { return gridWith(x).Count() - gridWith(y).Count() })
	if b.codeOf(c).Uses.ReadsGridDim { // it may be right on any grid, and then keeps the program's
		candidates = slices.Insert(candidates, 0, none)
	}
	for _, sides := range candidates {
		l := gpu.Launch{Setup: c, Block: c.Block, Grid: gridWith(sides), SharedBytes: b.launches[c].SharedBytes}
		if v, err := s.replayed.Judge(ctx, l); err != nil || v.Right() {
			return sides, err
		}
	}
	return none, nil
}
