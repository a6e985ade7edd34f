// Package tuner spends a budget on a space of configurations: it screens what the search proposes while the next ones compile,
// and then times the finalists together with the block sizes at the winning values. docs/tuning.md describes the method.
package tuner

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/bench/internal/strategy"
	"github.com/blocksweep/blocksweep/bench/internal/tune/search"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/tuning"
	"github.com/blocksweep/blocksweep/results"
)

// Engine is a tuned sweep under way.
type Engine interface {
	strategy.Engine
	// CompileFunc returns a function that compiles a configuration. It alone may be called from another goroutine.
	CompileFunc(c results.Configuration) func(ctx context.Context)
	// Screen checks a configuration, and takes the samples that tell whether it is near the best time so far.
	Screen(ctx context.Context, c results.Configuration, bestUS float64) (*results.Point, error)
	// Race times configurations in turns that have passed their check. Nothing of it goes into the record.
	Race(ctx context.Context, configurations []results.Configuration) ([]*results.Point, error)
	// KeepOnly frees the code of the other configurations.
	KeepOnly(ctx context.Context, configurations []results.Configuration)
	// ReportAndSave is called after each configuration, and often in between, to show and save the progress.
	ReportAndSave() error
}

// Options are how to tune.
type Options struct {
	Budget tuning.Budget // one of its fields is set
	Seed   uint64
	Cores  int
	// Repeats are the samples that each point gets at the end, or 0. ExtraTimePerPoint is what it takes beyond those.
	Repeats           int
	ExtraTimePerPoint time.Duration
	// Spent is how much of a budget of time has gone.
	Spent func() time.Duration
	// Favourites are tried first, and are among the finalists.
	Favourites []results.Configuration
}

// Tuner holds what has been tried.
type Tuner struct {
	Ranking
	// Tried counts the points that are in the space.
	Tried int
	// CurveValues is nil until the values have been chosen at which the block sizes are timed.
	CurveValues *tuning.Values

	Options
	engine      Engine
	space       *indexedSpace
	searcher    *search.Searcher
	costs       *compileCosts
	untuned     results.Configuration
	precompiled []results.Configuration

	screeningTime time.Duration // that this run's screening has taken
	screenedCount int
}

// New needs no GPU.
func New(space Space, o Options) *Tuner {
	n := newIndexedSpace(space)
	return &Tuner{Options: o, space: n, searcher: search.New(n.search, o.Seed), costs: newCompileCosts(n.search), Ranking: Ranking{byKey: map[results.Configuration]*results.Point{}}}
}

// SpaceSize returns how many configurations the constraints allow.
func (t *Tuner) SpaceSize() (size int64, estimated bool) {
	return max(t.searcher.AllowedCount, int64(t.Tried)), !t.searcher.CountIsExact
}

// AnyConfiguration returns a configuration of the space. It is false if none is found.
func (t *Tuner) AnyConfiguration() (results.Configuration, bool) {
	if left := t.searcher.UntriedCombinations(1); len(left) > 0 {
		return t.space.configuration(left[0]), true
	}
	return results.Configuration{}, false
}

// InSpace reports whether a configuration is in the space.
func (t *Tuner) InSpace(c results.Configuration) bool {
	_, inSpace := t.space.index(c)
	return inSpace
}

// FractionDone is how much of the work is done.
func (t *Tuner) FractionDone() float64 {
	share := float64(t.Tried) / float64(max(1, min(t.searcher.AllowedCount, int64(t.configurationBudget()))))
	if t.Budget.Time > 0 {
		share = max(share, float64(t.Spent())/float64(t.Budget.Time))
	}
	return min(share, 1)
}

func (t *Tuner) configurationBudget() int {
	return cmp.Or(t.Budget.Configurations, limit.TriedConfigurations)
}

// Add takes a point that has been tried, in this run or an earlier one. It passes over a configuration that it has.
func (t *Tuner) Add(p *results.Point) {
	if t.byKey[p.BlockAndTunedOnly()] != nil {
		return
	}
	s := t.addPoint(p)
	if i, inSpace := t.space.index(s.Configuration); inSpace {
		t.searcher.RecordTime(i, s.medianUS)
		t.Tried++
	}
}

// Run follows the Add of the untuned kernel's point. It ends with one call of Evaluate, unless nothing has a time.
func (t *Tuner) Run(ctx context.Context, e Engine, untuned results.Configuration) error {
	t.engine, t.untuned = e, untuned
	if err := t.screen(ctx, searchPhase(t)); err != nil || len(t.fastestFirst) == 0 {
		return err
	}
	finalists, err := t.raceFinalists(ctx, t.finalists())
	if err != nil || len(finalists) == 0 {
		return err
	}
	t.CurveValues = new(finalists[0].Tuned)
	if err := t.screen(ctx, curvePhase(t, finalists[0])); err != nil {
		return err
	}
	curve := t.curveConfigurations(finalists[0])
	return strategy.SweepWithRivals(ctx, e, curve, slices.DeleteFunc(finalists, func(c results.Configuration) bool { return slices.Contains(curve, c) }))
}
