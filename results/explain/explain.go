// Package explain says why each point of a run is slower than the best, from the experiments in its record.
// docs/explanations.md sets out the model.
package explain

import (
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/results"
)

// Cause is a reason for lost time. The list may grow.
type Cause string

// The causes.
const (
	None         Cause = "none" // tied with the best
	Dispatch     Cause = "dispatch"
	LaunchCost   Cause = "launch-cost" // the fixed time of any launch, which weighs more on a smaller grid
	PartialWarps Cause = "partial-warps"
	Occupancy    Cause = "occupancy"
	Imbalance    Cause = "imbalance"
	Drain        Cause = "drain"
	RegisterCap  Cause = "register-cap" // capped code spills, reloads or recomputes values
	L1Cache      Cause = "l1-cache"     // which padding makes smaller
	L2Cache      Cause = "l2-cache"     // which the resident blocks' data outgrows
	// MemoryAccess is what the block's shape changes at equal size: which addresses a warp, and a block, touch together.
	MemoryAccess Cause = "memory-access"
	// PerThreadWork is what each thread does however little of the problem it gets, where the grid sets the thread count.
	PerThreadWork Cause = "per-thread-work"
	Unexplained   Cause = "unexplained"
)

// Causes lists those that a loss is split among.
func Causes() []Cause {
	return []Cause{Dispatch, LaunchCost, PartialWarps, Occupancy, Imbalance, Drain, RegisterCap, L1Cache, L2Cache, MemoryAccess, PerThreadWork, Unexplained}
}

// Explanation is a run's summary with its reasons.
type Explanation struct {
	Summary results.Summary
	Rows    []Row // one for each of Run.Points
	// Findings are paragraphs for people, and their wording may change.
	Findings []string
}

// Row is one point. The fields of its own are zero unless the point has a time.
type Row struct {
	results.Row
	PredictedUS *float64 // nil where the occupancy or the registers vary, since there the points are the experiment
	Anchor      bool     // its time was given to the model
	MainCause   Cause
	// LossPct adds up to Measured.VersusBestPct. A part is negative where the point does better than the best.
	LossPct map[Cause]float64
}

// Run explains a record as a sweep or results.Load returns it.
func Run(run *results.Run) Explanation {
	x := Explanation{Summary: run.Summarize()}
	for _, row := range x.Summary.Rows {
		x.Rows = append(x.Rows, Row{Row: row})
	}
	if x.Summary.Best() == nil {
		return x
	}
	n := narrator{run: run, best: &x.Rows[*x.Summary.BestRow]}
	for i := range x.Rows {
		if x.Rows[i].Measured != nil {
			n.rows = append(n.rows, &x.Rows[i])
		}
	}
	switch run.Settings.Vary {
	case results.VaryOccupancy:
		x.Findings = n.alongOccupancy()
	case results.VaryRegisters:
		x.Findings = n.alongRegisters()
	case results.VaryGrid:
		n.applyModel()
		x.Findings = n.alongGrid()
	default:
		n.applyModel()
		x.Findings = n.alongBlocks()
	}
	x.Findings = slices.DeleteFunc(append(x.Findings, n.ceiling(), n.accuracy()), func(s string) bool { return s == "" })
	return x
}

// narrator fills in the rows that have a time, and words the findings.
type narrator struct {
	run   *results.Run
	rows  []*Row
	best  *Row
	model *model // nil on the axes that need none
}

func (n *narrator) applyModel() {
	n.model = newModel(n.run)
	best := n.model.predict(n.best.Point)
	for _, row := range n.rows {
		p := n.model.predict(row.Point)
		row.PredictedUS, row.Anchor = &p.us, slices.Contains(n.model.anchors(), row.Point)
		relative := map[Cause]float64{}
		for cause, logFactor := range p.logFactors {
			relative[cause] = logFactor - best.logFactors[cause]
		}
		// With few waves, fewer resident blocks can just as well fill the last wave better. Only the balance is a loss.
		if a, b := relative[Occupancy], relative[Imbalance]; a*b < 0 {
			relative[Occupancy], relative[Imbalance] = a+b, 0
			if math.Abs(b) > math.Abs(a) {
				relative[Occupancy], relative[Imbalance] = 0, a+b
			}
		}
		// While dispatch is the limit, curing any other cause gains nothing.
		if p.dispatchBound && row != n.best && n.run.Settings.Vary != results.VaryGrid {
			relative = map[Cause]float64{Dispatch: max(0, math.Log(meanUS(row.Point.Empty)/n.best.Measured.MeanUS))}
		}
		row.split(relative)
	}
}

// split turns factors against the best, as logarithms, into parts of the loss. Factors multiply and parts must add,
// so each gets its logarithm's share of their product's excess, whatever their order. The rest is unexplained.
func (r *Row) split(logFactors map[Cause]float64) {
	total := 0.0
	for _, cause := range Causes() {
		total += logFactors[cause]
	}
	perLog := 100.0
	if total != 0 {
		perLog *= math.Expm1(total) / total
	}
	r.LossPct = map[Cause]float64{}
	for cause, logFactor := range logFactors {
		r.LossPct[cause] = perLog * logFactor
	}
	r.LossPct[Unexplained] = r.Measured.VersusBestPct - perLog*total

	r.MainCause = Unexplained
	for _, cause := range Causes() {
		if r.LossPct[cause] > r.LossPct[r.MainCause] {
			r.MainCause = cause
		}
	}
	if r.Tied {
		r.MainCause = None
	}
}
