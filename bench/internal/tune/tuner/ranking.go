package tuner

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

// Ranking is the points that have been screened.
type Ranking struct {
	// Points are in the order tried.
	Points []*results.Point
	// SteadyMHz is the SM clock of the rested GPU. It is 0 while an earlier run's points are added.
	SteadyMHz float64

	byKey        map[results.Configuration]*results.Point
	fastestFirst []screened // those that have a time, in its order
}

// screened is a configuration that has a time.
type screened struct {
	results.Configuration
	medianUS float64
	// atSteadyClockUS is what it might take at the steady clock.
	atSteadyClockUS float64
}

// Best returns the fastest point so far, or nil.
func (r *Ranking) Best() *results.Point {
	if len(r.fastestFirst) == 0 {
		return nil
	}
	return r.byKey[r.fastestFirst[0].Configuration]
}

// BestUS is that point's time, or +Inf.
func (r *Ranking) BestUS() float64 {
	if len(r.fastestFirst) == 0 {
		return math.Inf(1)
	}
	return r.fastestFirst[0].medianUS
}

// MarkTimedPointsWrong makes every point that has a time a wrong one.
func (r *Ranking) MarkTimedPointsWrong(reason string) {
	for _, s := range r.fastestFirst {
		p := r.byKey[s.Configuration]
		p.Status, p.Reason, p.Samples = results.Wrong, reason, results.Samples{}
	}
	r.fastestFirst = nil
}

func (r *Ranking) launchTime(c results.Configuration) time.Duration {
	return time.Duration(stats.Median(r.byKey[c].Samples.TimeUS) * float64(time.Microsecond))
}

func (r *Ranking) addPoint(p *results.Point) screened {
	r.Points, r.byKey[p.BlockAndTunedOnly()] = append(r.Points, p), p
	s := screened{Configuration: p.BlockAndTunedOnly(), medianUS: math.Inf(1)}
	if p.Status == results.OK {
		s.medianUS = stats.Median(p.Samples.TimeUS)
		s.atSteadyClockUS = s.medianUS
		if len(p.Samples.SMMHz) > 0 && r.SteadyMHz > 0 {
			s.atSteadyClockUS *= min(1, stats.Median(p.Samples.SMMHz)/r.SteadyMHz)
		}
		at, _ := slices.BinarySearchFunc(r.fastestFirst, s.medianUS, func(other screened, us float64) int { return cmp.Compare(other.medianUS, us) })
		r.fastestFirst = slices.Insert(r.fastestFirst, at, s)
	}
	return s
}
