package snapshot

import (
	"cmp"
	"context"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/gpu"
	"github.com/blocksweep/blocksweep/bench/internal/gpu/replay"
	"github.com/blocksweep/blocksweep/bench/internal/worker"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/results"
)

// PTXHints are what a kernel's PTX says. With no PTX, they are zero.
type PTXHints struct{ HasPTX, ReadsGridDim, ReadsBlockIdx bool }

// addressCheck finds an overrun without the fault that the kernel itself might meet. Its result is empty where it cannot tell.
type addressCheck func(ctx context.Context, l gpu.Launch) (gpu.BoundsResult, error)

// ruleSearch tries rules in an order that seldom faults, since each fault costs a new worker.
type ruleSearch struct {
	*Replayer
	ctx            context.Context
	ownGeometry    workload.Geometry
	hints          PTXHints
	otherBlocks    []dim.Dim
	checkAddresses addressCheck

	whyUnproven string // why a size that gives the program's result does not count
	err         error  // after which nothing passes
}

// FindRule finds by trial how the grid and the shared memory follow the block. blocks are the other sizes that can launch.
// If none is shown to do the same work, it returns the reason.
func (r *Replayer) FindRule(ctx context.Context, blocks []dim.Dim, hints PTXHints, check addressCheck) (rule workload.GeometryRule, reason string, err error) {
	s := &ruleSearch{Replayer: r, ctx: ctx, ownGeometry: r.job.Snapshot.Launch, hints: hints, otherBlocks: blocks, checkAddresses: check}
	for _, tried := range s.blocksToTry() {
		if rule = s.ruleAt(tried); rule.Grid != "" || s.whyUnproven != "" {
			break
		}
	}
	if rule.Grid == "" {
		reason = s.whyNoRule()
	}
	return rule, reason, s.err
}

func (s *ruleSearch) whyNoRule() string {
	if s.whyUnproven != "" || s.err != nil {
		return s.whyUnproven
	}
	const mostWordsPerResult = 8
	s.err = s.findSecondInput(s.ctx)
	if blocks, words := int64(s.ownGeometry.Grid.Count()), s.wordsWritten(); blocks > 1 && 2*words >= blocks && words <= mostWordsPerResult*blocks {
		s.leavesResultPerBlock = true
		return "it leaves a result for each block, which the program goes on to read, so the launch alone cannot change; a rebuild with another size could"
	}
	return "the other sizes that were tried give another result, go out of bounds or fault, with the threads fixed and with the grid fixed"
}

// blocksToTry are the sizes that are likeliest to work: for each side the nearest that divides it, and then the nearest multiple.
func (s *ruleSearch) blocksToTry() (blocksToTry []dim.Dim) {
	own := s.ownGeometry.Block
	byDistance := slices.SortedFunc(slices.Values(s.otherBlocks), func(a, b dim.Dim) int { return cmp.Compare(dim.LogDistance(a, own), dim.LogDistance(b, own)) })
	add := func(suits func(dim.Dim) bool) {
		if i := slices.IndexFunc(byDistance, suits); i >= 0 {
			blocksToTry = append(blocksToTry, byDistance[i])
		}
	}
	for side := own.Rank() - 1; side >= 0; side-- {
		add(func(block dim.Dim) bool {
			sides := block.Sides()
			sides[side] = own.Sides()[side]
			return sides == own.Sides() && dim.Divides(block, own)
		})
	}
	if blocksToTry == nil {
		add(func(block dim.Dim) bool { return block.Count() < own.Count() })
	}
	add(func(block dim.Dim) bool { return dim.Divides(own, block) })
	if blocksToTry == nil {
		add(func(dim.Dim) bool { return true })
	}
	return blocksToTry
}

func (s *ruleSearch) launchOf(g workload.Geometry) gpu.Launch {
	return gpu.Launch{SetupKey: results.Configuration{Block: g.Block}, Block: g.Block, Grid: g.Grid, SharedBytes: g.SharedBytes}
}

func (s *ruleSearch) judge(g workload.Geometry) (v Verdict) {
	if s.err == nil {
		v, s.err = s.Judge(s.ctx, s.launchOf(g))
	}
	if s.err != nil {
		return Verdict{Status: results.NotRun}
	}
	if s.noInputRevealsMissingWork() {
		s.whyUnproven = noSecondInputReason
	}
	return v
}

func (s *ruleSearch) ruleAt(tried dim.Dim) workload.GeometryRule {
	smaller := tried.Count() < s.ownGeometry.Block.Count()
	// Shared memory that is too large does no harm, so the grid's rule is found with whichever is more.
	passes := func(grid workload.GridRule) bool {
		g := workload.GeometryRule{Grid: grid, SharedGrowsWithBlock: !smaller}.Apply(s.ownGeometry, tried)
		return s.whyUnproven == "" && !s.goesOutOfBounds(g) && s.judge(g).Right()
	}
	withThreads := func() workload.GridRule {
		switch {
		case passes(workload.ThreadsPerSideFixed):
			return workload.ThreadsPerSideFixed
		case s.ownGeometry.Block.Rank() > 1 && s.ownGeometry.Grid.Rank() == 1 && passes(workload.TotalThreadsFixed):
			return workload.TotalThreadsFixed
		}
		return ""
	}
	var grid workload.GridRule
	switch {
	case smaller && passes(workload.GridFixed):
		grid = s.ruleIfFewerThreadsPass(tried, withThreads)
	case smaller:
		grid = withThreads()
	default:
		// More threads than a guarded kernel needs prove little, so that comes last, and only where nothing smaller could be tried.
		if grid = withThreads(); grid == "" && !slices.ContainsFunc(s.otherBlocks, func(b dim.Dim) bool { return b.Count() < s.ownGeometry.Block.Count() }) && passes(workload.GridFixed) {
			grid = workload.GridFixed
		}
	}
	rule := workload.GeometryRule{Grid: grid, SharedGrowsWithBlock: true}
	rule.SharedGrowsWithBlock = grid != "" && s.ownGeometry.SharedBytes > 0 && s.judge(rule.Apply(s.ownGeometry, tried)).Right()
	return rule
}

// ruleIfFewerThreadsPass tells blocks that loop over their own work from a kernel that strides over the grid,
// and both from one whose missing threads leave no trace. It takes blocks away to see.
func (s *ruleSearch) ruleIfFewerThreadsPass(tried dim.Dim, withThreads func() workload.GridRule) workload.GridRule {
	sides := s.ownGeometry.Grid.Sides()
	side := slices.Index(sides[:], slices.Max(sides[:]))
	for i := range sides {
		if tried.Sides()[i] < s.ownGeometry.Block.Sides()[i] && sides[i] > 1 {
			side = i
		}
	}
	if s.lacksSecondInput() && !s.strides(side) { // the program's input may leave nothing to do for the threads that are missing
		s.whyUnproven = noSecondInputReason
		return ""
	}
	fewer := s.ownGeometry
	fewer.Grid = s.ownLaunchWithBlocks(side, sides[side]*tried.Count()/s.ownGeometry.Block.Count()).Grid
	if fewer == s.ownGeometry || !s.judge(fewer).Right() {
		if !s.missingThreadsWouldShow() {
			return withThreads()
		}
		if fewer == s.ownGeometry {
			return s.ruleForSingleBlock(withThreads)
		}
		return workload.GridFixed
	}
	strides := s.strides(side)
	if !strides && !s.hints.HasPTX {
		s.whyUnproven = "a part of its grid gives the same result, so nothing shows that another size does all of its work"
		return ""
	}
	threads := withThreads()
	if strides && threads == "" {
		return workload.GridFixed
	}
	return threads
}

func (s *ruleSearch) strides(side int) (strides bool) {
	if s.err == nil {
		strides, s.err = s.Strides(s.ctx, side, s.hints)
	}
	return strides
}

// ruleForSingleBlock tells a block that loops over its work from one with threads to spare, which a larger problem would need.
// More blocks of a kernel that ignores blockIdx would race for the same work, and could pass by luck.
func (s *ruleSearch) ruleForSingleBlock(withThreads func() workload.GridRule) workload.GridRule {
	if s.hints.HasPTX && !s.hints.ReadsBlockIdx {
		return workload.GridFixed
	}
	threads := withThreads()
	if threads != "" && !s.hints.HasPTX && s.err == nil {
		if s.strides(0) {
			return threads
		}
		s.whyUnproven = "its one block gives the same result with fewer threads and with more blocks, and with no PTX nothing shows which is safe"
		return ""
	}
	return cmp.Or(threads, workload.GridFixed)
}

// missingThreadsWouldShow is false for a kernel that seldom writes, such as a search. It wants about a value for each thread,
// or one for each block where the inputs were scrambled too.
func (s *ruleSearch) missingThreadsWouldShow() bool {
	const valuesPerWord = 4 // at most
	needed := int64(s.ownGeometry.Grid.Count())
	if s.rules.Level >= replay.ScrambleOnlyOutputs {
		needed *= int64(s.ownGeometry.Block.Count())
	}
	return valuesPerWord*s.wordsWritten() >= needed
}

// goesOutOfBounds lets surplus threads leave their allocations, since the rule may then hold and the kernel only lack a bounds check.
func (s *ruleSearch) goesOutOfBounds(g workload.Geometry) bool {
	var bounded gpu.BoundsResult
	if s.err == nil {
		bounded, s.err = s.checkAddresses(s.ctx, s.launchOf(g))
	}
	hasSurplusThreads := g.Grid.Count()*g.Block.Count() > s.ownGeometry.Grid.Count()*s.ownGeometry.Block.Count()
	return bounded.Overrun.OfDeclaredArray || bounded.Overrun.Threads > 0 && !hasSurplusThreads || s.extraBlocksWriteOutOfBounds(g)
}

// extraBlocksWriteOutOfBounds launches only a few more blocks than the program did. If those write outside the allocations, the rest would fault.
func (s *ruleSearch) extraBlocksWriteOutOfBounds(g workload.Geometry) bool {
	few, own, step := g, s.ownGeometry.Grid, s.gridStep()
	few.Grid = dim.Of(min(g.Grid.X, own.X+step.X), min(g.Grid.Y, own.Y+step.Y), min(g.Grid.Z, own.Z+step.Z))
	if few == g || s.err != nil {
		return false
	}
	writes, err := worker.Call(s.ctx, s.worker, gpu.WritesOutside{Launch: s.launchOf(few)})
	if worker.KernelFailure(err) == nil {
		s.err = err
	}
	return writes || err != nil
}
