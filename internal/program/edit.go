package program

import (
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/grid"
	"github.com/blocksweep/blocksweep/internal/kernel/capture"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// Edit is the launches that one piece of advice would change: all of a kernel's with one block, and whatever else its lines launch.
type Edit struct {
	KernelName    string // the kernel's
	Kernel        KernelID
	OriginalBlock dim.Dim
	Callers       []*Caller
	Rule          workload.GeometryRule

	// Capture is one of the launches, and ReplayRun its replay.
	Capture   *capture.Capture
	ReplayRun *results.Run
	// Candidates are the blocks to try, the most promising first. A proof gives them their verdicts.
	Candidates []*results.Candidate
	// OthersOnSameLine are the other kernels that its lines launch, if the edit is for all of them. Each has its candidates in the same order.
	OthersOnSameLine []*Edit
}

// WithOthersOnSameLine is the edit, and then those.
func (e *Edit) WithOthersOnSameLine() []*Edit { return append([]*Edit{e}, e.OthersOnSameLine...) }

// ChangeFor says how a candidate changes each of the edit's launches.
func (e *Edit) ChangeFor(c *results.Candidate) LaunchChange {
	return LaunchChange{Choice: c.Launch.Choice(), Rule: e.Rule, SMs: e.ReplayRun.Device.SMs}
}

// ProofRequest asks for edits to be tried in the program, in their order.
type ProofRequest struct {
	Edits []*Edit
	// These are the unchanged runs so far.
	RankingRun, SavingRun Outcome
	// Deadline is when the profile's budget ends. It is zero for none.
	Deadline time.Time
	// AnnounceRun is told what each run is for, and about how many are left with it.
	AnnounceRun func(purpose string, runsLeft int)
}

// LaunchCount is how many the ranking run had.
func (e *Edit) LaunchCount() int64 {
	return lists.Sum(e.Callers, func(c *Caller) int64 { return c.Launches })
}

// TallyIn sums up the edit's launches in another run.
func (e *Edit) TallyIn(l Launches) (sum Tally) {
	for _, g := range l.Groups {
		for _, c := range g.Callers {
			isListed := func(own *Caller) bool { return c.key != 0 && own.key == c.key }
			if g.Kernel == e.Kernel && (g.Typical.Block == e.OriginalBlock || slices.ContainsFunc(e.Callers, isListed)) {
				sum.Launches, sum.TotalUS, sum.MissedPauses = sum.Launches+c.Launches, sum.TotalUS+c.TotalUS, sum.MissedPauses+c.MissedPauses
			}
		}
	}
	return sum
}

// NeverPairedUS is the time in the ranking run of its problem sizes that had it in no pair of turns, in any of these runs.
func (e *Edit) NeverPairedUS(ranking Launches, runs []Launches) (us float64) {
	for _, g := range ranking.Groups {
		isPaired := func(other *LaunchGroup) bool { return other.key == g.key && other.Paired > 0 }
		if !slices.ContainsFunc(runs, func(l Launches) bool { return slices.ContainsFunc(l.Groups, isPaired) }) {
			us += e.TallyIn(Launches{Groups: []*LaunchGroup{g}}).TotalUS
		}
	}
	return us
}

// FewestProofRuns are one that pauses, and one in which the edit's launches take turns.
const FewestProofRuns = 2

// Replacement is an edit with its new launch.
type Replacement struct {
	*Edit
	Change LaunchChange
	Turns  Turns
}

// LaunchChange gives any launch of a kernel another block, and the grid and shared memory that go with it.
type LaunchChange struct {
	grid.Choice
	Rule workload.GeometryRule
	SMs  int
}

func (l LaunchChange) forLibrary() blockChange {
	c := blockChange{
		Block: toDim3(l.Block), LeastShared: workload.MinShrunkSharedBytes,
		Blocks: uint32(l.Formula.BlocksPerSM * l.SMs), SizeArgument: uint32(l.Formula.SizeArgument),
		ElementsPerBlock: uint32(l.Formula.ElementsPerBlock), MostBlocks: uint32(l.Formula.MostBlocks),
	}
	c.GridRule = map[workload.GridRule]uint32{workload.TotalThreadsFixed: totalFixed, workload.GridFixed: gridFixed}[l.Rule.Grid]
	if l.Rule.SharedGrowsWithBlock {
		c.SharedGrows = 1
	}
	return c
}

// orders has one for each call stack.
func (r Replacement) orders(checkBudget time.Duration) (orders []launchOrder) {
	o := launchOrder{
		Key: uint64(r.Kernel), Block: toDim3(r.OriginalBlock), Change: r.Change.forLibrary(),
		BudgetUS: float64(checkBudget.Microseconds()), Launches: uint64(r.LaunchCount()),
		LaunchesPerTurn: uint32(r.Turns.LaunchesEach), UnchangedTurns: r.Turns.Unchanged,
	}
	for _, c := range r.Callers {
		o.Stack = c.key
		orders = append(orders, o)
	}
	return orders
}
