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

// MostAhead bounds MaxInFlight.
const MostAhead = 64

// MaxInFlight is how many combinations may be under way at once after this many times, where evaluations are what is scarce.
// The more is known, the less it costs to choose without the latest news.
func MaxInFlight(times int) int { return min(max(4, atRandom-times, times/8), MostAhead) }

const (
	// atRandom is how many times are taken before the model has a say.
	atRandom = 8
	// The model's cost grows with the cube of the times that it takes in, so beyond these counts it gets a selection.
	mostFitted, mostLearned = 200, 120
	// Each choice is among this many changes of fast combinations, and this many from anywhere.
	nearby, anywhere = 400, 300
	// doubt widens the model's deviations, since its weights are only a guess, and fast regions can be narrow.
	doubt = 3.5
	// oddPenalty lowers the expected speed for each count that is no power of two. It fades as the times come in.
	oddPenalty = 0.3
)

// Searcher proposes each allowed combination at most once. The same seed and the same times give the same proposals.
type Searcher struct {
	Space
	// Size is how many combinations are allowed. It is an estimate unless Listed.
	Size   int64
	Listed bool

	random  *rand.Rand
	pool    []Index // allowed, in a random order; those at its start may be taken
	allowed map[Index]bool
	taken   map[Index]bool
	pending []Index
	timed   []timedCombination // the fastest first

	model     *model
	learnedAt int // how many times there were
}

type timedCombination struct {
	places []int
	time   float64 // +Inf after a failure
	nth    int
}

// New lists the allowed combinations, or samples them if they are too many.
func New(space Space, seed uint64) *Searcher {
	s := &Searcher{Space: space, random: rand.New(rand.NewPCG(seed, 0)), allowed: map[Index]bool{}, taken: map[Index]bool{}, model: newModel(space)}
	s.pool, s.Size, s.Listed = space.listAllowed(s.random)
	return s
}

// IsUntried reports whether a combination is allowed and not taken yet.
func (s *Searcher) IsUntried(i Index) bool {
	allowed, known := s.allowed[i]
	if !known {
		if len(s.allowed) > listedUpTo {
			clear(s.allowed)
		}
		allowed = s.Allowed(s.Places(i))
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
	for tries := 0; len(left) < min(n, 1) && !s.Listed && tries < drawTries; tries++ {
		if i := Index(s.random.Int64N(s.combinations())); s.IsUntried(i) {
			left = append(left, i)
		}
	}
	return left
}

// MarkInFlight notes that a combination is under way. Next does that itself.
func (s *Searcher) MarkInFlight(i Index) {
	s.taken[i], s.pending = true, append(s.pending, i)
}

// Release opens a combination again that was taken and has no time.
func (s *Searcher) Release(i Index) {
	s.pending, s.pool = slices.DeleteFunc(s.pending, func(other Index) bool { return other == i }), append(s.pool, i)
	delete(s.taken, i)
}

// RecordTime gives the time of a combination, in any unit, or +Inf if it failed.
func (s *Searcher) RecordTime(i Index, time float64) {
	s.taken[i], s.pending = true, slices.DeleteFunc(s.pending, func(other Index) bool { return other == i })
	s.timed = slices.Insert(s.timed, s.rankOf(time), timedCombination{s.Places(i), time, len(s.timed)})
}

// Next takes the combination that promises most, among those that are wanted. It is false if it finds none.
func (s *Searcher) Next(wanted func(Index) bool) (Index, bool) {
	modelled := len(s.timed) >= atRandom && s.timed[0].time < s.timed[len(s.timed)-1].time
	var candidates []Index
	if modelled {
		candidates = s.neighboursOfFastest()
	}
	for range min(anywhere, len(s.pool)) {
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
	for range nearby {
		rank := int(math.Pow(float64(len(s.timed)+1), s.random.Float64()*s.random.Float64())) - 1
		places := slices.Clone(s.timed[rank].places)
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
		if len(s.timed) <= n || rank < fastest || t.nth >= len(s.timed)-latest || rank%every == 0 {
			known, speeds = append(known, t.places), append(speeds, s.rankScore(t.time))
		}
	}
	floats.AddConst(-stat.Mean(speeds, nil), speeds)
	return known, speeds
}

// mostPromising goes by the gain over the fastest that the model expects.
func (s *Searcher) mostPromising(candidates []Index) Index {
	if n := len(s.timed); n >= s.learnedAt+min(max(2, s.learnedAt/6), 100) {
		const steps = 6
		known, speeds := s.trainingSet(mostLearned)
		s.model.learn(known, speeds, steps)
		s.learnedAt = n
	}
	known, speeds := s.trainingSet(mostFitted)
	known = append(known, lists.Map(s.pending, s.Places)...)
	s.model.fit(known, speeds)

	type prediction struct {
		Index
		covariances []float64
		speed       float64
	}
	predictions, covariances := make([]prediction, len(candidates)), s.model.covariances(known)
	for n, i := range candidates {
		places := s.Places(i)
		row := covariances(places)
		predictions[n] = prediction{i, row, floats.Dot(row[:len(speeds)], s.model.pull) - oddPenalty*s.countNonPowersOfTwo(places)/float64(len(s.timed))}
	}
	// A deviation is the costly part, so with many times only the likelier candidates get one.
	const affordable = 8e6
	slices.SortStableFunc(predictions, func(a, b prediction) int { return cmp.Compare(b.speed, a.speed) })
	best, most := predictions[0].Index, 0.0
	for _, p := range predictions[:min(len(predictions), 1+affordable/(len(known)*len(known)))] {
		deviation := doubt * s.model.deviation(p.covariances)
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
