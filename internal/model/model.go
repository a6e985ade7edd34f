// Package model predicts the times of a run from its experiments, splits each loss among causes, and finds what bounds a launch.
// It has no prose. docs/explanations.md sets it out.
package model

import (
	"math"

	"github.com/blocksweep/blocksweep/internal/stats"
	"github.com/blocksweep/blocksweep/results"
)

// Model predicts times along the block size or the grid. It reads the samples of no point but the anchors and the padded ones.
type Model struct {
	waves  *waveModel
	shapes shapeModel
	trend  sizeTrend
}

// MeanUS is 0 if nothing was timed.
func MeanUS(s results.Samples) float64 { return stats.Describe(s.TimeUS, s.TickUS).Mean }

// TimedPoints returns the points that have a time.
func TimedPoints(points []results.Point) (found []*results.Point) {
	for i := range points {
		if points[i].Status == results.OK {
			found = append(found, &points[i])
		}
	}
	return found
}

// New needs at least one timed point. With less evidence it blames less.
func New(run *results.Run) *Model {
	points := TimedPoints(run.Points)
	waves := fitWaves(run, points)
	shapes := fitShapes(waves, points)
	return &Model{waves, shapes, fitTrend(waves, shapes, points)}
}

// WorkCounted reports whether every size's work was counted. Otherwise it is taken to be the same at all of them.
func (m *Model) WorkCounted() bool { return m.waves.workCounted }

// WarpLifeSpreadPct is that of the warps' lives, or 0 if they are alike.
func (m *Model) WarpLifeSpreadPct() float64 { return m.waves.lifeSpreadPct }

type prediction struct {
	us            float64
	logFactors    LogFactors
	dispatchBound bool
}

// dispatchBoundShare is the share of a size's expected time from which its empty kernel counts as the limit.
const dispatchBoundShare = 0.97

// predict returns a point's time, and by what factor each cause lengthens it. The trend is in the time, and in no factor.
// explained is the point whose loss is being split: p itself, or the one that p is the best for.
func (m *Model) predict(p, explained *results.Point) prediction {
	all := m.waves.cumulativeTimesByCause(p)
	unshaped, floorUS := all[len(all)-1].us, m.waves.timerFloorUS
	shaped, empty := m.shapes.shapedUS(p, unshaped), m.waves.dispatchUS(p)
	all = append(all, timeAfterCause{m.shapes.cause(p), m.shapes.corroboratedUS(p, explained, unshaped, shaped)},
		timeAfterCause{Unexplained, shaped}, timeAfterCause{Dispatch, smoothMax(dispatchKneeExponent, shaped, empty)})
	logFactors := LogFactors{LaunchCost: math.Log((floorUS + all[0].us) / all[0].us)}
	for i, s := range all[1:] {
		logFactors[s.cause] += math.Log((floorUS + s.us) / (floorUS + all[i].us))
	}
	delete(logFactors, Unexplained)
	trended := shaped * m.trend.factorAt(p)
	return prediction{floorUS + smoothMax(dispatchKneeExponent, trended, empty), logFactors, empty >= dispatchBoundShare*trended}
}
