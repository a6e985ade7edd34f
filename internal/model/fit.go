package model

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/results"
)

// Where the fit starts, and where it stays if the padding does not tell. The other factors start at 1.
const priorDemandFactor, priorKneeExponent = 1.1, 4

// These weigh a factor of e away from what is expected against as large an error at one level.
const latencyPriorWeight, demandPriorWeight, burstPriorWeight, kneePriorWeight = 0.01, 0.08, 0.04, 0.04

// extremeBlockSizeWeight is below 1, since the model fits worst at the smallest size and the largest.
const extremeBlockSizeWeight = 0.6

// paddedSeries splits the timed padded points by the size that they repeat. The base's come first, and each starts with its highest level.
func paddedSeries(run *results.Run) [][]*results.Point {
	return lists.GroupBy(TimedPoints(run.PaddedPoints), geometryOf)
}

func geometryOf(p *results.Point) results.Configuration {
	return results.Configuration{Block: p.BlockDim(), Grid: p.Grid}
}

// fitSample is a launch whose time the fit is given.
type fitSample struct {
	predictionInputs
	load           BusiestSMLoad
	us, dispatchUS float64
	weight         float64
}

// logError is the logarithm of a level's expected time against its own.
func (l fitSample) logError(f fitFactors) float64 {
	l.fitFactors = f
	return math.Log(smoothMax(dispatchKneeExponent, l.wavesUS(l.load), l.dispatchUS) / l.us)
}

func (m *waveModel) fitSampleOf(p *results.Point, emptyUS, weight float64) fitSample {
	return fitSample{m.predictionInputsOf(p), m.busiestSMLoad(p), m.kernelUS(p), emptyUS, weight}
}

// fitSamples returns the base's, from its control down, and those of the smallest size and the largest with half their blocks resident.
func (m *waveModel) fitSamples(series [][]*results.Point) (base, ends []fitSample) {
	for _, p := range series[0] {
		if len(base) == 0 || m.residentWarps(p) < base[len(base)-1].load.WarpsPerFullWave {
			base = append(base, m.fitSampleOf(p, m.dispatchUS(m.base), 1))
		}
	}
	for _, end := range series[1:] {
		// The control is left alone, since it has nearly the size's own time. Uneven warps give each level a tail of its own.
		if p := end[len(end)-1]; len(end) > 1 && p.Block != m.base.Block && m.lifeSpreadPct == 0 {
			ends = append(ends, m.fitSampleOf(p, 0, extremeBlockSizeWeight))
		}
	}
	return base, ends
}

// fitPadding makes the model meet the padded times: by least squares, and then by a factor for what is left at each occupancy.
func (m *waveModel) fitPadding(series [][]*results.Point) {
	base, ends := m.fitSamples(series)
	from := func(x []float64) fitFactors {
		demand, burst := priorDemandFactor*math.Exp(x[1]), priorDemandFactor*math.Exp(x[2])
		if !m.workCounted { // the burst is a share of the same guess
			burst *= math.Exp(x[1])
		}
		return fitFactors{math.Exp(x[0]), demand, burst, min(max(priorKneeExponent*math.Exp(x[3]), 1), 20)}
	}
	pull := demandPriorWeight
	if !m.workCounted { // the demand is a guess
		pull = latencyPriorWeight
	}
	m.fit = from(leastSquares(4, func(x []float64) []float64 {
		errors := []float64{latencyPriorWeight * x[0], pull * x[1], burstPriorWeight * x[2], kneePriorWeight * x[3]}
		for _, l := range slices.Concat(base, ends) {
			errors = append(errors, l.weight*dampedError(l.logError(from(x))))
		}
		return errors
	}))
	// The base against its control shows what padding itself costs. The base's own time thus sets the scale, and shapes no cause.
	unpadded := base[0].logError(m.fit) - m.fitSampleOf(m.base, m.dispatchUS(m.base), 1).logError(m.fit)
	for _, l := range base {
		m.paddedUSByWarps = m.paddedUSByWarps.withVertex(l.load.WarpsPerFullWave, l.us)
		m.residualFactorByWarps = m.residualFactorByWarps.withVertex(l.load.WarpsPerFullWave, math.Exp(unpadded-l.logError(m.fit)))
	}
	// Where the grid has few blocks, only the smallest size gets down to a few warps.
	for _, l := range ends {
		if l.load.WarpsPerFullWave < m.residualFactorByWarps[0].x {
			m.residualFactorByWarps = m.residualFactorByWarps.withVertex(l.load.WarpsPerFullWave, math.Exp(unpadded-l.logError(m.fit)))
		}
	}
}

// dampedError keeps one level that is far off from pulling the rest with it. Its square grows only in proportion to a large error.
func dampedError(e float64) float64 {
	const usual = 0.033
	return e / math.Pow(1+e*e/(usual*usual), 0.25)
}

// bisectRoot finds where a rising function is zero, or the end that is nearest to that.
func bisectRoot(low, high float64, f func(float64) float64) float64 {
	for range 12 {
		if middle := (low + high) / 2; f(middle) > 0 {
			high = middle
		} else {
			low = middle
		}
	}
	return (low + high) / 2
}

// leastSquares takes a few bounded Gauss-Newton steps from zero.
func leastSquares(unknowns int, errors func(x []float64) []float64) []float64 {
	const steps, nudge, longestStep = 8, 1e-4, 0.7
	x := make([]float64, unknowns)
	for range steps {
		now := errors(x)
		slopes := mat.NewDense(len(now), unknowns, nil)
		for i := range x {
			x[i] += nudge
			for row, e := range errors(x) {
				slopes.Set(row, i, (e-now[row])/nudge)
			}
			x[i] -= nudge
		}
		var step mat.VecDense
		if step.SolveVec(slopes, mat.NewVecDense(len(now), now)) != nil {
			break
		}
		for i := range x {
			x[i] -= min(max(step.AtVec(i), -longestStep), longestStep)
		}
	}
	return x
}
