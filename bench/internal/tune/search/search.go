// Package search chooses which combination of a space to time next. It knows a parameter only by its values.
// docs/tuning.md describes the method.
package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// InFlightLimit bounds MaxInFlight.
const InFlightLimit = 64

// MaxInFlight is how many combinations may be under way at once after this many times, where evaluations are what is scarce.
// The more is known, the less it costs to choose without the latest news.
func MaxInFlight(times int) int {
	return min(max(4, initialRandomTrials-times, times/8), InFlightLimit)
}

const (
	// initialRandomTrials is how many times are taken before the model has a say.
	initialRandomTrials = 8
	// The model's cost grows with the cube of the times that it takes in, so beyond these counts it gets a selection.
	maxPointsToFit, maxPointsToLearnWeights = 200, 120
	// Each choice is among this many changes of fast combinations, and this many from anywhere.
	nearbyCandidates, randomCandidates = 400, 300
	// stdDevScale widens the model's deviations, since its weights are only a guess, and fast regions can be narrow.
	stdDevScale = 3.5
	// nonPowerOfTwoPenalty lowers the expected speed for each count that is no power of two. It fades as the times come in.
	nonPowerOfTwoPenalty = 0.3
)

// Searcher proposes each allowed combination at most once. The same seed and the same times give the same proposals.
type Searcher struct {
	Space
	// AllowedCount is how many combinations are allowed. It is an estimate unless CountIsExact.
	AllowedCount int64
	CountIsExact bool

	random   *rand.Rand
	pool     []Index // allowed, in a random order; those at its start may be taken
	allowed  map[Index]bool
	taken    map[Index]bool
	inFlight []Index
	timed    []timedCombination // the fastest first

	model                 *model
	timedCountAtLastLearn int // how many times there were
}

type timedCombination struct {
	valueIndices []int
	time         float64 // +Inf after a failure
	arrivalOrder int
}

// New lists the allowed combinations, or samples them if they are too many.
func New(space Space, seed uint64) *Searcher {
	s := &Searcher{Space: space, random: rand.New(rand.NewPCG(seed, 0)), allowed: map[Index]bool{}, taken: map[Index]bool{}, model: newModel(space)}
	s.pool, s.AllowedCount, s.CountIsExact = space.listAllowed(s.random)
	return s
}

// IsUntried reports whether a combination is allowed and not taken yet.
func (s *Searcher) IsUntried(i Index) bool {
	allowed, known := s.allowed[i]
	if !known {
		if len(s.allowed) > maxCombinationsToList {
			clear(s.allowed)
		}
		allowed = s.Allowed(s.ValueIndices(i))
		s.allowed[i] = allowed
	}
	return allowed && !s.taken[i]
}

// UntriedCombinations returns up to n of the open combinations, in a random order.
func (s *Searcher) UntriedCombinations(n int) (left []Index) {
	for len(s.pool) > 0 && s.taken[s.pool[0]] {
		s.pool = s.pool[1:]
	}
	for i := 0; i < len(s.pool) && len(left) < n; i++ {
		if !s.taken[s.pool[i]] {
			left = append(left, s.pool[i])
		}
	}
	for tries := 0; len(left) < min(n, 1) && !s.CountIsExact && tries < maxRandomDraws; tries++ {
		if i := Index(s.random.Int64N(s.unconstrainedCount())); s.IsUntried(i) {
			left = append(left, i)
		}
	}
	return left
}

// MarkInFlight notes that a combination is under way. Next does that itself.
func (s *Searcher) MarkInFlight(i Index) {
	s.taken[i], s.inFlight = true, append(s.inFlight, i)
}

// MarkUntried opens a combination again that was taken and has no time.
func (s *Searcher) MarkUntried(i Index) {
	s.inFlight, s.pool = slices.DeleteFunc(s.inFlight, func(other Index) bool { return other == i }), append(s.pool, i)
	delete(s.taken, i)
}

// RecordTime gives the time of a combination, in any unit, or +Inf if it failed.
func (s *Searcher) RecordTime(i Index, time float64) {
	s.taken[i], s.inFlight = true, slices.DeleteFunc(s.inFlight, func(other Index) bool { return other == i })
	s.timed = slices.Insert(s.timed, s.rankOf(time), timedCombination{s.ValueIndices(i), time, len(s.timed)})
}

// Next takes the combination that promises most, among those that are wanted. It is false if it finds none.
func (s *Searcher) Next(wanted func(Index) bool) (Index, bool) {
	modelled := len(s.timed) >= initialRandomTrials && s.timed[0].time < s.timed[len(s.timed)-1].time
	var candidates []Index
	if modelled {
		candidates = s.neighboursOfFastest()
	}
	for range min(randomCandidates, len(s.pool)) {
		candidates = append(candidates, s.pool[s.random.IntN(len(s.pool))])
	}
	seen := map[Index]bool{}
	candidates = slices.DeleteFunc(append(s.UntriedCombinations(1), candidates...), func(i Index) bool {
		repeated := seen[i]
		seen[i] = true
		return repeated || !s.IsUntried(i) || !wanted(i)
	})
	if len(candidates) == 0 {
		return 0, false
	}
	next := candidates[0]
	if modelled {
		next = s.mostPromising(candidates)
	}
	s.MarkInFlight(next)
	return next, true
}

// neighboursOfFastest draws mostly from the very fastest, and mostly changes one value.
func (s *Searcher) neighboursOfFastest() (changes []Index) {
	for range nearbyCandidates {
		rank := int(math.Pow(float64(len(s.timed)+1), s.random.Float64()*s.random.Float64())) - 1
		places := slices.Clone(s.timed[rank].valueIndices)
		for again := true; again; again = s.random.IntN(2) == 0 {
			p := s.random.IntN(len(places))
			places[p] = s.random.IntN(len(s.Values[p]))
		}
		changes = append(changes, s.Index(places))
	}
	return changes
}

// rankScore goes by the rank, so that no spread of the times suits the model better than another. The square sets the fast apart, and lumps the slow.
func (s *Searcher) rankScore(time float64) float64 {
	return math.Pow(1-float64(s.rankOf(time))/float64(len(s.timed)), 2)
}

func (s *Searcher) rankOf(time float64) int {
	rank, _ := slices.BinarySearchFunc(s.timed, time, func(t timedCombination, time float64) int { return cmp.Compare(t.time, time) })
	return rank
}

// trainingSet returns up to n combinations and their speeds, less the mean: the fastest, the latest, and others evenly.
func (s *Searcher) trainingSet(n int) (known [][]int, speeds []float64) {
	fastest, latest := n/2, n/4
	every := max(1, (len(s.timed)-fastest)/(n-fastest-latest)+1)
	for rank, t := range s.timed {
		if len(s.timed) <= n || rank < fastest || t.arrivalOrder >= len(s.timed)-latest || rank%every == 0 {
			known, speeds = append(known, t.valueIndices), append(speeds, s.rankScore(t.time))
		}
	}
	floats.AddConst(-stat.Mean(speeds, nil), speeds)
	return known, speeds
}

// mostPromising goes by the gain over the fastest that the model expects.
func (s *Searcher) mostPromising(candidates []Index) Index {
	if n := len(s.timed); n >= s.timedCountAtLastLearn+min(max(2, s.timedCountAtLastLearn/6), 100) {
		const steps = 6
		known, speeds := s.trainingSet(maxPointsToLearnWeights)
		s.model.learnWeights(known, speeds, steps)
		s.timedCountAtLastLearn = n
	}
	known, speeds := s.trainingSet(maxPointsToFit)
	known = append(known, lists.Map(s.inFlight, s.ValueIndices)...)
	s.model.fit(known, speeds)

	type prediction struct {
		Index
		covariances []float64
		speed       float64
	}
	predictions, covariances := make([]prediction, len(candidates)), s.model.covarianceFunc(known)
	for n, i := range candidates {
		places := s.ValueIndices(i)
		row := covariances(places)
		predictions[n] = prediction{i, row, floats.Dot(row[:len(speeds)], s.model.meanWeights) - nonPowerOfTwoPenalty*s.countNonPowersOfTwo(places)/float64(len(s.timed))}
	}
	// A deviation is the costly part, so with many times only the likelier candidates get one.
	const affordable = 8e6
	slices.SortStableFunc(predictions, func(a, b prediction) int { return cmp.Compare(b.speed, a.speed) })
	best, most := predictions[0].Index, 0.0
	for _, p := range predictions[:min(len(predictions), 1+affordable/(len(known)*len(known)))] {
		deviation := stdDevScale * s.model.predictedStdDev(p.covariances)
		z := (p.speed - speeds[0]) / deviation
		if gain := deviation * (z*distuv.UnitNormal.CDF(z) + distuv.UnitNormal.Prob(z)); gain > most {
			best, most = p.Index, gain
		}
	}
	return best
}

func (s *Searcher) countNonPowersOfTwo(places []int) (n float64) {
	for p, place := range places {
		if fraction, _ := math.Frexp(s.Values[p][place]); s.Values[p][place] > 1 && fraction != 0.5 {
			n++
		}
	}
	return n
}
