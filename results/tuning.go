package results

import (
	"cmp"
	"slices"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/tuning"
)

// TunedValues are those of the tuned names in one configuration. Compare two with ==; Map returns them by name.
type TunedValues = tuning.Values

// Tuning is what a tuned run has beside its points, which are the configurations that were tried, in that order.
type Tuning struct {
	Names []TunedName `json:"names"`
	// BlockSideNames are what the source or the spec calls a block's sides; empty for a side with no name.
	BlockSideNames [3]string `json:"block_names"`
	// Constants are the spec's derived names that are plain numbers, as a T1 file's parameters with one value become.
	Constants map[string]string `json:"constants,omitempty"`

	// SpaceSize counts the configurations that the constraints allow. It is from a sample if SizeEstimated.
	SpaceSize     int64 `json:"size"`
	SizeEstimated bool  `json:"size_estimated,omitempty"`
	// Tried counts those among them that have a point. The untuned kernel may be outside the space.
	Tried int `json:"tried"`

	// One of the two budgets is set. SpentSeconds includes the runs that this one resumed.
	BudgetConfigurations int     `json:"budget_configurations,omitempty"`
	BudgetSeconds        float64 `json:"budget_seconds,omitempty"`
	SpentSeconds         float64 `json:"spent_seconds"`
	ResumedPoints        int     `json:"resumed,omitempty"` // the points that came from those runs

	CompileTimeoutSeconds float64 `json:"compile_timeout_seconds"`

	// The gain is stated against the untuned kernel, at the size in use or else at a usual one.
	UntunedBlock Dim         `json:"untuned_block"`
	Untuned      TunedValues `json:"untuned"`
	// NamesWithAssumedValue are the names whose value in use is not known, so that one of their values stands in for it.
	NamesWithAssumedValue []string `json:"assumed,omitempty"`

	// CurveValues are those at which the block sizes are explained, and CurveKernel is the code there.
	CurveValues TunedValues `json:"curve_values"`
	CurveKernel Kernel      `json:"curve_kernel"`

	// ResumeKey covers what was asked for, so that resuming notices another problem. The code and the data are in the run's Inputs.
	ResumeKey string `json:"identity"`
}

// TunedName is a name, with the values that the space has for it.
type TunedName struct {
	Name   string   `json:"name"`
	Kind   string   `json:"kind"` // parameter, define, placeholder, registers or entry
	Values []string `json:"values"`
}

// Trial is how a configuration of a tuned run was first tried.
type Trial struct {
	// EndSeconds is when it ended, on the clock of Tuning.SpentSeconds.
	EndSeconds float64 `json:"end_seconds"`
	// Compiling goes on beside other configurations' trials.
	CompileSeconds  float64 `json:"compile_seconds"`
	CheckSeconds    float64 `json:"check_seconds"`
	TimingSeconds   float64 `json:"timing_seconds"`
	CompileFailed   bool    `json:"uncompiled,omitempty"`        // the compiler rejected it, or did not finish
	CompileTimedOut bool    `json:"compile_timed_out,omitempty"` // it did not finish
}

// Build is how to compile a configuration.
type Build struct {
	Entry   string   `json:"entry,omitempty"`   // with its template arguments, if those or the variant can differ
	Defines []string `json:"defines,omitempty"` // as NAME=VALUE
	// Constexprs are Kernel Tuner's factors for #pragma unroll, likewise.
	Constexprs []string `json:"constexprs,omitempty"`
	// ArchFlag is an option such as -arch=sm_90a, if the code needs one.
	ArchFlag string `json:"target,omitempty"`
	// RegisterCap is 0 for none.
	RegisterCap int `json:"register_cap,omitempty"`
}

// Kind is the form that a run's answer takes. Where readers have one whole form for each, they choose it from a table.
type Kind int

// The kinds. Runs of two kinds are compared as the later one.
const (
	Plain Kind = iota // a curve along one axis
	Tuned             // a winner from a space of configurations
)

// Kind returns the run's.
func (r *Run) Kind() Kind {
	if r.Tuning == nil {
		return Plain
	}
	return Tuned
}

// Resumable reports whether a later run can go on from the points of such a run.
func (k Kind) Resumable() bool { return k == Tuned }

// HasBudget reports whether a budget and a compile timeout apply to such a run.
func (k Kind) HasBudget() bool { return k == Tuned }

// TuningOrEmpty is the Tuning of any run. That of a plain one has no names, and has TriedAll.
func (r *Run) TuningOrEmpty() *Tuning { return cmp.Or(r.Tuning, &Tuning{}) }

// AllPointsShareCode reports whether all the points ran the code that Kernel describes.
func (r *Run) AllPointsShareCode() bool { return !r.Kernel.CompiledPerBlockSize && r.Tuning == nil }

// NameList returns the names without their values.
func (t *Tuning) NameList() []string {
	return lists.Map(t.Names, func(n TunedName) string { return n.Name })
}

// TriedAll reports whether every configuration was tried.
func (t *Tuning) TriedAll() bool { return !t.SizeEstimated && int64(t.Tried) >= t.SpaceSize }

// Curve returns a tuned run as a plain one over the block sizes, at the winning values. Any other run is its own curve.
func (r *Run) Curve() *Run {
	if r.Tuning == nil {
		return r
	}
	curve := *r
	curve.Tuning, curve.Kernel, curve.Points, curve.isTuningCurve = nil, r.Tuning.CurveKernel, nil, true
	screenedToo := brieflyTimedMayWin(r)
	for _, p := range r.Points {
		if p.Tuned == r.Tuning.CurveValues && (p.Status != OK || !p.BrieflyTimed || screenedToo) {
			p.Tuned, p.BrieflyTimed = TunedValues{}, false
			curve.Points = append(curve.Points, p)
		}
	}
	slices.SortFunc(curve.Points, func(a, b Point) int { return dim.Compare(a.BlockDim(), b.BlockDim()) })
	curve.PaddedPoints = slices.Clone(r.PaddedPoints)
	for i := range curve.PaddedPoints {
		curve.PaddedPoints[i].Tuned = TunedValues{}
	}
	if r.Tuning.CurveValues != r.Tuning.Untuned {
		curve.Settings.CurrentBlock = nil
	}
	return &curve
}

// onlyUntunedRan reports whether nothing in a tuned run's space has a time, though the untuned kernel outside it has.
func onlyUntunedRan(r *Run) bool {
	t := r.Tuning
	return t != nil && t.Tried > 0 && t.Tried < len(r.Points) &&
		!slices.ContainsFunc(r.Points, func(p Point) bool { return p.Status == OK && !isCurrentLaunch(r, &p) })
}

// brieflyTimedMayWin reports whether screened points may win, as they may only in a run that stopped before its finalists were timed.
func brieflyTimedMayWin(r *Run) bool {
	return r.Partial && !slices.ContainsFunc(r.Points, func(p Point) bool { return p.Status == OK && !p.BrieflyTimed })
}

// isCurrentLaunch reports whether the gain is stated against a point.
func isCurrentLaunch(r *Run, p *Point) bool {
	if t := r.Tuning; t != nil {
		return p.BlockDim() == t.UntunedBlock && p.Tuned == t.Untuned
	}
	return r.Settings.CurrentBlock != nil && !r.Axis().FixedBlock && p.BlockDim() == *r.Settings.CurrentBlock
}

// fastestOnCurve chooses among the rows that are nearly the fastest, where there is no convention to go by.
func fastestOnCurve(r *Run, rows []Row, candidates []int) int {
	offCurve := func(i int) int {
		if r.Tuning != nil && r.Points[i].Tuned != r.Tuning.CurveValues {
			return 1
		}
		return 0
	}
	return slices.MinFunc(candidates, func(a, b int) int {
		return cmp.Or(offCurve(a)-offCurve(b), cmp.Compare(rows[a].Measured.MeanUS, rows[b].Measured.MeanUS))
	})
}
