package measure

import (
	"context"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/engine"
	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/grid"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

// addGridPoints repeats some of the sizes on other grids, for a kernel that strides. They are checked and timed like the rest.
func addGridPoints(ctx context.Context, s *engine.Sweep, r *engine.Round) error {
	if s.OtherGrids == nil {
		return nil
	}
	bases := lists.Filter(engine.PendingPoints(r.Requested), func(p *results.Point) bool { return s.OtherGrids.BlockIsSafe(p.BlockDim()) })
	choices := slices.Clone(s.OtherGrids.Given)
	if s.OtherGrids.Search {
		found, err := searchGrids(ctx, s, bases)
		if err != nil {
			return err
		}
		choices = append(choices, found...)
	}
	for i, c := range choices {
		base := lists.Find(bases, func(p *results.Point) bool { return p.BlockDim() == c.Block })
		if base == nil || slices.Index(choices, c) < i {
			continue
		}
		if p := onGrid(s, base, c.Formula); p.GridDim().X >= 1 && p.GridDim().X <= limit.GridX {
			r.Regridded = append(r.Regridded, p)
		}
	}
	s.Regridded = append(s.Regridded, r.Regridded...)
	if err := s.Verifier.Check(ctx, slices.Clone(r.Regridded)); err != nil {
		return err
	}
	return s.Verifier.CheckBounds(ctx, engine.PendingPoints(r.Regridded))
}

func onGrid(s *engine.Sweep, base *results.Point, formula grid.Formula) *results.Point {
	p, sides := *base, base.GridDim()
	sides.X = formula.Blocks(s.GPU.SMs, s.OtherGrids.Arguments)
	p.GridFormula, p.Grid, p.WorkingThreads = formula, int64(sides.Count()), int64(sides.Count())*int64(p.Block)
	if p.GridShape != nil {
		p.GridShape = &sides
	}
	return &p
}

// gridSearch times launches that nothing has checked, with a sample or three each.
type gridSearch struct {
	ctx    context.Context
	sweep  *engine.Sweep
	leftUS float64
	timed  []timedGrid
	err    error
}

type timedGrid struct {
	grid.Choice
	point *results.Point
	us    float64
}

var byTime = lists.By(func(t timedGrid) float64 { return t.us })

// searchGrids returns a few launches that seem faster than the one in use: the fastest, and the fastest that are simpler to write.
func searchGrids(ctx context.Context, s *engine.Sweep, bases []*results.Point) (found []grid.Choice, _ error) {
	const mostBlocks, launchesInAnyCase, clearly = 7, 8, 0.99
	inUse := s.Build.Plan.CurrentBlock
	bases = lists.Filter(bases, func(p *results.Point) bool { return p.BlockDim() == inUse || p.Block&(p.Block-1) == 0 })
	slices.SortStableFunc(bases, lists.By(func(p *results.Point) float64 { return dim.LogDistance(p.BlockDim(), inUse) }))
	if len(bases) == 0 || bases[0].BlockDim() != inUse {
		return nil, nil
	}
	search := &gridSearch{ctx: ctx, sweep: s, leftUS: float64(max(s.Effort.Time/2, launchesInAnyCase*s.Effort.LaunchTime).Microseconds())}
	inUseUS := search.time(bases[0])
	for i, base := range lists.First(bases, mostBlocks) {
		s.ReportProgress("searching grids", float64(i)/mostBlocks)
		search.walk(base, multiplesOfSMs(s, base))
		search.walk(base, formulasOfSize(s, base))
	}
	if slices.ContainsFunc(search.timed, func(t timedGrid) bool { return t.us < clearly*inUseUS }) {
		search.tryBetweenSteps()
	}
	if search.err != nil && worker.KernelFailure(search.err) == nil {
		return nil, search.err
	}
	slices.SortStableFunc(search.timed, byTime)
	for _, suits := range []func(grid.Choice) bool{
		func(grid.Choice) bool { return true },
		func(c grid.Choice) bool { return c.Formula.BlocksPerSM > 0 },
		func(c grid.Choice) bool { return c.Block == inUse },
		func(c grid.Choice) bool { return c.Block == inUse && c.Formula.BlocksPerSM > 0 },
		func(c grid.Choice) bool { return !slices.Contains(found, c) }, // in case noise has put the wrong one first
	} {
		if i := slices.IndexFunc(search.timed, func(t timedGrid) bool { return !t.Formula.IsZero() && suits(t.Choice) }); i >= 0 && search.timed[i].us < clearly*inUseUS {
			found = append(found, search.timed[i].Choice)
		}
	}
	return found, nil
}

// multiplesOfSMs go from half a wave to about an element a thread.
func multiplesOfSMs(s *engine.Sweep, base *results.Point) (formulas []grid.Formula) {
	others, wave := base.GridDim().Y*base.GridDim().Z, base.Occupancy.BlocksPerSM
	threadsEach := int64(s.GPU.SMs) * int64(others) * int64(base.Block)
	if wave/others >= 2 {
		formulas = append(formulas, grid.Formula{BlocksPerSM: wave / others / 2})
	}
	for each := max(1, wave/others); len(formulas) == 0 || int64(each)*threadsEach < min(2*s.OtherGrids.MostElements, grid.MostThreadsAlongX); each *= 2 {
		formulas = append(formulas, grid.Formula{BlocksPerSM: each})
	}
	return formulas
}

// formulasOfSize go from 16 elements a thread to one.
func formulasOfSize(s *engine.Sweep, base *results.Point) (formulas []grid.Formula) {
	threads := base.BlockDim().X
	for each := 16; each >= 1 && s.OtherGrids.SizeArgument > 0; each /= 2 {
		formulas = append(formulas, grid.Formula{SizeArgument: s.OtherGrids.SizeArgument, ElementsPerBlock: each * threads, MostBlocks: grid.MostThreadsAlongX / threads})
	}
	return formulas
}

// walk takes ever larger grids, until they cost more than they save.
func (g *gridSearch) walk(base *results.Point, formulas []grid.Formula) {
	const pastTheBest = 1.25
	leastUS := math.Inf(1)
	for _, formula := range formulas {
		if g.err != nil || g.leftUS <= 0 {
			return
		}
		us := g.time(onGrid(g.sweep, base, formula))
		if leastUS = min(leastUS, us); us > pastTheBest*leastUS {
			return
		}
	}
}

// tryBetweenSteps goes halfway to the neighbours of each grid that is near the fastest, since an unrolled loop can favour some count of elements for a thread.
func (g *gridSearch) tryBetweenSteps() {
	slices.SortStableFunc(g.timed, byTime)
	for _, t := range lists.Filter(g.timed, func(t timedGrid) bool { return g.isNearFastest(t.us) }) {
		for _, quarters := range []int{3, 6} {
			f := t.Formula
			f.BlocksPerSM, f.ElementsPerBlock = f.BlocksPerSM*quarters/4, f.ElementsPerBlock/t.Block.X*quarters/4*t.Block.X
			isGrid := f.BlocksPerSM+f.ElementsPerBlock > 0 && f.BlocksPerSM*g.sweep.GPU.SMs*t.Block.X <= grid.MostThreadsAlongX
			if isGrid && !slices.ContainsFunc(g.timed, func(other timedGrid) bool { return other.Block == t.Block && other.Formula == f }) {
				g.walk(t.point, []grid.Formula{f})
			}
		}
	}
}

func (g *gridSearch) isNearFastest(us float64) bool {
	const near = 1.1
	return !slices.ContainsFunc(g.timed, func(t timedGrid) bool { return near*t.us < us })
}

// time samples a short launch again if it comes near the fastest so far.
func (g *gridSearch) time(p *results.Point) float64 {
	const steadyUS = 1000
	l := gpu.LaunchOf(p)
	group, err := g.sweep.Worker.Time(g.ctx, []gpu.Launch{l})
	samples := group.TimeUS
	if err == nil && samples[0] < steadyUS && g.isNearFastest(samples[0]) {
		group, err = g.sweep.Worker.Time(g.ctx, []gpu.Launch{l, l})
		samples = append(samples, group.TimeUS...)
	}
	if g.err = err; err != nil {
		return math.Inf(1)
	}
	us := stats.Median(samples)
	g.leftUS -= us * float64(len(samples))
	g.timed = append(g.timed, timedGrid{grid.Choice{Block: p.BlockDim(), Formula: p.GridFormula}, p, us})
	return us
}
