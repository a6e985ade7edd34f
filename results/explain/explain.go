// Package explain says why each point of a run is slower than the best, from the experiments in its record.
// docs/explanations.md sets out the model behind it.
package explain

import (
	"slices"

	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/results"
)

// Cause is a reason for lost time. The list may grow.
type Cause string

// The causes.
const (
	None         Cause = "none" // tied with the best
	Dispatch           = Cause(model.Dispatch)
	LaunchCost         = Cause(model.LaunchCost) // the fixed time of any launch, which weighs more on a smaller grid
	PartialWarps       = Cause(model.PartialWarps)
	Occupancy          = Cause(model.Occupancy)
	Imbalance          = Cause(model.Imbalance)
	Drain              = Cause(model.Drain)
	RegisterCap        = Cause(model.RegisterCap) // capped code spills, reloads or recomputes values
	L1Cache            = Cause(model.L1Cache)     // which padding makes smaller
	L2Cache            = Cause(model.L2Cache)     // which the resident blocks' data outgrows
	// MemoryAccess is which addresses a warp, and a block, touch together.
	MemoryAccess = Cause(model.MemoryAccess)
	// PerThreadWork is given no part of a loss. Where it can be counted, such work is ExtraWork.
	PerThreadWork = Cause(model.PerThreadWork)
	ExtraWork     = Cause(model.ExtraWork)   // more is executed for the same result
	IdleThreads   = Cause(model.IdleThreads) // beyond the problem's edge
	Contention    = Cause(model.Contention)  // fewer resident warps are faster
	Unexplained   = Cause(model.Unexplained)
)

// Causes lists those that a loss is split among.
func Causes() []Cause {
	var causes []Cause
	for _, cause := range model.Causes() {
		causes = append(causes, Cause(cause))
	}
	return causes
}

// Explanation is a run's summary with its reasons.
type Explanation struct {
	Summary results.Summary
	Rows    []Row // one for each of Run.Points
	// Findings are paragraphs for people, and their wording may change.
	Findings []string
	// Brief is the few of them that matter most, in a line or two each.
	Brief []string
}

// Row is one point. The fields of its own are zero unless the point has a time, and in a tuned run is on the curve.
type Row struct {
	results.Row
	PredictedUS *float64 // nil where the occupancy or the registers vary, since there the points are the experiment
	Anchor      bool     // its time was given to the model
	MainCause   Cause
	BoundBy     results.Unit // empty if it is not known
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
	} else if run.Tuning != nil {
		x.takeFromCurve(run)
		return x
	}
	n := narrator{run: run, best: &x.Rows[*x.Summary.BestRow]}
	for i := range x.Rows {
		if x.Rows[i].Measured != nil {
			n.rows, x.Rows[i].BoundBy = append(n.rows, &x.Rows[i]), model.BoundOf(run, x.Rows[i].Point).Unit
		}
	}
	if current := x.Summary.CurrentRow; current != nil {
		n.current = &x.Rows[*current]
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
		x.Findings, x.Brief = n.alongBlocks()
	}
	if run.Settings.Vary != results.VaryBlock {
		x.Brief = slices.Clone(x.Findings) // these are few, and are the answer
	}
	counters := n.counters()
	x.Findings = withoutEmpty(slices.Concat(x.Findings, []string{n.bound()}, counters, []string{n.accuracy()}))
	x.Brief = withoutEmpty(slices.Concat(x.Brief, []string{n.tooShort(), n.bound()}, counters[:min(len(counters), 2)]))
	return x
}

// takeFromCurve explains the block sizes at the winning values. No other point of a tuned run has experiments.
func (x *Explanation) takeFromCurve(run *results.Run) {
	best, curve := x.Summary.Best().Point, Run(run.Curve())
	if best.Screened || curve.Summary.Best() == nil {
		return
	}
	if x.Findings, x.Brief = curve.Findings, curve.Brief; best.Tuned != run.Tuning.CurveValues || best.BlockDim() != curve.Summary.Best().Point.BlockDim() {
		return // the losses are against another point
	}
	byBlock := map[results.Dim]Row{}
	for _, row := range curve.Rows {
		byBlock[row.Point.BlockDim()] = row
	}
	for i, row := range x.Rows {
		if explained, ok := byBlock[row.Point.BlockDim()]; ok && row.Point.Tuned == best.Tuned {
			explained.Row = row.Row
			x.Rows[i] = explained
		}
	}
}

// narrator fills in the rows that have a time, and words the findings.
type narrator struct {
	run      *results.Run
	rows     []*Row
	best     *Row
	current  *Row         // nil unless the size in use is named
	model    *model.Model // nil on the axes that need none
	verdicts map[*Row]model.Verdict
}

func (n *narrator) applyModel() {
	n.model, n.verdicts = model.New(n.run), map[*Row]model.Verdict{}
	for _, row := range n.rows {
		v := n.model.Against(row.Point, n.best.Point)
		n.verdicts[row], row.PredictedUS, row.Anchor = v, &v.US, slices.Contains(n.model.Anchors(), row.Point)
		row.split(v.Factors)
	}
}

// split sets the parts of the loss and the main cause, from the factors against the best.
func (r *Row) split(factors model.Factors) {
	parts := factors.Split(r.Measured.VersusBestPct)
	r.LossPct, r.MainCause = map[Cause]float64{}, Cause(model.MainCause(parts))
	for cause, pct := range parts {
		r.LossPct[Cause(cause)] = pct
	}
	if r.Tied {
		r.MainCause = None
	}
}
