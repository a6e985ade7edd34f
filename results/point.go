package results

import (
	"regexp"
	"strconv"

	"github.com/blocksweep/blocksweep/bench/occupancy"
	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/grid"
	"github.com/blocksweep/blocksweep/internal/stats"
)

// Dim is the shape of a block or a grid. An unused side is 1.
type Dim = dim.Dim

// Status is the outcome at one block size.
type Status string

// The outcomes.
const (
	OK      Status = "ok"
	Skipped Status = "skipped" // cannot launch
	Wrong   Status = "wrong"   // bad output
	Fault   Status = "fault"
	Timeout Status = "timeout"
	NotRun  Status = "not-run" // the run stopped first
)

// Failed reports whether the kernel misbehaved.
func (s Status) Failed() bool { return s == Wrong || s == Fault || s == Timeout }

// Point is one way to launch the kernel; in most runs, one block size.
type Point struct {
	Block              int   `json:"block"`           // threads per block
	Shape              *Dim  `json:"shape,omitempty"` // in a sweep that has 2D or 3D blocks
	Grid               int64 `json:"grid"`            // blocks; 0 for a size that the spec rules out
	GridShape          *Dim  `json:"grid_shape,omitempty"`
	Cluster            *Dim  `json:"cluster,omitempty"`    // in blocks
	OwnWork            *Work `json:"work,omitempty"`       // if it is not the kernel's
	WorkingThreads     int64 `json:"threads"`              // that have work; the kernel's, unless the grid is varied or the spec sets it
	DynamicSharedBytes int   `json:"dynamic_shared_bytes"` // the padding included
	PaddingBytes       int   `json:"padding_bytes"`
	CarveOutPct        int   `json:"carve_out_pct,omitempty"` // of the SM's shared memory, asked for in a padded launch
	RegisterCap        int   `json:"register_cap,omitempty"`
	Registers          int   `json:"registers"`
	LocalBytes         int   `json:"local_bytes"` // per thread, spills included

	// GridFormula gives one of Run.GridPoints its grid.
	GridFormula grid.Formula `json:"grid_formula,omitzero"`

	// These are for a tuned run. A BrieflyTimed point was timed by itself, with few samples, and cannot win.
	Tuned        TunedValues `json:"tuned,omitzero"`
	BrieflyTimed bool        `json:"screened,omitempty"`
	Trial        *Trial      `json:"trial,omitempty"`

	// Build is nil in a run that has no tuned names, defines or template arguments, and in older records.
	Build *Build `json:"build,omitempty"`

	Status Status `json:"status"`
	Reason string `json:"reason"` // empty when OK
	// MachineAtFault means that the status says nothing of the code: the worker was killed, or the GPU had no memory to spare.
	MachineAtFault           bool             `json:"by_machine,omitempty"`
	Occupancy                occupancy.Result `json:"occupancy"`
	Samples                  Samples          `json:"samples"` // not empty when OK
	DiscardedLowClockSamples Samples          `json:"retaken"` // set aside because the clock sagged

	EmptyKernel Samples   `json:"empty"` // an empty kernel on the same grid
	Activity    *Activity `json:"activity"`
	Counts      *Counts   `json:"counts,omitempty"`
	Counters    *Counters `json:"counters,omitempty"`
	Energy      *Energy   `json:"energy,omitempty"`
}

// Energy is what the whole GPU uses while it runs one launch after another.
type Energy struct {
	JoulesPerLaunch float64 `json:"joules"` // of one launch
	Watts           float64 `json:"watts"`
	MeasuredSeconds float64 `json:"seconds"` // the length of that run
}

// Work is what one launch does.
type Work struct {
	Bytes float64 `json:"bytes"`
	FLOPs float64 `json:"flops"`
}

// BlockDim returns the block's sides.
func (p *Point) BlockDim() Dim {
	if p.Shape != nil {
		return *p.Shape
	}
	return dim.Of(p.Block)
}

// GridDim returns the grid's sides.
func (p *Point) GridDim() Dim {
	if p.GridShape != nil {
		return *p.GridShape
	}
	return dim.Of(int(p.Grid))
}

// Choice is its block, with any formula for its grid.
func (p *Point) Choice() grid.Choice { return grid.Choice{Block: p.BlockDim(), Formula: p.GridFormula} }

// BlockLabel returns the block as people write it: 256, or 32x8.
func (p *Point) BlockLabel() string {
	if p.Shape != nil {
		return p.Shape.TextWithMinRank(2)
	}
	return strconv.Itoa(p.Block)
}

// MeanUS is 0 if the point has no time.
func (p *Point) MeanUS() float64 { return p.Samples.statistics().Mean }

// Padded reports whether the point belongs to an occupancy experiment, be it as the control.
func (p *Point) Padded() bool { return p.CarveOutPct > 0 }

var numberPattern = regexp.MustCompile(`\b(?:0x[0-9a-f]+|[\d.,]+(?:e[-+]?\d+)?)\b|-`)

// ReasonKind is the same for points whose status and reason differ only in numbers. The record has no code for it.
func (p *Point) ReasonKind() string {
	return string(p.Status) + numberPattern.ReplaceAllString(p.Reason, "")
}

// Activity is what an instrumented copy of the kernel saw.
type Activity struct {
	// AchievedOccupancyPct is the share of an SM's warp slots that held a warp, from its first warp's start to its last one's end.
	AchievedOccupancyPct float64 `json:"achieved_pct"`
	// SteadyOccupancyPct is the same until the SM's last block started, so without the tail. It is nil for a single wave.
	SteadyOccupancyPct *float64 `json:"steady_pct"`
	// BarrierWaitPct is the share of the warps' lives spent waiting at the kernel's barriers.
	BarrierWaitPct float64 `json:"barrier_pct"`
	// WarpTimeSpreadPct is the standard deviation of the warps' lives, against their mean.
	WarpTimeSpreadPct float64 `json:"spread_pct"`
}

// Samples are timed launches in the order taken, as columns of equal length.
type Samples struct {
	Round  []int     `json:"round,omitempty"`
	TimeUS []float64 `json:"time_us,omitempty"`
	// SMMHz is the lower of the clock readings before and after each launch. It is nil if both failed for any launch.
	SMMHz []float64 `json:"sm_mhz,omitempty"`
	// TickUS is the step in which TimeUS moves: the timer's tick, divided among a batch's launches.
	TickUS float64 `json:"tick_us,omitempty"`
}

func (s Samples) statistics() stats.Series { return stats.Describe(s.TimeUS, s.TickUS) }
