// Package explain says why each point of a run is slower than the best, from the experiments in its record.
// docs/explanations.md sets out the model behind it.
package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/results"
)

// Cause is a reason for lost time, such as "occupancy". docs/explanations.md has the list, which may grow.
type Cause = model.Cause

// NoCause is the main cause of a point that is tied with the best.
const NoCause Cause = "none"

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
	PredictedUS  *float64 // nil where the occupancy or the registers vary, since there the points are the experiment
	GivenToModel bool     // its time was given to the model
	MainCause    Cause
	BoundBy      results.Unit // empty if it is not known
	// LossPct adds up to Measured.SlowerThanBestPct. A part is negative where the point does better than the best.
	LossPct map[Cause]float64

	versusBest model.Comparison // zero with no PredictedUS
}

// Run explains a record as a sweep or results.Load returns it.
func Run(run *results.Run) Explanation {
	x := Explanation{Summary: run.Summarize()}
	x.Rows = lists.Map(x.Summary.Rows, func(row results.Row) Row { return Row{Row: row} })
	if x.Summary.Best() == nil {
		return x
	}
	if plain := run.Curve(); plain != run {
		x.copyFromCurve(Run(plain), run.TuningOrEmpty().CurveValues)
		return x
	}
	c := curve{run: run, best: &x.Rows[*x.Summary.BestRowIndex]}
	for i := range x.Rows {
		if x.Rows[i].Measured != nil {
			c.rows, x.Rows[i].BoundBy = append(c.rows, &x.Rows[i]), model.BoundOf(run, x.Rows[i].Point).Unit
		}
	}
	if current := x.Summary.CurrentRowIndex; current != nil {
		c.current = &x.Rows[*current]
	}
	if along, ok := axisFindings[run.Settings.Vary]; ok {
		x.Findings = along(&c)
	}
	if run.Axis().FixedBlock {
		c.briefFindings = x.Findings // these are few, and are the answer
	}
	bound, counters := boundFinding(run, c.best), c.counterFindings()
	x.Findings = withoutEmpty(slices.Concat(x.Findings, []string{bound}, counters, []string{c.modelAccuracyNote()}))
	x.Brief = withoutEmpty(slices.Concat(c.briefFindings, []string{c.shortKernelCaveat(), bound}, lists.First(counters, 2)))
	return x
}

// axisFindings split the rows' losses and word them. An axis with none gets only the bound and the counters.
var axisFindings = map[results.Axis]func(*curve) []string{
	results.VaryBlock: explainBlockSizes, results.VaryGrid: explainGridSizes, results.VaryOccupancy: explainOccupancy, results.VaryRegisters: explainRegisterCaps,
}

// copyFromCurve explains the block sizes at the winning values. No other point of a tuned run has experiments.
func (x *Explanation) copyFromCurve(curve Explanation, values results.TunedValues) {
	best := x.Summary.Best().Point
	if best.BrieflyTimed || curve.Summary.Best() == nil {
		return
	}
	x.Findings, x.Brief = curve.Findings, curve.Brief
	if best.Tuned != values || best.BlockDim() != curve.Summary.Best().Point.BlockDim() {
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

// curve is the rows of a run that have a time.
type curve struct {
	run           *results.Run
	rows          []*Row
	best          *Row
	current       *Row         // nil unless the size in use is named
	model         *model.Model // nil on the axes that need none
	briefFindings []string     // the findings that matter most
}

func (c *curve) predictAndSplitLosses() {
	c.model = model.New(c.run)
	for _, row := range c.rows {
		row.versusBest = c.model.CompareWithBest(row.Point, c.best.Point)
		row.PredictedUS, row.GivenToModel = new(row.versusBest.ModelUS), slices.Contains(c.model.Anchors(), row.Point)
		row.splitLossByCause(row.versusBest.Factors)
	}
}

// splitLossByCause sets the parts of the loss and the main cause, from the factors against the best.
func (r *Row) splitLossByCause(factors model.LogFactors) {
	r.LossPct = factors.SplitLossPct(r.Measured.SlowerThanBestPct)
	r.MainCause = model.MainCause(r.LossPct)
	if r.Tied {
		r.MainCause = NoCause
	}
}

const negligiblePct = model.NegligibleLossPct

func isNotablySlower(r *Row) bool { return !r.Tied && r.Measured.SlowerThanBestPct > negligiblePct }

func compareLoss(a, b *Row) int {
	return cmp.Compare(a.Measured.SlowerThanBestPct, b.Measured.SlowerThanBestPct)
}

func withoutEmpty(texts []string) []string {
	return slices.DeleteFunc(texts, func(s string) bool { return s == "" })
}

func joinSentences(texts ...string) string { return strings.Join(withoutEmpty(texts), " ") }
