package search

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
)

const (
	// maxCombinationsToList is the most combinations that are each put to the constraints. A larger space is only sampled.
	maxCombinationsToList = 1 << 20
	countEstimateDraws    = 1 << 17
	// maxRandomDraws bounds the search for one allowed combination in a space that is not listed.
	maxRandomDraws = 1 << 17
)

// Index numbers a combination of values. The last parameter changes fastest.
type Index int64

// Space is every combination of the parameters' values that is allowed.
type Space struct {
	// Values has each parameter's, as numbers. A word is NaN. The lengths' product must fit an Index.
	Values [][]float64
	// Allowed takes the place of each parameter's value. It is called from several goroutines at once.
	Allowed func(places []int) bool
	// MayAllow takes places of which some are Unchosen, and is false if no choice of those is allowed. It may be nil.
	// Only one goroutine calls it.
	MayAllow func(places []int) bool
	// ConstraintGroups has the parameters that each constraint depends on.
	ConstraintGroups [][]int
}

// ValueIndices returns where each of a combination's values stands in its list.
func (s Space) ValueIndices(i Index) []int {
	places := make([]int, len(s.Values))
	for p, values := range slices.Backward(s.Values) {
		places[p], i = int(i)%len(values), i/Index(len(values))
	}
	return places
}

// Index is the inverse of ValueIndices.
func (s Space) Index(places []int) (i Index) {
	for p, values := range s.Values {
		i = i*Index(len(values)) + Index(places[p])
	}
	return i
}

func (s Space) unconstrainedCount() int64 {
	n := int64(1)
	for _, values := range s.Values {
		n *= int64(len(values))
	}
	return n
}

// listAllowed returns the allowed combinations in a random order, and how many there are.
// Where a large space allows many, it returns only a sample, and an estimate.
func (s Space) listAllowed(random *rand.Rand) (allowed []Index, size int64, whole bool) {
	all := s.unconstrainedCount()
	whole = all <= maxCombinationsToList
	drawn := make([]Index, min(all, maxCombinationsToList))
	if !whole {
		drawn = drawn[:countEstimateDraws]
	}
	for i := range drawn {
		if drawn[i] = Index(i); !whole {
			drawn[i] = Index(random.Int64N(all))
		}
	}
	const refused = -1
	var group sync.WaitGroup
	for part := range slices.Chunk(drawn, len(drawn)/runtime.GOMAXPROCS(0)+1) {
		group.Go(func() {
			for i, combination := range part {
				if !s.Allowed(s.ValueIndices(combination)) {
					part[i] = refused
				}
			}
		})
	}
	group.Wait()
	tried := len(drawn)
	allowed = slices.DeleteFunc(drawn, func(i Index) bool { return i == refused })
	if size = int64(len(allowed)); !whole {
		size = int64(float64(all) * float64(len(allowed)) / float64(tried))
	}
	if !whole && s.MayAllow != nil && len(allowed) < wantedCombinations {
		if more, better, listed := s.listSparse(random); listed || len(more) > len(allowed) {
			allowed, size, whole = more, better, listed
		}
	}
	random.Shuffle(len(allowed), func(i, j int) { allowed[i], allowed[j] = allowed[j], allowed[i] })
	return allowed, size, whole
}
