package results

import (
	"cmp"
	"fmt"

	"github.com/blocksweep/blocksweep/internal/grid"
	"github.com/blocksweep/blocksweep/internal/lists"
)

// Replay is what a sweep of a captured launch found out by trial.
type Replay struct {
	Result ReplayResult `json:"result"`
	// Reason says why no other size was tried, or none was found to do the same work. Otherwise it is empty.
	Reason string `json:"reason,omitempty"`

	// GridRule is what stays fixed as the block changes: "threads" along each side, "total-threads", or the "grid".
	// It is empty if no rule holds.
	GridRule          string `json:"grid_rule,omitempty"`
	SharedMemoryGrows bool   `json:"shared_grows,omitempty"` // with the block

	// LeavesResultPerBlock is the cause of that Reason, if the kernel writes about one value for each block.
	LeavesResultPerBlock bool `json:"result_per_block,omitempty"`
	// Strides means that the kernel was shown to stride over its grid along x. Only a profile asks.
	Strides bool `json:"strides,omitempty"`

	// These count the sets of arguments from the program's other launches: those that the sizes were also checked with,
	// and those that do not work on this launch's memory.
	CheckedArgumentSets   int `json:"checked_arguments,omitempty"`
	UncheckedArgumentSets int `json:"unchecked_arguments,omitempty"`

	// BoundsChecked means that a copy of the code has checked the addresses of some size.
	BoundsChecked bool `json:"bounds_checked,omitempty"`
	// UnsafeBlocks has the blocks that a profile must not advise, though they give the program's result on this launch.
	UnsafeBlocks []UnsafeBlock `json:"unsafe_blocks,omitempty"`

	// InProgramUS is the launch's time inside the program. The other two are nil unless they chose the cache state.
	InProgramUS float64  `json:"program_us"`
	ColdUS      *float64 `json:"cold_us,omitempty"`
	WarmUS      *float64 `json:"warm_us,omitempty"`
}

// GridRuleText is the GridRule, or with none the given word, and says if shared memory grows.
func (r Replay) GridRuleText(none string) string {
	if r.SharedMemoryGrows {
		return cmp.Or(r.GridRule, none) + "+shared"
	}
	return cmp.Or(r.GridRule, none)
}

// UnsafeVerdict returns the verdict on a launch among UnsafeBlocks, and for any other "".
func (r Replay) UnsafeVerdict(c grid.Choice) Verdict {
	return lists.Find(r.UnsafeBlocks, func(u UnsafeBlock) bool { return u.Block == c.Block && u.GridFormula == c.Formula }).Verdict
}

// Capture is what a run took from a program. All of it is zero for a kernel that has a spec.
type Capture struct {
	Replay
	Kernel           string // the same for all of a kernel's captures
	SavedDataName    string // names the saved data, which no other capture has
	BlockAndRuleText string // the program's block and the rule, in words
}

// Capture returns the run's.
func (r *Run) Capture() Capture {
	if r.Replay == nil {
		return Capture{}
	}
	launch := fmt.Sprintf("from block %s with the rule %s", *cmp.Or(r.Settings.CurrentBlock, &Dim{}), r.Replay.GridRuleText("none"))
	return Capture{Replay: *r.Replay, Kernel: r.Kernel.Entry, SavedDataName: r.Kernel.Name, BlockAndRuleText: launch}
}

// MisbehavedAt reports whether the kernel misbehaved at a point. A capture's sizes are tried on a guess, so there one that did is only skipped.
func (r *Run) MisbehavedAt(p *Point) bool {
	return p.Status.Failed() || p.Status == Skipped && r.Replay != nil && p.Occupancy.BlocksPerSM > 0 && p.Grid > 0
}

// UnsafeBlock is one that goes out of bounds, or is not shown to stay in them.
type UnsafeBlock struct {
	Block       Dim          `json:"block"`
	GridFormula grid.Formula `json:"grid_formula,omitzero"`
	Verdict     Verdict      `json:"verdict"`
	// TimeRatio is its time over the program's own block's, from a few samples. It is 0 if its point has a time.
	TimeRatio float64 `json:"time_ratio,omitempty"`
}

// ReplayResult is how launches at the program's own size compare with the program's launch. The list may grow.
type ReplayResult string

// The results.
const (
	ReplayIdentical  ReplayResult = "identical"
	ReplayEquivalent ReplayResult = "equivalent" // but for rounding, or the order of a list
	ReplayVaries     ReplayResult = "varies"     // from one replay to the next
	ReplayDiffers    ReplayResult = "differs"
	ReplayFails      ReplayResult = "fails" // with a fault or a timeout, or cannot launch
)

// Reproduced reports whether the replay gave the program's result.
func (r ReplayResult) Reproduced() bool { return r == ReplayIdentical || r == ReplayEquivalent }
