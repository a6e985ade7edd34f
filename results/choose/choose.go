// Package choose gives one answer for a kernel over many problems and GPUs: the configuration whose worst loss is least,
// and where that loses too much, the smallest table that does not. docs/choosing.md gives the rules.
package choose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

// Options are the user's choices. The zero value takes every default.
type Options struct {
	// MaxLossPct is the loss above which a table is made; nil for 3%.
	MaxLossPct *float64
	// CurrentBlock is the block in use; zero to take each run's own.
	CurrentBlock results.Dim
	// Kernels are the names of those to choose for; nil for all.
	Kernels []string
}

// Answer is what to launch, for each kernel of some results.
type Answer struct {
	FormatVersion int                 `json:"format"`
	MaxLossPct    float64             `json:"within_pct"`
	Kernels       []*Kernel           `json:"kernels"` // in the order that the results first have them
	Variants      []VariantComparison `json:"variants"`
	// LeftOutNotes says, for people, which sweeps and shards count for nothing, and why.
	LeftOutNotes []string `json:"left_out"`
	// LacksShard is about any suite that was read.
	LacksShard bool `json:"incomplete"`
}

// Kernel is the answer for one kernel.
type Kernel struct {
	// Name is the sweeps', with what tells it from another kernel of that name.
	Name       string   `json:"name"`
	Parameters []string `json:"parameters"` // in alphabetical order
	GPUs       []string `json:"gpus"`

	// Overall is nil if no configuration has a time on every problem.
	Overall *Choice `json:"overall"`
	// TiedWithOverall are the others whose worst loss is within the noise of Overall's, the best first.
	TiedWithOverall []Configuration `json:"as_good"`
	// Table says what to launch: the first row that applies. It has one row, with no condition, if one configuration is enough.
	Table []Row `json:"table"`
	// TableIsSmallest is false if the search for a table with fewer rows was cut short.
	TableIsSmallest bool `json:"smallest"`

	Problems            []*Problem  `json:"problems"`
	ExcludedFromOverall []Exclusion `json:"excluded"` // the configurations that cannot be Overall
	// UntimedProblems are the labels of the problems on which nothing has a time. They are not among Problems.
	UntimedProblems  []string         `json:"unanswered"`
	CacheStateLosses []CacheStateLoss `json:"caches"`
	// These two are for people.
	Warnings    []string `json:"warnings"`
	Assumptions []string `json:"assumptions"`

	// Configurations are all that any problem has.
	Configurations []Configuration `json:"-"`

	// firstFailingProblem has the first problem on which a configuration misbehaved.
	firstFailingProblem map[Configuration]*Problem
	// parameterOrder is that in which a table prefers them.
	parameterOrder []string
}

// Configuration is a block and the values of any tuned names. Compare two with ==.
type Configuration struct {
	Block int                 `json:"block"` // threads per block
	Shape results.Dim         `json:"shape"`
	Tuned results.TunedValues `json:"tuned"`
}

func configurationOf(block results.Dim, tuned results.TunedValues) Configuration {
	return Configuration{Block: block.Count(), Shape: block, Tuned: tuned}
}

// String is for people: 32x4 TILE=16.
func (c Configuration) String() string {
	return strings.TrimSpace(c.Shape.String() + " " + c.Tuned.String())
}

// Choice is a configuration, and how it does on some problems. A loss is how much longer it takes than a problem's fastest.
type Choice struct {
	Configuration
	WorstLossPct      float64 `json:"worst_loss_pct"`
	MeanLossPct       float64 `json:"mean_loss_pct"`
	WorstProblemIndex *int    `json:"worst_problem"` // its place in Kernel.Problems; nil for a row that has none
	// A gain is the share of the current configuration's time that is saved, on the problems where that has one.
	// MeanGainPct is their mean. All three are nil if there is none.
	MeanGainPct  *float64 `json:"gain_pct"`
	LeastGainPct *float64 `json:"least_gain_pct"`
	MostGainPct  *float64 `json:"most_gain_pct"`
}

// FromSuites answers for results that are loaded. results.SuiteOf makes a run into one.
func FromSuites(options Options, suites ...*results.Suite) *Answer {
	var sources []*reducedRun
	for _, suite := range suites {
		for _, s := range suite.HeldSweeps() {
			if s.Run != nil {
				sources = append(sources, reduceRun(s.Kernel, s.Run, options))
			}
		}
	}
	return buildAnswer(sources, options, suites)
}

// FromProfileKernels answers for the kernels of a program, over the problem sizes that were replayed.
func FromProfileKernels(options Options, kernels ...*results.ProgramKernel) *Answer {
	var sources []*reducedRun
	for _, k := range kernels {
		for _, size := range k.ProblemSizes() {
			sources = append(sources, reduceRun(k.Name, size.Run, options))
		}
	}
	return buildAnswer(sources, options, nil)
}

func buildAnswer(sources []*reducedRun, options Options, suites []*results.Suite) *Answer {
	a := &Answer{FormatVersion: results.FormatVersion, MaxLossPct: *cmp.Or(options.MaxLossPct, new(float64(stats.DefaultThresholdPct))), LeftOutNotes: []string{}}
	a.noteUnmeasured(suites, options)
	a.Kernels = a.groupIntoKernels(sources, options)
	_ = lists.InParallel(a.Kernels, func(_ int, k *Kernel) error { // none fails
		trusted := k.withoutFailed(rankConfigurations(k.Problems))
		k.chooseOverall(trusted)
		k.makeTable(trusted, a.MaxLossPct)
		k.findCacheStateLosses(a.MaxLossPct)
		k.setAssumptions()
		if slices.ContainsFunc(k.Problems, func(p *Problem) bool { return p.isUnprovedReplay }) {
			k.Warnings = append(k.Warnings, "Not proved: these times are a replay's, and a block may be wrong or slower in the program. Profile it with --confirm, the default.")
		}
		return nil
	})
	a.Variants = compareVariants(a.Kernels, len(options.Kernels) > 0 || !slices.ContainsFunc(suites, hasSeveralKernels))
	return a
}

func hasSeveralKernels(suite *results.Suite) bool {
	return slices.ContainsFunc(suite.Sweeps, func(s results.Sweep) bool { return s.Kernel != suite.Sweeps[0].Kernel })
}
