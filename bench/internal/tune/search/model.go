package search

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// The model is a Gaussian process. Two combinations are expected to be as alike in speed as they are near,
// and each parameter adds to their distance in three ways, whose weights are learned from the times.
const (
	byOrder        = iota // how far apart its two values stand in the sorted list
	byInequality          // whether they differ at all
	byFactorsOfTwo        // how often 2 divides each, since a GPU is built of powers of two
	distanceKinds
)

var priorWeights = [distanceKinds]float64{byOrder: 0.2, byInequality: 0.04, byFactorsOfTwo: 0.25}

const (
	// logWeightStdDev is how far the logarithm of a weight is expected to stray from the usual one's.
	logWeightStdDev = 0.8
	noiseShare      = 0.001 // a share of the speeds' variance
)

// feature is what the model knows of one value.
type feature struct{ order, factorsOfTwo float64 }

func featuresOf(values []float64) []feature {
	features := make([]feature, len(values))
	if slices.ContainsFunc(values, math.IsNaN) {
		return features
	}
	sorted, mostTwos := slices.Sorted(slices.Values(values)), 1.0
	for i, v := range values {
		rank, _ := slices.BinarySearch(sorted, v)
		features[i].order = float64(rank) / float64(max(1, len(values)-1))
		if v == math.Trunc(v) && v != 0 {
			features[i].factorsOfTwo = float64(bits.TrailingZeros64(uint64(int64(v))))
		}
		mostTwos = max(mostTwos, features[i].factorsOfTwo)
	}
	for i := range features {
		features[i].factorsOfTwo /= mostTwos
	}
	return features
}

type model struct {
	features [][]feature // by parameter and place
	weights  [][distanceKinds]float64

	trainingSet [][]int
	cholesky    [][]float64 // the rows of the Cholesky factor of their covariance
	meanWeights []float64   // the covariance's inverse times their speeds
	variance    float64     // the speeds' variance, as the model sees it
}

func newModel(space Space) *model {
	return &model{features: lists.Map(space.Values, featuresOf), weights: slices.Repeat([][distanceKinds]float64{priorWeights}, len(space.Values))}
}

func (m *model) distances(parameter, a, b int) (d [distanceKinds]float64) {
	if a != b {
		x, y := m.features[parameter][a], m.features[parameter][b]
		d = [distanceKinds]float64{byOrder: math.Abs(x.order - y.order), byInequality: 1, byFactorsOfTwo: math.Abs(x.factorsOfTwo - y.factorsOfTwo)}
	}
	return d
}

// covarianceFunc returns a function that gives those of a combination with each of the others.
// It keeps each value's distances, since many combinations share them.
func (m *model) covarianceFunc(others [][]int) func(places []int) []float64 {
	distances := lists.Map(m.features, func(values []feature) [][]float64 { return make([][]float64, len(values)) })
	return func(places []int) []float64 {
		row := make([]float64, len(others))
		for p, place := range places {
			if distances[p][place] == nil {
				distances[p][place] = make([]float64, len(others))
				for i, other := range others {
					d := m.distances(p, place, other[p])
					distances[p][place][i] = floats.Dot(d[:], m.weights[p][:])
				}
			}
			floats.Add(row, distances[p][place])
		}
		for i, distance := range row {
			near := 1 / (1 + distance/2)
			row[i] = near * near
		}
		return row
	}
}

// solveInPlace multiplies by the factor's inverse, in place.
func (m *model) solveInPlace(v []float64) []float64 {
	for i := range v {
		v[i] = (v[i] - floats.Dot(m.cholesky[i][:i], v[:i])) / m.cholesky[i][i]
	}
	return v
}

// fit takes the speeds of the first combinations. The rest are under way, and are taken to come out as predicted.
func (m *model) fit(known [][]int, speeds []float64) {
	m.trainingSet, m.cholesky = known, make([][]float64, len(known))
	covariances := m.covarianceFunc(known)
	for i, places := range known {
		row := covariances(places)[:i+1]
		m.solveInPlace(row[:i])
		row[i] = math.Sqrt(max(1+noiseShare-floats.Dot(row[:i], row[:i]), noiseShare))
		m.cholesky[i] = row
	}
	solved := m.solveInPlace(slices.Clone(speeds))
	m.variance, m.meanWeights = floats.Dot(solved, solved)/float64(len(speeds)), solved
	for i := range slices.Backward(m.meanWeights) {
		m.meanWeights[i] /= m.cholesky[i][i]
		floats.AddScaled(m.meanWeights[:i], -m.meanWeights[i], m.cholesky[i][:i])
	}
}

// predictedStdDev uses up a combination's covariances.
func (m *model) predictedStdDev(covariances []float64) float64 {
	v := m.solveInPlace(covariances)
	return math.Sqrt(m.variance * max(1-floats.Dot(v, v), 0))
}

// learnWeights takes steps towards the weights under which the speeds are most likely.
func (m *model) learnWeights(known [][]int, speeds []float64, steps int) {
	const longestStep = 0.4 // in a weight's logarithm
	for step := range steps {
		m.fit(known, speeds)
		for p, slopes := range m.likelihoodGradient() {
			for way, slope := range slopes {
				slope -= math.Log(m.weights[p][way]/priorWeights[way]) / (logWeightStdDev * logWeightStdDev)
				m.weights[p][way] *= math.Exp(longestStep * math.Tanh(slope) * float64(steps-step) / float64(steps))
			}
		}
	}
}

// likelihoodGradient returns the slopes of the log-likelihood along each weight's logarithm.
func (m *model) likelihoodGradient() [][distanceKinds]float64 {
	n := len(m.trainingSet)
	factor := mat.NewTriDense(n, mat.Lower, nil)
	for i, row := range m.cholesky {
		copy(factor.RawTriangular().Data[i*n:], row)
	}
	var cholesky mat.Cholesky
	var inverse mat.SymDense
	cholesky.SetFromU(factor.TTri())
	_ = cholesky.InverseTo(&inverse) // the noise keeps it far from singular
	slopes, covariances := make([][distanceKinds]float64, len(m.weights)), m.covarianceFunc(m.trainingSet)
	for i, a := range m.trainingSet {
		for j, covariance := range covariances(a)[:i] {
			change := (inverse.At(i, j) - m.meanWeights[i]*m.meanWeights[j]/m.variance) * covariance * math.Sqrt(covariance)
			for p, place := range a {
				for way, d := range m.distances(p, place, m.trainingSet[j][p]) {
					slopes[p][way] += change * d * m.weights[p][way]
				}
			}
		}
	}
	return slopes
}
