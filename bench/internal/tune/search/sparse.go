package search

import (
	"math/rand/v2"
	"slices"

	"github.com/blocksweep/blocksweep/internal/lists"
)

// This file is for a large space that allows too few combinations to find by chance. It chooses one value after another,
// and turns back as soon as a constraint can no longer hold.

// Unchosen is the place of a parameter that has no value yet.
const Unchosen = -1

const (
	// maxWalkSteps bounds the values that a walk tries, and so its time to a few seconds.
	maxWalkSteps = 1 << 21
	// wantedCombinations is enough for the search to choose among.
	wantedCombinations = 1 << 11
)

type treeWalk struct {
	Space
	order        []int // of the parameters
	valueIndices []int
	steps        int
}

func (s Space) newWalk() *treeWalk {
	w := &treeWalk{Space: s, valueIndices: slices.Repeat([]int{Unchosen}, len(s.Values))}
	left := func(group []int) float64 {
		n := 1.0
		for _, p := range group {
			if !slices.Contains(w.order, p) {
				n *= float64(len(s.Values[p]))
			}
		}
		return n
	}
	// Next comes the condition with the fewest combinations left to choose, so that each is decided early.
	for groups := slices.Clone(s.ConstraintGroups); len(groups) > 0; {
		next := slices.MinFunc(groups, lists.By(left))
		w.appendToOrder(next...)
		groups = slices.DeleteFunc(groups, func(group []int) bool { return slices.Equal(group, next) })
	}
	for p := range s.Values {
		w.appendToOrder(p)
	}
	return w
}

func (w *treeWalk) appendToOrder(parameters ...int) {
	for _, p := range parameters {
		if !slices.Contains(w.order, p) {
			w.order = append(w.order, p)
		}
	}
}

// allowedValueIndices are the places that may hold for the parameter at this depth, given those before it.
func (w *treeWalk) allowedValueIndices(depth int) (places []int) {
	p, holds := w.order[depth], w.MayAllow
	if depth == len(w.order)-1 {
		holds = func(places []int) bool { return w.MayAllow(places) && w.Allowed(places) }
	}
	for w.valueIndices[p] = range w.Values[p] {
		if w.steps++; holds(w.valueIndices) {
			places = append(places, w.valueIndices[p])
		}
	}
	w.valueIndices[p] = Unchosen
	return places
}

// listAll is false if it ran out of steps.
func (w *treeWalk) listAll(depth int, found *[]Index) bool {
	if depth == len(w.order) {
		*found = append(*found, w.Index(w.valueIndices))
		return true
	}
	defer func() { w.valueIndices[w.order[depth]] = Unchosen }()
	for _, w.valueIndices[w.order[depth]] = range w.allowedValueIndices(depth) {
		if w.steps > maxWalkSteps || !w.listAll(depth+1, found) {
			return false
		}
	}
	return true
}

// drawAtRandom goes down once at random. The mean weight of many draws is how many combinations are allowed (Knuth's estimate); a dead end has none.
func (w *treeWalk) drawAtRandom(random *rand.Rand) (_ Index, weight float64) {
	defer func() { w.valueIndices = slices.Repeat([]int{Unchosen}, len(w.valueIndices)) }()
	weight = 1
	for depth, p := range w.order {
		choices := w.allowedValueIndices(depth)
		if len(choices) == 0 {
			return 0, 0
		}
		w.valueIndices[p], weight = choices[random.IntN(len(choices))], weight*float64(len(choices))
	}
	return w.Index(w.valueIndices), weight
}

// listSparse is like listAllowed. It lists the space if the draws promise that to be quick.
func (s Space) listSparse(random *rand.Rand) (allowed []Index, size int64, whole bool) {
	w, draws, weights := s.newWalk(), 0.0, 0.0
	for ; len(allowed) < wantedCombinations && w.steps < maxWalkSteps/4; draws++ {
		if i, weight := w.drawAtRandom(random); weight > 0 {
			allowed, weights = append(allowed, i), weights+weight
		}
	}
	if size = int64(weights / draws); size < maxCombinationsToList {
		w.steps = 0
		var listed []Index
		if whole = w.listAll(0, &listed); whole || len(allowed) < wantedCombinations {
			allowed = append(allowed, listed...)
		}
	}
	slices.Sort(allowed)
	if allowed = slices.Compact(allowed); whole || size < int64(len(allowed)) {
		size = int64(len(allowed))
	}
	return allowed, size, whole
}
