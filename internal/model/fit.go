package model

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/blocksweep/blocksweep/results"
)

// expected is where the fit starts, and where it stays if the padding does not tell.
var expected = fitted{latency: 1, demand: 1.1, knee: 7.5}

// These weigh a factor of e away from what is expected against as large an error at one level.
const (
	latencyPull, demandPull, kneePull = 0.01, 0.04, 0.04
	// endPull is stronger, since an end has a single level.
	endPull = 0.54
)

// Series splits the timed padded points by the size that they repeat. The base's come first, and each starts with its highest level.
func Series(run *results.Run) (all [][]*results.Point) {
	for _, p := range Timed(run.Padded) {
		i := slices.IndexFunc(all, func(series []*results.Point) bool { return sameLaunch(series[0], p) })
		if i < 0 {
			all, i = append(all, nil), len(all)
		}
		all[i] = append(all[i], p)
	}
	return all
}

func sameLaunch(a, b *results.Point) bool { return a.BlockDim() == b.BlockDim() && a.Grid == b.Grid }

// fitCurve makes the model meet the base's time at each level of its padding: by least squares, and then by a factor for what is left.
func (m *Model) fitCurve(padded []*results.Point) {
	levels, launches, times := []*results.Point{m.Base}, []launch{m.launchOf(m.Base)}, []float64{m.kernelUS(m.Base)}
	for _, p := range padded[1:] {
		if LoadOf(m.run.Device, p).Resident < LoadOf(m.run.Device, levels[len(levels)-1]).Resident {
			// The control shows what padding itself costs, and this takes it out.
			levels, launches, times = append(levels, p), append(launches, m.launchOf(p)), append(times, m.kernelUS(p)*times[0]/m.kernelUS(padded[0]))
		}
	}
	emptyUS := m.emptyUS(m.Base)
	missed := func(f fitted, level int) float64 {
		l := launches[level]
		l.fitted = f
		return math.Log(knee(dispatchKnee, l.wavesUS(LoadOf(m.run.Device, levels[level])), emptyUS) / times[level])
	}
	from := func(x []float64) fitted {
		return fitted{expected.latency * math.Exp(x[0]), expected.demand * math.Exp(x[1]), min(max(expected.knee*math.Exp(x[2]), 1), 20)}
	}
	pull := demandPull
	if !m.Counted { // the demand is a guess
		pull = latencyPull
	}
	m.fitted = from(leastSquares(3, func(x []float64) []float64 {
		errors := []float64{latencyPull * x[0], pull * x[1], kneePull * x[2]}
		for level := range levels {
			errors = append(errors, tempered(missed(from(x), level)))
		}
		return errors
	}))
	for level, p := range levels {
		m.paddedUS = m.paddedUS.with(LoadOf(m.run.Device, p).Resident, times[level])
		m.byResident = m.byResident.with(LoadOf(m.run.Device, p).Resident, math.Exp(-missed(m.fitted, level)))
	}
}

// tempered keeps one level that is far off from pulling the rest with it. Its square grows only in proportion to a large error.
func tempered(e float64) float64 {
	const usual = 0.033
	return e / math.Pow(1+e*e/(usual*usual), 0.25)
}

// fitEnds scales the latency at the smallest size and the largest, to meet their times with half the blocks resident.
func (m *Model) fitEnds(ends [][]*results.Point) {
	byBlock := polyline{}.with(float64(m.Base.Block), 1)
	for _, series := range ends {
		// The control is left alone, since it has nearly the size's own time.
		p := series[len(series)-1]
		if len(series) < 2 || p.Block == m.Base.Block {
			continue
		}
		l, load := m.launchOf(p), LoadOf(m.run.Device, p)
		byBlock = byBlock.with(float64(p.Block), math.Exp(root(-1, 1, func(x float64) float64 {
			l.fitted.latency = m.fitted.latency * math.Exp(x)
			return math.Log(l.wavesUS(load)*m.byResident.at(load.Resident)/m.kernelUS(p)) + endPull*x
		})))
	}
	m.latencyByBlock = byBlock
}

// root finds where a rising function is zero, or the end that is nearest to that.
func root(low, high float64, f func(float64) float64) float64 {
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
