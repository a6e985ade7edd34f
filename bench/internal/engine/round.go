package engine

import (
	"context"
	"math"
	"slices"

	"github.com/blocksweep/blocksweep/bench/internal/sampler"
	"github.com/blocksweep/blocksweep/bench/internal/strategy"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// Round is the points of one call to Evaluate, by what each is for. Only the points of one round are timed in turns.
type Round struct {
	Requested   []*results.Point
	Suggested   []*results.Point // none if it is among the requested
	Padded      []*results.Point
	Regridded   []*results.Point                 // each repeats one of the requested on another grid
	Roles       map[*results.Point]strategy.Role // of the requested
	Experiments strategy.PaddingPlanner          // may be nil
}

// PointsToExplain leaves out the rivals.
func (r *Round) PointsToExplain() []*results.Point {
	return lists.Filter(r.Requested, func(p *results.Point) bool { return r.Roles[p] != strategy.Rival })
}

// Evaluate is the one way in which any strategy has configurations checked, measured and recorded.
func (s *Sweep) Evaluate(ctx context.Context, proposals []strategy.Proposal, experiments strategy.PaddingPlanner) error {
	r, err := newRound(ctx, s, proposals)
	if err != nil {
		return err
	}
	r.Experiments = experiments
	startBoundsCopies(ctx, s, PendingPoints(r.Requested)) // first, since the timing waits for these
	for _, m := range s.Measurers {
		if m.Prepare != nil {
			m.Prepare(ctx, s, r)
		}
	}
	if err = s.ReadRestedClock(ctx); err == nil {
		err = verifyRound(ctx, s, r)
	}
	for _, m := range s.Measurers {
		if m.Measure != nil && err == nil {
			err = m.Measure(ctx, s, r)
		}
	}
	return err
}

// newRound describes the proposals and gives them their places in the record. It passes over those that have one.
func newRound(ctx context.Context, s *Sweep, proposals []strategy.Proposal) (*Round, error) {
	points, err := s.Describe(ctx, strategy.ConfigurationsOf(proposals)...)
	if err != nil {
		return nil, err
	}
	r := &Round{Roles: map[*results.Point]strategy.Role{}}
	for i, p := range points {
		if proposals[i].Role == strategy.DriverSuggestion {
			s.Suggested = p
		} else if !slices.Contains(s.Points, p) {
			s.Points, r.Requested, r.Roles[p] = append(s.Points, p), append(r.Requested, p), proposals[i].Role
		}
	}
	if slices.Contains(points, s.Suggested) {
		r.Suggested = unrequestedSuggestion(s)
	}
	setThreadCounts(s, proposals[0].Tuned)
	return r, nil
}

// unrequestedSuggestion holds the driver's suggestion, if there is one and it was not asked for.
func unrequestedSuggestion(s *Sweep) []*results.Point {
	if s.Suggested == nil || slices.Contains(s.Points, s.Suggested) {
		return nil
	}
	return []*results.Point{s.Suggested}
}

// ReadRestedClock reads it once, before the GPU has worked.
func (s *Sweep) ReadRestedClock(ctx context.Context) error {
	if s.RestedMHz != nil {
		return nil
	}
	readings, err := sampler.ReadRestedClock(ctx, s.Worker, s.PreviousSteadyMHz)
	s.RestedMHz = readings.SMMHz
	if readings.WhyUngated != "" { // so a busy host would be in the times
		s.WaitForCompilers()
	}
	return err
}

// verifyRound leaves the driver's suggestion until the requested sizes have been judged among themselves.
func verifyRound(ctx context.Context, s *Sweep, r *Round) error {
	if err := s.Verifier.Check(ctx, PendingPoints(r.Requested)); err != nil {
		return err
	}
	if err := s.Verifier.FinalizeVerdicts(ctx); err != nil {
		return err
	}
	if err := s.Verifier.CheckBounds(ctx, PendingPoints(r.Requested)); err != nil {
		return err
	}
	suggested := PendingPoints(r.Suggested)
	if len(suggested) > 0 && len(PendingPoints(s.Points))+len(TimedPoints(s.Points)) == 0 {
		suggested[0].Status, suggested[0].Reason = results.Skipped, "no requested size is left to compare it with"
		return nil
	}
	if err := s.Verifier.Check(ctx, suggested); err != nil {
		return err
	}
	return s.Verifier.CheckBounds(ctx, PendingPoints(suggested))
}

// setThreadCounts finds out whether the workload's grids hold the thread count fixed, but for rounding up to whole blocks.
// The points then share one count, and otherwise each has what it launches. It takes the points with these tuned values.
func setThreadCounts(s *Sweep, values results.TunedValues) {
	points := lists.Filter(slices.Concat(s.Points, unrequestedSuggestion(s)), func(p *results.Point) bool { return p.Grid != 0 && p.Tuned == values })
	whole := func(p *results.Point) workload.Launch { return s.Build.Launches[p.BlockAndTunedOnly()] }
	needed, shared := int64(0), int64(math.MaxInt64)
	for _, p := range points {
		needed, shared = max(needed, whole(p).MinThreadsForGrid), min(shared, whole(p).ThreadsWithWork)
	}
	// A grid that is the same at every size was not rounded up to anything.
	fixedGrid := !slices.ContainsFunc(points, func(p *results.Point) bool { return whole(p).Grid.Count() != whole(points[0]).Grid.Count() })
	vary := shared < needed || fixedGrid && slices.ContainsFunc(points, func(p *results.Point) bool { return whole(p).ThreadsWithWork != shared })
	s.MaxGridThreads = 0
	for _, p := range slices.Concat(points, s.Padded) {
		p.WorkingThreads = shared
		if vary {
			p.WorkingThreads = int64(whole(p).Grid.Count()) * int64(p.Block)
		}
		s.MaxGridThreads = max(s.MaxGridThreads, p.WorkingThreads)
		if grid := p.Configuration(s.Vary).Grid; grid > 0 {
			p.WorkingThreads = grid * int64(p.Block)
		}
	}
}

// PendingPoints returns the points that have neither been ruled out nor timed.
func PendingPoints(points []*results.Point) []*results.Point {
	return lists.Filter(points, func(p *results.Point) bool { return p.Status == results.NotRun })
}

// TimedPoints returns those that have their samples.
func TimedPoints(points []*results.Point) []*results.Point {
	return lists.Filter(points, func(p *results.Point) bool { return p.Status == results.OK })
}
